package queue

import (
	"time"

	"github.com/sluice/sluice/gateway/internal/throttle"
)

// Pace holds a line's paced tickets of one urgency until a time. They hold up no other ticket meanwhile.
func (q *Queue) Pace(l *Line, u throttle.Urgency, until time.Duration) {
	if now := q.clock.Now(); max(l.pacedUntil[u], now) == max(until, now) {
		return
	}
	l.pacedUntil[u] = until
	q.stirred = true
	for _, s := range q.savers {
		if s.ticket.line == l && s.ticket.Paced && s.ticket.Cost.Urgency == u {
			q.stopSaving(s.ticket)
		}
	}
}

// SetProbing has a line's paced first cancels leave newest first, or again oldest first. If a venue refuses the oldest,
// as for a symbol that it has halted, those next to them are likely to fare no better.
func (l *Line) SetProbing(isProbing bool) { l.isProbing = isProbing }

// next returns the class's ticket that is to be weighed next.
func (c *class) next(l *Line) *Ticket {
	head := c.head()
	if head != nil && l.isProbing && c.paced && c.urgency == throttle.FirstCancel {
		return head.lane.tickets.last
	}
	return head
}

// Unpace makes a ticket one that Pace does not hold.
func (q *Queue) Unpace(t *Ticket) {
	wasAside := t.lane == nil
	q.SetAside(t, true)
	t.Paced = false
	q.enter(t)
	q.SetAside(t, wasAside)
}

// PacedUntil returns until when Pace holds the ticket.
func (t *Ticket) PacedUntil() time.Duration { return t.class.pacedUntil(t.line) }

func (c *class) pacedUntil(l *Line) time.Duration {
	if c.paced {
		return l.pacedUntil[c.urgency]
	}
	return 0
}

// Paced returns how many tickets Pace holds.
func (l *Line) Paced(now time.Duration) (n int) {
	for _, c := range l.classes[ordinary] {
		if c.pacedUntil(l) > now {
			n += c.size
		}
	}
	return n
}
