package allowance

import (
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/internal/throttle"
)

// An order's first cancel and its first repeat need no allowance. But a venue that refuses every cancel for a moment
// would then take two slots for each open order, and leave none to cancel them with. So only some go on trust, and
// the rest once a cancel has worked.

const (
	// First repeats may take one slot in so many of a limit on trust, and at least so many may go.
	repeatsOneIn = 100
	leastRepeats = 2

	// The same for first cancels, under a limit that is scarce.
	firstsOneIn = 20
	leastFirsts = 8

	firstCancelWait = 500 * time.Millisecond
	runEndsAfter    = 10 * time.Second // without a first cancel
)

// run is a strategy's cancels since one last worked.
type run struct {
	firsts, repeats, refused int

	lastFirst time.Duration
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

func onTrust(ch *throttle.Charge, oneIn, least int) int {
	return max(ch.Limit.Max/oneIn/max(ch.Slots, 1), least)
}

// TrustRepeat reports whether an order's first repeat may go without the allowance, and if so counts it.
func (a *Account) TrustRepeat(cost *throttle.Cost) bool {
	for i := range cost.Charges {
		if ch := &cost.Charges[i]; guards(Retries, ch.Limit) && a.run.repeats >= onTrust(ch, repeatsOneIn, leastRepeats) {
			return false
		}
	}
	a.run.repeats++
	return true
}

// FirstCancelLeaves counts an order's first cancel, and returns when the next may go. Past those that go on trust,
// they wait once for the venue's answers. If those are refusals, they go on one at a time.
func (a *Account) FirstCancelLeaves(cost *throttle.Cost) (next time.Duration) {
	now := a.clock.Now()
	if now > a.run.lastFirst+runEndsAfter {
		a.run = run{}
	}
	a.run.firsts++
	a.run.lastFirst = now
	if a.run.hasWaited && a.run.refused < leastFirsts {
		return 0
	}
	for i := range cost.Charges {
		if ch := &cost.Charges[i]; a.run.firsts >= onTrust(ch, firstsOneIn, leastFirsts) && isScarce(ch) {
			a.run.hasWaited = true
			return now + firstCancelWait
		}
	}
	return 0
}

// CancelRefused notes that the venue has refused to cancel an open order.
func (a *Account) CancelRefused() { a.run.refused++ }

// CancelWorked ends the run.
func (a *Account) CancelWorked() { a.run = run{} }
