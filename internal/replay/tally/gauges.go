package tally

import (
	"math"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/replay/plan"
	"github.com/sluice/sluice/sim"
)

// gauges measure one flow against the limits in force, and refuse nothing.
type gauges struct{ byLimit, byVenue, byStrategy [][]*sim.Meter }

// newGauges leaves out the limits that are not wanted.
func newGauges(p *plan.Plan, wanted func(plan.Limit) bool) *gauges {
	g := &gauges{
		byLimit:    make([][]*sim.Meter, len(p.InForce)),
		byVenue:    make([][]*sim.Meter, len(p.Gateway.Venues)),
		byStrategy: make([][]*sim.Meter, len(p.Gateway.Strategies)),
	}
	sharedWindows := sim.NewVenue()
	for i, l := range p.InForce {
		if !wanted(l) {
			continue
		}
		for _, o := range l.Owners {
			o.Terms.Max = math.MaxInt // so that it refuses none
			meter := sharedWindows.Meter(sim.Throttle{Limits: []config.Limit{o.Terms}, Requests: p.RequestsOf(o)})
			g.byLimit[i] = append(g.byLimit[i], meter)
			if o.Venue != plan.None {
				g.byVenue[o.Venue] = append(g.byVenue[o.Venue], meter)
			} else {
				g.byStrategy[o.Strategy] = append(g.byStrategy[o.Strategy], meter)
			}
		}
	}
	return g
}

func countOn(meters []*sim.Meter, m *fix.Message, at time.Duration) {
	for _, meter := range meters {
		meter.Count(m, at)
	}
}

// sample returns the most that a limit's window has held since the last sample.
func (g *gauges) sample(limit int, at time.Duration) (peak int) {
	for _, meter := range g.byLimit[limit] {
		peak = max(peak, meter.Sample(0, at))
	}
	return peak
}

func (g *gauges) use(limit int) (use sim.Use) {
	for _, meter := range g.byLimit[limit] {
		use = joinUse(use, meter.Counts().Limits[0])
	}
	return use
}

// joinUse adds up the sessions of a shared limit. Each has seen the peak of the whole window.
func joinUse(a, b sim.Use) sim.Use {
	return sim.Use{Total: a.Total + b.Total, Peak: max(a.Peak, b.Peak)}
}
