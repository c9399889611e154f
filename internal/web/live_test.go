package web_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quickfixgo/quickfix"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/web"
	"github.com/sluice/sluice/sim"
)

const liveConfig = `
data_dir = "data"
[listen]
http = "127.0.0.1:0"

[[venue]]
name = "exch"
address = %q
begin_string = "FIX.4.4"
sender_comp_id = "FIRM"
target_comp_id = "EXCH"
limits = [{ max = %d, per = "1s" }, { max = 5000, per = "1m" }]

[[strategy]]
name = "ALPHA"
venue = "exch"
embedded = true

[[strategy]]
name = "BETA"
venue = "exch"
embedded = true
on_limit = "reject"
max_order_qty = 500
limits = [{ max = 10, per = "1s" }]
`

// live is a real gateway in front of a simulated venue that allows 50 messages a second.
type live struct {
	t       *testing.T
	path    string
	venue   *sim.Server
	gateway *gateway.Gateway
	site    site
	client  *web.Client

	mu       sync.Mutex
	arrivals []time.Duration // of orders at the venue
}

func startLive(t *testing.T) *live {
	t.Helper()
	l := &live{t: t, path: filepath.Join(t.TempDir(), "sluice.toml")}
	quiet := slog.New(slog.DiscardHandler)
	throttle := sim.Throttle{Limits: []config.Limit{{Max: 50, Per: config.Duration(time.Second)}}}
	var err error
	l.venue, err = sim.Serve("127.0.0.1:0", sim.ServerOptions{
		Clients: []sim.Client{{CompID: "FIRM", VenueCompID: "EXCH", Rules: sim.Rules{Version: fix.FIX44, Throttle: throttle}}},
		Logger:  quiet,
		Observe: func(_ int, m *fix.Message, arrived time.Duration) {
			l.mu.Lock()
			defer l.mu.Unlock()
			if m.Type() == fix.NewOrderSingle {
				l.arrivals = append(l.arrivals, arrived)
			}
		},
	})
	must(t, err)
	t.Cleanup(l.venue.Close)

	l.setLimit(50)
	cfg, err := config.Load(l.path)
	must(t, err)
	l.gateway, err = gateway.Open(cfg, gateway.Options{Logger: quiet})
	must(t, err)
	ran := make(chan error)
	go func() { ran <- l.gateway.Run(t.Context()) }()
	t.Cleanup(func() { must(t, <-ran) })
	l.site, l.client = site{url: "http://" + l.gateway.HTTPAddr()}, connect(t, cfg.DataDir)
	fixtest.Await(t, "the gateway is ready", func() bool { return l.site.ask(t, "GET /readyz", "").body == "ok\n" })
	return l
}

func (l *live) setLimit(most int) {
	must(l.t, os.WriteFile(l.path, fmt.Appendf(nil, liveConfig, l.venue.Addr(), most), 0o600))
}

func (l *live) arrived() []time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.arrivals
}

// awaitMore waits until n more orders have reached the venue.
func (l *live) awaitMore(n int) {
	l.t.Helper()
	n += len(l.arrived())
	fixtest.Await(l.t, "orders reach the venue", func() bool { return len(l.arrived()) >= n })
}

// trader is a strategy that keeps sending, and counts for itself.
type trader struct {
	sent, accepted, rejected, halted atomic.Int64
	stopSending                      func()
}

func (l *live) trade(name string, perSecond int) *trader {
	strategy, err := l.gateway.Attach(name)
	must(l.t, err)
	ctx, cancel := context.WithCancel(l.t.Context())
	var sending, receiving sync.WaitGroup
	tr := &trader{stopSending: func() { cancel(); sending.Wait() }}
	l.t.Cleanup(func() { sending.Wait(); receiving.Wait() })
	sending.Go(func() {
		for tick := time.Tick(time.Second / time.Duration(perSecond)); ctx.Err() == nil; <-tick {
			n := tr.sent.Add(1)
			if _, err := strategy.Send(order(fmt.Sprint(name, n), 100*int(1+n%6))); err != nil && ctx.Err() == nil {
				l.t.Error(err)
			}
		}
	})
	receiving.Go(func() {
		for {
			report, err := strategy.Receive(l.t.Context())
			switch {
			case err != nil:
				return
			case report.Is(fix.ExecType, "0"):
				tr.accepted.Add(1)
			case report.Is(fix.ExecType, "8"):
				tr.rejected.Add(1)
				if strings.HasPrefix(string(report.Get(fix.Text)), string(status.Halted)) {
					tr.halted.Add(1)
				}
			}
		}
	})
	return tr
}

func order(id string, quantity int) *quickfix.Message {
	m := quickfix.NewMessage()
	m.Header.SetString(35, "D")
	m.Body.SetString(11, id).SetString(55, "AAPL").SetString(54, "1").SetInt(38, quantity).
		SetString(40, "2").SetString(44, "100.25").SetString(60, "20260102-14:30:00")
	return m
}

func TestHaltingAndResumingFromThePageUnderLoad(t *testing.T) {
	l := startLive(t)
	b := open(t, l.client.Link())
	alpha := l.trade("ALPHA", 120)
	l.trade("BETA", 15)
	b.sees("#verdict", "trading")
	b.sees("#summary", "ALPHA has waited", "50/1s", "is full")
	b.sees("#strategies", "expired", "risk check")
	b.photograph("load")

	b.click("#top .halt", confirm)
	b.sees("#verdict", "halted")
	b.sees("#summary", "No request is waiting")
	b.sees(`#strategies [data-field="causes"]`, "halted")
	fixtest.Await(t, "the last orders arrive", func() bool { return l.gateway.Status().Venues[0].Unproved == 0 })
	atHalt, rejects := len(l.arrived()), alpha.halted.Load()
	fixtest.Await(t, "more orders are rejected", func() bool { return alpha.halted.Load() > rejects+200 })
	if n := len(l.arrived()) - atHalt; n > 0 {
		t.Errorf("%d orders reached the venue during the halt", n)
	}
	b.photograph("halted")

	b.click("#top .resume", confirm)
	b.sees("#verdict", "trading")
	l.awaitMore(60)
	if n := l.venue.Stats()[0].Breaches; n > 0 {
		t.Errorf("%d breaches", n)
	}
}

func TestMetricsAgreeWithTheVenueAndTheStrategies(t *testing.T) {
	l := startLive(t)
	traders := map[string]*trader{"ALPHA": l.trade("ALPHA", 300), "BETA": l.trade("BETA", 40)}
	fixtest.Await(t, "orders expire", func() bool { scrape(t, l.site); return traders["ALPHA"].rejected.Load() > 0 })
	for _, tr := range traders {
		tr.stopSending()
	}
	for _, tr := range traders {
		fixtest.Await(t, "every order is answered", func() bool { return tr.accepted.Load()+tr.rejected.Load() == tr.sent.Load() })
	}

	text, counted := scrape(t, l.site), l.venue.Stats()[0]
	expect := func(metric, label string, want int64) {
		t.Helper()
		series := regexp.MustCompile(`(?m)^`+metric+`\{.*`+label+`.*\} (\d+)$`).FindAllStringSubmatch(text, -1)
		var got int64
		for _, match := range series {
			n, err := strconv.ParseInt(match[1], 10, 64)
			must(t, err)
			got += n
		}
		if got != want || series == nil {
			t.Errorf("%s %s adds up to %d in %d series, want %d", metric, label, got, len(series), want)
		}
	}
	expect("sluice_venue_sent_total", "exch", int64(counted.Messages))
	expect("sluice_venue_received_total", "exch", int64(counted.Messages))
	expect("sluice_venue_throttled_total", "exch", int64(counted.Breaches))
	expect("sluice_venue_limit_used_slots", "5000/1m", int64(counted.Messages))
	expect("sluice_orders_open", "exch", int64(counted.Open))
	for name, tr := range traders {
		expect("sluice_requests_received_total", name, tr.sent.Load())
		expect("sluice_requests_sent_total", name, tr.accepted.Load())
		expect("sluice_queue_wait_seconds_count", name, tr.accepted.Load())
		expect("sluice_requests_rejected_total", name, tr.rejected.Load())
		expect("sluice_requests_queued", name, 0)
	}
}

func TestReloadingUnderLoadBreachesNeitherLimit(t *testing.T) {
	l := startLive(t)
	l.trade("ALPHA", 300)
	reload := func(most int) error {
		l.setLimit(most)
		return l.client.Do(t.Context(), web.Reload{})
	}
	l.awaitMore(30)
	for range 10 { // each would let a new burst through if it forgot the window
		must(t, reload(50))
	}
	l.awaitMore(60)

	must(t, reload(20))
	lowered := int(l.gateway.Status().Venues[0].Sent)
	if err := reload(0); err == nil || !strings.Contains(err.Error(), "max") {
		t.Errorf("reloading a bad file: %v", err)
	}
	l.awaitMore(90)
	arrivals := l.arrived()
	for i := lowered; i < len(arrivals); i++ {
		if span := arrivals[i] - arrivals[i-20]; span < time.Second {
			t.Fatalf("under a limit of 20, order %d was the 21st in %s", i, span)
		}
	}
	if counted := l.venue.Stats()[0]; counted.Breaches > 0 {
		t.Errorf("the venue counted %+v", counted)
	}
}
