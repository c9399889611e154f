package member

import (
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/gateway/internal/throttle"
	"github.com/sluice/sluice/ratelimit/redis"
)

// ledger holds what Redis has yet to hear. It turns the throttle's counts of slots into settlements of
// the leases that they came from, and renews the leases of those that stay unproved.
type ledger struct {
	owing     list[*window]  // with owed slots
	unleased  list[*account] // with loans that Redis does not hold
	reserving list[*account] // whose reserve has changed
	settling  list[*lease]   // whose totals have changed
}

// list is a set that keeps its order, so that the same events always lead to the same calls.
type list[T comparable] struct {
	items []T
	has   map[T]bool
}

func (l *list[T]) add(items ...T) {
	if l.has == nil {
		l.has = map[T]bool{}
	}
	for _, item := range items {
		if !l.has[item] {
			l.has[item] = true
			l.items = append(l.items, item)
		}
	}
}

// take removes and returns the first n items at most.
func (l *list[T]) take(n int) []T {
	taken := l.items[:min(n, len(l.items))]
	l.items = l.items[len(taken):]
	for _, item := range taken {
		delete(l.has, item)
	}
	return taken
}

func (l *ledger) isEmpty() bool {
	return len(l.owing.items)+len(l.unleased.items)+len(l.reserving.items)+len(l.settling.items) == 0
}

func (l *ledger) lend(a *account, lent *loan) {
	a.loans = append(a.loans, lent)
	if lent.lease == nil {
		l.unleased.add(a)
	}
}

func (l *ledger) owe(w *window, s throttle.Stamp) {
	w.owed.add(s, w.limit.Span)
	l.owing.add(w)
}

// prove begins the window of an account's oldest slots.
func (l *ledger) prove(a *account, slots int, now time.Duration) {
	w := a.window
	for slots > 0 && len(a.loans) > 0 {
		oldest := a.loans[0]
		l.renewIfDue(a, oldest, now) // a lease that has ended would count from too early
		proved := throttle.Stamp{At: now, Slots: min(slots, oldest.open)}
		w.proved.add(proved, w.limit.Span)
		if oldest.alone {
			w.alone.add(proved, w.limit.Span)
		}
		if oldest.lease == nil {
			l.owe(w, proved)
		} else {
			oldest.lease.Confirmed += proved.Slots
			l.settling.add(oldest.lease)
		}
		slots -= proved.Slots
		l.shrink(a, oldest, proved.Slots)
		if oldest.open == 0 {
			a.loans = a.loans[1:]
		}
	}
}

// giveBack frees an account's newest slots.
func (l *ledger) giveBack(a *account, slots int) {
	for slots > 0 && len(a.loans) > 0 {
		newest := a.loans[len(a.loans)-1]
		n := min(slots, newest.open)
		l.release(newest.lease, n)
		slots -= n
		l.shrink(a, newest, n)
		if newest.open == 0 {
			a.loans = a.loans[:len(a.loans)-1]
		}
	}
}

func (l *ledger) shrink(a *account, lent *loan, slots int) {
	lent.open -= slots
	if lent.grows > 0 {
		l.reserving.add(a)
	}
}

func (l *ledger) release(from *lease, slots int) {
	if from != nil && slots > 0 {
		from.Returned += slots
		l.settling.add(from)
	}
}

// renewIfDue gives up a loan's lease for a new one. Redis hears of the new one first.
func (l *ledger) renewIfDue(a *account, lent *loan, now time.Duration) bool {
	if lent.lease == nil || now < lent.lease.renewAt {
		return false
	}
	l.release(lent.lease, lent.open)
	lent.lease = nil
	l.unleased.add(a)
	return true
}

// renew joins the loans that it renews, so that a long stall costs Redis one lease.
func (l *ledger) renew(a *account, now time.Duration) {
	var previous *loan
	for _, lent := range a.loans {
		switch {
		case !l.renewIfDue(a, lent, now):
			previous = nil
		case previous != nil && previous.alone == lent.alone:
			previous.open += lent.open
			previous.since = lent.since
			previous.grows = max(previous.grows, lent.grows)
			lent.open = 0
		default:
			previous = lent
		}
	}
	a.loans = slices.DeleteFunc(a.loans, func(lent *loan) bool { return lent.open == 0 })
}

// owedUse is slots that have been taken from a window's debt for a report.
type owedUse struct {
	window      *window
	slots       tally
	countedFrom *time.Duration // if they are the window's counted
}

func (u owedUse) report(now time.Duration) redis.Use {
	use := redis.Use{Limit: u.window.inRedis(), Batches: u.slots.batches(now)}
	if u.countedFrom != nil {
		use.CountedFor = max(now-*u.countedFrom, time.Microsecond)
	}
	return use
}

func (l *ledger) takeOwed(now time.Duration) (uses []owedUse) {
	for stamps := 0; stamps < perCall && len(l.owing.items) > 0; {
		w := l.owing.take(1)[0]
		for _, u := range []owedUse{{w, w.counted, new(w.countedFrom)}, {w, w.owed, nil}} {
			if u.slots.count(w.limit.Span, now) > 0 {
				uses = append(uses, u)
				stamps += u.slots.stamps.Len()
			}
		}
		w.counted = tally{}
		w.owed = tally{}
	}
	return uses
}

// entries is the part of the ledger that is in a call.
type entries struct {
	unleased  []*account
	held      []*loan // one for each of the report's holds
	reserving []*account
	settling  []*lease
}

// fill moves as much into a report as fits. A lease is not returned before its renewal is held.
func (l *ledger) fill(r *redis.Report, now time.Duration) (e entries) {
	for len(r.Holds) < perCall && len(l.unleased.items) > 0 {
		a := l.unleased.take(1)[0]
		e.unleased = append(e.unleased, a)
		for _, lent := range a.loans {
			if lent.lease != nil {
				continue
			}
			if len(r.Holds) == perCall {
				l.unleased.add(a)
				break
			}
			e.held = append(e.held, lent)
			r.Holds = append(r.Holds, redis.Hold{Limit: a.window.inRedis(), Holder: a.holder(), Batch: redis.Batch{Slots: lent.open, Age: now - lent.since}})
		}
	}
	e.reserving = l.reserving.take(perCall)
	for _, a := range e.reserving {
		a.reservedAt = now
		r.Reserves = append(r.Reserves, redis.Reserve{Limit: a.window.inRedis(), Holder: a.holder(), Slots: min(a.toReserve(), a.window.limit.Max)})
	}
	if len(l.owing.items)+len(l.unleased.items) == 0 {
		e.settling = l.settling.take(perCall)
	}
	for _, settled := range e.settling {
		r.Settlements = append(r.Settlements, settled.Settlement)
	}
	return e
}

// putBack takes the entries of a call that has failed.
func (l *ledger) putBack(e entries) {
	l.unleased.add(e.unleased...)
	l.reserving.add(e.reserving...)
	l.settling.add(e.settling...)
}

func (a *account) holder() string { return strconv.Itoa(a.venue) }
