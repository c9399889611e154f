package core

import (
	"time"

	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/status"
)

// A cancel is stuck if the venue keeps failing it, or if the limits have no slot for it in the time that anyone would wait.

// stuckCancels judges a strategy's cancels at one instant.
type stuckCancels struct {
	core     *Core
	strategy *strategy
	wait     time.Duration // of its oldest queued cancel, for a slot
}

func (c *Core) stuckCancelsOf(s *strategy) stuckCancels {
	stuck := stuckCancels{core: c, strategy: s}
	if _, oldest := s.line.Oldest(); oldest != nil {
		stuck.wait = c.slotWait(c.waiting.Get(oldest.Number))
	}
	return stuck
}

// slotWait returns how long a queued cancel has yet to wait for a slot.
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

// anyLacksSlot spares the look at each order, as long as the oldest cancel has a slot in sight.
func (sc stuckCancels) anyLacksSlot() bool { return sc.wait > status.LongestSlotWait }

// has reports whether an order's cancel is stuck.
func (sc stuckCancels) has(o *orders.Order) bool {
	if hasFailed, _ := sc.strategy.venue.cancels.Trouble(o); hasFailed || !sc.anyLacksSlot() {
		return hasFailed
	}
	r := o.LastCancel()
	return o.IsOpen() && r != nil && sc.core.slotWait(sc.core.waiting.Get(r.Number())) > status.LongestSlotWait
}

func (sc stuckCancels) count() int {
	s := sc.strategy
	if !sc.anyLacksSlot() {
		return s.venue.cancels.Stuck(s.owner)
	}
	return len(s.owner.BusyOrders(sc.has))
}
