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

// causesOfLimits are the rejects that a full limit brings about.
var causesOfLimits = []status.Cause{status.RateLimit, status.QueueFull, status.TooHeavy, status.Superseded}

func (r Reason) compare(other Reason) int {
	return cmp.Or(cmp.Compare(r.Cause, other.Cause), cmp.Compare(r.Limit, other.Limit))
}

// culprit narrows a reason to the one thing that is to blame: a limit, or else another cause.
func (t *Tally) culprit(k *ticket, outcome virtual.Outcome, why Reason, now time.Duration) Reason {
	isRejected := outcome == virtual.Rejected
	cause := why.Cause
	switch {
	case why.Limit != plan.None && (!isRejected || slices.Contains(causesOfLimits, cause)):
		return Reason{Limit: why.Limit}
	case outcome == virtual.Sent:
		return noReason
	case isRejected && cause == status.VenueDown:
		cause = report.Outage
	case isRejected:
	case outcome == virtual.Netted && k.cancel && t.nettedBy != noReason: // the order just before it waited
		return t.nettedBy
	case outcome == virtual.Netted && !t.isDelay(now-k.submitted):
		cause = report.Needless
	case t.plan.Network.Outages.Longest > 0 || t.plan.Throttle.LogoutAfter > 0:
		cause = report.Outage
	default:
		cause = report.OtherWait
	}
	return Reason{Limit: plan.None, Cause: cause}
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
