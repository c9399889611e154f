// Package virtual runs the gateway against the simulated venue in virtual time, so that a Go strategy can
// be tested without sockets, files or sleeps, through the calls that it makes live.
//
// Time stands still until a strategy waits, in Receive or Ready, or the test calls Sleep or Drain. It
// then jumps from one event to the next, so an hour of trading takes no longer than its messages do, and
// each run takes the same course. A Gateway and its strategies are not safe for concurrent use.
package virtual

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/sim"
)

// ErrIdle is returned by Receive and Ready when nothing that they wait for happens in a virtual day.
var ErrIdle = errors.New("nothing more will happen unless a strategy sends something")

// Options are the world around the gateway. In the zero value each venue enforces the limits that the
// configuration gives it, over a link without delay. One with the built-in profile of a real venue plays that
// venue's dialect instead, with its lowest tier of limits and its default logon options.
type Options struct {
	// Start is the time of day at which it all begins. The default is the Unix epoch.
	Start time.Time
	// Rules holds, by the name of a venue, what it enforces instead. A Tier alone keeps its dialect.
	Rules map[string]sim.Rules
	// Networks holds, by the name of a venue, the path to it.
	Networks map[string]sim.Network
	// Remember is how many finished orders stay known. The default is a million.
	Remember int
	// Observer watches a replay.
	Observer Observer
	// Logger gets the gateway's log. The default discards it.
	Logger *slog.Logger
}

// Gateway is a gateway with a simulated exchange behind it. All its venues trade in the same order books.
type Gateway struct {
	gateway.Control
	world *world
}

// New returns a gateway that is logged on to its venues. Every strategy of cfg counts as embedded, and
// addresses, passwords, Redis and data_dir are ignored, so the configuration of a live gateway will do.
func New(cfg *config.Config, opts Options) (*Gateway, error) {
	cfg, err := embedded(cfg)
	if err != nil {
		return nil, err
	}
	for name, network := range opts.Networks {
		if err := cmp.Or(checkVenue(cfg, name), network.Validate()); err != nil {
			return nil, err
		}
	}
	for name, rules := range opts.Rules {
		if err := cmp.Or(checkVenue(cfg, name), rules.Throttle.Validate()); err != nil {
			return nil, err
		}
	}
	w, err := newWorld(cfg, opts)
	if err != nil {
		return nil, err
	}
	return &Gateway{gateway.NewControl(w), w}, nil
}

func checkVenue(cfg *config.Config, name string) error {
	if cfg.Venue(name) == nil {
		return fmt.Errorf("no venue %q", name)
	}
	return nil
}

// embedded returns a valid copy of a configuration, without what only a live gateway needs.
func embedded(live *config.Config) (*config.Config, error) {
	cfg := *live
	cfg.Listen = config.Listen{}
	cfg.DataDir = ""
	cfg.Venues = slices.Clone(cfg.Venues)
	cfg.Strategies = slices.Clone(cfg.Strategies)
	for i := range cfg.Venues {
		v := &cfg.Venues[i]
		v.Address = cmp.Or(v.Address, "simulated:1")
	}
	for i := range cfg.Strategies {
		s := &cfg.Strategies[i]
		s.Embedded = true
		s.PasswordEnv = ""
		s.PasswordFile = ""
	}
	return &cfg, cfg.Validate()
}

// Reconfigure changes strategies, limits, risk checks and queue policy, as a reload does. The venues keep their rules.
func (g *Gateway) Reconfigure(next *config.Config) error {
	next, err := embedded(next)
	if err != nil {
		return err
	}
	return g.world.Do(func(c *core.Core) error {
		if _, err := c.Config().Changes(next); err != nil {
			return err
		}
		return c.Reconfigure(next)
	})
}

// Status describes the gateway.
func (g *Gateway) Status() status.Gateway {
	st := g.Control.Status()
	st.Time = g.Now()
	st.Started = time.Unix(0, int64(g.world.origin))
	return st
}

// Now returns the virtual time of day.
func (g *Gateway) Now() time.Time { return time.Unix(0, int64(g.world.now)) }

// Sleep lets virtual time pass.
func (g *Gateway) Sleep(d time.Duration) { g.world.runUntil(g.world.now + max(d, 0)) }

// Drain lets time pass until no request is queued, and no message is on its way.
func (g *Gateway) Drain() { g.world.runUntil(sim.Never) }

// Trade enters an order of another participant at the exchange, which can fill those of the strategies.
// It takes a NewOrderSingle with pipes between its fields, such as "35=D|11=x|55=ABC|54=2|38=10|40=1".
func (g *Gateway) Trade(order string) error {
	var m fix.Message
	if err := m.Parse(fix.Pipes(order)); err != nil {
		return err
	}
	return g.world.trade(&m)
}

// Stats returns what each venue has seen, in the order of the configuration: messages, breaches, fills
// and open orders.
func (g *Gateway) Stats() []sim.ClientStats {
	stats := make([]sim.ClientStats, len(g.world.lines))
	for i, l := range g.world.lines {
		stats[i] = sim.ClientStats{Client: l.name, Stats: l.session.Stats(), Logouts: l.logouts}
	}
	return stats
}

// Submit hands over a recorded message of the strategy at that place in the configuration. All that is
// submitted before time next passes is one batch. ref comes back in the Observer's Decision.
func (g *Gateway) Submit(strategy int, m *fix.Message, ref uint64) {
	g.world.View(func(c *core.Core) { c.Submit(strategy, m, ref, 0) })
	g.world.unsettled = true
}
