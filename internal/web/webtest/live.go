package webtest

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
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
	"github.com/sluice/sluice/internal/web/client"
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

// Live is a real gateway in front of a simulated venue that allows 50 messages a second.
type Live struct {
	t       *testing.T
	path    string
	Venue   *sim.Server
	Gateway *gateway.Gateway
	Site    Site
	Client  *client.Client

	mu       sync.Mutex
	arrivals []time.Duration // of orders at the venue
}

// StartLive runs both until the test ends.
func StartLive(t *testing.T) *Live {
	t.Helper()
	l := &Live{t: t, path: filepath.Join(t.TempDir(), "sluice.toml")}
	quiet := slog.New(slog.DiscardHandler)
	throttle := sim.Throttle{Limits: []config.Limit{{Max: 50, Per: config.Duration(time.Second)}}}
	var err error
	l.Venue, err = sim.Serve("127.0.0.1:0", sim.ServerOptions{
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
	fixtest.Check(t, err)
	t.Cleanup(l.Venue.Close)

	l.SetLimit(50)
	cfg, err := config.Load(l.path)
	fixtest.Check(t, err)
	l.Gateway, err = gateway.Open(cfg, gateway.Options{Logger: quiet})
	fixtest.Check(t, err)
	ran := make(chan error)
	go func() { ran <- l.Gateway.Run(t.Context()) }()
	t.Cleanup(func() { fixtest.Check(t, <-ran) })
	l.Site = Site{URL: "http://" + l.Gateway.HTTPAddr()}
	l.Client = Connect(t, cfg.DataDir)
	fixtest.Await(t, "the gateway is ready", func() bool { return l.Site.Ask(t, "GET /readyz", "").Body == "ok\n" })
	return l
}

// SetLimit rewrites the configuration file with the venue's limit for a second.
func (l *Live) SetLimit(most int) {
	fixtest.Check(l.t, os.WriteFile(l.path, fmt.Appendf(nil, liveConfig, l.Venue.Addr(), most), 0o600))
}

// Arrived returns when each order reached the venue.
func (l *Live) Arrived() []time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.arrivals
}

// AwaitMore waits until n more orders have reached the venue.
func (l *Live) AwaitMore(n int) {
	l.t.Helper()
	n += len(l.Arrived())
	fixtest.Await(l.t, "orders reach the venue", func() bool { return len(l.Arrived()) >= n })
}

// Trader is a strategy that keeps sending, and counts for itself.
type Trader struct {
	Sent, Accepted, Rejected, Halted atomic.Int64
	StopSending                      func()
}

// Trade attaches a strategy that sends orders at a steady rate.
func (l *Live) Trade(name string, perSecond int) *Trader {
	strategy, err := l.Gateway.Attach(name)
	fixtest.Check(l.t, err)
	ctx, cancel := context.WithCancel(l.t.Context())
	var sending, receiving sync.WaitGroup
	tr := &Trader{StopSending: func() { cancel(); sending.Wait() }}
	l.t.Cleanup(func() { sending.Wait(); receiving.Wait() })
	sending.Go(func() {
		for tick := time.Tick(time.Second / time.Duration(perSecond)); ctx.Err() == nil; <-tick {
			n := tr.Sent.Add(1)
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
				tr.Accepted.Add(1)
			case report.Is(fix.ExecType, "8"):
				tr.Rejected.Add(1)
				if strings.HasPrefix(string(report.Get(fix.Text)), string(status.Halted)) {
					tr.Halted.Add(1)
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
