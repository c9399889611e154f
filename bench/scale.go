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

func (b *bench) scale() error {
	const sample = 400_000
	var small, wide float64
	err := b.with(sluice, setup{}, func(r *rig) (err error) {
		r.venues[0].set(manner{fills: true})
		small, err = r.cost(sample)
		return err
	})
	if err != nil {
		return err
	}
	show("1 strategy, 1 venue, no open orders: processor time", small, "µs/order", "")
	err = b.with(sluice, setup{clients: 200, venues: 20}, func(r *rig) (err error) {
		if wide, err = r.cost(1_000_000); err != nil {
			return err
		}
		showRatio("200 strategies, 20 venues, up to 1,000,000 open: cost", wide/small, atMost(1.5))
		return r.showMemory()
	})
	return errors.Join(err, b.with(sluice, setup{}, func(r *rig) error { return r.deep(small, sample) }))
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
	showRatio("1,000,000 open orders: cost", cost/small, atMost(2))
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
