package queue

import (
	"time"

	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/throttle"
)

// Gate says which of a line's tickets its venue can take at present.
type Gate uint8

// The gates.
const (
	Closed Gate = iota
	OpenOrdersCancelsOnly
	CancelsOnly
	Open
)

func (g Gate) admits(u throttle.Urgency) bool {
	return g == Open || g == CancelsOnly && u != throttle.Ordinary || g == OpenOrdersCancelsOnly && u >= throttle.RepeatedCancel
}

// Line holds one strategy's tickets. The zero value is empty, and closed.
type Line struct {
	// MaxWait is how long a ticket that expires may wait.
	MaxWait time.Duration

	gate       Gate
	lastRepeat time.Duration // when a repeated cancel last left
	isAway     bool          // its strategy is halted or gone
	classes    [ranks][]*class
	byAge      chain // those that expire
	tickets    [ranks]int
	bounded    [ranks]Load

	places      [ranks]int64 // in the turns
	oldestPlace int64
	pacedUntil  [throttle.FirstCancel + 1]time.Duration // by urgency
	isProbing   bool
}

// Load is an amount of waiting tickets.
type Load struct{ Tickets, Bytes int }

// Gate returns what SetGate last set.
func (l *Line) Gate() Gate { return l.gate }

// SetGate opens or closes a line. A line that cannot send keeps no slots from others.
func (q *Queue) SetGate(l *Line, g Gate) {
	l.gate = g
	q.stirred = true
	q.noteComing()
	for _, s := range q.savers {
		if s.ticket.line == l && !g.admits(s.ticket.Cost.Urgency) {
			q.stopSaving(s.ticket)
		}
	}
}

// Len returns how many tickets wait.
func (l *Line) Len() int { return l.tickets[first] + l.tickets[ordinary] }

// LoadBeside returns the bounded tickets that share their bound with t, t included. Those that go first
// have one to themselves.
func (l *Line) LoadBeside(t *Ticket) Load { return l.bounded[t.rank()] }

func (l *Line) count(t *Ticket, by int) {
	r := t.rank()
	l.tickets[r] += by
	if t.Bounded {
		l.bounded[r].Tickets += by
		l.bounded[r].Bytes += by * t.Size
	}
}

func (l *Line) age(t *Ticket) {
	if !t.Expires {
		return
	}
	after := l.byAge.last
	for after != nil && after.Born > t.Born { // only one that was held up elsewhere is older than it seems
		after = after.links[byAge].prev
	}
	l.byAge.insert(byAge, after, t)
}

// Backdate gives new ages to some of the tickets that expire, in the order of their arrival.
func (l *Line) Backdate(tickets []*Ticket, born func(*Ticket) time.Duration) {
	for _, t := range tickets { // all first, so that none has to be sorted past the others
		l.byAge.remove(byAge, t)
	}
	for _, t := range tickets {
		t.Born = born(t)
		l.age(t)
	}
}

// NextToExpire returns the oldest ticket that can expire, or nil.
func (l *Line) NextToExpire() *Ticket { return l.byAge.first }

// Deadline returns when that ticket expires.
func (l *Line) Deadline() time.Duration {
	if l.byAge.first == nil {
		return clock.Never
	}
	return l.byAge.first.Born + l.MaxWait
}

// Oldest returns the ticket that has waited longest, and the cancel that has. Either may be nil.
func (l *Line) Oldest() (ticket, cancel *Ticket) {
	older := func(a, b *Ticket) *Ticket {
		if a == nil || b != nil && b.Born < a.Born {
			return b
		}
		return a
	}
	ticket = l.byAge.first
	for _, classes := range l.classes {
		for _, c := range classes {
			for ln := range c.allLanes {
				ticket = older(ticket, ln.tickets.first)
				if c.urgency != throttle.Ordinary {
					cancel = older(cancel, ln.tickets.first)
				}
			}
		}
	}
	return ticket, cancel
}

// Cancels returns how many cancels wait for slots.
func (l *Line) Cancels() (n int) {
	for _, classes := range l.classes {
		for _, c := range classes {
			if c.urgency != throttle.Ordinary {
				n += c.size
			}
		}
	}
	return n
}
