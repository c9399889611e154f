package core

import (
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/allowance"
	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/throttle"
)

// Under a long limit, repeated cancels wait for their strategy's allowance. Each that is refused queues again behind
// the others, so the orders take turns to try the venue.

// isGuardedCancel reports whether a message cancels one open order, and counts in a long limit.
func (w *waiter) isGuardedCancel() bool {
	isSingle := w.Cost.Urgency == throttle.RepeatedCancel || w.Cost.Urgency == throttle.FirstCancel && w.request.Kind() == dialect.Cancel
	return isSingle && allowance.Applies(allowance.Retries, &w.Cost)
}

// asksOnHearsay reports whether a message is the gateway's question about an order that only its strategy speaks of.
func (w *waiter) asksOnHearsay() bool {
	r := w.request
	return r.Kind() == dialect.StatusRequest && r.IsGatewayMade() && r.Order().IsHearsay()
}

// isPaced reports whether a message that joins the queue must wait for its strategy's pace.
func (w *waiter) isPaced() bool {
	if w.asksOnHearsay() {
		return allowance.Applies(allowance.Queries, &w.Cost)
	}
	return w.isGuardedCancel() && w.strategy.allowance.IsPaced(w.request.Order().Key(), &w.Cost)
}

// pace tells the queue when a strategy's next paced messages may go.
func (c *Core) pace(s *strategy) {
	s.line.SetProbing(s.allowance.IsProbing())
	c.queue.Pace(&s.line, throttle.FirstCancel, s.allowance.NextFirst())
	c.queue.Pace(&s.line, throttle.RepeatedCancel, s.allowance.NextRetry())
	c.queue.Pace(&s.line, throttle.Ordinary, s.allowance.Next(allowance.Queries))
}

// repace follows a change of the limits.
func (c *Core) repace(s *strategy) {
	reconfigure := func(kind allowance.Kind, t fix.Type) {
		cost := s.limits.Price(throttle.Message{Type: t, Places: []throttle.Place{{}}}, nil)
		s.allowance.Reconfigure(kind, &cost)
	}
	reconfigure(allowance.Retries, s.venue.dialect.CancelType())
	reconfigure(allowance.Queries, s.venue.dialect.StatusType())
	c.pace(s)
}

func (c *Core) countRepeat(w *waiter) {
	s := w.strategy
	switch {
	case w.Paced:
		s.allowance.Use(allowance.Retries, &w.Cost)
		c.pace(s)
	case w.isGuardedCancel() && w.request.Order().IsOpen():
		s.allowance.SpendPass(w.request.Order().Key())
	}
}

// cancelWorked lets go all that waited for a sign that the venue takes cancels.
func (c *Core) cancelWorked(s *strategy) {
	if hasRecovered := s.allowance.CancelWorked(); hasRecovered {
		for _, other := range s.venue.strategies {
			c.probeNow(other)
		}
	}
	for _, key := range s.allowance.Withheld() {
		if o := s.owner.Order(key); o != nil {
			c.retryAtOnce(s, o)
		}
	}
}

func (c *Core) probeNow(s *strategy) {
	s.allowance.ProbeNow()
	c.pace(s)
}

// reviewProbes ends the waits for a probe that are no longer needed. It returns when to look again.
func (c *Core) reviewProbes(v *venue) time.Duration {
	next, anyWait := v.probes.NextReview(c.clock.Now())
	if !anyWait && !v.awaitsProof {
		return clock.Never
	}
	for _, s := range v.strategies {
		if s.allowance.WaitsNeedlessly() {
			c.probeNow(s)
		}
	}
	return next
}

// reviewSilence lets go the first cancels that wait for any answer from the venue, once one has come.
func (c *Core) reviewSilence(v *venue) {
	if !v.awaitsProof || v.limits.Proved() == v.provedBefore {
		return
	}
	v.awaitsProof = false
	for _, s := range v.strategies {
		s.allowance.VenueAnswered()
		c.pace(s)
	}
}

func (c *Core) countFirstCancel(w *waiter) {
	s, v := w.strategy, w.strategy.venue
	if wantsAnswer := s.allowance.FirstCancelLeaves(&w.Cost); wantsAnswer && !v.awaitsProof {
		v.awaitsProof = true
		v.provedBefore = v.limits.Proved()
	}
	c.pace(s)
}

// retryAtOnce gives an order a pass.
func (c *Core) retryAtOnce(s *strategy, o *orders.Order) {
	s.allowance.GivePass(o.Key())
	if r := o.LastCancel(); r != nil && r.Stage() == orders.Waiting {
		if w := c.waiting.Get(r.Number()); w != nil && w.inQueue {
			c.queue.Unpace(&w.Ticket)
		}
	}
}

// retryAll follows an operator's halt. Where that could spend the slots of the way out, the orders get no pass yet,
// and only try the venue more often again.
func (c *Core) retryAll(s *strategy) {
	s.allowance.WithholdAll()
	for _, key := range s.allowance.Withheld() {
		o := s.owner.Order(key)
		if o == nil {
			continue
		}
		cost := s.priceAbout(o, s.venue.dialect.CancelType())
		if !allowance.IsScarce(&cost) {
			c.retryAtOnce(s, o)
			continue
		}
		s.allowance.RenewRetries()
		c.pace(s)
	}
}
