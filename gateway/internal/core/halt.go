package core

import (
	"cmp"
	"errors"
	"slices"

	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/record"
	"github.com/sluice/sluice/gateway/status"
)

// halt is one switch: on everything, on a venue or on a strategy.
type halt struct {
	mode    haltMode
	why     string // empty if an operator threw it
	cancels bool   // also the orders that come to light while it is on
	cell    *record.Cell
}

// haltMode is what a halt lets pass besides cancels, from most to least.
type haltMode uint8

const (
	notHalted haltMode = iota
	reduceOnly
	noOrders
)

func (h *halt) isOn() bool { return h.mode != notHalted }

func (h *halt) set(to halt) {
	h.mode = to.mode
	h.why = to.why
	h.cancels = to.cancels
}

func (h *halt) refusal() orders.Refusal {
	if h.mode == reduceOnly {
		return orders.Because(status.Halted, "an operator allows only orders that reduce a position")
	}
	return orders.Because(status.Halted, cmp.Or(h.why, "an operator has halted trading"))
}

func (h *halt) restore(store record.Store, in *record.Decoder, name string) {
	h.cell = record.OpenCell(store, name, in, func() {
		if in.Bool() {
			h.mode = noOrders
		}
		if in.More() {
			h.why = in.Text()
		}
		if in.More() && in.Bool() {
			h.mode = reduceOnly
		}
		h.cancels = in.More() && in.Bool()
	})
}

func (h *halt) save() {
	h.cell.Set(h.cell.Draft().Bool(h.isOn()).String(h.why).Bool(h.mode == reduceOnly).Bool(h.cancels))
}

// haltOf returns the strictest of the switches that cover a strategy.
func (c *Core) haltOf(s *strategy) *halt {
	strictest := &s.halt
	for _, h := range [...]*halt{&s.venue.halt, &c.halt} {
		if h.mode > strictest.mode {
			strictest = h
		}
	}
	return strictest
}

// isHalted reports whether none of a strategy's orders may leave.
func (c *Core) isHalted(s *strategy) bool { return c.isDiskFull() || c.haltOf(s).mode == noOrders }

// whyHalted returns the reason that a halted strategy is given.
func (c *Core) whyHalted(s *strategy) orders.Refusal {
	if h := c.haltOf(s); h.mode == noOrders {
		return h.refusal()
	}
	return diskFull
}

// configureChecks follows a change to a strategy's settings, or to a halt that covers it.
func (c *Core) configureChecks(s *strategy) {
	mode := c.haltOf(s).mode
	s.risk.Configure(s.cfg, mode == reduceOnly)
	s.owner.CancelsForgotten = s.cfg.CancelOnDisconnect || s.halt.cancels || s.venue.halt.cancels || c.halt.cancels
	if mode != noOrders {
		s.venue.withdrawOwn(s.venue.massCancel) // it could reach new orders
	}
}

// Halt rejects new orders and replaces, and all that is queued but cancels. With cancelOpen it also
// cancels every open order.
func (c *Core) Halt(scope status.Scope, cancelOpen bool) error {
	r, err := c.reachOf(scope)
	if err != nil {
		return err
	}
	c.impose(r, halt{mode: noOrders, why: r.halt.why}, cancelOpen)
	return nil
}

// HaltReduceOnly is a Halt that lets orders pass which only reduce a position.
func (c *Core) HaltReduceOnly(scope status.Scope, cancelOpen bool) error {
	r, err := c.reachOf(scope)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(r.wider, func(h *halt) bool { return h.mode == noOrders }) {
		return errors.New("a wider halt is in force: make that reduce-only instead")
	}
	c.impose(r, halt{mode: reduceOnly, why: r.halt.why}, cancelOpen)
	return nil
}

// impose throws a switch, and rejects what is queued and may no longer leave.
func (c *Core) impose(r reach, h halt, cancelOpen bool) {
	before := make([]haltMode, len(r.strategies))
	for i, s := range r.strategies {
		before[i] = c.haltOf(s).mode
	}
	h.cancels = cancelOpen || r.halt.cancels
	r.halt.set(h)
	for i, s := range r.strategies {
		now := c.haltOf(s)
		if now.mode != before[i] && !c.isDiskFull() {
			s.venue.book.Notify(s.owner, "halted", now.refusal().Detail)
		}
		c.configureChecks(s)
		if now.mode == noOrders {
			c.emptyQueue(s, now.refusal())
		} else {
			c.recheck(s)
		}
		if cancelOpen {
			c.retryAll(s)
			s.venue.quotes.Retry()
			c.cancelAll(s)
		}
	}
	for i := 0; cancelOpen && i < len(c.venues); i++ {
		c.massCancel(c.venues[i], r.strategies)
	}
	c.touchAll(r)
}

// Resume lifts the halts on a scope and on everything within it, and the pauses of its venues.
func (c *Core) Resume(scope status.Scope) error {
	r, err := c.reachOf(scope)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(r.wider, (*halt).isOn) {
		return errors.New("a wider halt is in force: resume that instead")
	}
	for _, s := range r.strategies {
		if c.haltOf(s).isOn() && !c.isDiskFull() {
			s.venue.book.Notify(s.owner, "resumed", "an operator has resumed trading")
		}
		s.halt.set(halt{})
		c.renewAllowance(s)
	}
	for _, v := range r.venues {
		v.halt.set(halt{})
		v.limits.Resume()
	}
	r.halt.set(halt{})
	for _, s := range r.strategies {
		c.configureChecks(s)
	}
	c.touchAll(r)
	return nil
}
