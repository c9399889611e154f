package replay

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/replay/report"
	"github.com/sluice/sluice/sim"
)

// none is the index of no limit, venue session or strategy.
const none = -1

// limit is one limit in force. A shared limit is one, however many sessions it counts.
type limit struct {
	config.Limit
	keptBy report.Keeper
	owners []owner
}

// owner is a venue session or a strategy that a limit counts.
type owner struct {
	venue, strategy int          // one of them is none
	terms           config.Limit // sessions that share a limit may weigh messages differently
	kept            int          // its index among the owner's limits in the gateway, or none
	enforced        int          // its index among the limits that the venue enforces, or none
}

// limitsInForce lists those of the venue sessions, and then the strategies' own.
func (p *plan) limitsInForce() (limits []limit) {
	shared := map[string]int{}
	add := func(keptBy report.Keeper, o owner) {
		if i, known := shared[o.terms.Shared]; known {
			limits[i].owners = append(limits[i].owners, o)
			return
		}
		if o.terms.Shared != "" {
			shared[o.terms.Shared] = len(limits)
		}
		limits = append(limits, limit{o.terms, keptBy, []owner{o}})
	}
	for v, venue := range p.cfg.Venues {
		enforced := p.rules(v).Throttle.Limits
		matched := make([]bool, len(enforced))
		for kept, l := range venue.Limits {
			o := owner{venue: v, strategy: none, terms: l, kept: kept, enforced: none}
			keptBy := report.GatewayOnly
			for i := range enforced {
				if !matched[i] && enforced[i].String() == l.String() {
					matched[i] = true
					o.enforced = i
					keptBy = report.Both
					break
				}
			}
			add(keptBy, o)
		}
		for i, l := range enforced {
			if !matched[i] {
				add(report.VenueOnly, owner{venue: v, strategy: none, terms: l, kept: none, enforced: i})
			}
		}
	}
	for s, strategy := range p.cfg.Strategies {
		for kept, l := range strategy.Limits {
			add(report.GatewayOnly, owner{venue: none, strategy: s, terms: l, kept: kept, enforced: none})
		}
	}
	return limits
}

// in returns the gateway's view of the owner's limit, and the owner's name there.
func (o owner) in(gateway status.Gateway) (status.Limit, status.Scope) {
	if o.venue != none {
		v := &gateway.Venues[o.venue]
		return v.Limits[o.kept], status.Scope{Venue: v.Name}
	}
	s := &gateway.Strategies[o.strategy]
	return s.Limits[o.kept], status.Scope{Strategy: s.Name}
}

// limitName is what the gateway calls a limit.
type limitName struct {
	owner status.Scope
	name  string
}

// limitIndex finds a limit in force by the gateway's name for it.
type limitIndex map[limitName]int

func (p *plan) indexLimits(gateway status.Gateway) limitIndex {
	index := limitIndex{}
	for i, l := range p.limits {
		for _, o := range l.owners {
			if o.kept != none {
				kept, scope := o.in(gateway)
				index[limitName{scope, kept.Name}] = i
			}
		}
	}
	return index
}

// find returns none if the name is empty, or no limit's.
func (x limitIndex) find(owner status.Scope, name string) int {
	if name == "" {
		return none
	}
	if i, ok := x[limitName{owner, name}]; ok {
		return i
	}
	return none
}

// gauges measure one flow against the limits in force, and refuse nothing.
type gauges struct{ byLimit, byVenue, byStrategy [][]*sim.Meter }

// newGauges leaves out the limits that are not wanted.
func newGauges(p *plan, wanted func(limit) bool) *gauges {
	g := &gauges{
		byLimit:    make([][]*sim.Meter, len(p.limits)),
		byVenue:    make([][]*sim.Meter, len(p.cfg.Venues)),
		byStrategy: make([][]*sim.Meter, len(p.cfg.Strategies)),
	}
	sharedWindows := sim.NewVenue()
	for i, l := range p.limits {
		if !wanted(l) {
			continue
		}
		for _, o := range l.owners {
			o.terms.Max = math.MaxInt
			meter := sharedWindows.Meter(sim.Throttle{Limits: []config.Limit{o.terms}})
			g.byLimit[i] = append(g.byLimit[i], meter)
			if o.venue != none {
				g.byVenue[o.venue] = append(g.byVenue[o.venue], meter)
			} else {
				g.byStrategy[o.strategy] = append(g.byStrategy[o.strategy], meter)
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

// budgetUsed divides what was taken by the most that a limit lets through in a span of time.
func budgetUsed(l config.Limit, taken int, span time.Duration) *float64 {
	if l.By != "" {
		return nil
	}
	return new(float64(taken) / float64(l.Max) / float64(span/time.Duration(l.Per)+1))
}

// describe names a limit and its owners for the report.
func (p *plan) describe(l limit, gateway status.Gateway) report.Limit {
	d := report.Limit{Use: report.Use{Limit: l.String()}, KeptBy: l.keptBy, Max: l.Max, Per: l.Per}
	for _, o := range l.owners {
		if o.kept != none {
			kept, _ := o.in(gateway)
			d.Reserve = max(d.Reserve, kept.MaxReserve)
		}
		if o.venue != none {
			d.Venues = append(d.Venues, p.venueNames[o.venue])
		} else {
			d.Strategy = p.strategyNames[o.strategy]
		}
	}
	return d
}

// sortBusiestFirst puts first the limits that cost most, and then those that were most overrun.
func sortBusiestFirst(limits []report.Limit) {
	load := func(l report.Limit) float64 { return float64(l.OfferedPeak) / float64(l.Max) }
	slices.SortStableFunc(limits, func(a, b report.Limit) int {
		return cmp.Or(cmp.Compare(b.Unsent(), a.Unsent()), cmp.Compare(b.Delayed, a.Delayed), cmp.Compare(load(b), load(a)))
	})
}
