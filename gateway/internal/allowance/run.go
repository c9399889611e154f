package allowance

import (
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/internal/clock"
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
	// Nor may they take more than one for every so many that stay spare, or a few restarts would use those up.
	spareForEach = 3
	// mostRefused is how many refusals it takes, at most, until first cancels go as probes.
	mostRefused = 8
	// leastOnTrust lets each cancel that works release more than one.
	leastOnTrust = 2

	runEndsAfter = 10 * time.Second // in which a first cancel could have left, and none has
)

// run is a strategy's cancels since one last worked.
type run struct {
	firsts, repeats, refused int

	nextFirst, nextRepeat time.Duration
	hasWaited             bool // for the venue's answers
	awaitsVenue           bool // for any answer, however long that takes
	isUntested            bool // none had just worked as that wait began, or the venue has passed over them since
	isProbing             bool // nextFirst is a probe's time
}

// streak is the cancels that have just worked in a row, with no first cancel leaving between them, as when slots
// must come from Redis. Each releases its own, or a large book would go at two cancels for each round trip.
type streak struct {
	worked int
	last   time.Duration
}

// length is zero once the last of them says too little about the venue.
func (s streak) length(now time.Duration) int {
	if now > s.last+probeEvery {
		return 0
	}
	return s.worked
}

// IsScarce reports whether any limit that counts a cancel is.
func IsScarce(cost *throttle.Cost) bool {
	return slices.ContainsFunc(cost.Charges, func(ch throttle.Charge) bool { return cost.IsScarce(&ch) })
}

// onePart returns how many cancels take one slot in so many of a limit.
func onePart(ch *throttle.Charge, oneIn int) int { return ch.Limit.Max / oneIn / max(ch.Slots, 1) }

// trustRepeat reports whether an order's first repeat may go without the allowance, and if so counts it.
func (a *Account) trustRepeat(cost *throttle.Cost) bool {
	for i := range cost.Charges {
		ch := &cost.Charges[i]
		if cost.IsScarce(ch) || guards(Retries, ch.Limit) && a.run.repeats >= max(onePart(ch, repeatsOneIn), leastOnTrust) {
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
		if ch := &cost.Charges[i]; cost.IsScarce(ch) {
			free, toCancelAll := cost.WayOut(ch)
			affordable := (free - toCancelAll) / spareForEach / max(ch.Slots, 1)
			trusted = min(trusted, min(onePart(ch, firstsOneIn), affordable)/ch.Limit.Senders())
		}
	}
	return max(trusted, leastOnTrust)
}

// FirstCancelLeaves counts an order's first cancel. Past those that go on trust, they wait once for the venue's answers.
// If those are refusals, the rest go as probes. So they do if none comes and they have only this one chance, and then each
// also waits for as long as the venue answers nothing at all. It reports whether to call VenueAnswered.
func (a *Account) FirstCancelLeaves(cost *throttle.Cost) (wantsAnswer bool) {
	now := a.clock.Now()
	if now > a.run.nextFirst+runEndsAfter {
		a.run = run{nextRepeat: a.run.nextRepeat}
	}
	a.run.firsts++
	a.run.nextFirst = now
	a.run.isProbing = false
	trusted := trustedFirsts(cost)
	released := max(trusted, leastOnTrust*a.streak.length(now))
	switch {
	case a.probeIfRefused(cost, trusted), a.run.firsts < released:
	case !a.run.hasWaited:
		a.run.hasWaited = true
		a.run.nextFirst = a.awaitAnswers()
		a.run.isUntested = a.streak.length(now) == 0
		a.run.awaitsVenue = a.risksAll(cost)
		a.keepCost(cost)
		return isLastChance(cost)
	case a.risksAll(cost): // the venue reads, and leaves them unanswered
		a.run.isProbing = true
		a.run.nextFirst = a.scheduleProbe(cost)
		a.run.awaitsVenue = true
	}
	return a.run.awaitsVenue
}

// risksAll reports whether further cancels would take their only slots, with no sign of what the venue does with them.
func (a *Account) risksAll(cost *throttle.Cost) bool {
	return a.run.isUntested && a.run.refused == 0 && isLastChance(cost)
}

// isLastChance reports whether a limit could not pay for cancelling every open order twice.
func isLastChance(cost *throttle.Cost) bool {
	return slices.ContainsFunc(cost.Charges, func(ch throttle.Charge) bool {
		free, toCancelAll := cost.WayOut(&ch)
		return cost.IsScarce(&ch) && free < 2*toCancelAll
	})
}

// VenueAnswered notes a sign that the venue reads what it is sent. Had a cancel worked meanwhile, this would be another run.
func (a *Account) VenueAnswered() {
	a.run.awaitsVenue = false
	a.run.isUntested = a.run.hasWaited
}

// IsProbing reports whether first cancels go as probes.
func (a *Account) IsProbing() bool { return a.run.isProbing }

// awaitAnswers returns when the wait for answers ends. Rounds that follow each other share one, however slow the venue.
func (a *Account) awaitAnswers() time.Duration {
	if now := a.clock.Now(); a.answersDue <= now {
		a.answersDue = now + throttle.ForAnswers
	}
	return a.answersDue
}

// NextFirst returns when the next first cancel may go.
func (a *Account) NextFirst() time.Duration {
	if a.run.awaitsVenue {
		return clock.Never
	}
	return a.run.nextFirst
}

// CancelRefused notes that the venue has refused to cancel an open order, at such a cost.
func (a *Account) CancelRefused(cost *throttle.Cost) {
	a.run.refused++
	a.probeIfRefused(cost, trustedFirsts(cost))
	a.probeWithRepeat(cost)
}

// CancelWorked ends the run. It reports whether others who wait to probe should now: the venue had refused this
// strategy too, so it may have recovered for all.
func (a *Account) CancelWorked() (hasRecovered bool) {
	now := a.clock.Now()
	hasRecovered = a.run.refused > 0 && a.probes.last > now
	if hasRecovered {
		a.probes.last = 0
	}
	if a.run.firsts > 0 {
		a.streak = streak{}
	}
	a.streak = streak{worked: a.streak.length(now) + 1, last: now}
	a.run = run{}
	return hasRecovered
}
