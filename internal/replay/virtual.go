package replay

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/gateway/virtual"
	"github.com/sluice/sluice/internal/replay/report"
	"github.com/sluice/sluice/sim"
)

// remembered is how many finished orders the gateway keeps. A recording's IDs are unique, so it
// matters only for a late request about an order that never left, which is then forwarded.
const remembered = 1 << 14

// observer tallies what the gateway does in virtual time.
type observer struct {
	tally   *tally
	limits  limitIndex
	gateway *virtual.Gateway // nil while it logs on, which is not tallied
}

func playVirtual(ctx context.Context, p *plan) (*report.Result, error) {
	o := &observer{tally: newTally(p)}
	opts := virtual.Options{
		Start: time.Unix(0, int64(p.start())), Remember: remembered, Observer: o,
		Rules: map[string]sim.Rules{}, Networks: map[string]sim.Network{},
	}
	for i, v := range p.cfg.Venues {
		opts.Rules[v.Name] = p.rules(i)
		opts.Networks[v.Name] = p.network(i)
	}
	g, err := virtual.New(p.cfg, opts)
	if err != nil {
		return nil, err
	}
	o.gateway = g
	o.limits = p.indexLimits(g.Status())

	directs := p.directs()
	ahead := func(r *request) { directs[p.venueOf[r.strategy]].count(r) }
	err = p.feed(ctx, ahead, func(r *request) error {
		if now := o.now(); r.at > now {
			g.Sleep(r.at - now)
		}
		g.Submit(r.strategy, &r.message, o.tally.submitted(r, o.now()))
		return nil
	})
	if err != nil {
		return nil, err
	}
	g.Drain()
	if o.tally.pending() > 0 {
		return nil, fmt.Errorf("the gateway neither sent nor answered %d requests", o.tally.pending())
	}
	return o.tally.finish(g.Status(), g.Stats(), directs)
}

func (o *observer) now() time.Duration { return time.Duration(o.gateway.Now().UnixNano()) }

func (o *observer) Decided(d virtual.Decision) {
	heldBy := o.limits.find(status.Scope{Venue: d.HeldBy.Venue, Strategy: d.HeldBy.Strategy}, d.HeldBy.Name)
	o.tally.decided(d.Ref, d.Outcome, heldBy, o.now(), time.Duration(d.Arrives.UnixNano()))
}

func (o *observer) Arrived(venue int, m *fix.Message) {
	if o.gateway != nil {
		o.tally.traffic.arrived(venue, m, o.now())
	}
}

func (o *observer) Settled() {
	if o.gateway != nil {
		o.tally.queued(o.tally.pending(), o.now())
	}
}
