package replay

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/gateway/virtual"
	"github.com/sluice/sluice/internal/replay/plan"
	"github.com/sluice/sluice/internal/replay/report"
	"github.com/sluice/sluice/internal/replay/tally"
	"github.com/sluice/sluice/sim"
)

// remembered is how many finished orders the gateway keeps. A recording's IDs are unique, so it
// matters only for a late request about an order that never left, which is then forwarded.
const remembered = 1 << 14

// observer tallies what the gateway does in virtual time.
type observer struct {
	tally   *tally.Tally
	limits  plan.LimitIndex
	gateway *virtual.Gateway // nil while it logs on, which is not tallied
}

func playVirtual(ctx context.Context, p *plan.Plan) (*report.Result, error) {
	o := &observer{tally: tally.New(p)}
	opts := virtual.Options{
		Start: time.Unix(0, int64(p.Start())), Remember: remembered, Observer: o,
		Rules: map[string]sim.Rules{}, Networks: map[string]sim.Network{},
	}
	for i, v := range p.Gateway.Venues {
		opts.Rules[v.Name] = p.Rules(i)
		opts.Networks[v.Name] = p.NetworkOf(i)
	}
	g, err := virtual.New(p.Gateway, opts)
	if err != nil {
		return nil, err
	}
	o.gateway = g
	o.limits = p.IndexLimits(g.Status())

	directs := p.Directs()
	ahead := func(r *plan.Request) { directs[p.VenueOf[r.Strategy]].Count(r) }
	err = p.Feed(ctx, ahead, func(r *plan.Request) error {
		if now := o.now(); r.At > now {
			g.Sleep(r.At - now)
		}
		g.Submit(r.Strategy, &r.Message, o.tally.Submitted(r, o.now()))
		return nil
	})
	if err != nil {
		return nil, err
	}
	g.Drain()
	if o.tally.Pending() > 0 {
		return nil, fmt.Errorf("the gateway neither sent nor answered %d requests", o.tally.Pending())
	}
	return o.tally.Finish(g.Status(), g.Stats(), directs)
}

func (o *observer) now() time.Duration { return time.Duration(o.gateway.Now().UnixNano()) }

func (o *observer) Decided(d virtual.Decision) {
	heldBy := o.limits.Find(status.Scope{Venue: d.HeldBy.Venue, Strategy: d.HeldBy.Strategy}, d.HeldBy.Name)
	o.tally.Decided(d.Ref, d.Outcome, tally.Reason{Limit: heldBy, Cause: d.Cause}, o.now(), time.Duration(d.Arrives.UnixNano()))
}

func (o *observer) Arrived(venue int, m *fix.Message) {
	if o.gateway != nil {
		o.tally.Arrived(venue, m, o.now())
	}
}

func (o *observer) Settled() {
	if o.gateway != nil {
		o.tally.Queued(o.tally.Pending(), o.now())
	}
}
