package core_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway/internal/orders"
)

// setChecks reloads with every risk check set, and so wide that all passes.
func (b *bench) setChecks() {
	wide := &config.Decimal{Decimal: decimal.New(1, 15)}
	cfg := *b.Config()
	cfg.Strategies = slices.Clone(cfg.Strategies)
	s := &cfg.Strategies[0]
	s.MaxOrderQty, s.MaxOrderNotional, s.MaxPosition, s.MaxExposure = wide, wide, wide, wide
	s.MaxOpenOrders = new(10_000_000)
	s.PriceBand = &config.Percent{Decimal: decimal.NewFromInt(5)}
	b.Reload(&cfg)
}

// An operation is an order in the next symbol, its cancel, and the report of each. The time that the checks
// take is the difference between a run with them and one without.
func BenchmarkRiskChecks(b *testing.B) {
	for _, size := range []struct{ open, symbols int }{{10, 10}, {1_000_000, 10_000}} {
		p := newBench(b, benchLoose, time.Second, 10_000)
		n := 0
		open := func() {
			p.order.with(2*n, n%size.symbols)
			p.open(n)
			n++
		}
		for i := range size.symbols {
			if err := p.SetPrice("X", fmt.Sprint(benchBase+i), decimal.NewFromInt(585)); err != nil {
				b.Fatal(err)
			}
		}
		for range size.open {
			open()
		}
		measure := func(checks string) {
			b.Run(fmt.Sprintf("open=%d/symbols=%d/checks=%s", size.open, size.symbols, checks), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					open()
					p.close(n - 1)
				}
				runtime.GC()
				var memory runtime.MemStats
				runtime.ReadMemStats(&memory)
				b.ReportMetric(float64(memory.HeapAlloc>>20), "MiB-heap")
				if p.outcomes[orders.OutcomeRejected] > 0 {
					b.Fatal("an order was rejected")
				}
			})
		}
		measure("none")
		p.setChecks()
		measure("all")
	}
}
