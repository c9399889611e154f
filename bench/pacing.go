//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/sluice/sluice/ratelimit"
)

// backlog floods a gateway, and returns when the orders arrived.
func (b *bench) backlog(s setup, orders int) (arrivals []arrival, err error) {
	s.strategy = `max_wait = "1m"`
	err = b.with(sluice, s, func(r *rig) error {
		r.venues[0].set(manner{keeps: true})
		err := r.clients[0].trade(orders, orders)
		arrivals = r.venues[0].set(manner{})
		return err
	})
	return arrivals, err
}

// lateness counts from the earliest that a slot can open: a window and the margin after the arrival
// of the order that held it. So it includes the acknowledgement's way back.
func (b *bench) lateness() error {
	const most, span = 5, 20*time.Millisecond + time.Millisecond
	arrivals, err := b.backlog(setup{limit: `max = 5, per = "20ms"`}, 2500)
	if err != nil {
		return err
	}
	var late series
	for i := most; i < len(arrivals); i++ {
		late = append(late, float64(arrivals[i].at-arrivals[i-most].at-span)/1e6)
	}
	show("a queued order after its slot opens, p50", late.median(), "ms", "")
	showJudged("  p99", late.quantile(0.99), "ms", atMost(2))
	return nil
}

const (
	perSecond  = 50
	pacedTotal = 12 * perSecond
)

// stalls makes a venue stop reading for up to 400 ms, about once a second.
func stalls(seed uint64) func() {
	random, next := rand.New(rand.NewPCG(seed, 0)), time.Now()
	return func() {
		if time.Now().After(next) {
			time.Sleep(time.Duration(random.Int64N(int64(400 * time.Millisecond))))
			next = time.Now().Add(time.Duration(random.Int64N(int64(time.Second))))
		}
	}
}

// direct sends straight to a venue, as fast as wait allows.
func direct(afterRead func(), wait func() error) ([]arrival, error) {
	v, err := newVenue(false, afterRead, nil)
	if err != nil {
		return nil, err
	}
	defer v.close()
	c := newClient("S0")
	if err := c.logOn(v.address(), false); err != nil {
		return nil, err
	}
	defer c.conn.Close()
	v.set(manner{keeps: true})
	for i := 0; err == nil && i < pacedTotal; i++ {
		if err = wait(); err == nil {
			c.order()
			err = c.flush()
		}
	}
	for i := 0; err == nil && i < pacedTotal; i++ {
		_, err = c.next()
	}
	return v.set(manner{}), err
}

func bucket(burst int) func() error {
	limiter := rate.NewLimiter(perSecond, burst)
	return func() error { return limiter.Wait(context.Background()) }
}

func exactWindow() func() error {
	window, err := ratelimit.New(perSecond, time.Second)
	return func() error {
		for n := 0; n == 0 && err == nil; {
			asked := now()
			at, _, _ := window.NextSlot(1, asked)
			time.Sleep(at - asked)
			n, err = window.CheckRateLimit(1, now())
		}
		return err
	}
}

// breaches runs its contenders at the same time, since they mostly sleep.
func (b *bench) breaches() error {
	contenders := []struct {
		name string
		run  func(stall func()) ([]arrival, error)
	}{
		{"sluice run", func(stall func()) ([]arrival, error) {
			return b.backlog(setup{limit: `max = 50, per = "1s"`, afterRead: stall}, pacedTotal)
		}},
		{"token bucket", func(stall func()) ([]arrival, error) { return direct(stall, bucket(perSecond)) }},
		{"leaky bucket", func(stall func()) ([]arrival, error) { return direct(stall, bucket(1)) }},
		{"exact window, sender's clock", func(stall func()) ([]arrival, error) { return direct(stall, exactWindow()) }},
	}
	for _, link := range []string{"quiet", "stalling"} {
		results, errs := make([][]arrival, len(contenders)), make([]error, len(contenders))
		var running sync.WaitGroup
		for i, c := range contenders {
			var stall func()
			if link == "stalling" {
				stall = stalls(1)
			}
			running.Go(func() { results[i], errs[i] = c.run(stall) })
		}
		running.Wait()
		if err := errors.Join(errs...); err != nil {
			return err
		}
		for i, arrivals := range results {
			breaches := 0
			for n := perSecond; n < len(arrivals); n++ {
				if arrivals[n].at-arrivals[n-perSecond].at < time.Second {
					breaches++
				}
			}
			// The last window's first message can arrive no sooner than this many windows after the first.
			used := (pacedTotal/perSecond - 1) / (arrivals[pacedTotal-perSecond].at - arrivals[0].at).Seconds()
			burst := arrivals[perSecond-1].at - arrivals[0].sent
			show(link+" link, "+contenders[i].name, float64(breaches), "breaches",
				fmt.Sprintf("of %d; %.1f%% of the budget; first 50 in %.1f ms", pacedTotal, 100*used, float64(burst)/1e6))
		}
	}
	return nil
}
