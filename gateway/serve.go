package gateway

import (
	"context"
	"sync"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/internal/session"
)

// flushEvery is how often the journal is flushed to disk and the message logs are written.
const flushEvery = 100 * time.Millisecond

func (g *Gateway) serve(ctx context.Context) error {
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { g.loop.keepTime(background) })
	running.Go(func() { g.loop.keepFlushed(background) })
	g.disk.checkRoom(g.loop) // before any order can leave
	running.Go(func() { every(background, g.disk.journal.Grown(), func() { g.disk.checkRoom(g.loop) }) })
	running.Go(func() { g.disk.keepCompacted(background, g.loop) })
	running.Go(func() { every(background, nil, g.disk.logs.Write) })
	running.Go(func() {
		if err := g.loop.awake.Run(background); err != nil {
			g.log.Warn("busy_poll has no effect", "error", err)
		}
	})

	closers, err := g.connect()
	if err == nil {
		g.log.Info("gateway started", "fix", g.FIXAddr(), "http", g.HTTPAddr())
		select {
		case <-ctx.Done():
			g.drain()
		case <-g.loop.stopped:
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
	if g.fixListener == nil {
		return closers, nil
	}
	var sessions []*session.Session
	peers := map[*session.Session]*strategyPeer{}
	for _, s := range g.strategies {
		sessions = append(sessions, s.session)
		peers[s.session] = s
	}
	authenticate := func(s *session.Session, logon *fix.Message) error { return peers[s].authenticate(logon) }
	opts := session.ListenOptions{TLS: g.tls, Logger: g.log, Secrets: &g.secrets, Authenticate: authenticate}
	acceptor, err := session.Listen(g.fixListener, opts, sessions...)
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
	g.loop.step(func(c *core.Core) {
		limit = time.Duration(c.Config().Drain)
		c.Stop()
	})
	g.await(limit, (*core.Core).IsDrained)
	// A report whose receipt is not proved would be sent again to a strategy that resets.
	g.await(lastReceipt, (*core.Core).AskForReceipts)
}

// await waits for a condition, for a bounded time.
func (g *Gateway) await(limit time.Duration, holds func(*core.Core) bool) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	_ = g.loop.Await(ctx, holds, nil) // the shutdown goes on either way
}

// every runs a job regularly, and sooner when signalled.
func every(ctx context.Context, sooner <-chan struct{}, job func()) {
	tick := time.Tick(flushEvery)
	for {
		select {
		case <-tick:
		case <-sooner:
		case <-ctx.Done():
			return
		}
		job()
	}
}
