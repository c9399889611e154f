package allowance

import (
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/internal/throttle"
)

// An order's first cancel and its first repeat need no allowance. But a venue that refuses every cancel for a moment
// would then take two slots for each open order, and leave none to cancel them with. So only some go on trust, and
// the rest once a cancel has worked.

const (
	// First repeats may take one slot in so many of a limit on trust, unless it is scarce.
	repeatsOneIn = 100
	// Of a scarce limit, first cancels may take one in so many, divided among its strategies.
	firstsOneIn = 20
	leastFirsts = 8
	// leastOnTrust lets each cancel that works release more than one.
	leastOnTrust = 2

	probeEvery   = 500 * time.Millisecond
	runEndsAfter = 10 * time.Second // in which a first cancel could have left, and none has
)

// Probes spaces out the cancels that try whether a venue takes any. The venue's strategies share them, so that what
// a spell of refusals costs does not grow with their number.
type Probes struct{ last time.Duration }

// book returns the time of the next probe that nobody has yet.
func (p *Probes) book(now time.Duration) time.Duration {
	p.last = max(p.last, now) + probeEvery
	return p.last
}

// End notes that the venue has taken a cancel, and reports whether any strategy was waiting to probe it.
func (p *Probes) End(now time.Duration) (wasBooked bool) {
	wasBooked = p.last > now
	p.last = 0
	return wasBooked
}

// run is a strategy's cancels since one last worked.
type run struct {
	firsts, repeats, refused int

	nextFirst time.Duration
	hasWaited bool // for the venue's answers
}

// IsScarce reports whether a long limit that counts a cancel could not pay for cancelling every open order twice,
// beside an allowance.
func IsScarce(cost *throttle.Cost) bool {
	return slices.ContainsFunc(cost.Charges, func(ch throttle.Charge) bool { return isScarce(&ch) })
}

func isScarce(ch *throttle.Charge) bool {
	if !guards(Retries, ch.Limit) {
		return false
	}
	free, toCancelAll := ch.WayOut()
	return toCancelAll > 0 && free < 2*toCancelAll+ch.Limit.Max/oneIn
}

// onePart returns how many cancels take one slot in so many of a limit.
func onePart(ch *throttle.Charge, oneIn int) int { return ch.Limit.Max / oneIn / max(ch.Slots, 1) }

// TrustRepeat reports whether an order's first repeat may go without the allowance, and if so counts it.
func (a *Account) TrustRepeat(cost *throttle.Cost) bool {
	for i := range cost.Charges {
		ch := &cost.Charges[i]
		if isScarce(ch) || guards(Retries, ch.Limit) && a.run.repeats >= max(onePart(ch, repeatsOneIn), leastOnTrust) {
			return false
		}
	}
	a.run.repeats++
	return true
}

// trustedFirsts returns how many of a strategy's first cancels may go before one has worked.
func trustedFirsts(cost *throttle.Cost) int {
	trusted := math.MaxInt
	for i := range cost.Charges {
		if ch := &cost.Charges[i]; isScarce(ch) {
			trusted = min(trusted, max(onePart(ch, firstsOneIn), leastFirsts)/ch.Limit.Senders())
		}
	}
	return max(trusted, leastOnTrust)
}

// FirstCancelLeaves counts an order's first cancel, and returns when the next may go. Past those that go on trust,
// they wait once for the venue's answers. If those are refusals, the rest go as probes.
func (a *Account) FirstCancelLeaves(cost *throttle.Cost) (next time.Duration) {
	now := a.clock.Now()
	if now > a.run.nextFirst+runEndsAfter {
		a.run = run{}
	}
	a.run.firsts++
	switch trusted := trustedFirsts(cost); {
	case a.run.firsts < trusted:
	case a.run.refused >= min(trusted, leastFirsts):
		next = a.probes.book(now)
	case !a.run.hasWaited:
		a.run.hasWaited = true
		next = now + probeEvery
	}
	a.run.nextFirst = max(next, now)
	return next
}

// CancelRefused notes that the venue has refused to cancel an open order.
func (a *Account) CancelRefused() { a.run.refused++ }

// CancelWorked ends the run.
func (a *Account) CancelWorked() { a.run = run{} }
