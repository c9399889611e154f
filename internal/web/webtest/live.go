package webtest

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/web/client"
	"github.com/sluice/sluice/sim"
)

const liveConfig = `data_dir = "data"
[listen]
fix = "127.0.0.1:0"
http = "127.0.0.1:0"
{tls}

[[venue]]
name = "exch"
address = "{address}"
begin_string = "FIX.4.4"
sender_comp_id = "FIRM"
target_comp_id = "EXCH"
limits = [{ {limit}, per = "1s" }, { max = 5000, per = "1m" }]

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

const fixStrategy = `
[[strategy]]
name = %q
venue = "exch"
password_file = "password"
max_wait = "1m"
max_order_qty = 500
`

// Password is the Logon field that every FIX strategy of a Live must send.
const Password = "554=secret"

// LiveOptions vary a Live.
type LiveOptions struct {
	Limit      string        // the keys of the limit for a second; "max = 50" by default
	Strategies []string      // FIX strategies, besides the embedded ALPHA and BETA
	Latency    time.Duration // to the venue, each way
	TLS        bool
}

// Live is a real gateway in front of a simulated venue that allows 50 messages a second.
type Live struct {
	Venue       *sim.Server
	Gateway     *gateway.Gateway
	Site        Site // for plain HTTP
	Client      *client.Client
	Certificate *x509.Certificate // with TLS

	t    *testing.T
	opts LiveOptions
	dir  string

	mu       sync.Mutex
	arrivals []time.Duration // of orders at the venue
}

// StartLive runs both until the test ends.
func StartLive(t *testing.T, opts LiveOptions) *Live {
	t.Helper()
	l := &Live{t: t, opts: opts, dir: t.TempDir()}
	l.startVenue()
	if opts.TLS {
		l.writeCertificate()
	}
	l.write("password", []byte(strings.TrimPrefix(Password, "554=")))
	l.SetLimit(cmp.Or(opts.Limit, "max = 50"))
	cfg, err := config.Load(filepath.Join(l.dir, "sluice.toml"))
	fixtest.Check(t, err)
	l.Gateway, err = gateway.Open(cfg, gateway.Options{Logger: slog.New(slog.DiscardHandler)})
	fixtest.Check(t, err)
	ran := make(chan error)
	go func() { ran <- l.Gateway.Run(t.Context()) }()
	t.Cleanup(func() { fixtest.Check(t, <-ran) })
	l.Site = Site{URL: "http://" + l.Gateway.HTTPAddr()}
	l.Client = Connect(t, cfg.DataDir)
	fixtest.Await(t, "the venue is up", func() bool { return l.Gateway.Status().Venues[0].State == status.Up })
	return l
}

func (l *Live) startVenue() {
	throttle := sim.Throttle{Limits: []config.Limit{{Max: 50, Per: config.Duration(time.Second)}}}
	var err error
	l.Venue, err = sim.Serve("127.0.0.1:0", sim.ServerOptions{
		Clients: []sim.Client{{CompID: "FIRM", VenueCompID: "EXCH", Rules: sim.Rules{Version: fix.FIX44, Throttle: throttle}}},
		Network: sim.Network{Latency: l.opts.Latency},
		Observe: func(_ int, m *fix.Message, arrived time.Duration) {
			l.mu.Lock()
			defer l.mu.Unlock()
			if m.Type() == fix.NewOrderSingle {
				l.arrivals = append(l.arrivals, arrived)
			}
		},
	})
	fixtest.Check(l.t, err)
	l.t.Cleanup(l.Venue.Close)
}

// writeCertificate borrows that of httptest, since browsers do not take fixtest's Ed25519.
func (l *Live) writeCertificate() {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	l.Certificate = donor.Certificate()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	fixtest.Check(l.t, err)
	l.write("cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: l.Certificate.Raw}))
	l.write("key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
}

func (l *Live) write(name string, content []byte) {
	fixtest.Check(l.t, os.WriteFile(filepath.Join(l.dir, name), content, 0o600))
}

// SetLimit rewrites the configuration file with these keys in the venue's limit for a second, on line 13.
func (l *Live) SetLimit(keys string) {
	secure := ""
	if l.opts.TLS {
		secure = `tls = { cert_file = "cert.pem", key_file = "key.pem" }`
	}
	text := []byte(strings.NewReplacer("{tls}", secure, "{address}", l.Venue.Addr(), "{limit}", keys).Replace(liveConfig))
	for _, name := range l.opts.Strategies {
		text = fmt.Appendf(text, fixStrategy, name)
	}
	l.write("sluice.toml", text)
}

// Dial connects to the gateway as a strategy does.
func (l *Live) Dial() net.Conn {
	conn := fixtest.Dial(l.t, l.Gateway.FIXAddr())
	if !l.opts.TLS {
		return conn
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(l.Certificate)
	return tls.Client(conn, &tls.Config{RootCAs: trusted, ServerName: "127.0.0.1"})
}

// LogOn logs a FIX strategy on.
func (l *Live) LogOn(name string) fixtest.Client {
	strategy := fixtest.NewClient(l.t, fix.FIX44, name)
	strategy.Start(l.Dial(), Password)
	strategy.Expect("35=A")
	return strategy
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
