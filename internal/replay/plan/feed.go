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

// batch is a run of requests, and the storage of their messages.
type batch struct {
	requests []Request
	bytes    []byte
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

// Feed calls each with every request of the recording, which is valid during the call. Meanwhile
// another goroutine reads on, and shows what it reads to ahead.
func (p *Plan) Feed(ctx context.Context, ahead func(*Request), each func(*Request) error) error {
	const batches, batchSize = 4, 512
	empty, full := make(chan *batch, batches), make(chan *batch, batches)
	for range batches {
		empty <- &batch{requests: make([]Request, 0, batchSize)}
	}

	var readErr, err error
	go func() {
		defer close(full)
		reader := p.Recording.Read()
		defer reader.Close()
		for b := range empty {
			readErr = p.fill(b, reader, ahead)
			full <- b
			if readErr != nil {
				return
			}
		}
	}()
	var done int64
	total := int64(p.Recording.Stats.Messages - p.Recording.Stats.Resends)
	for b := range full {
		for i := 0; i < len(b.requests) && err == nil; i++ {
			err = each(&b.requests[i])
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			break
		}
		done += int64(len(b.requests))
		if p.Progress != nil && !p.Live {
			p.Progress(done, total)
		}
		empty <- b
	}
	close(empty)
	for range full { // waits for the reader to end
	}
	if !errors.Is(readErr, io.EOF) {
		err = cmp.Or(err, readErr)
	}
	return err
}

func (p *Plan) fill(b *batch, reader *recording.Reader, ahead func(*Request)) error {
	b.requests, b.bytes = b.requests[:0], b.bytes[:0]
	for len(b.requests) < cap(b.requests) {
		event, err := reader.Next()
		switch {
		case err != nil:
			return err
		case p.Duration > 0 && event.Time.Sub(p.Recording.First) >= p.Duration:
			return io.EOF
		case event.Resend:
			continue
		}
		b.requests = b.requests[:len(b.requests)+1]
		r := &b.requests[len(b.requests)-1]
		from := len(b.bytes)
		b.bytes = append(b.bytes, event.Message...)
		r.At = time.Duration(event.Time)
		r.Strategy = p.strategyOf[event.Session]
		_ = r.Message.Parse(b.bytes[from:]) // what is wrong with a request is the gateway's to answer
		r.ActsAs = p.Requests[p.VenueOf[r.Strategy]].ActsAs(event.Type)
		ahead(r)
	}
	return nil
}
