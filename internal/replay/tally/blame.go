package tally

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/gateway/virtual"
	"github.com/sluice/sluice/internal/replay/plan"
	"github.com/sluice/sluice/internal/replay/report"
)

// Reason is why a request did not leave at once.
type Reason struct {
	Limit int          // that last held it up or refused it, or plan.None
	Cause status.Cause // that the gateway gave, if it rejected it
}

// noReason is that of a request that left at once, or was delayed by no limit.
var noReason = Reason{Limit: plan.None}

// causesOfWaits are the rejects of a request that could not leave at once.
var causesOfWaits = []status.Cause{status.RateLimit, status.QueueFull, status.Superseded, status.VenueDown}

func (r Reason) compare(other Reason) int {
	return cmp.Or(cmp.Compare(r.Cause, other.Cause), cmp.Compare(r.Limit, other.Limit))
}

// culprit narrows a reason to the one thing that is to blame: a limit, or else another cause.
func (t *Tally) culprit(k *ticket, outcome virtual.Outcome, why Reason, now time.Duration) Reason {
	isRejected := outcome == virtual.Rejected
	waited := t.isDelay(now - k.submitted)
	if isRejected && !slices.Contains(causesOfWaits, why.Cause) {
		return t.culpritOfReject(k, why)
	}
	if why.Cause == status.VenueDown {
		why.Limit = plan.None // it would have been refused with room to spare
	}
	if waited || isRejected && why.Cause != status.Superseded {
		if limit := t.pausedBy(k, why.Limit, now); limit != plan.None {
			return Reason{Limit: limit}
		}
	}
	cause := why.Cause
	switch {
	case why.Limit != plan.None:
		return Reason{Limit: why.Limit}
	case outcome == virtual.Sent:
		return noReason
	case isRejected && cause == status.VenueDown:
		cause = report.Outage
	case isRejected:
	case outcome == virtual.Netted && isCancel(k.actsAs) && t.nettedBy != noReason: // the order just before it waited
		return t.nettedBy
	case outcome == virtual.Netted && !waited:
		cause = report.Needless
	case t.plan.Network.Outages.Longest > 0:
		cause = report.Outage
	default:
		cause = report.OtherWait
	}
	return Reason{Limit: plan.None, Cause: cause}
}

// culpritOfReject is culprit for a request that was refused for what it is, not for a wait.
func (t *Tally) culpritOfReject(k *ticket, why Reason) Reason {
	switch why.Cause {
	case status.UnknownOrder:
		if lostTo := k.order.culprit(); lostTo != nil && lostTo.Cause != report.Needless {
			return *lostTo
		}
	case status.TooHeavy:
		return Reason{Limit: why.Limit}
	default:
	}
	return Reason{Limit: plan.None, Cause: why.Cause}
}

func (t *Tally) isDelay(wait time.Duration) bool { return wait > liveNoise || wait > 0 && !t.plan.Live }

// blame counts a request under its culprit, if it has one.
func (t *Tally) blame(k *ticket, held report.Held) {
	if k.culprit != noReason {
		key := heldKey{k.culprit, k.strategy}
		held.Add(t.held[key])
		t.held[key] = held
	}
}
