package gateway

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/internal/journal"
	"github.com/sluice/sluice/internal/awake"
)

// loop drives the core in real time. An event is handled on the goroutine that brings it, under one
// lock, which is never held while the disk is flushed.
type loop struct {
	log     *slog.Logger
	journal *journal.Journal
	started time.Time
	awake   *awake.Keeper

	stopped  chan struct{} // closed when the journal cannot be written, or the gateway is closed
	flushNow chan struct{} // a session holds something until the journal is flushed
	wakeUp   chan struct{} // a session has something to write

	wokenMu sync.Mutex // the engine takes it under its own locks
	woken   []*peer

	mu      sync.Mutex
	core    *core.Core
	putOff  int // events since the last commit
	timer   *time.Timer
	armedAt time.Duration
	err     error // why it has stopped
}

func newLoop(j *journal.Journal, log *slog.Logger) *loop {
	return &loop{
		log: log, journal: j, started: time.Now(), awake: awake.New(), timer: time.NewTimer(clock.Never), armedAt: clock.Never,
		stopped: make(chan struct{}), flushNow: make(chan struct{}, 1), wakeUp: make(chan struct{}, 1),
	}
}

// now reads the monotonic clock, so a step of the wall clock has no effect on any window.
func (l *loop) now() time.Duration { return l.journal.Start() + time.Since(l.started) }

func (l *loop) Do(event func(*core.Core) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		return l.err
	}
	l.core.Advance(l.now())
	if err := event(l.core); err != nil {
		return err
	}
	l.core.Dispatch()
	l.commit()
	return l.err
}

// step runs an event that cannot fail.
func (l *loop) step(event func(*core.Core)) {
	_ = l.Do(func(c *core.Core) error { // a gateway that has stopped ignores it
		event(c)
		return nil
	})
}

func (l *loop) View(look func(*core.Core)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.core.Advance(l.now())
	look(l.core)
	if l.err == nil {
		l.arm(l.core.Wake())
	}
}

func (l *loop) Await(ctx context.Context, holds func(*core.Core) bool, changed <-chan struct{}) error {
	var tick <-chan time.Time
	if changed == nil {
		tick = time.Tick(2 * time.Millisecond)
	}
	for {
		var isDone bool
		var stopped error
		l.View(func(c *core.Core) {
			isDone = holds(c)
			stopped = l.err
		})
		if isDone {
			return nil
		}
		if stopped != nil {
			return stopped
		}
		select {
		case <-tick:
		case <-changed:
		case <-l.stopped:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (l *loop) Flush() error {
	err := l.journal.Flush()
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case err != nil:
		l.fail(err)
	case l.err == nil && l.core.AwaitsFlush():
		l.core.Advance(l.now())
		l.commit() // which lets go what was held
		l.core.Dispatch()
		l.commit()
	}
	return l.err
}

// received runs the event of a message from a session. While more are at hand, it puts off the
// commit, so that a burst costs few writes.
func (l *loop) received(from *peer, m *fix.Message, event func(*core.Core)) {
	const mostPutOff, longestPutOff = 128, time.Millisecond
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		return
	}
	now := l.now()
	l.core.Advance(now)
	event(l.core)
	from.session.Consume()
	l.core.Dispatch()
	l.putOff++
	if l.putOff < mostPutOff && from.session.More() {
		l.arm(now + longestPutOff) // the engine may keep the next message to itself
		return
	}
	l.commit()
	if !m.Type().IsSession() { // heartbeats alone must leave the gateway idle
		l.awake.Keep(time.Duration(*l.core.Config().BusyPoll))
	}
}

func (l *loop) commit() {
	l.putOff = 0
	if l.err != nil {
		return
	}
	l.wokenMu.Lock()
	for _, p := range l.woken {
		p.isWoken = false
		p.hasOutput(l.core, p.index)
	}
	l.woken = l.woken[:0]
	l.wokenMu.Unlock()

	if err := l.core.Commit(); err != nil {
		l.fail(err)
		return
	}
	if l.core.AwaitsFlush() {
		signal(l.flushNow)
	}
	l.arm(l.core.Wake())
}

// wake has a session's output committed soon. The engine calls it under its own locks, so it must not
// take mu.
func (l *loop) wake(p *peer) {
	l.wokenMu.Lock()
	if !p.isWoken {
		p.isWoken = true
		l.woken = append(l.woken, p)
	}
	l.wokenMu.Unlock()
	signal(l.wakeUp)
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// arm makes sure of a step no later than at. One that comes too early does no harm.
func (l *loop) arm(at time.Duration) {
	if at < l.armedAt {
		l.armedAt = at
		l.timer.Reset(at - l.now())
	}
}

// keepTime takes a step whenever the core's time has come, or a session has something to write.
func (l *loop) keepTime(ctx context.Context) {
	for {
		select {
		case <-l.timer.C:
		case <-l.wakeUp:
		case <-ctx.Done():
			return
		}
		l.step(func(*core.Core) { l.armedAt = clock.Never })
	}
}

// keepFlushed flushes the journal regularly, and sooner when a lease runs low.
func (l *loop) keepFlushed(ctx context.Context) {
	tick := time.Tick(flushEvery)
	for {
		select {
		case <-tick:
		case <-l.journal.Due():
		case <-l.flushNow:
		case <-ctx.Done():
			return
		}
		_ = l.Flush() // a failure stops the gateway
	}
}

// fail stops the gateway as if it had been killed, which a restart recovers from.
func (l *loop) fail(err error) {
	if l.err == nil {
		l.log.Error("nothing more will be sent", "error", err)
		l.stop(err)
		l.core.DisconnectAll("the journal cannot be written")
	}
}

func (l *loop) stop(why error) {
	l.err = why
	l.timer.Stop()
	close(l.stopped)
}

// close makes the last commit, and closes the journal.
func (l *loop) close() (err error) {
	l.View(func(c *core.Core) {
		c.DetachAll()
		l.commit()
		err = l.err
		if err == nil {
			l.stop(ErrClosed)
		}
		l.err = ErrClosed
	})
	return cmp.Or(err, l.journal.Close(l.now()))
}
