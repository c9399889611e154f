package core

import (
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/internal/allowance"
	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/throttle"
)

// Under a long limit, repeated cancels wait for their strategy's allowance. Each that is refused queues again behind
// the others, so the orders take turns to try the venue.

// pass lets one repeat of an order's cancel go without the allowance. An order gets it on trust, or once another
// cancel has worked.
type pass uint8

const (
	noPassYet pass = iota
	passHeld
	passSpent
)

// isGuardedCancel reports whether a message cancels one open order, and counts in a long limit.
func (w *waiter) isGuardedCancel() bool {
	isSingle := w.Cost.Urgency == throttle.RepeatedCancel || w.Cost.Urgency == throttle.FirstCancel && w.request.Kind() == dialect.Cancel
	return isSingle && allowance.Applies(allowance.Retries, &w.Cost)
}

// decidePace reports whether a message that joins the queue is to be paced.
func (w *waiter) decidePace() bool {
	if !w.isGuardedCancel() {
		return false
	}
	s, key := w.strategy, w.request.Order().Key()
	switch {
	case s.passes[key] != noPassYet || w.request.HasPriority():
	case !s.withheld[key] && s.allowance.TrustRepeat(&w.Cost):
		s.passes[key] = passHeld
	default:
		s.withheld[key] = true
	}
	return s.passes[key] != passHeld
}

func (c *Core) countRepeat(w *waiter) {
	s := w.strategy
	switch {
	case w.Paced:
		s.allowance.Use(allowance.Retries, &w.Cost)
		c.pace(s, &w.Cost)
	case w.isGuardedCancel() && w.request.Order().IsOpen():
		s.passes[w.request.Order().Key()] = passSpent
	}
}

// cancelWorked lets go all that waited for a sign that the venue takes cancels.
func (c *Core) cancelWorked(s *strategy) {
	if hasRecovered := s.allowance.CancelWorked(); hasRecovered {
		for _, other := range s.venue.strategies {
			c.probeNow(other)
		}
	}
	if len(s.withheld) == 0 {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(s.withheld)) {
		if o := s.owner.Order(key); o != nil {
			c.retryAtOnce(s, o)
		}
	}
}

func (c *Core) probeNow(s *strategy) {
	s.allowance.ProbeNow()
	c.reviewPace(s)
}

// reviewProbes ends the waits for a probe that are no longer needed. It returns when to look again.
func (c *Core) reviewProbes(v *venue) time.Duration {
	next, anyWait := v.probes.NextReview(c.clock.Now())
	if !anyWait {
		return clock.Never
	}
	for _, s := range v.strategies {
		if s.allowance.WaitsNeedlessly() {
			c.probeNow(s)
		}
	}
	return next
}

// forgetIfEnded follows an order that has changed.
func (s *strategy) forgetIfEnded(o *orders.Order) {
	if len(s.passes)+len(s.withheld) > 0 && !o.IsOpen() {
		delete(s.passes, o.Key())
		delete(s.withheld, o.Key())
	}
}

// retryAtOnce gives an order a pass.
func (c *Core) retryAtOnce(s *strategy, o *orders.Order) {
	s.passes[o.Key()] = passHeld
	delete(s.withheld, o.Key())
	if r := o.LastCancel(); r != nil && r.Stage() == orders.Waiting {
		if w := c.waiting.Get(r.Number()); w != nil && w.inQueue {
			c.queue.Unpace(&w.Ticket)
		}
	}
}

// retryAll follows an operator's halt. Where that could spend the slots of the way out, the orders get no pass yet,
// and only try the venue more often again.
func (c *Core) retryAll(s *strategy) {
	for key := range s.passes {
		s.withheld[key] = true
	}
	for _, key := range slices.Sorted(maps.Keys(s.withheld)) {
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
		c.pace(s, &cost)
	}
}
