//go:build linux

package main

import (
	"errors"
	"time"
)

// cost returns the gateway's processor time for each order, in microseconds.
func (r *rig) cost(orders int) (float64, error) {
	before := r.cpu()
	_, err := timeTrade(r.clients, orders/len(r.clients), inFlight)
	return micros(r.cpu()-before) / float64(orders), err
}

// noPolling is for comparisons of processor time, in which the wait for a slow load must not count.
const noPolling = `busy_poll = "0s"`

func (b *bench) scale() error {
	const sample = 400_000
	resting, err := b.smallCost("rest", manner{}, sample)
	if err != nil {
		return err
	}
	// So many orders are in flight that on a busy machine some would expire.
	wide := setup{top: noPolling, clients: 200, venues: 20, strategy: `max_wait = "1m"`}
	err = b.with(sluice, wide, func(r *rig) error {
		cost, err := r.cost(1_000_000)
		if err != nil {
			return err
		}
		showRatio("200 strategies, 20 venues, 1,000,000 orders that rest: cost", cost/resting, atMost(1.5))
		return r.showMemory()
	})
	if err != nil {
		return err
	}
	filling, err := b.smallCost("fill", manner{fills: true}, sample)
	if err != nil {
		return err
	}
	return b.with(sluice, setup{top: noPolling}, func(r *rig) error { return r.deep(filling, sample) })
}

// smallCost measures the case that a large one is compared with. A fill costs more than an
// acknowledgement, so the venue must answer both alike.
func (b *bench) smallCost(what string, answers manner, orders int) (cost float64, err error) {
	err = b.with(sluice, setup{top: noPolling}, func(r *rig) (err error) {
		r.venues[0].set(answers)
		cost, err = r.cost(orders)
		show("1 strategy, 1 venue, orders that "+what+": processor time", cost, "µs/order", "")
		return err
	})
	return cost, err
}

func (r *rig) showMemory() error {
	peak, err := r.peakMiB()
	showJudged("  peak resident memory", peak, "MiB", atMost(500))
	return err
}

// deep leaves a million orders open, passes ten million messages in all, and kills the gateway.
func (r *rig) deep(small float64, sample int) error {
	const open, orders = 1_000_000, 5_000_000
	c := r.clients[0]
	if err := c.trade(open, inFlight); err != nil {
		return err
	}
	r.venues[0].set(manner{fills: true})
	cost, err := r.cost(sample)
	if err != nil {
		return err
	}
	showRatio("1,000,000 open orders, and orders that fill: cost", cost/small, atMost(2))
	if err := errors.Join(r.showMemory(), c.trade(orders-open-sample, inFlight)); err != nil {
		return err
	}
	peak, err := r.peakMiB()
	showJudged("  after 10,000,000 messages, 1,000,000 finished remembered", peak, "MiB", atMost(500))
	r.kill()
	start := time.Now()
	if err := errors.Join(err, r.launch(), c.logOn(r.fix, true), c.trade(1, 1)); err != nil {
		return err
	}
	showJudged("  from a restart after kill -9 to an acknowledged order", time.Since(start).Seconds(), "s", atMost(3))
	return nil
}

func (b *bench) idle() error {
	const span = 10 * time.Second
	return b.with(sluice, setup{}, func(r *rig) error {
		before := r.cpu()
		time.Sleep(span)
		showJudged("logged on and idle", 100*float64(r.cpu()-before)/float64(span), "% of core", atMost(1))
		peak, err := r.peakMiB()
		showJudged("  peak resident memory", peak, "MiB", atMost(40))
		return err
	})
}
