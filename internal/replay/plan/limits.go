package plan

import (
	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/replay/report"
)

// None is the index of no limit, venue session or strategy.
const None = -1

// Limit is one limit in force. A shared limit is one, however many sessions it counts.
type Limit struct {
	config.Limit
	KeptBy report.Keeper
	Owners []Owner
}

// Owner is a venue session or a strategy that a limit counts.
type Owner struct {
	Venue, Strategy int          // one of them is None
	Terms           config.Limit // sessions that share a limit may weigh messages differently
	kept            int          // its index among the owner's limits in the gateway, or None
	Enforced        int          // its index among the limits that the venue enforces, or None
}

// limitsInForce lists those of the venue sessions, and then the strategies' own.
func (p *Plan) limitsInForce() (limits []Limit) {
	shared := map[string]int{}
	add := func(keptBy report.Keeper, o Owner) {
		if i, known := shared[o.Terms.Shared]; known {
			limits[i].Owners = append(limits[i].Owners, o)
			return
		}
		if o.Terms.Shared != "" {
			shared[o.Terms.Shared] = len(limits)
		}
		limits = append(limits, Limit{o.Terms, keptBy, []Owner{o}})
	}
	for v, venue := range p.Gateway.Venues {
		enforced := p.Rules(v).Throttle.Limits
		matched := make([]bool, len(enforced))
		for kept, l := range venue.Limits {
			o := Owner{Venue: v, Strategy: None, Terms: l, kept: kept, Enforced: None}
			keptBy := report.GatewayOnly
			for i := range enforced {
				if !matched[i] && enforced[i].String() == l.String() {
					matched[i] = true
					o.Enforced = i
					keptBy = report.Both
					break
				}
			}
			add(keptBy, o)
		}
		for i, l := range enforced {
			if !matched[i] {
				add(report.VenueOnly, Owner{Venue: v, Strategy: None, Terms: l, kept: None, Enforced: i})
			}
		}
	}
	for s, strategy := range p.Gateway.Strategies {
		for kept, l := range strategy.Limits {
			add(report.GatewayOnly, Owner{Venue: None, Strategy: s, Terms: l, kept: kept, Enforced: None})
		}
	}
	return limits
}

// in returns the gateway's view of the owner's limit, and the owner's name there.
func (o Owner) in(gateway status.Gateway) (status.Limit, status.Scope) {
	if o.Venue != None {
		v := &gateway.Venues[o.Venue]
		return v.Limits[o.kept], status.Scope{Venue: v.Name}
	}
	s := &gateway.Strategies[o.Strategy]
	return s.Limits[o.kept], status.Scope{Strategy: s.Name}
}

// limitName is what the gateway calls a limit.
type limitName struct {
	owner status.Scope
	name  string
}

// LimitIndex finds a limit in force by the gateway's name for it.
type LimitIndex map[limitName]int

// IndexLimits takes the names from a gateway that runs the plan.
func (p *Plan) IndexLimits(gateway status.Gateway) LimitIndex {
	index := LimitIndex{}
	for i, l := range p.InForce {
		for _, o := range l.Owners {
			if o.kept != None {
				kept, scope := o.in(gateway)
				index[limitName{scope, kept.Name}] = i
			}
		}
	}
	return index
}

// Find returns None if the name is empty, or no limit's.
func (x LimitIndex) Find(owner status.Scope, name string) int {
	if name == "" {
		return None
	}
	if i, ok := x[limitName{owner, name}]; ok {
		return i
	}
	return None
}

// Describe names a limit and its owners for the report.
func (p *Plan) Describe(l Limit, gateway status.Gateway) report.Limit {
	d := report.Limit{Use: report.Use{Limit: l.String()}, KeptBy: l.KeptBy, Max: l.Max, Per: config.Duration(l.Period()), IsBucket: l.IsBucket()}
	for _, o := range l.Owners {
		if o.kept != None {
			kept, _ := o.in(gateway)
			d.Reserve = max(d.Reserve, kept.MaxReserve)
		}
		if o.Venue != None {
			d.Venues = append(d.Venues, p.VenueNames[o.Venue])
		} else {
			d.Strategy = p.StrategyNames[o.Strategy]
		}
	}
	return d
}
