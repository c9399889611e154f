package core

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/allowance"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/news"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/throttle"
	"github.com/sluice/sluice/gateway/status"
)

// Requests that achieve nothing draw on their strategy's allowances. Past those, a cancel of an open order
// or the gateway's own question waits, and any other request is rejected.

// useAllowance counts a message that is about to leave, or says why it may not.
func (c *Core) useAllowance(w *waiter) (why orders.Refusal, ok bool) {
	r, s := w.request, w.strategy
	switch {
	case r.IsOrderOrReplace():
		if why, ok := c.checkAllowance(w, allowance.Refused); !ok {
			return why, false
		}
		s.allowance.OrderSent(&w.Cost)
	case w.Cost.Urgency == throttle.RepeatedCancel:
		c.countRepeat(w)
	case w.isGuardedCancel():
		c.countFirstCancel(w)
	case w.asksOnHearsay(): // it has waited for the allowance
		c.countQuery(w)
	case !r.MayTrade() && !r.HasPriority() && !r.IsGatewayMade():
		if why, ok := c.checkAllowance(w, allowance.Queries); !ok {
			return why, false
		}
		c.countQuery(w)
	}
	return orders.Refusal{}, true
}

func (c *Core) countQuery(w *waiter) {
	w.strategy.allowance.Use(allowance.Queries, &w.Cost)
	c.pace(w.strategy)
}

func (c *Core) checkAllowance(w *waiter, kind allowance.Kind) (why orders.Refusal, ok bool) {
	at, limit := w.strategy.allowance.Ready(kind, &w.Cost)
	if limit == nil {
		return why, true
	}
	return c.overAllowance(kind, limit, at), false
}

func (c *Core) overAllowance(kind allowance.Kind, limit *throttle.Limit, until time.Duration) orders.Refusal {
	detail := fmt.Sprintf("too much of limit %s has gone to this strategy's %v; %s", limit.Label(), kind, news.SlotOpensIn(until-c.clock.Now()))
	return orders.Because(status.RateLimit, detail)
}

func (c *Core) acceptedByVenue(r *orders.Request) {
	if !r.IsOrderOrReplace() {
		return
	}
	s := c.strategies[r.Owner().Index]
	s.allowance.OrderAccepted()
	if o := r.Order(); o.IsCancelTried() && o.IsOpen() {
		c.retryAtOnce(s, o) // earlier cancels may have come too soon
	}
}

func (c *Core) refusedByVenue(r *orders.Request) {
	switch s := c.strategies[r.Owner().Index]; {
	case r.IsOrderOrReplace():
		cost := s.priceAbout(r.Order(), r.Type())
		s.allowance.Use(allowance.Refused, &cost)
	case r.Kind() == dialect.Cancel && r.Order().IsOpen():
		cost := s.priceAbout(r.Order(), r.Type())
		s.allowance.CancelRefused(&cost)
		c.pace(s)
	}
}

// priceAbout returns the cost of a message about an order.
func (s *strategy) priceAbout(o *orders.Order, t fix.Type) throttle.Cost {
	return s.limits.Price(throttle.Message{Type: t, Places: []throttle.Place{throttle.Place(o.Terms().Place)}}, nil)
}

func (c *Core) endedByVenue(o *orders.Order) {
	if o.IsHearsay() { // the venue has never had it
		return
	}
	s := c.strategies[o.Owner().Index]
	s.allowance.OrderEnded()
	if o.IsCancelTried() && o.Status() != dialect.Filled && o.Status() != dialect.Expired { // those say nothing of cancels
		c.cancelWorked(s)
	}
	c.pace(s)
}

// renewAllowance follows an operator's resume.
func (c *Core) renewAllowance(s *strategy) {
	s.allowance.Renew()
	c.pace(s)
}
