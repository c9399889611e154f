// Package gateway runs Sluice on sockets, a clock and files. `sluice run` is a thin wrapper; a Go program
// can do the same, and attach its own strategies. Package virtual runs the same gateway in virtual time.
//
// This package decides nothing. It feeds events to internal/core, and every order that leaves has passed
// CheckRateLimit in internal/throttle/counter.go.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix/logon"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/internal/sessions"
	"github.com/sluice/sluice/gateway/internal/shared"
	"github.com/sluice/sluice/gateway/internal/throttle"
	"github.com/sluice/sluice/internal/secrets"
	"github.com/sluice/sluice/internal/session"
	"github.com/sluice/sluice/internal/web"
)

// ErrConfig is wrapped by errors that a change to the configuration, or to its secrets, would mend.
var ErrConfig = errors.New("configuration")

// ErrClosed is returned by calls on a gateway that has stopped.
var ErrClosed = errors.New("the gateway has stopped")

// Options are what a program may supply besides the configuration.
type Options struct {
	Logger *slog.Logger // nil means slog.Default()
	// Signers sign the Logons of the venues that they are named after. They must not call the gateway.
	Signers map[string]logon.Signer
	// AllowUntestedEngine lets Open go on although the program links a version of quickfixgo, or a
	// replacement for it, that the gateway was not tested with.
	AllowUntestedEngine bool
}

// Gateway is one gateway. It is safe for concurrent use.
type Gateway struct {
	Control
	loop *loop
	disk *disk
	log  *slog.Logger

	venues      []*venuePeer
	strategies  atomic.Pointer[map[string]*strategyPeer] // those that are not embedded
	signers     map[string]logon.Signer
	credentials atomic.Pointer[credentials]
	secrets     secrets.Set
	remote      *shared.Client // nil without Redis

	changing sync.Mutex        // held by a reload, and while the sessions start or stop
	acceptor *session.Acceptor // nil unless strategies can log on
	reloaded atomic.Pointer[reloadOutcome]

	fixListener  net.Listener
	httpListener net.Listener
	web          *web.Server // nil without an HTTP address
	stopWeb      func()
	taken        sync.Once // by Run or Close

	venueTurns, strategyTurns session.Turns // apart, so that reports never wait behind a flood of requests
}

// Open checks cfg, recovers the state in its data directory and binds its addresses. HTTP is served
// from then on. Follow it with Run, or else Close.
func Open(cfg *config.Config, opts Options) (*Gateway, error) {
	if err := session.CheckEngine(); err != nil && !opts.AllowUntestedEngine {
		return nil, fmt.Errorf("%w: require that version, or set Options.AllowUntestedEngine", err)
	}
	g := &Gateway{log: cmp.Or(opts.Logger, slog.Default()), signers: opts.Signers}
	g.strategies.Store(&map[string]*strategyPeer{})
	if err := g.configure(cfg); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	err := g.open(cfg)
	if err == nil {
		err = g.startWeb(cfg)
	}
	if err != nil {
		g.release()
		if g.loop != nil {
			g.loop.journal.Abandon()
		}
		return nil, err
	}
	return g, nil
}

// configure reads all that the configuration refers to, before anything is touched.
func (g *Gateway) configure(cfg *config.Config) error {
	if err := cfg.Validate(); err != nil {
		return err
	}
	if cfg.DataDir == "" {
		return errors.New("data_dir is not set")
	}
	for name := range g.signers {
		if cfg.Venue(name) == nil {
			return fmt.Errorf("there is a signer for %q, but no such venue", name)
		}
	}
	first, err := readCredentials(cfg, g.signers)
	if err != nil {
		return err
	}
	g.use(first)
	if cfg.Redis != "" {
		g.remote, err = shared.Open(cfg, g.redisAccess(cfg), g.log)
	}
	return err
}

func (g *Gateway) granted(venue int, grants []throttle.Grant) {
	g.loop.step(func(c *core.Core) { c.Granted(venue, grants) })
}

func (g *Gateway) open(cfg *config.Config) (err error) {
	g.disk, err = g.openDisk(cfg)
	if err != nil {
		return err
	}
	g.loop = newLoop(g.disk.journal, g.log)
	g.Control = NewControl(g.loop)
	if err := g.listen(cfg); err != nil {
		return err
	}
	opts := core.Options{Journal: g.disk.journal, Logger: g.log, Held: g.held, Wall: func(time.Duration) time.Time { return time.Now() }}
	if share := int(g.disk.size / 8); share < core.DefaultMailboxBytes {
		opts.MailboxBytes = share // or one absent strategy could fill a small disk, and so halt the others
	}
	if g.remote != nil {
		opts.Remote = g.remote
	}
	g.loop.core, err = core.Open(cfg, opts, g.loop.now())
	if errors.Is(err, sessions.ErrStranded) {
		return fmt.Errorf("%w: %w", ErrConfig, err)
	}
	if err != nil {
		return err
	}
	if g.remote != nil {
		g.remote.Start(g.loop.now, g.granted)
	}
	return g.loop.Do(func(c *core.Core) error {
		g.openVenues(c)
		g.openStrategies(c)
		return nil
	})
}

// held notes in a venue's log which limit a message waited for.
func (g *Gateway) held(venue, seq int, by *throttle.Limit) {
	if log := g.venues[venue].log; log != nil {
		log.AddHold(seq, by.Label())
	}
}

func (g *Gateway) listen(cfg *config.Config) (err error) {
	if address := cfg.Listen.FIX; address != "" {
		if g.fixListener, err = net.Listen("tcp", address); err != nil {
			return err
		}
	}
	if address := cfg.Listen.HTTP; address != "" {
		g.httpListener, err = net.Listen("tcp", address)
	}
	return err
}

func (g *Gateway) startWeb(cfg *config.Config) error {
	g.changing.Lock()
	defer g.changing.Unlock()
	if g.httpListener == nil {
		return nil
	}
	server, err := web.New(g, web.Options{Console: console{g}, DataDir: cfg.DataDir, Listener: g.httpListener, TLS: g.serverTLS(), Logger: g.log})
	if err != nil {
		return err
	}
	g.web = server
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(ctx); err != nil {
			g.log.Error("the HTTP server has stopped", "error", err)
		}
	})
	g.stopWeb = func() {
		cancel()
		serving.Wait()
	}
	return nil
}

// FIXAddr returns the address that strategies connect to, or "".
func (g *Gateway) FIXAddr() string { return addressOf(g.fixListener) }

// HTTPAddr returns the address of the status page, or "".
func (g *Gateway) HTTPAddr() string { return addressOf(g.httpListener) }

func addressOf(l net.Listener) string {
	if l == nil {
		return ""
	}
	return l.Addr().String()
}

// Run serves until ctx ends. It then rejects what is queued, lets waiting cancels go for up to the
// drain time, logs out and closes the gateway. If the journal cannot be written, it stops at once,
// with nothing more sent, and returns why.
func (g *Gateway) Run(ctx context.Context) error {
	err := ErrClosed
	g.taken.Do(func() { err = errors.Join(g.serve(ctx), g.close()) })
	return err
}

// Close closes a gateway that was never run. Otherwise it waits for Run to return.
func (g *Gateway) Close() (err error) {
	g.taken.Do(func() { err = g.close() })
	return err
}

func (g *Gateway) close() error {
	g.release()
	return g.loop.close()
}

// release frees all but the journal.
func (g *Gateway) release() {
	if g.stopWeb != nil {
		g.stopWeb()
	}
	for _, l := range []net.Listener{g.fixListener, g.httpListener} {
		if l != nil {
			_ = l.Close()
		}
	}
	if g.remote != nil {
		g.remote.Close()
	}
	if g.disk != nil {
		g.disk.logs.Close()
	}
}
