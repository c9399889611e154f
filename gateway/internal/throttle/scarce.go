package throttle

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/fix"
)

// wayOut returns how many slots of a limit's window are free for a session's cancels, and how many it would take to
// cancel every open order. Only a limit with a reserve counts those.
func (s *Session) wayOut(l *Limit, w *window) (free, toCancelAll int) {
	return w.roomFor(s, FirstCancel, s.clock.Now()) - l.adminBesideCancels(), w.toCancel.all
}

// isScarce reports whether a long limit could not pay for cancelling every open order twice, with a tenth to spare.
func (s *Session) isScarce(l *Limit, w *window) bool {
	if !l.IsLong() || w.toCancel.all == 0 {
		return false
	}
	free, toCancelAll := s.wayOut(l, w)
	return free < 2*toCancelAll+l.Max/10
}

func (s *Session) isScarceAnywhere(l *Limit) bool {
	for _, w := range l.pool.windows {
		if s.isScarce(l, w) {
			return true
		}
	}
	return false
}

func (s *Session) hasScarceLimit() bool {
	return slices.ContainsFunc(s.allLimits(), s.isScarceAnywhere)
}

// WayOut is Session.wayOut for the window of one of the message's charges.
func (c *Cost) WayOut(ch *Charge) (free, toCancelAll int) {
	return c.sender.session.wayOut(ch.Limit, ch.Window.get())
}

// IsScarce is Session.isScarce for the same.
func (c *Cost) IsScarce(ch *Charge) bool { return c.sender.session.isScarce(ch.Limit, ch.Window.get()) }

// TakesWayOut reports whether the message would take a slot that the default reserve of a long limit keeps for the
// first cancel of an open order.
func (c *Cost) TakesWayOut() bool { return c.takesWayOut(func(*Limit) bool { return true }) }

// MayTakeOthersWayOut reports whether that order can be another strategy's.
func (c *Cost) MayTakeOthersWayOut() bool { return c.takesWayOut((*Limit).IsContested) }

func (c *Cost) takesWayOut(counts func(*Limit) bool) bool {
	return slices.ContainsFunc(c.Charges, func(ch Charge) bool {
		l := ch.Limit
		if !l.IsLong() || !counts(l) || l.defaultReserve == 0 {
			return false
		}
		free, _ := c.WayOut(&ch)
		return free-ch.Slots < l.reserve(ch.Window.get().toCancel.untried)
	})
}

// LacksWayOut names a long limit, other than a split one, that has no room for all the first cancels that it counts. A
// limit without a reserve knows only of the given number.
func (s *Sender) LacksWayOut(orders int) string {
	cost := s.Price(Message{Type: fix.OrderCancelRequest, Urgency: FirstCancel, Places: []Place{{}}}, nil)
	for i := range cost.Charges {
		ch := &cost.Charges[i]
		free, _ := cost.WayOut(ch)
		room := max(free, 0) / ch.Slots
		needed := max(orders, ch.Window.get().toCancel.untried/ch.Slots)
		if orders > 0 && room < needed && ch.Limit.IsLong() && !ch.IsSplit() {
			return fmt.Sprintf("limit %s has room for %d of %d cancels", ch.Limit.Label(), room, needed)
		}
	}
	return ""
}
