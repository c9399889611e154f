package core

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/status"
)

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
		return c.reachOfStrategy(s), nil
	case scope.Venue != "":
		i, err := c.VenueIndex(scope.Venue)
		if err != nil {
			return reach{}, err
		}
		v := c.venues[i]
		return reach{&v.halt, []*halt{&c.halt}, []*venue{v}, v.strategies}, nil
	default:
		return reach{&c.halt, nil, c.venues, c.strategies}, nil
	}
}

func (c *Core) reachOfStrategy(s *strategy) reach {
	return reach{&s.halt, []*halt{&c.halt, &s.venue.halt}, nil, []*strategy{s}}
}

func (c *Core) strategyNamed(name string) (*strategy, error) {
	i := slices.IndexFunc(c.strategies, func(s *strategy) bool { return s.cfg.Name == name && s.isListed() })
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
	c.retryAtOnce(s, o)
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
	case s != nil && o == nil && !open && s.settleUnheld(clOrdID):
	case err != nil:
		return err
	case open && !o.IsUnknown():
		return fmt.Errorf("order %q is not unknown", clOrdID)
	default:
		s.venue.recovery.Settle(o, s.owner.VenueID([]byte(clOrdID)), open)
	}
	c.touch(s.venue)
	c.settle(s.venue)
	return nil
}

// settleUnheld takes as gone what is no order in the book, and reports whether the ID names any such thing.
func (s *strategy) settleUnheld(id string) bool {
	switch v := s.venue; {
	case v.router.ForgetExternal(id):
	case id == status.AllQuotes:
		v.quotes.Settle(s.quoter)
	case id == status.AllForgotten:
		v.recovery.SettleForgotten()
	default:
		return false
	}
	return true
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
