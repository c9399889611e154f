package replay

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/replay/report"
	"github.com/sluice/sluice/sim"
)

// finish joins the tally with the gateway's own counts, and with what each venue session saw and
// would have seen with no gateway.
func (t *tally) finish(gateway status.Gateway, seen []sim.ClientStats, directs []direct) (*report.Result, error) {
	r := &t.result
	r.Limit = t.plan.limitNames()
	r.OrderWaits = t.orders.summary()
	r.CancelWaits = t.cancels.summary()
	r.RejectedFor = rejectedFor(gateway)
	for _, s := range r.Strategies {
		r.Add(s.Outcomes)
	}
	for v, stats := range seen {
		venue := report.Venue{
			Name:           t.plan.venueNames[v],
			Messages:       stats.Messages,
			Breaches:       stats.Breaches,
			WithoutGateway: directs[v].throttle.Counts().Breaches,
			Fills:          stats.Fills,
			Limits:         make([]report.Use, len(stats.Limits)),
		}
		r.Venues = append(r.Venues, venue)
		r.Breaches += venue.Breaches
		r.WithoutGateway += venue.WithoutGateway
		r.Logouts += stats.Logouts
	}
	for i, l := range t.plan.limits {
		r.Limits = append(r.Limits, t.limitResult(i, gateway, seen))
		for _, o := range l.owners {
			if o.enforced != none {
				r.Venues[o.venue].Limits[o.enforced] = r.Limits[i].Use
			}
		}
	}
	t.shareOutHeld()
	r.Moments = t.moments.finish(r.Limits)
	r.Steps = t.traffic.steps(r.Moments)
	sortBusiestFirst(r.Limits)
	result := *r // a copy, so that the tally can be freed
	if t.trace == nil {
		return &result, nil
	}
	return &result, t.trace.flush()
}

func rejectedFor(gateway status.Gateway) map[status.Cause]int {
	causes := map[status.Cause]int{}
	for _, s := range gateway.Strategies {
		for cause, n := range s.Rejected {
			if n > 0 && cause != status.Expired {
				causes[cause] += int(n)
			}
		}
	}
	return causes
}

func (t *tally) limitResult(i int, gateway status.Gateway, seen []sim.ClientStats) report.Limit {
	l := t.plan.limits[i]
	var through sim.Use
	if l.keptBy == report.GatewayOnly {
		through = t.traffic.sent.use(i)
	} else {
		for _, o := range l.owners {
			through = joinUse(through, seen[o.venue].Limits[o.enforced])
		}
	}
	r := t.plan.describe(l, gateway)
	r.OfferedPeak = t.traffic.offered.use(i).Peak
	r.Peak = through.Peak
	r.Used = budgetUsed(l.Limit, through.Total, t.end-t.plan.start())
	r.OfferedTrack = offeredTrack(i)
	r.SentTrack = sentTrack(i)
	return r
}

// shareOutHeld gives each limit what it held up, by strategy.
func (t *tally) shareOutHeld() {
	byStrategy := func(a, b heldKey) int { return cmp.Compare(a.strategy, b.strategy) }
	for _, key := range slices.SortedFunc(maps.Keys(t.held), byStrategy) {
		l := &t.result.Limits[key.limit]
		l.Add(t.held[key])
		l.Strategies = append(l.Strategies, report.HeldOf{Name: t.plan.strategyNames[key.strategy], Held: t.held[key]})
	}
}
