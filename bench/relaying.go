//go:build linux

package main

import (
	"errors"
	"io"
	"net/http"
	"time"
)

const inFlight = 256

func (b *bench) throughput() error {
	contenders := []struct {
		name   string
		run    contender
		orders int
		rates  series
	}{
		{name: "sluice run", run: sluice, orders: 200_000},
		{name: "QuickFIX C++ relay", run: quickfixCpp, orders: 100_000},
		{name: "quickfixgo relay", run: quickfixGo, orders: 1000},
		{name: "TCP copy", run: tcpCopy, orders: 500_000},
	}
	for range b.rounds {
		for i := range contenders {
			c := &contenders[i]
			err := b.with(c.run, setup{}, func(r *rig) error {
				warmErr := r.clients[0].trade(c.orders/10, inFlight)
				rate, err := timeTrade(r.clients, c.orders, inFlight)
				c.rates = append(c.rates, rate)
				return errors.Join(warmErr, err)
			})
			if err != nil {
				return err
			}
		}
	}
	for _, c := range contenders {
		show(c.name+", 256 in flight", c.rates.median(), "orders/s", "")
	}
	showRatio("sluice run over QuickFIX C++", contenders[0].rates.over(contenders[1].rates), atLeast(2))
	return nil
}

// percentiles holds a contender's latencies in microseconds, for each round.
type percentiles struct {
	name     string
	p50, p99 series
}

const latencyOrders = 20_000

// add takes a round's arrivals, of which the first tenth is the warm-up.
func (p *percentiles) add(arrivals []arrival) {
	var micros series
	for _, a := range arrivals[len(arrivals)/10:] {
		micros = append(micros, float64(a.at-a.sent)/1e3)
	}
	p.p50, p.p99 = append(p.p50, micros.median()), append(p.p99, micros.quantile(0.99))
}

func (p *percentiles) oneAtATime(orders int) func(*rig) error {
	return func(r *rig) error {
		r.venues[0].set(false, true)
		if err := r.clients[0].trade(orders, 1); err != nil {
			return err
		}
		p.add(r.venues[0].set(false, false))
		return nil
	}
}

func (b *bench) latency() error {
	ours, cpp, stock := &percentiles{name: "sluice run"}, &percentiles{name: "QuickFIX C++ relay"}, &percentiles{name: "quickfixgo relay"}
	floor, inside, watched := &percentiles{name: "TCP copy"}, &percentiles{name: "embedded API"}, &percentiles{name: "sluice run, status polled"}
	for range b.rounds {
		err := errors.Join(
			b.with(sluice, setup{}, ours.oneAtATime(latencyOrders)),
			b.with(quickfixCpp, setup{}, cpp.oneAtATime(latencyOrders)),
			b.embeddedLatency(inside),
			b.with(sluice, setup{}, func(r *rig) error {
				defer poll(r.http)()
				return watched.oneAtATime(latencyOrders)(r)
			}),
			b.with(quickfixGo, setup{}, stock.oneAtATime(latencyOrders/10)),
			b.with(tcpCopy, setup{}, floor.oneAtATime(latencyOrders)),
		)
		if err != nil {
			return err
		}
	}
	for _, p := range []*percentiles{ours, cpp, inside, watched, stock, floor} {
		show(p.name+", to the venue, p50", p.p50.median(), "µs", "")
		show("  p99", p.p99.median(), "µs", "")
	}
	showRatio("sluice run over QuickFIX C++, p50", ours.p50.over(cpp.p50), atMost(0.7))
	showRatio("sluice run over QuickFIX C++, p99", ours.p99.over(cpp.p99), atMost(1))
	showRatio("embedded API over QuickFIX C++, p50", inside.p50.over(cpp.p50), atMost(0.5))
	show("status polled over not polled, p50", watched.p50.over(ours.p50), "times", "")
	show("TCP copy over QuickFIX C++, p50", floor.p50.over(cpp.p50), "times", "")
	return nil
}

func (b *bench) embeddedLatency(p *percentiles) error {
	r, err := b.start(embedded(latencyOrders), setup{})
	if err != nil {
		return err
	}
	defer r.close()
	r.venues[0].set(false, true)
	if err := r.launch(); err != nil {
		return err
	}
	if err := r.process.Wait(); err != nil {
		return err
	}
	p.add(r.venues[0].set(false, false))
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
