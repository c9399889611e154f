package gateway

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/session"
)

// flushEvery is how often the journal is flushed to disk and the message logs are written.
const flushEvery = 100 * time.Millisecond

func (g *Gateway) serve(ctx context.Context) error {
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { g.keepTime(background) })
	running.Go(func() {
		if err := g.awake.Run(background); err != nil {
			g.log.Warn("busy_poll has no effect", "error", err)
		}
	})
	running.Go(func() { every(background, g.journal.Due(), func() { g.check(g.journal.Flush()) }) })
	running.Go(func() { every(background, nil, g.compact) })
	running.Go(func() { every(background, nil, g.writeLogs) })

	closers, err := g.connect()
	if err == nil {
		g.log.Info("gateway started", "fix", g.FIXAddr(), "http", g.HTTPAddr())
		select {
		case <-ctx.Done():
			g.drain()
		case <-g.failed:
		}
	}
	var closing sync.WaitGroup
	for _, closeSessions := range closers {
		closing.Go(closeSessions)
	}
	closing.Wait()
	return err
}

// connect starts the sessions, and returns what ends them.
func (g *Gateway) connect() (closers []func(), err error) {
	for _, v := range g.venues {
		initiator, err := session.Dial(v.session, v.tls, v.addresses...)
		if err != nil {
			return closers, err
		}
		closers = append(closers, initiator.Close)
	}
	var sessions []*session.Session
	legs := map[*session.Session]*strategyLeg{}
	for _, s := range g.strategies {
		if s.session != nil {
			sessions, legs[s.session] = append(sessions, s.session), s
		}
	}
	if g.fixListener == nil {
		return closers, nil
	}
	acceptor, err := session.Listen(g.fixListener, session.ListenOptions{TLS: g.tls, Logger: g.log, Secrets: &g.secrets, Authenticate: authenticator(legs)}, sessions...)
	if err != nil {
		return closers, err
	}
	return append(closers, acceptor.Close), nil
}

// drain is the orderly part of a shutdown.
func (g *Gateway) drain() {
	const lastReceipt = 500 * time.Millisecond
	g.log.Info("stopping")
	var limit time.Duration
	_ = g.do(func(now time.Duration) error {
		limit = time.Duration(g.cfg.Drain)
		g.pacer.Stop(now)
		return nil
	})
	g.await(limit, g.pacer.Drained)
	// A report whose receipt is not proved would be sent again to a strategy that resets.
	g.await(lastReceipt, func() bool {
		for _, s := range g.strategies {
			s.askReceipt(g.now())
		}
		g.commit(g.now())
		return !slices.ContainsFunc(g.strategies, (*strategyLeg).isBehind)
	})
}

// await polls a condition under the lock, for a bounded time.
func (g *Gateway) await(limit time.Duration, holds func() bool) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	_ = g.poll(ctx, holds)
}

func (g *Gateway) poll(ctx context.Context, holds func() bool) error {
	for tick := time.Tick(2 * time.Millisecond); ; {
		g.mu.Lock()
		err := g.err
		done := err != nil || holds()
		g.mu.Unlock()
		if done {
			return err
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// keepTime takes a step whenever the pacer's time has come, or a session has something to write.
func (g *Gateway) keepTime(ctx context.Context) {
	for {
		select {
		case <-g.timer.C:
		case <-g.bell:
		case <-ctx.Done():
			return
		}
		_ = g.do(func(time.Duration) error {
			g.armedAt = never
			return nil
		})
	}
}

func every(ctx context.Context, sooner <-chan struct{}, job func()) {
	for tick := time.Tick(flushEvery); ; job() {
		select {
		case <-tick:
		case <-sooner:
		case <-ctx.Done():
			return
		}
	}
}

func (g *Gateway) compact() {
	if g.journal.Overgrown() {
		g.check(g.journal.Compact())
	}
}

func (g *Gateway) writeLogs() {
	for _, l := range g.logs {
		l.write()
	}
}

func (g *Gateway) check(err error) {
	if err != nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.fail(err)
	}
}
