package queue

import (
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/internal/throttle"
)

// place returns where a ticket stands in the turns. Each send puts a strategy at the end, but its oldest
// ticket keeps its place, or it would lose every contest for a window that the others do not use.
func (t *Ticket) place() int64 {
	switch {
	case t.Leads:
		return 0 // the turns count from 1
	case t.isOldest():
		return t.line.oldestPlace
	default:
		return t.line.places[t.rank()]
	}
}

// sortKeyOf returns where a new ticket stands among its strategy's: last, as a rule. But cancels of unknown orders never
// expire, so no repeated cancel of an open order could tell how long it would wait behind them. It goes to the front.
func (l *Line) sortKeyOf(t *Ticket) uint64 {
	isInTheWay := func(c *class) bool { return c.urgency == throttle.OtherCancel && c.size > 0 }
	if t.Leads || t.Cost.Urgency == throttle.RepeatedCancel && slices.ContainsFunc(l.classes[ordinary], isInTheWay) {
		return 0
	}
	return t.Number
}

func (t *Ticket) precedes(other *Ticket) bool {
	return t.sortKey < other.sortKey || t.sortKey == other.sortKey && t.Number < other.Number
}

// isOldest reports whether no order of the ticket's strategy has waited longer. Among one strategy's
// tickets, places thus follow their sortKey.
func (t *Ticket) isOldest() bool {
	oldest := t.line.byAge.first
	return t.rank() == ordinary && oldest != nil && t.sortKey <= oldest.sortKey
}

// stepBack puts a strategy at the end of the turns, as it starts to wait with a ticket, or sends it.
func (q *Queue) stepBack(t *Ticket) {
	q.turn++
	t.line.places[t.rank()] = q.turn
	if t.isOldest() {
		t.line.oldestPlace = q.turn
	}
}

// outranks reports whether t comes before another ticket.
func (t *Ticket) outranks(other *Ticket) bool {
	switch {
	case t.rank() != other.rank():
		return t.rank() < other.rank()
	case t.place() != other.place():
		return t.place() < other.place()
	default:
		return t.precedes(other)
	}
}

// saver is a ticket whose turn has come, and that others could keep from ever fitting a window: a heavy
// one, which lighter ones would, or one that must leave more of the reserve than they do. Repeated cancels
// take from the reserve, and a new order adds to it.
type saver struct {
	ticket *Ticket
	charge *throttle.Charge
	inTime bool // the window can have room before the ticket has waited too long
}

// keptFrom returns how many slots of a window a ticket must leave to others: those that are being saved
// up, and those that other strategies claim. Within its own strategy's claim it leaves none of the latter.
func (q *Queue) keptFrom(t *Ticket, ch *throttle.Charge) int {
	saved := q.savedFrom(t, ch)
	if !q.yieldsToShares(t, ch) {
		return saved
	}
	switch own, others := q.Claims(t.line, ch); {
	case q.isOutsider(t):
		return saved + q.unspent(ch)
	case ch.Slots > own:
		return saved + others
	case saved > 0 && t.Cost.Urgency == throttle.Ordinary && q.savesBeside(t.line, ch):
		return 0
	default:
		return saved
	}
}

// savesBeside reports whether a window's saver will fit even if a strategy uses all of its claim. One that is
// within its own claim has as good a right, and the earlier turn.
func (q *Queue) savesBeside(l *Line, ch *throttle.Charge) bool {
	s := q.savers[ch.Window]
	st := q.standingOf(s.ticket.line, ch)
	return s.ticket.line != l && s.ticket.rank() == ordinary && st.own < s.charge.Slots && !st.passesOverClaims(s.charge)
}

func (q *Queue) savedFrom(t *Ticket, ch *throttle.Charge) int {
	if len(q.savers) == 0 {
		return 0
	}
	switch s, ok := q.savers[ch.Window]; {
	case !ok || !s.ticket.outranks(t):
		return 0
	case t.Cost.Urgency > s.ticket.Cost.Urgency && !s.inTime:
		return 0 // a cancel does not wait for an order that will not leave anyway
	case s.inTime && t.Cost.Kept(ch) < s.ticket.Cost.Kept(s.charge):
		return s.charge.Slots + s.ticket.Cost.Kept(s.charge) - t.Cost.Kept(ch)
	case isHeavy(s.ticket, s.charge):
		return s.charge.Slots
	default:
		return 0
	}
}

func isHeavy(t *Ticket, ch *throttle.Charge) bool { return ch.Slots > 1 || len(t.Cost.Places) > 1 }

// saveUp keeps the slots that open in a window for a ticket, if it needs that. opens is when it may fit.
func (q *Queue) saveUp(t *Ticket, ch *throttle.Charge, opens time.Duration) {
	const longestForGateway = 2 * time.Minute // for the gateway's status requests, which never expire
	mayLoseToRepeats := q.repeats > 0 && t.Cost.Urgency < throttle.RepeatedCancel && t.Cost.Kept(ch) > ch.Limit.Admin
	deadline := q.clock.Now() + longestForGateway
	if t.Expires {
		deadline = t.Born + t.line.MaxWait
	}
	inTime := opens <= deadline
	if !t.saving && !isHeavy(t, ch) && !mayLoseToRepeats && (!inTime || !t.Cost.GrowsReserve(ch)) {
		return
	}
	next := saver{t, ch, inTime}
	if s, ok := q.savers[ch.Window]; !ok || s.ticket == t || next.precedes(s) {
		q.savers[ch.Window] = next
		t.saving = true
	}
}

// precedes goes by the turns, except that a saver which keeps nothing from anyone stands in no other's way.
func (s saver) precedes(other saver) bool {
	if s.isIdle() != other.isIdle() {
		return other.isIdle()
	}
	return s.ticket.outranks(other.ticket)
}

func (s saver) isIdle() bool { return !s.inTime && !isHeavy(s.ticket, s.charge) }

// stopSaving gives up a ticket's saved slots, and lets the others try again.
func (q *Queue) stopSaving(t *Ticket) {
	if !t.saving {
		return
	}
	t.saving = false
	for _, ch := range t.Cost.Charges {
		if q.savers[ch.Window].ticket == t {
			delete(q.savers, ch.Window)
			q.Ease(ch.Window)
		}
	}
}
