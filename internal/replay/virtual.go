package replay

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/gateway/virtual"
	"github.com/sluice/sluice/internal/replay/plan"
	"github.com/sluice/sluice/internal/replay/report"
	"github.com/sluice/sluice/internal/replay/tally"
	"github.com/sluice/sluice/sim"
)

// remembered is how many finished orders the gateway keeps. A recording's IDs are unique, so it
// matters only for a late request about an order that never left, which is then forwarded.
const remembered = 1 << 14

func playVirtual(ctx context.Context, p *plan.Plan) (*report.Result, error) {
	o := &observer{}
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
	t := tally.New(p)
	directs := p.Directs()
	o.start(g, &scribe{tally: t, limits: p.IndexLimits(g.Status()), directs: directs, venueOf: p.VenueOf})

	err = p.Feed(ctx, func(r *plan.Request) error {
		if now := o.now(); r.At > now {
			g.Sleep(r.At - now)
		}
		g.Submit(r.Strategy, &r.Message, o.submitted(r))
		return nil
	})
	if err == nil {
		g.Drain()
	}
	o.finish()
	if err != nil {
		return nil, err
	}
	if t.Pending() > 0 {
		return nil, fmt.Errorf("the gateway neither sent nor answered %d requests", t.Pending())
	}
	return t.Finish(g.Status(), g.Stats(), directs)
}
