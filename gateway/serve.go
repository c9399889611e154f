package gateway

import (
	"context"
	"sync"
	"time"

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

	err := g.connect()
	if err == nil {
		g.log.Info("gateway started", "fix", g.FIXAddr(), "http", g.HTTPAddr())
		select {
		case <-ctx.Done():
			g.drain()
		case <-g.loop.stopped:
		}
	}
	g.disconnect()
	return err
}

// connect starts the sessions.
func (g *Gateway) connect() (err error) {
	g.changing.Lock()
	defer g.changing.Unlock()
	for _, v := range g.venues {
		v.initiator, err = session.Dial(v.session, g.credentials.Load().venues[v.index].tls, v.addresses...)
		if err != nil {
			return err
		}
	}
	if g.fixListener == nil {
		return nil
	}
	var sessions []*session.Session
	for _, s := range *g.strategies.Load() {
		sessions = append(sessions, s.session)
	}
	opts := session.ListenOptions{TLS: g.serverTLS(), Logger: g.log, Secrets: &g.secrets, Authenticate: g.authenticate}
	g.acceptor, err = session.Listen(g.fixListener, opts, sessions...)
	return err
}

// disconnect ends those that were started.
func (g *Gateway) disconnect() {
	g.changing.Lock()
	defer g.changing.Unlock()
	var closing sync.WaitGroup
	for _, v := range g.venues {
		if v.initiator != nil {
			closing.Go(v.initiator.Close)
		}
	}
	if g.acceptor != nil {
		closing.Go(g.acceptor.Close)
	}
	closing.Wait()
	g.acceptor = nil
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
