package web_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/web"
)

// Text that a peer might choose.
const (
	markup  = `<img src=x onerror="document.title='taken'">`
	control = "\x1b[2J\u009b\u202e\n\xff"
)

// fake is a gateway in every kind of trouble at once, which notes the control calls that it gets.
type fake struct {
	mu      sync.Mutex
	state   status.Gateway
	orders  []status.Order
	calls   []string
	refusal error
}

func newFake() *fake {
	var waits status.Waits
	for _, wait := range []time.Duration{0, 0, 0, 200 * time.Millisecond, 2 * time.Minute} {
		waits.Add(wait)
	}
	return &fake{
		state: status.Gateway{
			Started: time.Now().Add(-time.Hour),
			Venues: []status.Venue{{
				Name: "exch", State: status.Up, Sent: 5, Received: 9,
				Session: status.Session{LoggedOn: true, NextOut: 8, NextIn: 12},
				Limits: []status.Limit{
					{Name: "50/1s", Max: 50, Per: time.Second, Used: 50},
					{Name: "10/1s by symbol", Max: 10, Per: time.Second, Used: 3, Key: markup + control},
				},
				Orphaned: 1, Orphans: []string{"35=8|58=" + markup},
			}, {
				Name: "backup", State: status.Down, Throttled: 2,
				Session: status.Session{NextOut: 1, NextIn: 1, LastLogout: markup + control, LastError: "connection refused"},
			}},
			Strategies: []status.Strategy{{
				Name: "ALPHA", Venue: "exch", Session: status.Session{LoggedOn: true, NextOut: 30, NextIn: 132},
				Limits: []status.Limit{{Name: "500/1m", Max: 500, Per: time.Minute, Used: 5}},
				Queued: 120, OldestWait: 1200 * time.Millisecond, WaitingFor: "limit 50/1s is full",
				Open: 2, Unknown: 1, Received: 132, Sent: 5, Waits: waits,
				Rejected: map[status.Cause]uint64{status.Expired: 4, status.Risk: 3},
			}, {
				Name: "BETA", Venue: "backup", Embedded: true, Halted: true, Backlog: 7,
			}},
		},
		orders: []status.Order{
			{Strategy: "ALPHA", Venue: "exch", ClOrdID: "A1", OrderID: "7", Symbol: markup + control, Side: "1", Quantity: "100", State: "open"},
			{Strategy: "ALPHA", Venue: "exch", ClOrdID: "A2", Symbol: "MSFT", Side: "2", Quantity: "0.50", State: "unknown"},
		},
	}
}

func (f *fake) change(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *fake) Status() (now status.Gateway) {
	f.change(func() {
		now = f.state
		now.Time, now.Venues = time.Now(), slices.Clone(now.Venues)
	})
	return now
}

func (f *fake) Orders(_ status.Scope, unknownOnly bool, most int) ([]status.Order, int, error) {
	orders := slices.DeleteFunc(slices.Clone(f.orders), func(o status.Order) bool { return unknownOnly && o.State != "unknown" })
	return orders[:min(most, len(orders))], len(orders), nil
}

func (f *fake) note(format string, args ...any) (err error) {
	f.change(func() { f.calls, err = append(f.calls, fmt.Sprintf(format, args...)), f.refusal })
	return err
}

func (f *fake) Halt(s status.Scope, cancel bool) error { return f.note("halt %q %t", s, cancel) }
func (f *fake) Resume(s status.Scope) error            { return f.note("resume %q", s) }
func (f *fake) Cancel(strategy, id string) error       { return f.note("cancel %s %s", strategy, id) }
func (f *fake) Reload() error                          { return f.note("reload") }

func (f *fake) Settle(strategy, id string, open bool) error {
	return f.note("settle %s %s %t", strategy, id, open)
}

func (f *fake) SetSeq(s status.Scope, out, in int) error { return f.note("seq %q %d %d", s, out, in) }

// called returns the calls so far.
func (f *fake) called() (calls string) {
	f.change(func() { calls = strings.Join(f.calls, "; ") })
	return calls
}

// site is a server that runs until stop or the end of the test.
type site struct {
	url, dir, token string
	log             *logBuffer
	stop            func()
}

// serve fills in the options that are not given.
func serve(t *testing.T, g web.Gateway, o web.Options) site {
	t.Helper()
	if o.DataDir == "" {
		o.DataDir = t.TempDir()
	}
	if o.Listener == nil {
		o.Listener = listen(t)
	}
	s := site{dir: o.DataDir, log: new(logBuffer)}
	o.Logger = slog.New(slog.NewTextHandler(s.log, nil))
	server, err := web.New(g, o)
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx) }()
	s.stop = sync.OnceFunc(func() {
		cancel()
		must(t, <-served)
	})
	t.Cleanup(s.stop)
	s.url, _, _ = strings.Cut(connect(t, s.dir).Link(), "/#")
	token, err := os.ReadFile(filepath.Join(s.dir, "token"))
	must(t, err)
	s.token = strings.TrimSpace(string(token))
	return s
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

// exposed is a loopback listener that claims to be on every interface.
type exposed struct{ net.Listener }

func (l exposed) Addr() net.Addr {
	return &net.TCPAddr{IP: net.IPv4zero, Port: l.Listener.Addr().(*net.TCPAddr).Port}
}

func connect(t *testing.T, dir string) *web.Client {
	t.Helper()
	client, err := web.Connect(dir)
	must(t, err)
	return client
}

type answer struct {
	code   int
	body   string
	header http.Header
}

// ask sends a request such as "GET /status", with headers given as "Name: value".
func (s site) ask(t *testing.T, line, body string, headers ...string) answer {
	t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, s.url+path, strings.NewReader(body))
	must(t, err)
	request.Close = true
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return answer{response.StatusCode, string(text), response.Header}
}

func (s site) bearer() string { return "Authorization: Bearer " + s.token }

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
