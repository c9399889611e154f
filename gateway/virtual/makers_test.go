package virtual_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/gateway/virtual"
	"github.com/sluice/sluice/sim"
)

// contest has a maker replace ten quotes 20 times a second, while a taker that will not wait offers five
// orders a second at random. It returns the parts of those orders, and of the budget, that got through.
func contest(t *testing.T, limit, pace string, latency time.Duration, seed uint64) (through, used float64) {
	const length, step = time.Minute, 5 * time.Millisecond
	limits := func(text string) (parsed []config.Limit) {
		if l, err := config.ParseLimit(text); err == nil {
			parsed = append(parsed, l)
		}
		return parsed
	}
	cfg := &config.Config{
		Venues:     []config.Venue{{Name: "X", BeginString: fix.FIX44, SenderCompID: "F", TargetCompID: "X", Limits: limits(limit)}},
		Strategies: []config.Strategy{{Name: "maker", Limits: limits(pace)}, {Name: "taker", OnLimit: config.Reject}},
	}
	g, err := virtual.New(cfg, virtual.Options{Networks: map[string]sim.Network{"X": {Latency: latency}}})
	if err != nil {
		t.Fatal(err)
	}
	submit := func(strategy int, format string, args ...any) {
		var m fix.Message
		if err := m.Parse(fix.Pipes(fmt.Sprintf(format+"|55=ABC|54=1|38=1|40=2|60=20260101-00:00:00", args...))); err != nil {
			t.Fatal(err)
		}
		g.Submit(strategy, &m, 0)
	}
	random := rand.New(rand.NewPCG(seed, 0))
	for n := range int(length / step) {
		if n < 10 {
			submit(0, "35=D|11=q%d|44=1", n)
		} else {
			submit(0, "35=G|11=q%d|41=q%d|44=%d", n, n-10, n)
		}
		if random.Float64() < 5*step.Seconds() {
			submit(1, "35=D|11=t%d|44=1", n)
		}
		g.Sleep(step)
	}
	seen, all := g.Stats()[0], g.Status().Strategies
	if seen.Breaches > 0 || all[0].Rejected[status.Expired] > 0 {
		t.Errorf("%d breaches; the maker's rejects: %v", seen.Breaches, all[0].Rejected)
	}
	budget := cfg.Venues[0].Limits[0].Rate().PerSecond() * length.Seconds()
	return float64(all[1].Sent) / float64(all[1].Received), float64(seen.Messages) / budget
}

func TestAStrategyThatRejectsGetsItsShareBesideAMaker(t *testing.T) {
	const seeds = 2
	for _, c := range []struct{ limit, pace string }{{"50/1s", ""}, {"50/1s", "2+47/1s"}, {"20+50/1s", ""}, {"5+50/1s", ""}} {
		var through, used float64
		for seed := range uint64(seeds) {
			a, b := contest(t, c.limit, c.pace, time.Millisecond, seed)
			through += a / seeds
			used += b / seeds
		}
		t.Logf("%v: %.1f%% through, %.1f%% used", c, 100*through, 100*used)
		if through < 0.9 || used < 0.9 {
			t.Errorf("%v: want 90%% of the taker's orders through, and 90%% of the budget used", c)
		}
	}
}
