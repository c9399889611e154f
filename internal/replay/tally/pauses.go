package tally

import (
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/replay/plan"
	"github.com/sluice/sluice/sim"
)

// pause is the last stretch in which a breach kept a venue session from sending orders: the gateway
// backs off, and the venue may log it out. It ends when an order leaves again.
type pause struct {
	throttle *sim.Meter // counts as the venue does, and so refuses the same messages
	enforced []int      // the places of its limits among those in force

	limit       int // that was breached, or plan.None
	from, until time.Duration
}

// newPauses returns one for each venue session, or none if no breach can happen.
func newPauses(p *plan.Plan) (pauses []pause) {
	if !p.MayBreach() {
		return nil
	}
	venue := sim.NewVenue()
	for v := range p.Gateway.Venues {
		throttle := p.Rules(v).Throttle
		pauses = append(pauses, pause{throttle: venue.Meter(throttle), enforced: make([]int, len(throttle.Limits)), limit: plan.None})
	}
	for i, l := range p.InForce {
		for _, o := range l.Owners {
			if o.Enforced != plan.None {
				pauses[o.Venue].enforced[o.Enforced] = i
			}
		}
	}
	return pauses
}

// arrived begins a pause if the venue refuses the message.
func (s *pause) arrived(p *plan.Plan, m *fix.Message, now time.Duration) {
	if s.throttle.Count(m, now) == sim.Accepted {
		return
	}
	s.limit = s.fullest(p, now)
	s.from = now + p.Network.Latency + p.Network.Jitter // by then the gateway has heard of it
	s.until = sim.Never
}

// fullest returns the venue's limit that has least room.
func (s *pause) fullest(p *plan.Plan, now time.Duration) int {
	fullest, least := plan.None, 0
	for i, limit := range s.enforced {
		s.throttle.Sample(i, now) // drops the earlier peaks
		room := p.InForce[limit].Max - s.throttle.Sample(i, now)
		if i == 0 || room < least {
			fullest = limit
			least = room
		}
	}
	return fullest
}

func (s *pause) orderLeft(now time.Duration) {
	if now > s.from {
		s.until = min(s.until, now)
	}
}

// pauseOf returns the last pause of a request's venue session, or nil if it has had none.
func (t *Tally) pauseOf(k *ticket) *pause {
	venue := t.plan.VenueOf[k.strategy]
	if t.pauses == nil || t.pauses[venue].limit == plan.None {
		return nil
	}
	return &t.pauses[venue]
}

// pausedBy returns the limit whose breach was the last thing to hold a request up, or plan.None.
// heldBy is the limit that the gateway names, which it still does while a pause outlasts that.
func (t *Tally) pausedBy(k *ticket, heldBy int, now time.Duration) int {
	venue := t.plan.VenueOf[k.strategy]
	s := t.pauseOf(k)
	if s == nil || k.submitted > s.until {
		return plan.None
	}
	if outage, _ := t.plan.NetworkOf(venue).Outage(k.submitted); outage <= now {
		return plan.None
	}
	if heldBy == plan.None {
		return s.limit
	}
	emptied := s.from + t.plan.Gateway.Venues[venue].Span(t.plan.InForce[heldBy].Limit)
	if k.submitted <= emptied && emptied < now && now <= s.until {
		return s.limit
	}
	return plan.None
}
