package pacer

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

const (
	sweepShare    = 10 // a sweep takes one slot in this many
	sweepFastest  = time.Millisecond
	sweepPatience = 30 * time.Second // for one answer
)

// sweep asks about a venue's open orders after reports may have been lost for good. It is a cursor
// with one question at a time, so the orders stay on the shelf.
type sweep struct {
	due      bool     // a pass is to begin, once the present one is over
	ends     []uint32 // for each strategy that the pass has yet to finish, its last key when it began
	pages    []uint32 // of the first of those strategies, that are still to do
	key      uint32   // the last of its keys that was asked about
	question *request
	nextAt   time.Duration
	// excused is how many of the venue's messages since it was last in step are known to be session
	// messages, which it may gap-fill with no loss.
	excused int
}

func (v *venue) sweepSoon() {
	v.sweep.due = true
	v.saveSweep()
}

// weighGapFill has the open orders swept if the venue skipped more than its session messages.
func (v *venue) weighGapFill(m *fix.Message) {
	from, _ := m.Int(fix.MsgSeqNum)
	next, _ := m.Int(fix.NewSeqNo)
	if v.sweep.excused -= max(next-from, 0); v.sweep.excused < 0 {
		v.sweep.excused = 0
		v.sweepSoon()
	}
}

func (sw *sweep) isAsking() bool { return sw.question != nil && sw.question.state != done }

// takeBack has a question that may have gone astray asked again.
func (sw *sweep) takeBack() {
	if sw.isAsking() {
		sw.question.end(0)
		sw.key, sw.nextAt = min(sw.key, sw.question.order.key-1), 0
	}
}

// stopSweep gives up, since the venue has no status requests.
func (v *venue) stopSweep() {
	v.sweep = sweep{}
	v.saveSweep()
}

// sweepOn asks the next question if its time has come, and returns when to look again.
func (v *venue) sweepOn() time.Duration {
	sw, now := &v.sweep, v.p.now
	switch {
	case !sw.due && sw.ends == nil || v.state() != status.Up || v.p.stopping:
		return never
	case v.cfg.NoStatusRequest:
		v.stopSweep()
		return never
	case sw.isAsking() && now < sw.question.born+sweepPatience:
		return sw.question.born + sweepPatience
	case sw.isAsking():
		sw.question.end(0)
	}
	if now < sw.nextAt {
		return sw.nextAt
	}
	o := v.nextToSweep()
	if o == nil {
		if sw.nextAt = now + sweepFastest; !sw.due {
			return never
		}
		return sw.nextAt
	}
	interval, spare := o.roomToAsk()
	if sw.nextAt = now + interval; spare && len(v.turns[rank(true)])+len(v.turns[rank(false)]) == 0 {
		sw.key, sw.question = o.key, o.ask(o.id)
	}
	return sw.nextAt
}

// nextToSweep returns the next order that nothing else will bring news of, or nil as a pass ends.
func (v *venue) nextToSweep() *order {
	sw := &v.sweep
	if sw.ends == nil {
		sw.due = false
		for _, s := range v.strategies {
			sw.ends = append(sw.ends, s.lastKey)
		}
	}
	for ; len(sw.ends) > 0; sw.ends, sw.pages, sw.key = sw.ends[1:], nil, 0 {
		s := v.strategies[len(v.strategies)-len(sw.ends)]
		if s.tidy(); sw.pages == nil {
			sw.pages = s.pagesInUse()
		}
		for ; len(sw.pages) > 0; sw.pages = sw.pages[1:] {
			for key := max(sw.key+1, sw.pages[0]*pageKeys); key/pageKeys == sw.pages[0] && key <= sw.ends[0]; key++ {
				if o := s.order(key); o != nil && o.isOpen() && o.opening() == nil && !o.is(unknown|doomed) {
					return o
				}
			}
		}
	}
	sw.ends = nil
	v.saveSweep()
	return nil
}

// pagesInUse lists, in order, the runs of pageKeys keys that have an order at hand or on the shelf.
func (s *strategy) pagesInUse() []uint32 {
	pages := slices.Collect(maps.Keys(s.shelf.pages))
	for key := range s.orders {
		pages = append(pages, key/pageKeys)
	}
	slices.Sort(pages)
	return slices.Compact(pages)
}

// roomToAsk returns how far apart questions keep to their share of the limits, and whether one
// would leave half of each window free.
func (o *order) roomToAsk() (interval time.Duration, spare bool) {
	now := o.owner.venue.p.now
	interval, spare = sweepFastest, true
	for _, l := range o.owner.limits {
		if weight := l.weight(fix.OrderStatusRequest); weight > 0 {
			room := l.Max - l.keep(false)
			interval = max(interval, l.pool.span/time.Duration(max(room/weight, 1))*sweepShare)
			spare = spare && l.pool.window(l.key(o.terms), now).left(now)-l.keep(false)-weight >= room/2
		}
	}
	return interval, spare
}

// isOldNews reports whether m answers the sweep with nothing that the strategy should hear, and if
// so ends the question.
func (o *order) isOldNews(m *fix.Message) bool {
	const unknownOrder = "5"
	v := o.owner.venue
	r := v.sweep.question
	if r == nil || r.order != o || r.state != flying || !v.isStatusAnswer(m) || !m.Is(fix.ClOrdID, r.origID) || o.isAskedByOwner() {
		return false
	}
	switch ordStatus := m.Char(fix.OrdStatus); {
	case ordStatus == rejected && (o.is(lasting) || v.isThrottle(m) || m.Get(fix.OrdRejReason) != nil && !m.Is(fix.OrdRejReason, unknownOrder)):
		// A venue need not know the ClOrdID of an earlier day's order, and may refuse for other reasons.
		v.p.opts.Logger.Warn("the venue gives no status for an open order", "strategy", o.owner.cfg.Name, "cl_ord_id", o.id, "text", string(m.Get(fix.Text)))
	case ordStatus != o.status:
		return false
	case ordStatus == partlyFilled && !bytes.Equal(m.Get(fix.CumQty), fix.Find(o.terms, fix.CumQty)):
		return false
	}
	r.end(0)
	return true
}
