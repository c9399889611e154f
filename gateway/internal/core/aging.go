package core

import (
	"time"

	"github.com/sluice/sluice/gateway/internal/clock"
)

// watchAge has a queued request weighed again when its order can first be old enough to make it cheaper.
func (c *Core) watchAge(w *waiter) {
	w.cheaperAt = clock.Never
	v := w.strategy.venue
	if age, falls := w.Cost.FallsAt(); falls && v.ages.CanTell(w.request) {
		w.cheaperAt = v.ages.Reaches(w.request, age)
		v.aging.Push(w.cheaperAt, w.Number)
	}
}

// nextAging returns when one of the venue's queued requests may next become cheaper.
func (v *venue) nextAging() time.Duration {
	if v.aging.Len() == 0 {
		return clock.Never
	}
	at, _ := v.aging.Top()
	return at
}

// reweighAged lowers the cost of the queued requests whose orders have aged.
func (c *Core) reweighAged(v *venue) {
	for v.nextAging() <= c.clock.Now() {
		at, number := v.aging.Pop()
		w := c.waiting.Get(number)
		if w == nil || !w.inQueue || w.cheaperAt != at {
			continue
		}
		if v.ages.Of(w.request) > w.Cost.Age {
			c.queue.Reweigh(&w.Ticket, w.price)
		}
		c.watchAge(w)
	}
}
