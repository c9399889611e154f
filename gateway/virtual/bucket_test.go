package virtual_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/virtual"
	"github.com/sluice/sluice/sim"
)

// A backlog keeps each bucket empty for so long that the reloads must rebuild it from the summary.
func TestBucketIsUsedToTheFullAndNeverBreached(t *testing.T) {
	const orders = 6000
	quiet := sim.Network{Latency: 5 * time.Millisecond}
	rough := sim.Network{Latency: 5 * time.Millisecond, Jitter: 300 * time.Millisecond, Seed: 1}
	for _, size := range []string{"60+1/1s", "20+5/1s", "125+2.34/1s", "2+47/1s", "100+1000/1s"} {
		for _, network := range []sim.Network{quiet, rough} {
			limit, err := config.ParseLimit(size)
			if err != nil {
				t.Fatal(err)
			}
			cfg := &config.Config{
				Venues:     []config.Venue{{Name: "X", BeginString: fix.FIX44, SenderCompID: "F", TargetCompID: "X", Limits: []config.Limit{limit}}},
				Strategies: []config.Strategy{{Name: "A", MaxWait: config.Duration(24 * time.Hour)}},
			}
			g, err := virtual.New(cfg, virtual.Options{Networks: map[string]sim.Network{"X": network}})
			if err != nil {
				t.Fatal(err)
			}
			for i := range orders {
				var m fix.Message
				if err := m.Parse(fix.Pipes(fmt.Sprintf("35=D|11=a%d|55=ABC|54=1|38=1|40=2|44=1|60=20260101-00:00:00", i))); err != nil {
					t.Fatal(err)
				}
				g.Submit(0, &m, 0)
			}
			length := limit.Refill.TimeFor(orders) * 9 / 10
			for range 10 {
				g.Sleep(length / 10)
				if err := g.Reconfigure(cfg); err != nil {
					t.Fatal(err)
				}
			}
			g.Sleep(length / 20)
			seen := g.Stats()[0]
			used := float64(seen.Messages) / (float64(limit.Max) + limit.Refill.PerSecond()*(length+length/20).Seconds())
			t.Logf("%s, jitter %s: %.2f%% used", size, network.Jitter, 100*used)
			if seen.Breaches > 0 || network == quiet && used < 0.98 {
				t.Errorf("%s, jitter %s: %d breaches, with %.1f%% of the budget used", size, network.Jitter, seen.Breaches, 100*used)
			}
		}
	}
}
