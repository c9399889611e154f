// Package gateway runs Sluice: it drives the pacer from FIX sessions and a clock, and lets nothing
// leave before the journal has it. `sluice run` is a thin wrapper; a Go program can do the same,
// and attach its own strategies.
package gateway

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix/logon"
	"github.com/sluice/sluice/gateway/internal/journal"
	"github.com/sluice/sluice/gateway/internal/shared"
	"github.com/sluice/sluice/gateway/pacer"
	"github.com/sluice/sluice/internal/awake"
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
	log          *slog.Logger
	started      time.Time
	journal      *journal.Journal
	remote       *shared.Client // nil without Redis
	stopWeb      func()         // nil without an HTTP address
	tls          *tls.Config
	fixListener  net.Listener
	httpListener net.Listener
	venues       []*venueLeg
	strategies   []*strategyLeg
	logs         []*messageLog
	awake        *awake.Keeper
	secrets      secrets.Set

	failed chan struct{} // closed when the journal cannot be written
	bell   chan struct{} // a session has something to write
	rungMu sync.Mutex
	rung   []*leg
	taken  sync.Once // by Run or Close

	// mu makes each event, with all that follows from it, one step.
	mu       sync.Mutex
	cfg      *config.Config
	pacer    *pacer.Pacer
	dirty    []*leg // have something to commit
	held     []*venueLeg
	putOff   int // events since the last commit
	timer    *time.Timer
	armedAt  time.Duration
	mailAt   time.Duration // when a mailbox next needs attention
	batch    *Result       // of the embedded Send in progress
	batches  uint64
	overflow int // overflowBytes, unless a test lowers it
	err      error
}

// Open checks cfg, recovers the state in its data directory and binds its addresses. HTTP is served
// from then on. Follow it with Run, or else Close.
func Open(cfg *config.Config, opts Options) (*Gateway, error) {
	if err := session.CheckEngine(); err != nil && !opts.AllowUntestedEngine {
		return nil, fmt.Errorf("%w: require that version, or set Options.AllowUntestedEngine", err)
	}
	g := &Gateway{
		cfg: cfg, log: cmp.Or(opts.Logger, slog.Default()), timer: time.NewTimer(never), armedAt: never, mailAt: never,
		failed: make(chan struct{}), bell: make(chan struct{}, 1), awake: awake.New(), overflow: overflowBytes,
	}
	if err := g.configure(opts); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	err := g.open()
	if err == nil {
		err = g.startWeb()
	}
	if err != nil {
		g.release()
		if g.journal != nil {
			g.journal.Abandon()
		}
		return nil, err
	}
	return g, nil
}

// configure reads all that the configuration refers to, before anything is touched.
func (g *Gateway) configure(opts Options) (err error) {
	cfg := g.cfg
	if err := cfg.Validate(); err != nil {
		return err
	}
	if cfg.DataDir == "" {
		return errors.New("data_dir is not set")
	}
	for name := range opts.Signers {
		if !slices.ContainsFunc(cfg.Venues, func(v config.Venue) bool { return v.Name == name }) {
			return fmt.Errorf("there is a signer for %q, but no such venue", name)
		}
	}
	if g.tls, err = cfg.Listen.TLS.Server(); err != nil {
		return err
	}
	for i := range cfg.Venues {
		v, err := newVenueLeg(g, i, opts.Signers[cfg.Venues[i].Name])
		if err != nil {
			return err
		}
		g.venues = append(g.venues, v)
	}
	for i := range cfg.Strategies {
		s, err := newStrategyLeg(g, i)
		if err != nil {
			return err
		}
		g.strategies = append(g.strategies, s)
	}
	if cfg.Redis != "" {
		g.remote, err = shared.Open(cfg, g.log, g.granted)
	}
	return err
}

func (g *Gateway) open() (err error) {
	cfg := g.cfg
	if err := os.MkdirAll(filepath.Join(cfg.DataDir, messageLogDir), 0o700); err != nil {
		return err
	}
	if g.journal, err = journal.Open(filepath.Join(cfg.DataDir, "journal")); err != nil {
		return err
	}
	g.started = time.Now()
	if err := g.listen(); err != nil {
		return err
	}
	if g.journal.TailLost() {
		g.log.Warn("the journal may have lost its tail: windows count as full, and unanswered orders as unknown")
	}
	for _, v := range g.venues {
		err = cmp.Or(err, v.open())
	}
	for _, s := range g.strategies {
		err = cmp.Or(err, s.open())
	}
	if err != nil {
		return fmt.Errorf("journal: %w", err)
	}
	opts := pacer.Options{
		Store: g.journal, TailLost: g.journal.TailLost(), Logger: g.log,
		Wall:       func(time.Duration) time.Time { return time.Now() },
		Disconnect: func(venue int, why string) { g.venues[venue].session.Disconnect(why) },
	}
	if g.remote != nil {
		opts.Remote = g.remote
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.pacer, err = pacer.New(cfg, output{g}, opts, g.now()); errors.Is(err, pacer.ErrStranded) {
		return fmt.Errorf("%w: %w", ErrConfig, err)
	} else if err != nil {
		return err
	}
	g.step()
	return g.err
}

func (g *Gateway) listen() (err error) {
	if address := g.cfg.Listen.FIX; address != "" {
		if g.fixListener, err = net.Listen("tcp", address); err != nil {
			return err
		}
	}
	if address := g.cfg.Listen.HTTP; address != "" {
		g.httpListener, err = net.Listen("tcp", address)
	}
	return err
}

func (g *Gateway) startWeb() error {
	if g.httpListener == nil {
		return nil
	}
	server, err := web.New(g, web.Options{DataDir: g.cfg.DataDir, Listener: g.httpListener, TLS: g.tls, Logger: g.log})
	if err != nil {
		return err
	}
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
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, s := range g.strategies {
		s.detach()
	}
	g.commit(g.now())
	err := g.journal.Close(g.now())
	err, g.err = cmp.Or(g.err, err), ErrClosed
	g.timer.Stop()
	return err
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
	for _, l := range g.logs {
		l.close()
	}
}
