package virtual_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/quickfixgo/quickfix"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/gateway/virtual"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/sim"
)

// load returns a live gateway's configuration, whose password is nowhere to be found.
func load(t *testing.T, limits string) *config.Config {
	path := filepath.Join(t.TempDir(), "sluice.toml")
	fixtest.Check(t, os.WriteFile(path, fmt.Appendf(nil, `
[listen]
fix = "127.0.0.1:9880"
[[venue]]
name = "exch"
address = "127.0.0.1:9878"
begin_string = "FIX.4.4"
sender_comp_id = "FIRM"
target_comp_id = "EXCH"
limits = [%s]
[[strategy]]
name = "ALPHA"
password_env = "NOT_SET"
max_wait = "10s"
`, limits), 0o600))
	cfg, err := config.Load(path)
	fixtest.Check(t, err)
	return cfg
}

func attach(t *testing.T, limits string, opts virtual.Options) (*virtual.Gateway, *gateway.Strategy) {
	g, err := virtual.New(load(t, limits), opts)
	fixtest.Check(t, err)
	alpha, err := g.Attach("ALPHA")
	fixtest.Check(t, err)
	fixtest.Check(t, alpha.Ready(t.Context()))
	return g, alpha
}

func bids(from, n int) (batch []quickfix.Messagable) {
	for i := range n {
		bid := quickfix.NewMessage()
		bid.Header.SetString(35, "D")
		bid.Body.SetInt(11, from+i).SetString(55, "ABC").SetString(54, "1").SetString(38, "1").SetString(40, "2").SetString(44, "1")
		batch = append(batch, bid)
	}
	return batch
}

func TestBatchesGiveWhatTheLimiterGives(t *testing.T) {
	g, alpha := attach(t, `{ max = 50, per = "1s" }`, virtual.Options{})
	start, made := g.Now(), 0
	for _, step := range []struct {
		at          time.Duration
		asked, sent int
	}{{0, 20, 20}, {50 * time.Millisecond, 30, 30}, {300 * time.Millisecond, 10, 0}} {
		g.Sleep(start.Add(step.at).Sub(g.Now()))
		result, err := alpha.Send(bids(made, step.asked)...)
		made += step.asked
		if err != nil || result.Sent != step.sent || result.Queued != step.asked-step.sent {
			t.Errorf("at %v: %+v, %v", step.at, result, err)
		}
	}
	if budget := alpha.Budget("ABC", ""); budget.Orders != 0 || budget.Wait != 701*time.Millisecond {
		t.Errorf("the budget is %+v", budget)
	}
	g.Drain()
	if seen := g.Stats()[0]; seen.Open != made || seen.Breaches != 0 || g.Now().Sub(start) != 1001*time.Millisecond {
		t.Errorf("after %v the venue has seen %+v", g.Now().Sub(start), seen)
	}
}

func TestReceiveSaysWhenNothingWillCome(t *testing.T) {
	for name, network := range map[string]sim.Network{
		"a quiet link":       {},
		"outages that go on": {Outages: sim.Spells{Longest: time.Second, Every: time.Minute}},
	} {
		_, alpha := attach(t, `{ max = 50, per = "1s" }`, virtual.Options{Networks: map[string]sim.Network{"exch": network}})
		if _, err := alpha.Receive(t.Context()); !errors.Is(err, virtual.ErrIdle) {
			t.Errorf("%s: %v", name, err)
		}
		alpha.Close()
		if _, err := alpha.Receive(t.Context()); !errors.Is(err, gateway.ErrDetached) {
			t.Errorf("%s, once closed: %v", name, err)
		}
	}
}

func TestOperatorsCallsWork(t *testing.T) {
	g, alpha := attach(t, `{ max = 2, per = "1s" }`, virtual.Options{})
	_, err := alpha.Send(bids(0, 4)...)
	fixtest.Check(t, err)
	fixtest.Check(t, g.Reconfigure(load(t, `{ max = 3, per = "1s" }`)))
	fixtest.Check(t, g.Halt(status.Scope{}, true))
	g.Sleep(time.Minute)
	if _, open, err := g.Orders(status.Scope{}, false, 9); err != nil || open != 0 || g.Stats()[0].Open != 0 {
		t.Errorf("%d orders are open: %v", open, err)
	}
	if breaches := g.Stats()[0].Breaches; breaches == 0 {
		t.Error("the venue has followed the reload, though it was to keep its rules")
	}
}

func TestTheSameRunTakesTheSameCourse(t *testing.T) {
	play := func() (story string) {
		network := sim.Network{Latency: time.Millisecond, Jitter: 50 * time.Millisecond, Outages: sim.Spells{Longest: time.Second, Every: 3 * time.Second}}
		g, alpha := attach(t, `{ max = 20, per = "1s" }`, virtual.Options{Networks: map[string]sim.Network{"exch": network}})
		_, err := alpha.Send(bids(0, 300)...)
		fixtest.Check(t, err)
		for range 300 {
			report, err := alpha.Receive(t.Context())
			fixtest.Check(t, err)
			story += fmt.Sprintf("%v %s %s\n", g.Now(), report.Get(fix.ClOrdID), report.Get(fix.OrdStatus))
		}
		if g.Stats()[0].Breaches > 0 {
			t.Error("there was a breach")
		}
		return story
	}
	if play() != play() { //nolint:staticcheck // each call is a run of its own
		t.Error("two runs differ")
	}
}

func TestWrongCallsNameTheirCause(t *testing.T) {
	cfg := load(t, `{ max = 2, per = "1s" }`)
	if _, err := virtual.New(cfg, virtual.Options{Networks: map[string]sim.Network{"other": {}}}); err == nil || !strings.Contains(err.Error(), `no venue "other"`) {
		t.Errorf("a network for no venue: %v", err)
	}
	g, _ := attach(t, `{ max = 2, per = "1s" }`, virtual.Options{})
	if err := g.Trade("35=D|11=x|55=ABC|54=2|40=1"); err == nil {
		t.Error("an order without a quantity was taken")
	}
	if cfg.Strategies[0].Embedded {
		t.Error("New has changed the caller's configuration")
	}
}
