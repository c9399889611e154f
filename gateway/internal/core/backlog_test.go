package core_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/internal/fixtest"
)

var nearlyOneMiB = "|58=" + strings.Repeat("x", 1<<20-1000)

// fill has the venue report so many fills of A's order "a", of about 1 MiB each.
func (f *floor) fill(fills int) {
	for n := range fills {
		f.FromVenue(0, f.parse(fmt.Sprint("35=8|11=a|150=F|39=1|17=", n, nearlyOneMiB)))
		f.flush()
	}
}

// takeReports has A answer TestRequests for as long as that brings it more.
func (f *floor) takeReports() {
	a := f.strategies[0]
	for before := -1; before < len(a.released); {
		before = len(a.released)
		f.from(0, "35=0|112="+a.lastTestReqID())
		for range 10 {
			f.flush()
		}
	}
}

func TestNoReportCountsAsReceivedWithoutAReceipt(t *testing.T) {
	const fills, ahead = 30, 25
	f := newFloor(t, ample, config.SyncInterval)
	a := f.strategies[0]
	f.StrategyLoggedOn(0, 1, time.Time{}, 0)
	f.from(0, "35=D|11=a")
	f.fill(fills)
	if sent := a.count("150=F"); sent != ahead {
		t.Errorf("%d fills were sent with no receipt, want %d", sent, ahead)
	}

	f.StrategyLoggedOut(0) // it has lost them all, and comes back with reset numbers
	*a = peer{numbers: core.Numbers{NextOut: 1, NextIn: 1, Epoch: 2}}
	f.StrategyLoggedOn(0, 2, time.Time{}, 0)
	f.flush()
	f.takeReports()
	if got, marked := a.count("150=F"), a.count("|97=Y"); got != fills || marked != ahead {
		t.Errorf("it then got %d fills, %d of them marked as resent; want %d and %d", got, marked, fills, ahead)
	}
}

func TestAStrategyPastItsBoundIsReadUntilItOutrunsItsReports(t *testing.T) {
	const bound = 16 << 20
	for _, takesReports := range []bool{true, false} {
		f := newFloor(t, ample, config.SyncInterval, func(_ *config.Config, opts *core.Options) { opts.MailboxBytes = bound })
		a := f.strategies[0]
		f.StrategyLoggedOn(0, 1, time.Time{}, 0)
		f.from(0, "35=D|11=a")
		f.fill(50)
		f.from(0, "35=F|11=c|41=external")
		if !f.Status().Strategies[0].Halted || a.paused || a.cut || f.venue.count("41=external") != 1 {
			t.Fatalf("it should be halted, and its cancel sent; paused %v, cut %v", a.paused, a.cut)
		}
		for n := range 3 {
			f.from(0, fmt.Sprint("35=D|11=", n, nearlyOneMiB))
			if takesReports {
				f.from(0, "35=0|112="+a.lastTestReqID())
			}
		}
		if a.cut == takesReports {
			t.Errorf("it takes its reports: %v; it was disconnected: %v", takesReports, a.cut)
		}
	}
}

func TestAnEmbeddedStrategyThatIsFarBehindCanCancel(t *testing.T) {
	f := newFloor(t, ample, config.SyncInterval, func(cfg *config.Config, _ *core.Options) {
		cfg.Strategies[0] = config.Strategy{Name: "A", Embedded: true}
	})
	send := func(texts ...string) (core.Result, error) {
		var batch []fix.Message
		for _, text := range texts {
			batch = append(batch, *f.parse(text))
		}
		return f.SubmitBatch(0, batch)
	}
	_, err := send("35=D|11=a")
	fixtest.Check(t, err)
	f.fill(33)
	if _, err := send("35=F|11=c|41=a", "35=D|11=b"); !errors.Is(err, core.ErrBacklog) {
		t.Errorf("a batch with an order got %v", err)
	}
	if result, err := send("35=F|11=c|41=a", "35=Z|117=q"); err != nil || result.Sent != 2 {
		t.Errorf("a batch of cancels got %+v, %v", result, err)
	}
}
