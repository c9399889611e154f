package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/record"
	"github.com/sluice/sluice/gateway/status"
)

// halt is one switch: on everything, on a venue or on a strategy.
type halt struct {
	on   bool
	why  string // unless an operator threw it
	cell *record.Cell
}

func (h *halt) restore(store record.Store, in *record.Decoder, name string) {
	h.cell = record.OpenCell(store, name, in, func() {
		h.on = in.Bool()
		if in.More() {
			h.why = in.Text()
		}
	})
}

func (h *halt) save() {
	if !h.on {
		h.why = ""
	}
	h.cell.Set(h.cell.Draft().Bool(h.on).String(h.why))
}

var halted = orders.Because(status.Halted, "an operator has halted trading")

func (h *halt) refusal() orders.Refusal {
	return orders.Because(status.Halted, cmp.Or(h.why, halted.Detail))
}

// haltOf returns the narrowest halt that is in force on a strategy, or nil.
func (c *Core) haltOf(s *strategy) *halt {
	for _, h := range [...]*halt{&s.halt, &s.venue.halt, &c.halt} {
		if h.on {
			return h
		}
	}
	return nil
}

func (c *Core) isHalted(s *strategy) bool { return c.isDiskFull() || c.haltOf(s) != nil }

// whyHalted returns the reason that a halted strategy is given.
func (c *Core) whyHalted(s *strategy) orders.Refusal {
	if h := c.haltOf(s); h != nil {
		return h.refusal()
	}
	return diskFull
}

// reach is what a scope covers.
type reach struct {
	halt       *halt
	wider      []*halt
	venues     []*venue // that it covers whole
	strategies []*strategy
}

func (c *Core) reachOf(scope status.Scope) (reach, error) {
	switch {
	case scope.Strategy != "":
		s, err := c.strategyNamed(scope.Strategy)
		if err != nil {
			return reach{}, err
		}
		if scope.Venue != "" && scope.Venue != s.venue.name {
			return reach{}, fmt.Errorf("strategy %q is not on venue %q", scope.Strategy, scope.Venue)
		}
		return reach{&s.halt, []*halt{&c.halt, &s.venue.halt}, nil, []*strategy{s}}, nil
	case scope.Venue != "":
		i := slices.IndexFunc(c.venues, func(v *venue) bool { return v.name == scope.Venue })
		if i < 0 {
			return reach{}, fmt.Errorf("no venue %q", scope.Venue)
		}
		v := c.venues[i]
		return reach{&v.halt, []*halt{&c.halt}, []*venue{v}, v.strategies}, nil
	default:
		return reach{&c.halt, nil, c.venues, c.strategies}, nil
	}
}

func (c *Core) strategyNamed(name string) (*strategy, error) {
	i := slices.IndexFunc(c.strategies, func(s *strategy) bool { return s.cfg.Name == name })
	if i < 0 {
		return nil, fmt.Errorf("no strategy %q", name)
	}
	return c.strategies[i], nil
}

// touchAll has all that a command has reached looked at and saved.
func (c *Core) touchAll(r reach) {
	for _, v := range r.venues {
		c.touch(v)
	}
	for _, s := range r.strategies {
		c.markDirty(&s.leg)
		c.touch(s.venue)
		c.settle(s.venue)
	}
}

// Halt rejects new orders and replaces, and all that is queued but cancels. With cancelOpen it also
// cancels every open order.
func (c *Core) Halt(scope status.Scope, cancelOpen bool) error {
	r, err := c.reachOf(scope)
	if err != nil {
		return err
	}
	for _, s := range r.strategies {
		if !c.isHalted(s) {
			s.venue.book.Notify(s.owner, "halted", halted.Detail)
		}
		c.emptyQueue(s, halted)
		if cancelOpen {
			c.cancelAll(s)
		}
	}
	r.halt.on = true
	c.touchAll(r)
	return nil
}

// Resume lifts the halts on a scope and on everything within it, and the pauses of its venues.
func (c *Core) Resume(scope status.Scope) error {
	r, err := c.reachOf(scope)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(r.wider, func(h *halt) bool { return h.on }) {
		return errors.New("a wider halt is in force: resume that instead")
	}
	for _, s := range r.strategies {
		if c.isHalted(s) && !c.isDiskFull() {
			s.venue.book.Notify(s.owner, "resumed", "an operator has resumed trading")
		}
		s.halt.on = false
	}
	for _, v := range r.venues {
		v.halt.on = false
		v.limits.Resume()
	}
	r.halt.on = false
	c.touchAll(r)
	return nil
}

func (c *Core) openOrder(strategy, clOrdID string) (*strategy, *orders.Order, error) {
	s, err := c.strategyNamed(strategy)
	if err != nil {
		return nil, nil, err
	}
	o := s.venue.book.Lookup(fix.ClOrdID, s.owner.VenueID([]byte(clOrdID))).Order
	if o == nil || o.Owner() != s.owner || !o.IsOpen() {
		return s, nil, fmt.Errorf("strategy %q has no open order %q", strategy, clOrdID)
	}
	return s, o, nil
}

// Cancel has the gateway cancel one order.
func (c *Core) Cancel(strategy, clOrdID string) error {
	s, o, err := c.openOrder(strategy, clOrdID)
	if err != nil {
		return err
	}
	s.venue.cancels.Force(o)
	c.touch(s.venue)
	c.settle(s.venue)
	return nil
}

// Settle takes an operator's word on an order: the venue holds an unknown one under the given ID, or any
// open or external one is gone.
func (c *Core) Settle(strategy, clOrdID string, open bool) error {
	s, o, err := c.openOrder(strategy, clOrdID)
	switch {
	case s != nil && o == nil && !open && s.venue.router.ForgetExternal(clOrdID):
		return nil
	case err != nil:
		return err
	case open && !o.IsUnknown():
		return fmt.Errorf("order %q is not unknown", clOrdID)
	}
	s.venue.recovery.Settle(o, s.owner.VenueID([]byte(clOrdID)), open)
	c.touch(s.venue)
	c.settle(s.venue)
	return nil
}

// Stop begins a shutdown, which disconnects every strategy: only cancels still go.
func (c *Core) Stop() {
	c.stopping = true
	for _, s := range c.strategies {
		c.cutOff(s, shuttingDown)
	}
}

// IsDrained reports whether no cancel waits, and no connected venue has a message unproved.
func (c *Core) IsDrained() bool {
	return !slices.ContainsFunc(c.venues, func(v *venue) bool {
		hasCancels := slices.ContainsFunc(v.strategies, func(s *strategy) bool { return s.line.Cancels() > 0 })
		isSending := v.link.IsConnected() && (v.queued > 0 || v.limits.Proved() < v.limits.End())
		return hasCancels || isSending || v.cancels.IsBusy(v.progress())
	})
}
