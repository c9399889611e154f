// Package queue decides who goes next. It holds tickets, and knows no FIX.
//
// First cancels go first. Strategies take turns, a message each, also across venue sessions, since those
// may draw on one window. A strategy's tickets keep their order among those that the same windows
// count, and a full window holds up only the tickets that it counts. Each strategy's share of a window is
// kept for it before the window fills.
package queue

import (
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/heap"
	"github.com/sluice/sluice/gateway/internal/throttle"
)

// Ticket is one message that waits for slots. Its exported fields must not change while it is queued.
type Ticket struct {
	Number  uint64 // of its arrival
	Cost    throttle.Cost
	Born    time.Duration
	Expires bool // at its line's MaxWait
	Bounded bool // it counts towards its line's bounds
	Paced   bool // it waits for the time that Pace gives its line
	Leads   bool // it goes before all others of its rank, in any line
	Size    int  // in bytes

	sortKey uint64 // among its strategy's tickets: see sortKeyOf
	line    *Line
	class   *class
	lane    *lane // nil while it stands aside
	links   [strands]links
	saving  bool // slots may be saved up for it
}

// rank is one of the two rounds of turns.
type rank int

const (
	first rank = iota // first cancels
	ordinary
	ranks
)

func (t *Ticket) rank() rank {
	if t.Cost.Urgency == throttle.FirstCancel {
		return first
	}
	return ordinary
}

// Queue holds the lines of all strategies. It is not safe for concurrent use.
type Queue struct {
	clock   *clock.Clock
	waiting [ranks][]*Line // the lines that hold tickets
	turn    int64          // numbers the places in line

	stirred bool          // a ticket that has not been weighed may fit
	retryAt time.Duration // when one that has been may
	parked  parking
	repeats int // repeated cancels that wait
	savers  map[throttle.Window]saver
	shares  map[throttle.Window]*shares
	pruneAt int                       // the size of shares at which it is next pruned
	comings uint64                    // counts the times that a strategy became able, or unable, to send
	heads   heap.Heap[int64, *Ticket] // used by Next alone
}

// New returns an empty queue.
func New(c *clock.Clock) *Queue {
	return &Queue{clock: c, retryAt: clock.Never, savers: map[throttle.Window]saver{}, shares: map[throttle.Window]*shares{}, parked: newParking()}
}

// Add puts a ticket at the end of a line.
func (q *Queue) Add(l *Line, t *Ticket) {
	t.line = l
	t.sortKey = l.sortKeyOf(t)
	if t.Expires {
		q.SetAway(l, false)
	}
	q.enter(t)
	l.age(t)
	r := t.rank()
	l.count(t, +1)
	if l.tickets[r] == 1 {
		q.waiting[r] = append(q.waiting[r], l)
		q.stepBack(t)
	}
	if t.Cost.Urgency == throttle.RepeatedCancel {
		q.repeats++
		for _, ch := range t.Cost.Charges {
			q.Ease(ch.Window) // so that those whose turn comes first can claim it
		}
	}
}

func (q *Queue) enter(t *Ticket) {
	t.class = t.line.classOf(t)
	t.class.join(t)
	q.stirred = true
}

// Renew has a ticket stand for a later message at the same cost. It keeps its place, and takes the new age.
func (q *Queue) Renew(t *Ticket, born time.Duration, size int) {
	l := t.line
	l.byAge.remove(byAge, t)
	l.count(t, -1)
	t.Born = born
	t.Size = size
	l.age(t)
	l.count(t, +1)
}

// Remove takes a ticket out of the queue.
func (q *Queue) Remove(t *Ticket) {
	l := t.line
	r := t.rank()
	q.SetAside(t, true)
	if t.Expires {
		l.byAge.remove(byAge, t)
	}
	l.count(t, -1)
	if t.Cost.Urgency == throttle.RepeatedCancel {
		q.repeats--
	}
	if l.tickets[r] == 0 {
		q.waiting[r] = slices.DeleteFunc(q.waiting[r], func(other *Line) bool { return other == l })
	}
}

// Sent removes a ticket whose message has left, and puts its strategy at the end of the turns.
func (q *Queue) Sent(t *Ticket) {
	q.noteSent(t)
	if t.Cost.Urgency == throttle.RepeatedCancel {
		t.line.lastRepeat = q.clock.Now()
	}
	q.stepBack(t)
	q.Remove(t)
	if len(q.savers) > 0 { // who must leave slots to whom depends on the turns
		q.Retry()
	}
}

// SetAside has a ticket wait for something other than slots, without holding up those behind it; or
// puts it back where it stood.
func (q *Queue) SetAside(t *Ticket, aside bool) {
	switch {
	case aside && t.lane != nil:
		q.stopSaving(t)
		t.lane.leave(t)
	case !aside && t.lane == nil:
		t.class.join(t)
	default:
		return
	}
	q.stirred = true
}

// Reprice sorts the tickets anew, after the limits have changed. all must list them oldest first.
// Empty lines must be given too, since they still have the classes of the old limits.
func (q *Queue) Reprice(lines []*Line, all []*Ticket, price func(*Ticket) throttle.Cost) {
	q.parked = newParking()
	clear(q.savers)
	clear(q.shares)
	for _, l := range lines {
		l.classes = [ranks][]*class{}
	}
	for _, t := range all {
		wasAside := t.lane == nil
		t.saving = false
		q.enterAt(t, price(t))
		q.SetAside(t, wasAside)
	}
}

// Reweigh gives one ticket a new cost. It keeps its place among those that the same windows count.
func (q *Queue) Reweigh(t *Ticket, price func() throttle.Cost) {
	wasAside := t.lane == nil
	q.SetAside(t, true) // while it still has the old charges
	q.enterAt(t, price())
	q.SetAside(t, wasAside)
}

func (q *Queue) enterAt(t *Ticket, cost throttle.Cost) {
	cost.Urgency = t.Cost.Urgency // which decides its place, and so must not change
	t.Cost = cost
	q.enter(t)
}

// Retry has the tickets that wait for a window that is not split, or for a grant, weighed again.
func (q *Queue) Retry() {
	for r, lines := range q.waiting {
		for _, l := range lines {
			for _, c := range l.classes[r] {
				c.blockedUntil = 0
			}
		}
	}
	q.parked.wakeStarved()
	q.stirred = true
}

// Ease has the tickets that wait for a window weighed again, since it has gained room.
func (q *Queue) Ease(w throttle.Window) {
	q.parked.wake(w)
	q.Retry()
}

// Wake returns when Next may have a ticket, if nothing else happens first.
func (q *Queue) Wake() time.Duration {
	switch {
	case len(q.waiting[first])+len(q.waiting[ordinary]) == 0:
		return clock.Never
	case q.stirred:
		return q.clock.Now()
	default:
		return min(q.retryAt, q.parked.soonest())
	}
}

// Next returns the first ticket in line that fits now, or nil. The caller sends its message, and calls Sent.
func (q *Queue) Next() *Ticket {
	now := q.clock.Now()
	if q.Wake() > now {
		return nil
	}
	q.parked.wakeDue(now)
	q.retryAt = clock.Never
	q.stirred = false // a new claim may stir it again on the way
	for r := range ranks {
		q.heads.Clear()
		for _, l := range q.waiting[r] {
			q.lineUp(l, r)
		}
		for q.heads.Len() > 0 {
			_, t := q.heads.Pop()
			if q.fits(t) {
				q.stirred = true
				return t
			}
			q.lineUp(t.line, r)
		}
	}
	return nil
}

// lineUp enters a line's oldest ticket of a rank that is not known to be blocked.
func (q *Queue) lineUp(l *Line, r rank) {
	var oldest *Ticket
	for _, c := range l.classes[r] {
		head := c.next(l)
		heldUntil := max(c.blockedUntil, c.pacedUntil(l))
		switch {
		case head == nil || !l.gate.admits(c.urgency):
		case heldUntil > q.clock.Now():
			q.retryAt = min(q.retryAt, heldUntil)
		case oldest == nil || head.precedes(oldest):
			oldest = head
		}
	}
	if oldest != nil {
		q.heads.Push(oldest.place(), oldest)
	}
}

// fits reports whether a ticket can leave now. If not, it sets its lane or class aside until it may.
func (q *Queue) fits(t *Ticket) bool {
	full, at := q.Blocker(t)
	if full != nil && q.stakeClaim(t, full) {
		full, at = q.Blocker(t)
	}
	if full == nil {
		granted := t.Cost.IsGranted(t.lane.size, func(ch *throttle.Charge) throttle.Claim { return q.claimOf(t.line, ch) })
		if !granted {
			q.parked.starve(t.lane)
		}
		return granted
	}
	t.class.heldBy = full.Limit
	t.class.heldUntil = max(t.class.heldUntil, at)
	q.saveUp(t, full, at)
	at = q.nextChangeFor(t, full, at)
	if full.IsSplit() {
		q.parked.park(t.lane, full.Window, at)
	} else {
		t.class.blockedUntil = at
	}
	return false
}

// Blocker returns the charge whose window will be the last to have room for a ticket, and when. It
// returns nil if all have room now.
func (q *Queue) Blocker(t *Ticket) (last *throttle.Charge, at time.Duration) {
	at = q.clock.Now()
	for i := range t.Cost.Charges {
		ch := &t.Cost.Charges[i]
		if opens := t.Cost.Opens(ch, q.keptFrom(t, ch)); opens > at {
			last = ch
			at = opens
		}
	}
	return last, at
}

// Prospect is Blocker for a message that a strategy has yet to send.
func (q *Queue) Prospect(l *Line, cost throttle.Cost) (last *throttle.Charge, at time.Duration) {
	t := Ticket{Number: math.MaxUint64, sortKey: math.MaxUint64, Cost: cost, line: l}
	return q.Blocker(&t)
}

// HeldBy returns the limit that last held up a ticket, or those ahead of it, or nil.
func (t *Ticket) HeldBy() *throttle.Limit {
	if t.class.heldUntil > t.Born {
		return t.class.heldBy
	}
	return nil
}
