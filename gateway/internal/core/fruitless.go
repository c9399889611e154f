package core

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/internal/allowance"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/throttle"
	"github.com/sluice/sluice/gateway/status"
)

// Requests that achieve nothing draw on their strategy's allowances. Past those, a cancel of an open order
// waits, and any other request is rejected.

// isRetry reports whether a cancel draws on the allowance. An order's first repeat does not.
func (w *waiter) isRetry() bool {
	return w.Cost.Urgency == throttle.RepeatedCancel && w.strategy.repeated[w.request.Order().Key()]
}

// useAllowance counts a message that is about to leave, or says why it may not.
func (c *Core) useAllowance(w *waiter) (why orders.Refusal, ok bool) {
	r, s := w.request, w.strategy
	switch {
	case isOrderOrReplace(r):
		if why, ok := c.checkAllowance(w, allowance.Refused); !ok {
			return why, false
		}
		s.allowance.OrderSent()
	case w.Cost.Urgency == throttle.RepeatedCancel:
		c.countRepeat(w)
	case !r.MayTrade() && !r.HasPriority() && !r.IsGatewayMade():
		if why, ok := c.checkAllowance(w, allowance.Queries); !ok {
			return why, false
		}
		s.allowance.Use(allowance.Queries, &w.Cost)
	}
	return orders.Refusal{}, true
}

func isOrderOrReplace(r *orders.Request) bool {
	return r.Kind() == dialect.NewOrder || r.Kind() == dialect.Replace
}

func (c *Core) checkAllowance(w *waiter, kind allowance.Kind) (why orders.Refusal, ok bool) {
	at, limit := w.strategy.allowance.Ready(kind, &w.Cost)
	if limit == nil {
		return why, true
	}
	return c.overAllowance(kind, limit, at), false
}

func (c *Core) overAllowance(kind allowance.Kind, limit *throttle.Limit, until time.Duration) orders.Refusal {
	wait := (until - c.clock.Now() + time.Millisecond - 1) / time.Millisecond
	detail := fmt.Sprintf("too much of limit %s has gone to this strategy's %v; a slot opens in %dms", limit.Label(), kind, int64(wait))
	return orders.Because(status.RateLimit, detail)
}

func (c *Core) countRepeat(w *waiter) {
	s := w.strategy
	switch {
	case w.Paced:
		s.allowance.Use(allowance.Retries, &w.Cost)
		at, _ := s.allowance.Ready(allowance.Retries, &w.Cost)
		c.queue.Pace(&s.line, at)
	case allowance.Applies(allowance.Retries, &w.Cost):
		s.repeated[w.request.Order().Key()] = true
	}
}

func (c *Core) acceptedByVenue(r *orders.Request) {
	if !isOrderOrReplace(r) {
		return
	}
	s := c.strategies[r.Owner().Index]
	s.allowance.OrderAccepted()
	if len(s.repeated) > 0 {
		c.retryAtOnce(s, r.Order()) // earlier cancels may have come too soon
	}
}

func (c *Core) refusedByVenue(r *orders.Request) {
	if !isOrderOrReplace(r) {
		return
	}
	s := c.strategies[r.Owner().Index]
	cost := s.limits.Price(throttle.Message{Type: r.Type(), Places: []throttle.Place{throttle.Place(r.Order().Terms().Place)}}, nil)
	s.allowance.Use(allowance.Refused, &cost)
}

func (c *Core) endedByVenue(o *orders.Order) {
	s := c.strategies[o.Owner().Index]
	s.allowance.OrderEnded()
	c.queue.Pace(&s.line, 0)
}

// renewAllowance follows an operator's resume.
func (c *Core) renewAllowance(s *strategy) {
	s.allowance.Renew()
	c.queue.Pace(&s.line, 0)
}

// reviewPace follows a change of the limits, which may have taken away the one that retries wait for.
func (c *Core) reviewPace(s *strategy) {
	cost := s.limits.Price(throttle.Message{Type: s.venue.dialect.CancelType(), Places: []throttle.Place{{}}}, nil)
	at, _ := s.allowance.Ready(allowance.Retries, &cost)
	c.queue.Pace(&s.line, at)
}

// forgetIfEnded follows an order that has changed.
func (s *strategy) forgetIfEnded(o *orders.Order) {
	if len(s.repeated) > 0 && !o.IsOpen() {
		delete(s.repeated, o.Key())
	}
}

// retryAtOnce lets the next cancel of an order pass the allowance.
func (c *Core) retryAtOnce(s *strategy, o *orders.Order) {
	delete(s.repeated, o.Key())
	if r := o.LastCancel(); r != nil && r.Stage() == orders.Waiting {
		if w := c.waiting.Get(r.Number()); w != nil && w.inQueue {
			c.queue.Unpace(&w.Ticket)
		}
	}
}

// retryAllAtOnce is retryAtOnce for all of a strategy's orders.
func (c *Core) retryAllAtOnce(s *strategy) {
	for _, key := range slices.Sorted(maps.Keys(s.repeated)) {
		c.retryAtOnce(s, s.owner.Order(key))
	}
}
