package gateway_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/fixtest"
)

func TestMain(m *testing.M) { os.Exit(fixtest.RunWide(m)) }

const (
	secret   = "correct-horse"
	password = "554=" + secret
	ample    = `{ max = 1000000, per = "1s" }`
)

// setup holds what a test changes in the configuration. Its strings are TOML.
type setup struct {
	version                                   fix.Version
	limits, top, listen, venue, engine, alpha string
}

// bed is a gateway between a venue, the FIX strategies ALPHA and BETA, and the embedded strategy GO.
type bed struct {
	*gateway.Gateway
	setup
	t     *testing.T
	dir   string
	log   *fixtest.Log
	opts  gateway.Options
	exch  *fixtest.Venue
	reads fixtest.Gate // the venue's
	stop  func() error
}

// prepare leaves the test time to change the venue before it calls exch.Serve and start.
func prepare(t *testing.T, s setup) *bed {
	t.Parallel()
	s.version = cmp.Or(s.version, fix.FIX44)
	b := &bed{setup: s, t: t, dir: t.TempDir(), log: fixtest.NewLog(t), exch: fixtest.NewVenue(t, s.version)}
	b.exch.BeforeRead = b.reads.Pass
	b.opts.Logger = slog.New(slog.NewTextHandler(b.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	fixtest.Check(t, os.WriteFile(b.path("password"), []byte(secret), 0o600))
	return b
}

func run(t *testing.T, s setup) *bed {
	b := prepare(t, s)
	b.exch.Serve()
	return b.start()
}

func (b *bed) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bed) write() {
	text := fmt.Sprintf(`busy_poll = "0s" # dozens of these run at once
%s
[listen]
fix = "127.0.0.1:0"
http = "127.0.0.1:0"
%s
[[venue]]
name = "exch"
address = %q
begin_string = %q
sender_comp_id = "FIRM"
target_comp_id = "EXCH"
limits = [%s]
%s
[venue.quickfix]
ReconnectInterval = "100ms"
%s
[[strategy]]
name = "ALPHA"
password_file = "password"
%s
[[strategy]]
name = "BETA"
password_file = "password"
max_wait = "1m"
[[strategy]]
name = "GO"
embedded = true
max_wait = "1m"
`, b.top, b.listen, b.exch.Addr(), b.version, cmp.Or(b.limits, ample), b.venue, b.engine, cmp.Or(b.alpha, `max_wait = "1m"`))
	fixtest.Check(b.t, os.WriteFile(b.path("sluice.toml"), []byte(text), 0o600))
}

func (b *bed) open() (*gateway.Gateway, error) {
	b.write()
	cfg, err := config.Load(b.path("sluice.toml"))
	fixtest.Check(b.t, err)
	return gateway.Open(cfg, b.opts)
}

// start runs a gateway on the bed's directory, and waits until orders can leave.
func (b *bed) start() *bed {
	b.t.Helper()
	g, err := b.open()
	fixtest.Check(b.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- g.Run(ctx) }()
	stop := sync.OnceValue(func() error {
		cancel()
		return <-done
	})
	b.t.Cleanup(func() { _ = stop() })
	b.Gateway, b.stop = g, stop
	b.awaitVenue(status.Up)
	return b
}

func (b *bed) restart() {
	b.t.Helper()
	fixtest.Check(b.t, b.stop())
	b.start()
}

func (b *bed) crash() {
	b.LoseJournal()
	_ = b.stop()
}

func (b *bed) awaitVenue(state status.State) {
	b.t.Helper()
	fixtest.Await(b.t, "the venue is "+string(state), func() bool { return b.Status().Venues[0].State == state })
}

func (b *bed) awaitAlpha(what string, holds func(status.Strategy) bool) {
	b.t.Helper()
	fixtest.Await(b.t, "ALPHA "+what, func() bool { return holds(b.Status().Strategies[0]) })
}

func (b *bed) awaitHeard(n int) {
	b.t.Helper()
	fixtest.Await(b.t, fmt.Sprint(n, " reports have come"), func() bool { return b.Status().Venues[0].Received >= uint64(n) })
}

// client is a strategy whose reads can be held up.
type client struct {
	fixtest.Client
	bed   *bed
	reads fixtest.Gate
}

func (b *bed) client(name string) *client {
	b.t.Helper()
	c := &client{Client: fixtest.NewClient(b.t, b.version, name), bed: b}
	c.BeforeRead = c.reads.Pass
	c.rejoin("")
	return c
}

// rejoin logs on, once the last connection is over, with extra fields that end in a pipe.
func (c *client) rejoin(extra string) {
	c.bed.t.Helper()
	c.Cut()
	if c.bed.version == fix.FIX42 {
		c.LogOn(c.bed.FIXAddr(), fmt.Sprintf("%s95=%d|96=%s", extra, len(secret), secret))
	} else {
		c.LogOn(c.bed.FIXAddr(), extra+password)
	}
}

// place sends an order and waits for the venue's acknowledgment.
func (c *client) place(id string) {
	c.bed.t.Helper()
	c.Send(fixtest.Order(id))
	c.Expect("39=0|11=" + id)
}

// awaitReceiptFor waits for the TestRequest whose answer proves that the client has a report. An earlier one
// may only compare the clocks.
func (c *client) awaitReceiptFor(fields string) {
	c.bed.t.Helper()
	report, _ := c.Received(fields)[0].Int(fix.MsgSeqNum)
	fixtest.Await(c.bed.t, "a receipt is asked for", func() bool {
		return slices.ContainsFunc(c.Received("35=1"), func(m fixtest.Message) bool {
			seq, _ := m.Int(fix.MsgSeqNum)
			return seq > report
		})
	})
}

func wantCount(t *testing.T, peer *fixtest.Peer, fields string, want int) {
	t.Helper()
	if got := peer.Received(fields); len(got) != want {
		t.Errorf("%d messages with %s, want %d: %.500s", len(got), fields, want, fmt.Sprint(got))
	}
}

func wantPeak(t *testing.T, messages []fixtest.Message, most int, per time.Duration) {
	t.Helper()
	if peak := fixtest.Peak(messages, per); peak > most {
		t.Errorf("a window of %v held %d messages, and the limit is %d", per, peak, most)
	}
}
