package replay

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

// request is one message from a strategy.
type request struct {
	at       time.Duration
	strategy int
	message  fix.Message
}

// batch is a run of requests, and the storage of their messages.
type batch struct {
	requests []request
	bytes    []byte
}

// direct is what a venue session would have seen with no gateway in between.
type direct struct {
	link     *sim.Link
	throttle *sim.Meter
}

func (p *plan) directs() (directs []direct) {
	venue := sim.NewVenue()
	for v := range p.cfg.Venues {
		link, _ := p.network(v).Links()
		directs = append(directs, direct{link, venue.Meter(p.rules(v).Throttle)})
	}
	return directs
}

func (d direct) count(r *request) {
	d.throttle.Count(&r.message, d.link.Arrival(r.at))
}

// feed calls each with every request of the recording, which is valid during the call. Meanwhile
// another goroutine reads on, and shows what it reads to ahead.
func (p *plan) feed(ctx context.Context, ahead func(*request), each func(*request) error) error {
	const batches, batchSize = 4, 512
	empty, full := make(chan *batch, batches), make(chan *batch, batches)
	for range batches {
		empty <- &batch{requests: make([]request, 0, batchSize)}
	}

	var readErr, err error
	go func() {
		defer close(full)
		reader := p.rec.Read()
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
	total := int64(p.rec.Stats.Messages - p.rec.Stats.Resends)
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

func (p *plan) fill(b *batch, reader *recording.Reader, ahead func(*request)) error {
	b.requests, b.bytes = b.requests[:0], b.bytes[:0]
	for len(b.requests) < cap(b.requests) {
		event, err := reader.Next()
		switch {
		case err != nil:
			return err
		case p.Duration > 0 && event.Time.Sub(p.rec.First) >= p.Duration:
			return io.EOF
		case event.Resend:
			continue
		}
		b.requests = b.requests[:len(b.requests)+1]
		r := &b.requests[len(b.requests)-1]
		from := len(b.bytes)
		b.bytes = append(b.bytes, event.Message...)
		r.at = time.Duration(event.Time)
		r.strategy = p.strategyOf[event.Session]
		_ = r.message.Parse(b.bytes[from:]) // what is wrong with a request is the gateway's to answer
		ahead(r)
	}
	return nil
}
