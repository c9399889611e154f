package throttle

import (
	"math"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/deque"
)

// history is what a venue session was sent. It does not depend on the limits, so the windows of any
// limit can be built from it, after a restart or a reload.
type history struct {
	entries   deque.Deque[entry]
	proved    uint64 // the venue has shown that it got the entries below this
	summary   summary
	uncounted uncounted

	retain   time.Duration // how long an entry can count in a window
	lease    int           // how many entries a power cut may lose
	lostTail []lostTail

	hasNewlyMissed bool // since the windows were built
}

// entry is one message, or one order of a list.
type entry struct {
	sentAt   time.Duration
	at       time.Duration // of the send, and once it is proved, of the proof
	sender   *Sender       // nil for a session message
	msgType  fix.Type
	place    Place
	age      time.Duration // of its order, where weights depend on that
	lost     int32         // if positive, it stands for up to this many messages of any kind, lost to a power cut
	anchored bool          // its window has begun, ahead of its proof
	missed   bool          // see Missed
}

// lostTail is the use that is assumed for the messages of a lost tail, until a logon proves them.
type lostTail struct {
	pool *pool
	use  *assumption
}

func (t lostTail) beginAgain(now time.Duration) {
	if t.pool.isBucket() {
		t.pool.presume(stamp{now, t.use.slots})
		return
	}
	t.use.until = now + t.pool.span
	t.pool.keep(t.use)
}

// anyNumber is a number of messages that fills any window.
const anyNumber = math.MaxInt32

func (h *history) configure(limits []*Limit) {
	const leastLease = 1000
	h.retain = 0
	h.lease = leastLease
	h.lostTail = nil
	h.hasNewlyMissed = false
	for _, l := range limits {
		h.retain = max(h.retain, l.pool.span)
		h.lease = max(h.lease, min(2*l.Max, anyNumber))
	}
	// After a power cut a short window simply counts as full. A long one loses a tenth.
	for _, l := range limits {
		if l.IsLong() {
			h.lease = min(h.lease, max(l.Max/10/l.heaviest(), 1))
		}
	}
}

// End returns how many entries the session has been sent: messages, with a list counted by its orders.
func (s *Session) End() uint64 { return s.history.entries.End() }

// Proved returns how many of them the venue has proved.
func (s *Session) Proved() uint64 { return s.history.proved }

// OldestUnproved returns when the first unproved entry, which must exist, was sent.
func (s *Session) OldestUnproved() time.Duration { return s.history.entries.At(s.history.proved).at }

// Lease returns how many entries may leave before the journal must have been flushed.
func (s *Session) Lease() int { return s.history.lease }

func (s *Session) limitsOf(e *entry) []*Limit {
	if e.sender != nil {
		return e.sender.limits
	}
	return s.limits
}

// record notes a message whose slots were just taken.
func (s *Session) record(e entry) {
	e.sentAt = s.clock.Now()
	e.at = e.sentAt
	s.history.entries.Push(e)
	if s.anchorsAtSend {
		s.Prove(s.End())
	}
}

// Prove begins the windows of all entries below a position: TCP keeps order, so the venue has them all.
func (s *Session) Prove(position uint64) {
	h := &s.history
	if position <= h.proved {
		return
	}
	s.settle(position)
	h.uncounted.proveAhead(position-1, s.clock.Now())
	for ; h.proved < position; h.proved++ {
		s.anchor(h.proved)
	}
	s.sharing.proved(position, s.clock.Now())
	s.forget()
}

func (s *Session) anchor(n uint64) {
	h := &s.history
	now := s.clock.Now()
	e := h.entries.At(n)
	if e.anchored {
		return
	}
	e.at = now
	if e.lost > 0 {
		for _, tail := range h.lostTail {
			tail.beginAgain(now)
			s.holdFor(tail.pool, now)
		}
		h.lostTail = nil
		return
	}
	for _, l := range s.limitsOf(e) {
		switch slots := l.weightAt(e.msgType, e.age); {
		case slots == 0 || l.pool.countsFromSend:
		case s.sharing.hasStranded(l, n):
			s.sharing.reveal(n, Window{l.pool, l.key(e.place)}, slots, now)
		default:
			l.pool.window(l.key(e.place)).confirm(slots, now)
		}
	}
}

// forget moves entries that no window holds to the summary. The latest stay, so that a window can be
// lengthened exactly when the flow is light.
func (s *Session) forget() {
	const (
		spare = 4096
		step  = 256
	)
	h := &s.history
	now := s.clock.Now()
	for h.entries.Len() > spare+step {
		last := h.entries.First() + step - 1
		if last >= h.proved || h.entries.At(last).at+h.retain > now {
			return
		}
		for range step {
			h.summary.add(h.entries.Pop(), now)
		}
		h.summary.coarsen(now)
	}
}

// pour adds the history to the contents of new, empty windows.
func (s *Session) pour(into contents) {
	h := &s.history
	s.pourSummary(into)
	for n := h.entries.First(); n < h.entries.End(); n++ {
		e := h.entries.At(n)
		if e.lost > 0 {
			s.assumeLost(e, n < h.proved, into)
			continue
		}
		hasBegun := n < h.proved || e.anchored
		for _, l := range s.limitsOf(e) {
			slots := l.weightAt(e.msgType, e.age)
			name := Window{l.pool, l.key(e.place)}
			switch {
			case slots == 0:
			case l.pool.countsFromSend:
				into.add(name, use{stamp: stamp{e.sentAt, slots}})
			case !hasBegun:
				into.of(name).unproved += slots
			case !l.pool.reachesBackTo(e.at):
			case e.missed && l.excusesMissed():
				into.addMissed(name, e.at, slots)
			default:
				into.add(name, use{stamp: stamp{e.at, slots}})
			}
		}
	}
}

// reachesBackTo reports whether slots that were proved at a time can still count. What a bucket owes
// depends on all that was sent since it was last full, however long ago.
func (p *pool) reachesBackTo(at time.Duration) bool { return p.isBucket() || at+p.span > p.clock.Now() }

// assumeLost counts the messages of a lost tail in every window. They count from the start, and again
// from the next logon, since the old connection may have delivered them until then.
func (s *Session) assumeLost(e *entry, isProved bool, into contents) {
	for _, l := range s.allLimits() {
		lost := l.pool.assume(int(e.lost)*l.heaviest(), e.at)
		s.holdFor(l.pool, e.at)
		if l.pool.isBucket() {
			into.addEverywhere(l.pool, use{stamp{e.at, lost.slots}, true})
		} else {
			l.pool.keep(lost)
		}
		if !isProved {
			s.history.lostTail = append(s.history.lostTail, lostTail{l.pool, lost})
		}
	}
}
