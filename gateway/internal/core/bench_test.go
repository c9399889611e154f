package core_test

import (
	"bytes"
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/internal/coretest"
	"github.com/sluice/sluice/gateway/internal/orders"
)

// bench is a core with a driver that costs next to nothing.
type bench struct {
	*coretest.Rig
	now       time.Duration
	seq       int
	strategy  int // that submits
	outcomes  [orders.OutcomeNetted + 1]int
	testReqID []byte

	order, replace, cancel, opened, canceled *benchMessage
}

// benchMessage is parsed once. Its numbers are then overwritten in place.
type benchMessage struct {
	fix.Message
	numbers [][]byte
}

const benchBase = 100_000_000 // keeps numbers at one width

func newBenchMessage(tb testing.TB, text string, numbered ...fix.Tag) *benchMessage {
	m := new(benchMessage)
	if err := m.Parse(bytes.ReplaceAll(fix.Pipes(text), []byte("#"), []byte(strconv.Itoa(benchBase)))); err != nil {
		tb.Fatal(err)
	}
	for _, tag := range numbered {
		m.numbers = append(m.numbers, m.Get(tag))
	}
	return m
}

func (m *benchMessage) with(numbers ...int) *fix.Message {
	for i, n := range numbers {
		strconv.AppendInt(m.numbers[i][:0], int64(benchBase+n), 10)
	}
	return &m.Message
}

func newBench(tb testing.TB, limit config.Limit, maxWait time.Duration, remember int) *bench {
	return newBenchOf(tb, 1, limit, maxWait, remember)
}

func newBenchOf(tb testing.TB, strategies int, limit config.Limit, maxWait time.Duration, remember int) *bench {
	cfg := &config.Config{
		Venues: []config.Venue{{
			Name: "X", Address: "127.0.0.1:1", BeginString: fix.FIX44, SenderCompID: "F", TargetCompID: "X",
			Limits: []config.Limit{limit}, Margin: new(config.Duration),
		}},
	}
	for i := range strategies {
		cfg.Strategies = append(cfg.Strategies, config.Strategy{Name: fmt.Sprint("S", i), Embedded: true, MaxWait: config.Duration(maxWait), MaxQueue: 1_000_000})
	}
	const terms = "|1=ACC|55=#|54=1|38=100"
	const priced = terms + "|40=2|44=585.33|60=20270104-09:00:00.000"
	const report = "|17=1" + terms + "|151=100|14=0|6=0"
	b := &bench{
		order:    newBenchMessage(tb, "35=D|11=#"+priced, fix.ClOrdID, fix.Symbol),
		replace:  newBenchMessage(tb, "35=G|11=#|41=#"+priced, fix.ClOrdID, fix.OrigClOrdID),
		cancel:   newBenchMessage(tb, "35=F|11=#|41=#"+terms+"|60=20270104-09:00:00.000", fix.ClOrdID, fix.OrigClOrdID),
		opened:   newBenchMessage(tb, "35=8|37=#|11=#|150=0|39=0"+report, fix.ClOrdID, fix.OrderID),
		canceled: newBenchMessage(tb, "35=8|37=#|11=#|41=#|150=4|39=4"+report, fix.ClOrdID, fix.OrigClOrdID, fix.OrderID),
	}
	err := cfg.Validate()
	if err == nil {
		b.Rig, err = coretest.Open(cfg, b, core.Options{Remember: remember, Decided: b.Decided}, 0)
	}
	if err != nil {
		tb.Fatal(err)
	}
	b.At(0).VenueLoggedOn(0, 0)
	b.Step(0)
	b.report(newBenchMessage(tb, "35=0|112="+string(b.testReqID)).with())
	return b
}

func (b *bench) Send(_ int, bare []byte) int {
	if b.seq++; b.seq == 1 {
		b.testReqID = bytes.Clone(fix.Find(bare, fix.TestReqID))
	}
	return b.seq
}

func (b *bench) Decided(_ int, d core.Decision) { b.outcomes[d.Outcome]++ }

func (b *bench) submit(m *fix.Message) {
	b.At(b.now).Submit(b.strategy, m, 0, 0)
	b.Step(b.now)
}

func (b *bench) report(m *fix.Message) {
	b.At(b.now).FromVenue(0, m)
	b.Step(b.now)
}

// Order n has the ID 2n, and its cancel 2n+1.
func (b *bench) open(n int) {
	b.now += time.Microsecond
	b.submit(b.order.with(2 * n))
	b.report(b.opened.with(2*n, n))
}

func (b *bench) close(n int) {
	b.submit(b.cancel.with(2*n+1, 2*n))
	b.report(b.canceled.with(2*n+1, 2*n, n))
}

func (b *bench) expect(tb testing.TB, outcome orders.Outcome, least int) {
	if b.outcomes[outcome] < least {
		tb.Fatalf("%d were %s, want %d", b.outcomes[outcome], outcome, least)
	}
}

var benchLoose = config.Limit{Max: 1_000_000, Per: config.Duration(time.Millisecond)}

// An operation is one request and its report: orders and their cancels by turns.
func BenchmarkRequest(b *testing.B) {
	for _, c := range []struct{ open, remembered int }{{0, 10_000}, {0, 1_000_000}, {1_000_000, 1_000_000}} {
		b.Run(fmt.Sprintf("open=%d/remembered=%d", c.open, c.remembered), func(b *testing.B) {
			p, open := newBench(b, benchLoose, time.Second, c.remembered), c.open
			for n := range open {
				p.open(n)
			}
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if n := open + i/2; i%2 == 0 {
					p.open(n)
				} else {
					p.close(n)
				}
			}
			p.expect(b, orders.OutcomeSent, open+b.N)
		})
	}
}

// An operation is one order that joins a queue, and one that leaves it and is acknowledged.
func BenchmarkQueue(b *testing.B) {
	for _, c := range []struct{ waiting, symbols int }{{10, 1}, {100_000, 1}, {100_000, 10_000}} {
		b.Run(fmt.Sprintf("waiting=%d/symbols=%d", c.waiting, c.symbols), func(b *testing.B) {
			// Each microsecond a slot opens for the next symbol.
			p := newBench(b, config.Limit{Max: 1, Per: config.Duration(c.symbols) * 1000, By: config.BySymbol}, time.Hour, 0)
			for n := range c.waiting {
				p.At(0).Submit(0, p.order.with(n, n%c.symbols), 0, 0)
			}
			b.ReportAllocs()
			for n := 0; b.Loop(); n++ {
				p.submit(p.order.with(n+c.waiting, (n+c.waiting)%c.symbols))
				p.report(p.opened.with(n, n))
				p.now += time.Microsecond
			}
			p.expect(b, orders.OutcomeSent, b.N)
		})
	}
}

// An operation is one replace that overtakes a queued one, among so many orders that have one each.
func BenchmarkOvertake(b *testing.B) {
	for _, waiting := range []int{10, 100_000} {
		b.Run(fmt.Sprint("waiting=", waiting), func(b *testing.B) {
			p := newBench(b, config.Limit{Max: waiting, Per: config.Duration(time.Hour), NoReserve: true}, time.Hour, 0)
			for n := range waiting {
				p.open(n)
			}
			next := func(n int) { p.submit(p.replace.with(2*waiting+n, 2*(n%waiting))) }
			for n := range waiting {
				next(n)
			}
			b.ReportAllocs()
			for n := waiting; b.Loop(); n++ {
				p.now += time.Microsecond
				next(n)
			}
			p.expect(b, orders.OutcomeNetted, b.N)
		})
	}
}

// An operation is one request and its report, from each of the strategies that share a limit in turn.
func BenchmarkShares(b *testing.B) {
	for _, strategies := range []int{1, 2, 200} {
		b.Run(fmt.Sprint("strategies=", strategies), func(b *testing.B) {
			p := newBenchOf(b, strategies, config.Limit{Max: 1_000_000, Per: config.Duration(100 * time.Millisecond)}, time.Second, 10_000)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				p.strategy = i / 2 % strategies
				if i%2 == 0 {
					p.open(i / 2)
				} else {
					p.close(i / 2)
				}
			}
			p.expect(b, orders.OutcomeSent, b.N)
		})
	}
}

// An operation is one order that joins a queue, and one that expires.
func BenchmarkExpiry(b *testing.B) {
	for _, waiting := range []int{10, 100_000} {
		b.Run(fmt.Sprint("waiting=", waiting), func(b *testing.B) {
			p := newBench(b, config.Limit{Max: 1, Per: config.Duration(time.Hour)}, time.Duration(waiting)*time.Microsecond, 0)
			p.open(0)
			next := func(n int) {
				p.now += time.Microsecond
				p.submit(p.order.with(n + 1))
			}
			for n := range waiting {
				next(n)
			}
			b.ReportAllocs()
			for n := waiting; b.Loop(); n++ {
				next(n)
			}
			p.expect(b, orders.OutcomeExpired, b.N)
		})
	}
}

func benchLiveMiB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

func TestOpenOrdersTakeLittleMemory(t *testing.T) {
	t.Run("a thousand symbols", func(t *testing.T) { benchOpenMillion(t, 1000, 220) })
	t.Run("no two alike", func(t *testing.T) { benchOpenMillion(t, 1_000_000, 240) })
}

func benchOpenMillion(t *testing.T, symbols int, mostMiB float64) {
	const orders = 1_000_000
	before, p := benchLiveMiB(), newBench(t, benchLoose, time.Second, 0)
	for n := range orders {
		p.submit(p.order.with(n, n%symbols))
		p.report(p.opened.with(n, n))
		p.now += time.Microsecond
	}
	used := benchLiveMiB() - before
	t.Logf("%d open orders take %.0f MiB", orders, used)
	if open := p.At(p.now).Status().Strategies[0].Open; open != orders || used > mostMiB {
		t.Errorf("want %d open orders, not %d, in %.0f MiB", orders, open, mostMiB)
	}
}

func TestFinishedOrdersTakeBoundedMemory(t *testing.T) {
	const remembered = 20_000
	p, n := newBench(t, benchLoose, time.Second, remembered), 0
	tradeUpTo := func(orders int) float64 {
		for ; n < orders; n++ {
			p.open(n)
			p.close(n)
		}
		return benchLiveMiB()
	}
	if early, late := tradeUpTo(2*remembered), tradeUpTo(20*remembered); late > early+1 {
		t.Errorf("the heap grew from %.1f to %.1f MiB", early, late)
	}
	p.expect(t, orders.OutcomeSent, 2*n)
	for last := n - remembered; last < n; last++ {
		p.submit(p.order.with(2 * last))
	}
	p.expect(t, orders.OutcomeRejected, remembered)
	p.open(n - remembered - 1)
	p.expect(t, orders.OutcomeSent, 2*n+1)
}

// BenchmarkMassCancel times one that covers none of a million resting orders, on a shared session.
func BenchmarkMassCancel(b *testing.B) {
	for name, scope := range map[string]string{"symbol": "530=1|55=NONE", "side": "530=7|54=2"} {
		b.Run(name, func(b *testing.B) {
			rig := newBenchOf(b, 2, config.Limit{Max: 1e9, Per: config.Duration(time.Second)}, time.Second, 0)
			for n := range 1_000_000 {
				rig.submit(rig.order.with(n, n%1000))
				rig.report(rig.opened.with(n, n))
			}
			massCancel := newBenchMessage(b, "35=q|11=m#|"+scope)
			for n := 0; b.Loop(); n++ {
				strconv.AppendInt(massCancel.Get(fix.ClOrdID)[:1], int64(benchBase+n), 10)
				rig.submit(&massCancel.Message)
			}
		})
	}
}
