package tally

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/replay/plan"
	"github.com/sluice/sluice/internal/replay/report"
	"github.com/sluice/sluice/sim"
)

// Finish joins the tally with the gateway's own counts, and with what each venue session saw and
// would have seen with no gateway.
func (t *Tally) Finish(gateway status.Gateway, seen []sim.ClientStats, directs []plan.Direct) (*report.Result, error) {
	r := &t.result
	r.Limit = t.plan.LimitNames()
	r.IsTooCoarse = slices.ContainsFunc(t.plan.InForce, func(l plan.Limit) bool { return t.grain.IsTooCoarseFor(l.Period()) })
	r.OrderWaits = t.orders.summary()
	r.CancelWaits = t.cancels.summary()
	r.RejectedFor = rejectedFor(gateway)
	for i, s := range r.Strategies {
		r.Strategies[i].Prices = t.prices.summary(i)
		r.Add(s.Outcomes)
	}
	for v, stats := range seen {
		venue := report.Venue{
			Name:           t.plan.VenueNames[v],
			Messages:       stats.Messages,
			Breaches:       stats.Breaches,
			WithoutGateway: directs[v].Breaches(),
			Fills:          stats.Fills,
			Limits:         make([]report.Use, len(stats.Limits)),
		}
		r.Venues = append(r.Venues, venue)
		r.Breaches += venue.Breaches
		r.WithoutGateway += venue.WithoutGateway
		r.Logouts += stats.Logouts
	}
	for i, l := range t.plan.InForce {
		r.Limits = append(r.Limits, t.limitResult(i, gateway, seen))
		for _, o := range l.Owners {
			if o.Enforced != plan.None {
				r.Venues[o.Venue].Limits[o.Enforced] = r.Limits[i].Use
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

func (t *Tally) limitResult(i int, gateway status.Gateway, seen []sim.ClientStats) report.Limit {
	l := t.plan.InForce[i]
	var through sim.Use
	if l.KeptBy == report.GatewayOnly {
		through = t.traffic.sent.use(i)
	} else {
		for _, o := range l.Owners {
			through = joinUse(through, seen[o.Venue].Limits[o.Enforced])
		}
	}
	r := t.plan.Describe(l, gateway)
	r.OfferedPeak = t.traffic.offered.use(i).Peak
	r.Peak = through.Peak
	r.Used = budgetUsed(l.Limit, through.Total, t.end-t.plan.Start())
	r.Index = i
	r.OfferedTrack = offeredTrack(i)
	r.SentTrack = sentTrack(i)
	return r
}

// shareOutHeld gives each limit, and each other cause, what it held up, by strategy.
func (t *Tally) shareOutHeld() {
	r := &t.result
	inOrder := func(a, b heldKey) int {
		return cmp.Or(a.culprit.compare(b.culprit), cmp.Compare(a.strategy, b.strategy))
	}
	for _, key := range slices.SortedFunc(maps.Keys(t.held), inOrder) {
		share := report.HeldOf{Name: t.plan.StrategyNames[key.strategy], Held: t.held[key]}
		if key.culprit.Limit != plan.None {
			r.Limits[key.culprit.Limit].Charge(share)
			continue
		}
		if n := len(r.OtherCauses); n == 0 || r.OtherCauses[n-1].Cause != key.culprit.Cause {
			r.OtherCauses = append(r.OtherCauses, report.OtherCause{Cause: key.culprit.Cause})
		}
		r.OtherCauses[len(r.OtherCauses)-1].Charge(share)
	}
	slices.SortStableFunc(r.OtherCauses, func(a, b report.OtherCause) int { return costliestFirst(a.Held, b.Held) })
}

// costliestFirst puts any loss before any netting, and that before any delay.
func costliestFirst(a, b report.Held) int {
	return cmp.Or(cmp.Compare(b.Lost(), a.Lost()), cmp.Compare(b.Netted, a.Netted), cmp.Compare(b.Delayed, a.Delayed))
}

// budgetUsed divides what was taken by the most that a limit lets through in a span of time.
func budgetUsed(l config.Limit, taken int, span time.Duration) *float64 {
	if l.By != "" {
		return nil
	}
	if l.IsBucket() {
		return new(float64(taken) / (float64(l.Max) + l.Refill.PerSecond()*span.Seconds()))
	}
	return new(float64(taken) / float64(l.Max) / float64(span/time.Duration(l.Per)+1))
}

// sortBusiestFirst puts first the limits that cost most, then those that were most overrun, then the shortest.
func sortBusiestFirst(limits []report.Limit) {
	load := func(l report.Limit) float64 { return float64(l.OfferedPeak) / float64(l.Max) }
	slices.SortStableFunc(limits, func(a, b report.Limit) int {
		return cmp.Or(costliestFirst(a.Held, b.Held), cmp.Compare(load(b), load(a)), cmp.Compare(a.Per, b.Per))
	})
}
