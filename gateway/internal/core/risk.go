package core

import (
	"errors"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/risk"
	"github.com/sluice/sluice/gateway/status"
)

func riskRefusal(err error) orders.Refusal {
	if errors.Is(err, risk.ErrNotReducing) {
		return orders.Because(status.Halted, err.Error())
	}
	return orders.Because(status.Risk, err.Error())
}

// failCheck rejects a request that has just arrived and failed a check, and halts its strategy if that
// was one too many.
func (c *Core) failCheck(s *strategy, r *orders.Request, err error) {
	why := riskRefusal(err)
	s.venue.book.Reject(r, why)
	if why.Cause != status.Risk {
		return
	}
	isFirst, haltFor := s.risk.Rejected(err)
	if isFirst {
		c.opts.Logger.Warn("a risk check rejected a request; more that follow are only counted",
			"strategy", s.cfg.Name, "cl_ord_id", s.owner.OwnID(r.ID()), "why", why.Detail)
	}
	if haltFor != "" {
		c.opts.Logger.Error("a strategy is halted", "strategy", s.cfg.Name, "why", haltFor)
		c.impose(c.reachOfStrategy(s), halt{mode: noOrders, why: haltFor}, false)
		c.MustNotBeLost()
	}
}

// recheck holds what is queued to the checks again, newest first, after something other than the
// strategy's own requests has changed what they allow.
func (c *Core) recheck(s *strategy) {
	c.settle(s.venue)
	if s.line.Len() == 0 {
		return
	}
	for _, r := range slices.Backward(s.owner.QueuedMessages()) {
		if r.Stage() != orders.Waiting { // it fell with a later one
			continue
		}
		if err := s.risk.Check(r); err != nil {
			c.reject(c.waiting.Get(r.Number()), riskRefusal(err))
		}
	}
}

// Positions lists the positions in a scope that are not flat, in no order.
func (c *Core) Positions(scope status.Scope) ([]status.Position, error) {
	r, err := c.reachOf(scope)
	positions := []status.Position{}
	for _, s := range r.strategies {
		positions = s.risk.Positions(positions, s.venue.name)
	}
	return positions, err
}

// SetPosition takes an operator's word on a position.
func (c *Core) SetPosition(strategy, symbol string, quantity, multiplier decimal.Decimal) error {
	s, err := c.strategyNamed(strategy)
	if err != nil {
		return err
	}
	if err := s.risk.SetPosition(symbol, quantity, multiplier); err != nil {
		return err
	}
	c.recheck(s)
	return nil
}

// SetPrice gives a symbol its reference price at a venue.
func (c *Core) SetPrice(venueName, symbol string, price decimal.Decimal) error {
	i, err := c.VenueIndex(venueName)
	if err != nil {
		return err
	}
	return c.venues[i].market.SetPrice(symbol, price)
}
