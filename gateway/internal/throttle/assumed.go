package throttle

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/internal/clock"
)

// assumption is use of a window that may have been: after a power cut, in the past of a new limit, or
// by messages that another session has left unproved.
type assumption struct {
	slots       int
	from, until time.Duration // while it binds orders
	knownTo     *Session      // the session that sent the messages, if any: there it binds everything
	isProved    bool          // so it is known to every session
}

// assume returns the assumption that so many slots were used, with a window that begins at a time.
func (p *pool) assume(slots int, at time.Duration) *assumption {
	return &assumption{slots: slots, until: at + p.span}
}

// endsFor returns when the assumption stops binding a message of a session.
func (a *assumption) endsFor(s *Session, p *pool, u Urgency) time.Duration {
	if a.isProved || a.knownTo == s {
		return a.until
	}
	return min(a.until, s.assumedBindsUntil(p, u))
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
		if ends := a.endsFor(s, w.pool, u); a.from <= now && ends > now {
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
	binding, until := w.counterFor(s, u, now)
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
	binding, _ := w.counterFor(s, u, now)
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
func (w *window) counterFor(s *Session, u Urgency, now time.Duration) (binding counter, until time.Duration) {
	if until = s.assumedBindsUntil(w.pool, u); w.presumed != nil && now < until {
		return w.presumed, until
	}
	return w.known, clock.Never
}
