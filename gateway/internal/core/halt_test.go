package core_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/internal/coretest"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/sim"
)

const (
	largeBook   = 5000
	mostPerStep = 1100 // messages, however large the book
)

// desk is a core with the strategies A and B, a journal, and the simulated venue.
type desk struct {
	*coretest.Rig
	t       *testing.T
	cfg     *config.Config
	journal *coretest.Journal
	venue   *sim.Session
	now     time.Duration
	starts  int64
	seq     int
	answers [][]byte
	cancels map[string]int // by OrigClOrdID
}

func newDesk(t *testing.T, limit config.Limit) *desk {
	d := &desk{t: t, journal: coretest.NewJournal(), cancels: map[string]int{}}
	d.cfg = &config.Config{
		Venues: []config.Venue{{
			Name: "X", Address: "127.0.0.1:1", BeginString: fix.FIX44, SenderCompID: "F", TargetCompID: "X", Limits: []config.Limit{limit},
		}},
		Strategies: []config.Strategy{{Name: "A", Embedded: true}, {Name: "B", Embedded: true}},
	}
	d.check(d.cfg.Validate())
	d.venue = sim.NewVenue().Open(sim.Rules{Version: fix.FIX44}, func(bare []byte) { d.answers = append(d.answers, bytes.Clone(bare)) })
	d.start()
	return d
}

func (d *desk) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *desk) parse(bare []byte) *fix.Message {
	m := new(fix.Message)
	d.check(m.Parse(bare))
	return m
}

func (d *desk) start() {
	d.starts++
	wall := func(now time.Duration) time.Time { return time.Unix(d.starts, 0).Add(now) } // the gateway's IDs come from it
	var err error
	d.Rig, err = coretest.Open(d.cfg, d, core.Options{Journal: d.journal, Wall: wall}, d.now)
	d.check(err)
	d.At(d.now).VenueLoggedOn(0, 0)
	d.step()
}

// kill loses nothing that was committed, and no answer.
func (d *desk) kill() {
	d.journal = d.journal.Reopen(false)
	d.start()
}

func (d *desk) Send(_ int, bare []byte) int {
	d.seq++
	m := d.parse(bytes.Clone(bare))
	switch m.Type() {
	case fix.TestRequest:
		d.answers = append(d.answers, fix.Pipes("35=0|112="+string(m.Get(fix.TestReqID))))
		return d.seq
	case fix.OrderCancelRequest:
		d.cancels[string(m.Get(fix.OrigClOrdID))]++
	default:
	}
	d.venue.Receive(m, d.seq, d.now)
	return d.seq
}

// step is one event of the gateway, after which the venue's answers are at hand for the next.
func (d *desk) step() {
	d.t.Helper()
	before := d.seq
	d.Step(d.now)
	if sent := d.seq - before; sent > mostPerStep {
		d.t.Fatalf("one event sent %d messages", sent)
	}
	for _, answer := range d.answers {
		d.FromVenue(0, d.parse(answer))
	}
	d.answers = nil
	d.check(d.Commit())
}

func (d *desk) wait(span time.Duration) {
	end := d.now + span
	for d.Wake() <= end {
		d.now = d.Wake()
		d.step()
	}
	d.now = end
}

func (d *desk) submit(strategy int, text string) {
	d.At(d.now).Submit(strategy, d.parse(fix.Pipes(text)), 0, 0)
	d.step()
}

func (d *desk) order(strategy int, id, symbol string) {
	d.submit(strategy, fmt.Sprintf("35=D|11=%s|55=%s|54=1|38=1|40=2|44=1", id, symbol))
}

func (d *desk) fillBook() {
	for n := range largeBook {
		d.order(0, fmt.Sprint("a", n), "ABC")
	}
}

func (d *desk) wantOpen(strategy, want int) {
	d.t.Helper()
	if open := d.Status().Strategies[strategy].Open; open != want {
		d.t.Fatalf("strategy %d has %d open orders, want %d", strategy, open, want)
	}
}

var (
	ampleLimit  = config.Limit{Max: 1_000_000, Per: config.Duration(time.Second)}
	fewCancels  = config.Limit{Max: 100, Per: config.Duration(time.Second), Types: []fix.Type{fix.OrderCancelRequest}}
	onlyA       = status.Scope{Strategy: "A"}
	cancelAllOf = map[string]func(*desk){
		"halt": func(d *desk) {
			d.check(d.Halt(onlyA, true))
			d.check(d.Resume(onlyA))
		},
		"mass cancel":             func(d *desk) { d.submit(0, "35=q|11=all|530=7") },
		"mass cancel of a symbol": func(d *desk) { d.submit(0, "35=q|11=all|530=1|55=ABC") },
		"disconnect": func(d *desk) {
			d.cfg.Strategies[0].CancelOnDisconnect = true
			d.check(d.Reconfigure(d.cfg))
			d.StrategyLoggedOut(0)
			d.cfg.Strategies[0].CancelOnDisconnect = false
			d.check(d.Reconfigure(d.cfg))
		},
	}
)

// All of it happens in one instant, so that no time tells the old orders from the new.
func TestALargeBookIsCancelledInShortStepsThroughKills(t *testing.T) {
	for name, cancelAll := range cancelAllOf {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, ampleLimit)
			d.fillBook()
			cancelAll(d)
			d.check(d.Commit())
			d.kill()
			d.order(0, "later", "ABC")
			d.order(1, "other", "ABC")
			d.wantOpen(1, 1)
			if len(d.cancels) == 0 || len(d.cancels) > largeBook/2 {
				t.Fatalf("%d cancels have left before another strategy's order", len(d.cancels))
			}
			d.kill()
			d.wait(0)
			d.wantOpen(0, 1)
			d.wantOpen(1, 1)
			for n := range largeBook {
				if got := d.cancels[fmt.Sprint("a", n)]; got != 1 {
					t.Fatalf("order %d got %d cancels", n, got)
				}
			}
		})
	}
}

func TestFewCancelsOfALargeBookAreQueuedAtATime(t *testing.T) {
	d := newDesk(t, fewCancels)
	d.fillBook()
	d.check(d.Halt(onlyA, true))
	d.wait(10500 * time.Millisecond)
	a := d.Status().Strategies[0]
	if a.Open != largeBook-1100 || a.Cancelling != a.Open || a.Queued > mostPerStep || a.CancelWait <= 0 || d.IsDrained() {
		t.Fatalf("after 11 windows: %+v", a)
	}
	listed, _, err := d.Orders(onlyA, false, largeBook)
	d.check(err)
	if last := listed[len(listed)-1]; last.State != "cancelling" {
		t.Errorf("the last order is %s", last.State)
	}
	d.wait(time.Minute)
	d.wantOpen(0, 0)
}

func TestFirstCancelsOfAnotherStrategyTakeTurnsWithALargeBook(t *testing.T) {
	const few = 20
	for _, byHalt := range []bool{false, true} {
		d := newDesk(t, fewCancels)
		d.fillBook()
		for n := range few {
			d.order(1, fmt.Sprint("b", n), "ABC")
		}
		d.check(d.Halt(onlyA, true))
		d.wait(500 * time.Millisecond)
		if byHalt {
			d.check(d.Halt(status.Scope{Strategy: "B"}, true))
		}
		for n := 0; !byHalt && n < few; n++ {
			d.submit(1, fmt.Sprintf("35=F|11=c%d|41=b%d|55=ABC|54=1", n, n))
		}
		d.wait(time.Second)
		d.wantOpen(1, 0)
		d.wantOpen(0, largeBook-2*fewCancels.Max+few)
	}
}

func TestAFullWindowOfOneSymbolHoldsUpNoCancelOfAnother(t *testing.T) {
	bySymbol := fewCancels
	bySymbol.By = config.BySymbol
	for _, first := range []config.Limit{bySymbol, fewCancels} {
		d := newDesk(t, first)
		d.fillBook()
		d.order(0, "last", "XYZ")
		d.check(d.Halt(onlyA, true))
		d.wait(0)
		if first.By == "" {
			d.cfg.Venues[0].Limits = []config.Limit{bySymbol}
			d.check(d.Reconfigure(d.cfg))
			d.wait(0)
		}
		if d.cancels["last"] != 1 || len(d.cancels) != bySymbol.Max+1 {
			t.Errorf("from %v: %d cancels, and %d of the last order", first, len(d.cancels), d.cancels["last"])
		}
	}
}

func TestASecondHaltAddsTheOrdersSinceTheFirst(t *testing.T) {
	d := newDesk(t, fewCancels)
	d.fillBook()
	for _, id := range []string{"between", "after"} {
		cancelAllOf["halt"](d)
		d.wait(time.Second)
		d.order(0, id, "ABC")
	}
	d.wait(time.Minute)
	d.wantOpen(0, 1)
	if d.cancels["between"] != 1 {
		t.Error("the order between the halts rests")
	}
}

func TestALargeMassCancelSparesWhatItDoesNotCover(t *testing.T) {
	d := newDesk(t, fewCancels)
	d.order(0, "spared", "XYZ")
	d.order(0, "next", "DEF")
	d.fillBook()
	cancelAllOf["mass cancel of a symbol"](d)
	d.submit(0, "35=q|11=more|530=1|55=DEF")
	d.kill()
	d.wait(time.Minute)
	d.wantOpen(0, 1)
	if d.cancels["spared"] > 0 {
		t.Error("the order in another symbol was cancelled")
	}
}
