package faultsim

import (
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
)

// The checkers' own count of known use and of the reserve, from the ledger and the documented rules.

// lapse says when a message stops counting in a window, or begins to come back to a bucket.
type lapse func(*rule, *message) time.Duration

// afterProof is the rule for orders: a slot is freed one window after the venue has shown that it got the message.
func afterProof(r *rule, m *message) time.Duration {
	switch {
	case r.isPace():
		return m.sentAt
	case m.provedAt == never:
		return never
	default:
		return m.provedAt + r.hold
	}
}

// knownTo is the rule for a session's cancels. What another session leaves unproved is known for one
// window, or in a bucket for a second, and from then on only assumed.
func knownTo(v *venue) lapse {
	return func(r *rule, m *message) time.Duration {
		switch {
		case m.venue == v || m.provedAt != never:
			return afterProof(r, m)
		case r.IsBucket():
			return m.sentAt + time.Second + r.hold
		default:
			return m.sentAt + r.hold
		}
	}
}

// afterSending gives the least that any gateway must count.
func afterSending(r *rule, m *message) time.Duration {
	switch {
	case m.isUnrecorded():
		return 0
	case r.IsBucket():
		return m.sentAt
	default:
		return m.sentAt + r.per()
	}
}

// unlessMissed gives the same for a cancel.
func unlessMissed(r *rule, m *message) time.Duration {
	if m.mayBeMissed(r) {
		return 0
	}
	return afterSending(r, m)
}

// free returns how many slots of a symbol's window are free.
func (r *rule) free(symbol string, lapses lapse) int {
	return r.freeAt(r.venues[0].gateway.clock(), symbol, lapses)
}

// freeAt returns how many will be, if nothing more is sent or proved until then.
func (r *rule) freeAt(at time.Duration, symbol string, lapses lapse) int {
	if r.IsBucket() {
		return r.freeInBucket(at, symbol, lapses)
	}
	free := r.Max
	for _, v := range r.venues {
		for _, m := range slices.Backward(v.sent) {
			if m.isForgotten() {
				continue
			}
			if lapses(r, m) > at {
				free -= r.slots(m, symbol)
			} else if afterProof(r, m) <= at {
				break // and so have all before it
			}
		}
	}
	return free
}

// hasDefaultReserve reports whether the limit keeps slots for cancels without being asked to.
func (r *rule) hasDefaultReserve() bool {
	return r.Reserve == 0 && !r.NoReserve && r.per() > time.Second && r.weight(fix.OrderCancelRequest) > 0
}

// reserve returns how many slots are kept for cancels while so many orders are open.
func (r *rule) reserve(open int) int {
	switch {
	case !r.hasDefaultReserve():
		return r.Reserve
	case r.per() <= time.Minute:
		return min(open, max(r.Max/10, 1))
	default:
		return min(open, (r.Max+1)/2)
	}
}

// orders counts those of the orders in a symbol's window that are wanted.
func (r *rule) orders(symbol string, wanted func(*order) bool) (n int) {
	for _, s := range r.venues[0].strategies {
		if !r.covers(s.venue, s) {
			continue
		}
		for _, o := range s.orders {
			if r.sameWindow(o.symbol, symbol) && wanted(o) {
				n++
			}
		}
	}
	return n
}

// The gateway's list of open orders lies between these two.
func (o *order) isSurelyOpen() bool { return o.rests && o.opening.known && !o.opening.wasWipedOut }
func (o *order) mayBeOpen() bool {
	return !o.isEnded && (o.opening.known || o.opening.wasWipedOut || o.isMadeUp)
}

// And its list of those whose first cancel is still to come, between these. A cancel that may not have
// reached the venue does not count as the first.
func (o *order) isSurelyUntried() bool { return o.isSurelyOpen() && o.lastCancel == nil }
func (o *order) mayBeUntried() bool    { return o.mayBeOpen() && !o.isSurelyTried() }
func (o *order) isSurelyTried() bool {
	return o.lastCancel != nil && o.lastCancel.isAnswered && !o.wasWipedOut
}
