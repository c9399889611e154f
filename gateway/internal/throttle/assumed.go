package throttle

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/internal/clock"
)

// longestHold is how long anything but known use may hold up a cancel, or a session message.
const longestHold = time.Second

// longestHold is a little shorter with Redis, which a cancel must still ask for its slots afterwards.
func (s *Session) longestHold() time.Duration {
	if s.remote.remote != nil {
		return longestHold - longestHold/10
	}
	return longestHold
}

// assumption is use of a window that may have been: after a power cut, in the past of a new limit, or
// by messages that another session has left unproved.
type assumption struct {
	slots       int
	from, until time.Duration // while it binds orders
	holdsUntil  time.Duration // while it binds cancels and session messages
	lostBy      *Session      // whose lost tail it is, if any. Each session has its own, so its cancels wait for no other
	knownTo     *Session      // the session that sent the messages, if any: there it binds everything
}

// assume returns the assumption that so many slots were used, with a window that begins at a time.
func (p *pool) assume(slots int, at time.Duration) *assumption {
	a := &assumption{slots: slots}
	a.begin(p, at)
	return a
}

// begin starts the window of the assumed slots. A cancel waits for it only if it is about a second
// long: to wait a second for a longer one would gain nothing.
func (a *assumption) begin(p *pool, at time.Duration) {
	a.until = at + p.span
	if p.per <= longestHold {
		a.holdsUntil = min(a.until, at+longestHold)
	}
	if a.lostBy != nil {
		a.holdsUntil = min(a.holdsUntil, at+a.lostBy.longestHold())
	}
}

// endsFor returns when the assumption stops binding a message of a session.
func (a *assumption) endsFor(s *Session, u Urgency) time.Duration {
	switch {
	case u == Ordinary || a.knownTo == s:
		return a.until
	case a.lostBy != nil && a.lostBy != s:
		return 0
	default:
		return a.holdsUntil
	}
}

func dropLapsed(list []*assumption, now time.Duration) []*assumption {
	return slices.DeleteFunc(list, func(a *assumption) bool { return a.until <= now })
}

// binding returns the assumed use that binds a message now, each part with the time at which it
// lapses, soonest first, and its sum.
func (w *window) binding(s *Session, u Urgency, now time.Duration) (parts []stamp, sum int) {
	if len(w.assumed)+len(w.pool.assumed) == 0 {
		return nil, 0
	}
	w.assumed = dropLapsed(w.assumed, now)
	w.pool.assumed = dropLapsed(w.pool.assumed, now)
	for _, a := range slices.Concat(w.assumed, w.pool.assumed) {
		if ends := a.endsFor(s, u); a.from <= now && ends > now {
			parts = append(parts, stamp{ends, a.slots})
			sum += a.slots
		}
	}
	slices.SortFunc(parts, func(a, b stamp) int { return cmp.Compare(a.at, b.at) })
	return parts, sum
}

// opens returns the earliest time at which so many slots can be free for a message.
func (w *window) opens(slots int, s *Session, u Urgency, now time.Duration) time.Duration {
	parts, assumed := w.binding(s, u, now)
	earliest := now
	for len(parts) > 0 && slots+assumed > w.pool.max {
		earliest = parts[0].at
		assumed -= parts[0].slots
		parts = parts[1:]
	}
	if earliest == clock.Never { // it lapses a window after a proof that has yet to come
		return now + w.pool.soonestBack()
	}
	binding, until := w.counterFor(u, now)
	at := min(binding.opens(slots+assumed, now), until)
	if len(parts) > 0 {
		at = min(at, parts[0].at)
	}
	return max(earliest, at)
}

// room returns how many slots are free for an order.
func (w *window) room(now time.Duration) int { return w.roomFor(nil, Ordinary, now) }

// roomFor returns how many slots are free for a message of a session.
func (w *window) roomFor(s *Session, u Urgency, now time.Duration) int {
	_, assumed := w.binding(s, u, now)
	binding, _ := w.counterFor(u, now)
	return max(binding.left(now)-assumed, 0)
}

// keep has an assumption count in every window of the pool.
func (p *pool) keep(a *assumption) {
	if !slices.Contains(p.assumed, a) {
		p.assumed = append(p.assumed, a)
	}
}

// In a bucket, use does not lapse at a set time: while the bucket stays busy, one slot more that was
// taken long ago is still one slot less. So assumed use is a debt there, in a second counter.

// presume counts assumed use in a bucket.
func (w *window) presume(debt stamp) {
	w.presumed.take(debt.slots, debt.at)
	w.presumed.confirm(debt.slots, debt.at)
	w.lastProof = max(w.lastProof, debt.at)
	w.hasDebt = true
	if w.pool.per <= longestHold {
		w.debtHoldsUntil = max(w.debtHoldsUntil, debt.at+longestHold)
	}
}

// presume counts assumed use in every bucket of the pool.
func (p *pool) presume(debt stamp) {
	p.debts = append(p.debts, debt)
	for _, w := range p.windows {
		w.presume(debt)
	}
}

// counterFor returns the counter that binds a message, and until when. A busy bucket never pays its debt off,
// so that must stop binding a cancel at a set time.
func (w *window) counterFor(u Urgency, now time.Duration) (binding counter, until time.Duration) {
	switch {
	case w.presumed != nil && u == Ordinary:
		return w.presumed, clock.Never
	case w.presumed != nil && now < w.debtHoldsUntil:
		return w.presumed, w.debtHoldsUntil
	default:
		return w.known, clock.Never
	}
}
