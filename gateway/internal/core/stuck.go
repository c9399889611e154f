package core

import (
	"time"

	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/status"
)

// A cancel is stuck if the venue keeps failing it, or if the limits have no slot for it in the time that anyone would wait.

// cancelWait returns how long a strategy's oldest queued cancel has yet to wait for a slot.
func (c *Core) cancelWait(s *strategy) time.Duration {
	if _, oldest := s.line.Oldest(); oldest != nil {
		return c.slotWait(c.waiting.Get(oldest.Number))
	}
	return 0
}

func (c *Core) slotWait(w *waiter) time.Duration {
	if w == nil || !w.inQueue {
		return 0
	}
	if link := w.strategy.venue.link; !link.TakesCancels() {
		return link.LogonWait()
	}
	full, at := c.queue.Blocker(&w.Ticket)
	if full != nil {
		at = w.Cost.LikelyOpens(full, at)
	}
	if at = max(at, w.PacedUntil()); at == clock.Never {
		return 0
	}
	return at - c.clock.Now()
}

// isStranded spares the look at each order, as long as the oldest cancel has a slot in sight.
func (c *Core) isStranded(s *strategy) bool { return c.cancelWait(s) > status.LongestSlotWait }

// stuckOf returns a test for a strategy's orders.
func (c *Core) stuckOf(s *strategy) func(*orders.Order) bool {
	isStranded := c.isStranded(s)
	return func(o *orders.Order) bool {
		if hasFailed, _ := s.venue.cancels.Trouble(o); hasFailed || !isStranded {
			return hasFailed
		}
		r := o.LastCancel()
		return o.IsOpen() && r != nil && c.slotWait(c.waiting.Get(r.Number())) > status.LongestSlotWait
	}
}

func (c *Core) countStuck(s *strategy) int {
	if !c.isStranded(s) {
		return s.venue.cancels.Stuck(s.owner)
	}
	return len(s.owner.BusyOrders(c.stuckOf(s)))
}
