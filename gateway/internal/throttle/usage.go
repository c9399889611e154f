package throttle

import (
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// Usage describes the venue's limits.
func (s *Session) Usage() []status.Limit { return usage(s.limits) }

// Usage describes the strategy's own limits.
func (s *Sender) Usage() []status.Limit { return usage(s.own) }

func usage(limits []*Limit) []status.Limit {
	all := make([]status.Limit, len(limits))
	for i, l := range limits {
		all[i] = l.usage()
	}
	return all
}

// usage shows the fullest window. It counts only those that may be fuller than the fullest so far.
func (l *Limit) usage() status.Limit {
	now := l.pool.clock.Now()
	use := status.Limit{Name: l.name, Max: l.Max, Per: l.pool.per, MaxReserve: l.reserve(l.Max), Shared: l.Shared, Used: -1}
	if l.IsBucket() {
		use.Refill = l.Refill.String()
	}
	l.pool.window("") // there may be none yet to show what is assumed
	for key, w := range l.pool.windows {
		_, assumed := w.binding(nil, Ordinary, now)
		if w.hasDebt {
			assumed += w.left(now) - w.presumed.left(now)
		}
		isFuller := func() bool {
			used := min(w.atMost+assumed, l.Max)
			return used > use.Used || used == use.Used && key < use.Key
		}
		if isFuller() {
			w.atMost = l.Max - w.left(now)
		}
		if isFuller() {
			use.Used = min(w.atMost+assumed, l.Max)
			use.Key = key
			use.Reserve = l.Admin + l.reserve(w.toCancel.all)
			const recent = time.Second
			isFullElsewhere := w.hasGrant(func(g *grant) bool { return g.refused && g.nextTry(1, Ordinary)+recent > now })
			use.Full = isFullElsewhere || use.Used+l.neededForOrder(w.toCancel.all) > l.Max
		}
	}
	return use
}

// neededForOrder returns how many slots must be free for a new order to leave, with all that is kept beside
// it. For a limit that does not count new orders, it is one slot.
func (l *Limit) neededForOrder(toCancelAll int) int {
	slots := l.weight(fix.NewOrderSingle)
	if slots == 0 {
		return l.Admin + 1
	}
	return l.Admin + l.reserve(toCancelAll+l.weight(fix.OrderCancelRequest)) + slots
}
