package core_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/orders"
)

var wide = &config.Decimal{Decimal: decimal.New(1, 15)}

// riskKeys each set a check, so wide that all passes.
var riskKeys = []struct {
	name string
	set  func(*config.Strategy)
}{
	{"halt_after", func(s *config.Strategy) {
		s.HaltAfter = &config.Rejects{Count: 10, Within: config.Duration(time.Second)}
	}},
	{"max_open_orders", func(s *config.Strategy) { s.MaxOpenOrders = new(10_000_000) }},
	{"max_order_qty", func(s *config.Strategy) { s.MaxOrderQty = wide }},
	{"price_band", func(s *config.Strategy) { s.PriceBand = &config.Percent{Decimal: decimal.NewFromInt(5)} }},
	{"max_order_notional", func(s *config.Strategy) { s.MaxOrderNotional = wide }},
	{"max_position", func(s *config.Strategy) { s.MaxPosition = wide }},
	{"max_exposure", func(s *config.Strategy) { s.MaxExposure = wide }},
}

// setChecks reloads with one more key set, or with "all".
func (b *bench) setChecks(tb testing.TB, name string) {
	cfg := *b.Config()
	cfg.Strategies = slices.Clone(cfg.Strategies)
	for _, key := range riskKeys {
		if name == key.name || name == "all" {
			key.set(&cfg.Strategies[0])
		}
	}
	if err := b.Reconfigure(&cfg); err != nil {
		tb.Fatal(err)
	}
}

// trader takes orders through their lives at a venue that spells numbers its own way.
type trader struct {
	*bench
	n                                                  int
	accepted, partFilled, filled, replaced, endedEarly *benchMessage
}

func newTrader(tb testing.TB, key string) *trader {
	report := func(text string, numbered ...fix.Tag) *benchMessage {
		const order = "35=8|37=#|11=#|1=ACC|55=#|54=1|38=100.00|44=585.3300|"
		return newBenchMessage(tb, order+text, append([]fix.Tag{fix.ClOrdID, fix.OrderID}, numbered...)...)
	}
	p := &trader{
		bench:      newBench(tb, benchLoose, time.Second, 1000),
		accepted:   report("17=1|150=0|39=0|151=100.00|14=0.00|6=0"),
		partFilled: report("17=#|150=F|39=1|151=60.00|14=40.00|32=40.00|31=585.33|6=585.33", fix.ExecID),
		filled:     report("17=#|150=F|39=2|151=0.00|14=100.00|32=100.00|31=585.33|6=585.33", fix.ExecID),
		replaced:   report("41=#|17=1|150=5|39=1|151=60.00|14=40.00|6=585.33", fix.OrigClOrdID),
		endedEarly: report("41=#|17=1|150=4|39=4|151=0.00|14=40.00|6=585.33", fix.OrigClOrdID),
	}
	if err := p.SetPrice("X", fmt.Sprint(benchBase), decimal.NewFromInt(585)); err != nil {
		tb.Fatal(err)
	}
	p.setChecks(tb, key)
	return p
}

// enter sends the next order, which has the ID n. Its replace has n+1, and its cancel n+2.
func (p *trader) enter() {
	p.n += 3
	p.now += time.Microsecond
	p.submit(p.order.with(p.n))
	p.report(p.accepted.with(p.n, p.n))
}

func (p *trader) fillPart() { p.report(p.partFilled.with(p.n, p.n, p.n)) }

func (p *trader) replaceAndCancel() {
	p.submit(p.replace.with(p.n+1, p.n))
	p.report(p.replaced.with(p.n+1, p.n, p.n))
	p.submit(p.cancel.with(p.n+2, p.n+1))
	p.report(p.endedEarly.with(p.n+2, p.n, p.n+1))
}

// riskAllocations counts the allocations so far that package risk or any decimal has a part in.
func riskAllocations() (count int64) {
	runtime.GC() // the profile is as of the last collection
	size, _ := runtime.MemProfile(nil, true)
	records := make([]runtime.MemProfileRecord, size+100)
	size, _ = runtime.MemProfile(records, true)
	for _, record := range records[:size] {
		frames := runtime.CallersFrames(record.Stack())
		for more := true; more; {
			var frame runtime.Frame
			frame, more = frames.Next()
			isRisk := func(part string) bool { return strings.Contains(frame.Function, part) }
			if slices.ContainsFunc([]string{"internal/risk.", "shopspring/decimal.", "fix.ParseDecimal", "NoteTrade", "followVenue"}, isRisk) {
				count += record.AllocObjects
				break
			}
		}
	}
	return count
}

// A decimal cannot be parsed without allocating, so the count of allocations shows that too.
func TestEachRiskKeyPaysOnlyForItself(t *testing.T) {
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	runtime.MemProfileRate = 1
	const rounds = 50
	cost := func(step func()) int64 {
		before := riskAllocations()
		for range rounds {
			step()
		}
		return (riskAllocations() - before) / rounds
	}
	// costs returns those of an order with its replace, its cancel and their answers; and of a fill.
	costs := func(key string) (requests, fill int64) {
		p := newTrader(t, key)
		requests = cost(p.enter)
		last := p.n
		again := func(step func()) func() {
			p.n = last - 3*rounds
			return func() {
				p.n += 3
				step()
			}
		}
		fill = cost(again(p.fillPart))
		requests += cost(again(p.replaceAndCancel))
		p.expect(t, orders.OutcomeSent, 3*rounds)
		t.Logf("%s: %d allocations for the requests, and %d for the fill", key, requests, fill)
		return requests, fill
	}

	_, plainFill := costs("none")
	number := int64(testing.AllocsPerRun(1, func() { _, _ = fix.ParseDecimal([]byte("585.33")) })) + 1
	for key, numbers := range map[string]int64{"none": 0, "halt_after": 0, "max_open_orders": 0, "max_order_qty": 2} {
		if requests, fill := costs(key); requests > numbers*number || fill > plainFill {
			t.Errorf("%s should read %d numbers, and add nothing to a fill", key, numbers)
		}
	}
	position, _ := costs("max_position")
	if exposure, _ := costs("max_exposure"); position == 0 || exposure <= position {
		t.Error("max_position should count orders, but not value them")
	}
	if plainFill > 12 {
		t.Error("counting a fill should take at most 12 allocations")
	}
}

// An operation is the life of one order: it is cancelled; it fills; or it fills in part, is replaced and is cancelled.
func BenchmarkRiskKeys(b *testing.B) {
	keys := []string{"none", "all"}
	for _, key := range riskKeys {
		keys = append(keys, key.name)
	}
	lives := []struct {
		name string
		live func(p *trader)
	}{
		{"cancelled", func(p *trader) {
			p.submit(p.cancel.with(p.n+2, p.n))
			p.report(p.canceled.with(p.n+2, p.n, p.n))
		}},
		{"filled", func(p *trader) { p.report(p.filled.with(p.n, p.n, p.n)) }},
		{"replaced", func(p *trader) {
			p.fillPart()
			p.replaceAndCancel()
		}},
	}
	for _, key := range keys {
		for _, life := range lives {
			b.Run(key+"/"+life.name, func(b *testing.B) {
				p := newTrader(b, key)
				b.ReportAllocs()
				for b.Loop() {
					p.enter()
					life.live(p)
				}
				p.expect(b, orders.OutcomeSent, b.N)
			})
		}
	}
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
		p.setChecks(b, "all")
		measure("all")
	}
}
