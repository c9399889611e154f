package plan

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/recording"
	"github.com/sluice/sluice/sim"
)

// Request is one message from a strategy.
type Request struct {
	At       time.Duration
	Strategy int
	Message  fix.Message
	ActsAs   fix.Type // the standard type that does what it does
}

// Direct is what a venue session would have seen with no gateway in between.
type Direct struct {
	link     *sim.Link
	throttle *sim.Meter
}

// Directs returns one for each venue session.
func (p *Plan) Directs() (directs []Direct) {
	venue := sim.NewVenue()
	for v := range p.Gateway.Venues {
		link, _ := p.NetworkOf(v).Links()
		directs = append(directs, Direct{link, venue.Meter(p.Rules(v).Throttle)})
	}
	return directs
}

// Breaches is how many requests the venue would have refused.
func (d Direct) Breaches() int { return d.throttle.Counts().Breaches }

// Count sends a request straight to the venue.
func (d Direct) Count(r *Request) {
	d.throttle.Count(&r.Message, d.link.Arrival(r.At))
}

// Feed calls each with every request of the recording, which is valid during the call.
func (p *Plan) Feed(ctx context.Context, each func(*Request) error) error {
	reader := p.Recording.Read()
	defer reader.Close()
	var r Request
	for done := int64(0); ; done++ {
		const checkEvery = 512
		err := p.read(&r, reader)
		if err != nil || done%checkEvery == 0 {
			p.showProgress(done)
			err = cmp.Or(ctx.Err(), err)
		}
		if err == nil {
			err = each(&r)
		} else if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (p *Plan) showProgress(done int64) {
	if p.Progress != nil && !p.Live {
		p.Progress(done, int64(p.Recording.Stats.Messages-p.Recording.Stats.Resends))
	}
}

// read fills r with the next request, or returns io.EOF.
func (p *Plan) read(r *Request, reader *recording.Reader) error {
	event, err := reader.Next()
	for err == nil && event.Resend {
		event, err = reader.Next()
	}
	if err != nil {
		return err
	}
	if p.Duration > 0 && event.Time.Sub(p.Recording.First) >= p.Duration {
		return io.EOF
	}
	r.At = time.Duration(event.Time)
	r.Strategy = p.strategyOf[event.Session]
	r.ActsAs = p.Requests[p.VenueOf[r.Strategy]].ActsAs(event.Type)
	_ = r.Message.Parse(event.Message) // what is wrong with a request is the gateway's to answer
	return nil
}
