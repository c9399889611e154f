//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// pace is how far apart messages come, and how many orders a round times.
type pace struct {
	name   string
	gap    time.Duration // before each order, and before its acknowledgement
	orders int
}

var paces = []pace{
	{"back to back", 0, 10_000},
	{"1 ms apart", time.Millisecond, 1000},
	{"10 ms apart", 10 * time.Millisecond, 220},
	{"100 ms apart", 100 * time.Millisecond, 33}, // beyond busy_poll
}

// percentiles holds latencies in microseconds, for each round.
type percentiles struct{ p50, p99 series }

// add takes a round's arrivals, of which the first tenth is the warm-up.
func (p *percentiles) add(arrivals []arrival) {
	var latencies series
	for _, a := range arrivals[len(arrivals)/10:] {
		latencies = append(latencies, micros(a.at-a.sent))
	}
	p.p50 = append(p.p50, latencies.median())
	p.p99 = append(p.p99, latencies.quantile(0.99))
}

func (p *percentiles) show(what string) {
	show(what+", p50", p.p50.median(), "µs", fmt.Sprintf("p99 %.0f µs", p.p99.median()))
}

// trip is a relay's latency in both directions.
type trip struct{ out, back percentiles }

func (t *trip) oneAtATime(p pace) func(*rig) error {
	return func(r *rig) error {
		r.venues[0].set(manner{keeps: true, thinks: p.gap})
		reports, err := r.clients[0].tradeSlowly(p.orders, p.gap)
		if err != nil {
			return err
		}
		t.out.add(r.venues[0].set(manner{}))
		t.back.add(reports)
		return nil
	}
}

func (t *trip) show(name string) {
	t.out.show(name + ", to the venue")
	t.back.show(name + ", to the strategy")
}

func (b *bench) latency() error {
	for _, p := range paces {
		if err := b.latencyAt(p); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) latencyAt(p pace) error {
	var ours, cpp, floor trip
	var inside percentiles
	for range b.rounds {
		err := errors.Join(
			b.with(sluice, setup{}, ours.oneAtATime(p)),
			b.with(quickfixCpp, setup{}, cpp.oneAtATime(p)),
			b.embeddedLatency(&inside, p),
			b.with(tcpCopy, setup{}, floor.oneAtATime(p)),
		)
		if err != nil {
			return err
		}
	}
	fmt.Printf(" %s\n", p.name)
	ours.show("sluice run")
	cpp.show("QuickFIX C++ relay")
	floor.show("TCP copy")
	inside.show("embedded API, to the venue")
	showRatio("over QuickFIX C++: to the venue, p50", ours.out.p50.over(cpp.out.p50), atMost(0.7))
	showRatio("  p99", ours.out.p99.over(cpp.out.p99), atMost(1))
	showRatio("over QuickFIX C++: to the strategy, p50", ours.back.p50.over(cpp.back.p50), atMost(0.7))
	showRatio("  p99", ours.back.p99.over(cpp.back.p99), atMost(1))
	showRatio("over QuickFIX C++: embedded API, p50", inside.p50.over(cpp.out.p50), atMost(0.5))
	show("over QuickFIX C++: TCP copy, to the venue, p50", floor.out.p50.over(cpp.out.p50), "times", "")
	return nil
}

func (b *bench) embeddedLatency(into *percentiles, p pace) error {
	r, err := b.start(embedded(p), setup{})
	if err != nil {
		return err
	}
	defer r.close()
	r.venues[0].set(manner{keeps: true, thinks: p.gap})
	if err := r.launch(); err != nil {
		return err
	}
	if err := r.process.Wait(); err != nil {
		return err
	}
	into.add(r.venues[0].set(manner{}))
	return nil
}

// watching measures what it costs orders that someone reads the status.
func (b *bench) watching() error {
	var alone, watched trip
	for range b.rounds {
		err := errors.Join(
			b.with(sluice, setup{}, alone.oneAtATime(paces[0])),
			b.with(sluice, setup{}, func(r *rig) error {
				defer poll(r.http)()
				return watched.oneAtATime(paces[0])(r)
			}),
		)
		if err != nil {
			return err
		}
	}
	show("status polled over not polled, p50", watched.out.p50.over(alone.out.p50), "times", "")
	return nil
}

// poll reads the status and the metrics ten times a second, until it is told to stop.
func poll(address string) (stop func()) {
	done := make(chan struct{})
	go func() {
		for tick := time.Tick(100 * time.Millisecond); ; {
			for _, path := range []string{"/status", "/metrics"} {
				if response, err := http.Get("http://" + address + path); err == nil {
					_, _ = io.Copy(io.Discard, response.Body)
					_ = response.Body.Close()
				}
			}
			select {
			case <-tick:
			case <-done:
				return
			}
		}
	}()
	return func() { close(done) }
}
