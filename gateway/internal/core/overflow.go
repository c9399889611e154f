package core

import (
	"slices"
	"strconv"

	"github.com/sluice/sluice/gateway/internal/allowance"
	"github.com/sluice/sluice/gateway/internal/news"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/queue"
	"github.com/sluice/sluice/gateway/internal/throttle"
	"github.com/sluice/sluice/gateway/status"
)

// turnAwayFresh applies on_limit and max_queue to what is left of a batch. It reports whether that needs
// another round.
func (c *Core) turnAwayFresh(v *venue) (again bool) {
	for _, number := range v.fresh {
		w := c.waiting.Get(number)
		if w == nil || !w.mustLeaveNow() || w.Cost.AwaitsGrant() || v.isHeld() {
			continue
		}
		why := c.whyWaiting(w)
		if why == behindAnother && c.queue.Wake() <= c.clock.Now() {
			again = true // what it waited for may have just been rejected
		} else {
			c.reject(w, why)
		}
	}
	if again {
		return true
	}
	for _, number := range slices.Backward(v.fresh) {
		w := c.waiting.Get(number)
		if w == nil {
			continue
		}
		if full := w.overflows(); full != "" {
			c.reject(w, orders.Because(status.QueueFull, full+"; "+c.whyWaiting(w).Detail))
		}
	}
	v.fresh = slices.DeleteFunc(v.fresh, func(number uint64) bool {
		w := c.waiting.Get(number)
		return w == nil || !w.mustLeaveNow()
	})
	return false
}

func (w *waiter) mustLeaveNow() bool {
	return w.inQueue && w.request.Origin().NowOrNever && !w.isDoubted()
}

// overflows names the bound of its strategy's queue that a request is over, if any.
func (w *waiter) overflows() string {
	const leastBytes, bytesEach = 16 << 20, 1 << 10
	if !w.inQueue {
		return ""
	}
	s := w.strategy
	mostBytes := max(leastBytes, s.cfg.MaxQueue*bytesEach)
	switch load := s.line.LoadBeside(&w.Ticket); {
	case load.Tickets > s.cfg.MaxQueue:
		return "max_queue is " + strconv.Itoa(s.cfg.MaxQueue)
	case load.Bytes > mostBytes:
		return "more than " + strconv.Itoa(mostBytes>>20) + " MiB of requests wait"
	default:
		return ""
	}
}

var behindAnother = orders.Because(status.RateLimit, "waiting behind an earlier request")

var awaitsWorkingCancel = orders.Because(status.RateLimit, "a long limit has few slots left, so cancels go one at a time until one works")

var awaitsAnswer = orders.Because(status.RateLimit, "its age is in doubt until the strategy answers a TestRequest")

// whyWaiting names what keeps a queued request from leaving.
func (c *Core) whyWaiting(w *waiter) orders.Refusal {
	v := w.strategy.venue
	passes := v.gate == queue.CancelsOnly && w.Cost.Urgency != throttle.Ordinary
	if state := v.link.State(); state != status.Up && !passes {
		return orders.Because(status.VenueDown, "venue "+v.name+" is "+string(state))
	}
	if v.owesAfterLogon() && !passes {
		return orders.Because(status.VenueDown, "a limit holds up the message that must follow the Logon")
	}
	if w.strategy.hogsLink() && w.Cost.Urgency < throttle.RepeatedCancel {
		return awaitsLargeMessages
	}
	if w.isDoubted() {
		return awaitsAnswer
	}
	kind := allowance.Retries
	if w.asksOnHearsay() {
		kind = allowance.Queries
	}
	if at, limit := w.strategy.allowance.Ready(kind, &w.Cost); w.Paced && !w.request.HasPriority() && limit != nil {
		return c.overAllowance(kind, limit, at)
	}
	if w.PacedUntil() > c.clock.Now() {
		return awaitsWorkingCancel
	}
	switch full, at := c.queue.Blocker(&w.Ticket); {
	case full != nil && w.Cost.Trouble(full) != nil:
		return orders.Because(status.RateLimit, "limit "+full.Limit.Label()+" cannot be checked: "+w.Cost.Trouble(full).Error())
	case full != nil:
		detail := "limit " + full.Limit.Label() + " is full; " + news.SlotOpensIn(w.Cost.LikelyOpens(full, at)-c.clock.Now())
		switch {
		case w.Cost.IsRefusedRemotely(full):
			detail += "; other gateways have used or reserved the rest"
		case w.Cost.Opens(full, 0) <= c.clock.Now():
			detail += "; what is left is kept for others"
		}
		return orders.Because(status.RateLimit, detail)
	case w.Cost.AwaitsGrant():
		return orders.Because(status.RateLimit, "waiting for slots of a shared limit")
	case v.isHeld():
		return orders.Because(status.VenueDown, "waiting for the journal to reach the disk")
	default:
		return behindAnother
	}
}
