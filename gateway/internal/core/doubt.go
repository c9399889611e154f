package core

import (
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/internal/queue"
)

// A request that can expire stands aside in the queue while its strategy's clock is in doubt, since it may be
// older than it seems. Cancels never expire, so they go on.

// doubted maps the number of each such request to the origin from which its age was counted.
type doubted map[uint64]time.Time

// noteDoubt follows the ageing of a request. Those behind one that is in doubt wait too, to keep their order.
func (w *waiter) noteDoubt(now time.Duration) {
	s := w.strategy
	mayBeFresh := w.Expires && now-w.Born <= s.line.MaxWait
	if mayBeFresh && !w.request.Origin().ByHand && (s.transit.InDoubt() || len(s.doubted) > 0) {
		s.doubted[w.Number] = s.transit.Origin()
	}
}

func (w *waiter) isDoubted() bool {
	_, is := w.strategy.doubted[w.Number]
	return is
}

// settleDoubt gives the doubted requests their true ages and puts them back in line, once that can be done.
func (c *Core) settleDoubt(s *strategy) {
	c.mailAt = min(c.mailAt, s.transit.Review())
	if len(s.doubted) == 0 || s.transit.InDoubt() {
		return
	}
	var tickets []*queue.Ticket
	for _, number := range slices.Sorted(maps.Keys(s.doubted)) {
		w := c.waiting.Get(number)
		w.request.Backdate(min(max(s.transit.Origin().Sub(s.doubted[number]), 0), s.line.MaxWait+time.Second))
		delete(s.doubted, number)
		c.standAside(w)
		tickets = append(tickets, &w.Ticket)
		if w.mustLeaveNow() {
			s.venue.fresh = append(s.venue.fresh, number)
		}
	}
	s.line.Backdate(tickets, func(t *queue.Ticket) time.Duration { return c.waiting.Get(t.Number).request.Origin().Born })
	c.touch(s.venue)
}
