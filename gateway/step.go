package gateway

import (
	"math"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/pacer"
	"github.com/sluice/sluice/internal/session"
)

// An event is handled on the goroutine that brings it, under the gateway's lock: the pacer decides,
// the journal is written, and only then do the sockets get anything. All below needs that lock,
// unless it takes it.

const never = time.Duration(math.MaxInt64)

// now reads the monotonic clock, so a step of the wall clock has no effect on any window.
func (g *Gateway) now() time.Duration { return g.journal.Start() + time.Since(g.started) }

// do runs one event, with all that follows from it.
func (g *Gateway) do(event func(now time.Duration) error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.err != nil {
		return g.err
	}
	if err := event(g.now()); err != nil {
		return err
	}
	g.step()
	return g.err
}

func (g *Gateway) step() {
	now := g.now()
	g.pump(now)
	g.commit(now)
}

// received runs the event of a message from a session. While more are at hand, it puts off the
// commit, so that a burst costs few writes.
func (g *Gateway) received(l *leg, m *fix.Message, event func(now time.Duration)) {
	const mostPutOff, longestPutOff = 128, time.Millisecond
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.err != nil {
		return
	}
	now := g.now()
	event(now)
	l.session.Consume(m)
	l.touch()
	g.pump(now)
	if g.putOff++; g.putOff < mostPutOff && l.session.More() {
		g.arm(now + longestPutOff) // the engine may keep the next message to itself
		return
	}
	g.commit(now)
	g.awake.Keep(time.Duration(*g.cfg.BusyPoll))
}

func (g *Gateway) pump(now time.Duration) {
	held := g.held
	g.held = nil
	for _, v := range held { // a session message that waits gets its slot before any order
		v.isHeld = false
		v.session.Stage(v.admit)
		v.touch()
	}
	g.pacer.Pump(now)
}

func (g *Gateway) commit(now time.Duration) {
	if g.putOff = 0; g.err != nil {
		return
	}
	g.rungMu.Lock()
	for _, l := range g.rung {
		l.isRung = false
		l.touch()
	}
	g.rung = g.rung[:0]
	g.rungMu.Unlock()
	if g.mailAt <= now {
		g.mailAt = never
		for _, s := range g.strategies {
			s.touch()
		}
	}

	for i := 0; i < len(g.dirty); i++ { //nolint:intrange // staging one leg may add another
		g.dirty[i].side.stage(now)
	}
	g.pacer.Save()
	err := g.journal.Commit(now)
	if err == nil && g.cfg.Sync == config.SyncAlways {
		err = g.journal.Flush()
	}
	if err != nil {
		g.fail(err)
		return
	}
	for _, l := range g.dirty {
		l.isDirty = false
		l.side.release()
	}
	g.dirty = g.dirty[:0]

	wake, _ := g.pacer.Wake()
	g.arm(min(wake, g.mailAt))
}

// arm makes sure of a step no later than at. One that comes too early does no harm.
func (g *Gateway) arm(at time.Duration) {
	if at < g.armedAt {
		g.armedAt = at
		g.timer.Reset(at - g.now())
	}
}

// fail stops the gateway as if it had been killed, which a restart recovers from.
func (g *Gateway) fail(err error) {
	if g.err != nil {
		return
	}
	g.err = err
	g.log.Error("nothing more will be sent", "error", err)
	close(g.failed)
	disconnect := func(s *session.Session) {
		if s != nil {
			s.Disconnect("the journal cannot be written")
		}
	}
	for _, v := range g.venues {
		disconnect(v.session)
	}
	for _, s := range g.strategies {
		disconnect(s.session)
	}
}

func (g *Gateway) granted(venue int, grants []pacer.Grant) {
	_ = g.do(func(now time.Duration) error {
		g.pacer.Granted(venue, grants, now)
		return nil
	})
}

// output carries out the pacer's decisions.
type output struct{ *Gateway }

func (o output) Send(venue int, bare []byte) int {
	v := o.venues[venue]
	v.touch()
	return v.session.Send(bare)
}

func (o output) Reply(strategy int, bare []byte) { o.strategies[strategy].post(bare) }

func (o output) Decided(_ int, ref uint64, outcome pacer.Outcome) {
	if o.batch != nil && ref == o.batches {
		o.batch.count(outcome)
	}
}
