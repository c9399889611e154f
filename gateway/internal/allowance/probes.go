package allowance

import (
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/internal/throttle"
)

const probeEvery = 500 * time.Millisecond

// Probes spaces out the cancels that try whether a venue takes any. The venue's strategies share them, so that what
// a spell of refusals costs does not grow with their number.
type Probes struct{ last time.Duration }

// NextReview returns when those who wait for a probe should next see whether they still must, if any wait.
func (p *Probes) NextReview(now time.Duration) (at time.Duration, anyWait bool) {
	return now + probeEvery, p.last > now
}

// scheduleProbe returns the time of the next probe that nobody has yet.
func (a *Account) scheduleProbe(cost *throttle.Cost) time.Duration {
	a.keepCost(cost)
	a.probes.last = max(a.probes.last, a.clock.Now()) + probeEvery
	return a.probes.last
}

// keepCost remembers what the cancels that wait would cost.
func (a *Account) keepCost(cost *throttle.Cost) {
	a.probeCost = *cost
	a.probeCost.Charges = slices.Clone(cost.Charges) // the message's are used again
}

// WaitsNeedlessly reports whether the strategy waits for a probe, or for the venue, under limits that no longer call for that.
func (a *Account) WaitsNeedlessly() bool {
	if a.run.awaitsVenue {
		return !isLastChance(&a.probeCost)
	}
	awaitsProbe := a.run.isProbing && a.run.nextFirst > a.clock.Now() || a.run.nextRepeat > a.clock.Now()
	return awaitsProbe && !IsScarce(&a.probeCost)
}

// probeIfRefused schedules the next first cancel as a probe, if those on trust have gone and enough were refused.
func (a *Account) probeIfRefused(cost *throttle.Cost, trusted int) bool {
	if !a.run.isProbing && a.run.firsts >= trusted && a.run.refused >= min(trusted, mostRefused) {
		a.run.isProbing = true
		a.run.nextFirst = a.scheduleProbe(cost)
	}
	return a.run.isProbing
}

// probeWithRepeat schedules the next repeat as a probe, as each is under a scarce limit.
func (a *Account) probeWithRepeat(cost *throttle.Cost) {
	if a.run.nextRepeat <= a.clock.Now() && IsScarce(cost) {
		a.run.nextRepeat = a.scheduleProbe(cost)
	}
}

// ProbeNow lets the next probes go at once.
func (a *Account) ProbeNow() {
	a.run.nextFirst = min(a.run.nextFirst, a.clock.Now())
	a.run.nextRepeat = 0
	a.run.awaitsVenue = false
}
