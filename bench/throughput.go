//go:build linux

package main

import "errors"

const inFlight = 256

// carrier is a contender for throughput.
type carrier struct {
	name   string
	run    contender
	orders int
	rates  series // orders a second
	costs  series // microseconds of processor time for an order
}

func (c *carrier) carry(r *rig) error {
	warmErr := r.clients[0].trade(c.orders/10, inFlight)
	before := r.cpu()
	rate, err := timeTrade(r.clients, c.orders, inFlight)
	c.rates = append(c.rates, rate)
	c.costs = append(c.costs, micros(r.cpu()-before)/float64(c.orders))
	return errors.Join(warmErr, err)
}

func (b *bench) throughput() error {
	ours := &carrier{name: "sluice run", run: sluice, orders: 200_000}
	first := &carrier{name: "release 0.1.0", run: firstRelease, orders: 200_000}
	cpp := &carrier{name: "QuickFIX C++ relay", run: quickfixCpp, orders: 100_000}
	all := []*carrier{
		ours, first, cpp,
		{name: "quickfixgo relay", run: quickfixGo, orders: 1000},
		{name: "TCP copy", run: tcpCopy, orders: 500_000},
	}
	for range b.rounds {
		for _, c := range all {
			if err := b.with(c.run, setup{}, c.carry); err != nil {
				return err
			}
		}
	}
	for _, c := range all {
		show(c.name+", 256 in flight", c.rates.median(), "orders/s", "")
		show("  processor time", c.costs.median(), "µs/order", "")
	}
	showRatio("sluice run over QuickFIX C++", ours.rates.over(cpp.rates), atLeast(4))
	showRatio("sluice run over release 0.1.0", ours.rates.over(first.rates), atLeast(1))
	return nil
}
