package faultsim

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/internal/journal"
)

// gateway runs the real core on the real journal, and crashes them.
type gateway struct {
	*world
	dir          string
	journal      *journal.Journal // nil while it is dead
	core         *core.Core
	strategyLegs []*leg
	venueLegs    []*leg
	lag          time.Duration // of its clock, which may lose time while it is dead
	armedAt      time.Duration
	coming       crash // strikes just before or after some commit
	mayCrash     bool

	uncommitted []func() // see ifLost
	commits     []commit // since the last flush
}

type commit struct {
	end  int64
	undo []func()
}

func (g *gateway) clock() time.Duration { return g.now - g.lag }
func (g *gateway) legs() []*leg         { return slices.Concat(g.strategyLegs, g.venueLegs) }

// ifLost has undo called if a crash wipes out the commit that holds the present moment. The latest is called first.
func (g *gateway) ifLost(undo func()) { g.uncommitted = append(g.uncommitted, undo) }

// at returns the core, at the present time.
func (g *gateway) at() *core.Core {
	g.core.Advance(g.clock())
	g.mislead()
	return g.core
}

func (g *gateway) start() {
	_, noTip := os.Stat(filepath.Join(g.dir, "tip"))
	j, err := journal.Open(g.dir)
	must(err)
	if noTip != nil { // with one, Start reads this machine's clock
		g.lag = g.now - j.Start()
	}
	g.journal = j
	g.armedAt = never
	g.commits = nil
	opts := core.Options{
		Journal: faultyJournal{j, g}, SeqLease: seqLease, Wall: func(time.Duration) time.Time { return g.wall() },
		Reported:   func(_ int, bare []byte) { g.reported(parse(bare)) },
		CancelStep: g.cancelStep,
	}
	g.onOpen.fire(&opts)
	g.core, err = core.Open(g.toldConfig(), opts, g.clock())
	must(err)
	g.tellRoom()
	g.strategyLegs = nil
	for i, s := range g.strategies {
		g.strategyLegs = append(g.strategyLegs, newStrategyLeg(g, s))
		g.core.ConnectStrategy(i, g.strategyLegs[i])
		g.disconnected(s)
	}
	g.venueLegs = nil
	for i, v := range g.venues {
		g.venueLegs = append(g.venueLegs, newVenueLeg(g, v))
		g.core.ConnectVenue(i, g.venueLegs[i])
		g.dial(g.venueLegs[i])
	}
	g.step()
}

func (g *gateway) reported(m *fix.Message) {
	if r := g.named(m); r != nil && m.Type() == fix.ExecutionReport && isOver(m) && !r.order.isEnded {
		r.order.isEnded = true
		g.ifLost(func() { r.order.isEnded = false })
	}
	g.onReport.fire(m)
}

func (g *gateway) dial(l *leg) {
	l.venue.lastAttempt = g.clock()
	g.after(g.upTo(time.Second), func() {
		if l.dead || l.wire != nil {
			return
		}
		if v := l.venue; v.resetNext {
			g.note("resets")
			v.droppedFrom[l.epoch] = l.nextIn
			v.resetNext = false
			l.reset(l.epoch + 1)
		}
		g.connect(l.endpoint, l.venue.endpoint)
		l.handled()
	})
}

func (g *gateway) step() {
	if g.journal == nil {
		return
	}
	g.at().Dispatch()
	if g.chance(0.2) && !g.calm { // more frames are at hand, so the commit is put off
		g.arm(g.clock() + ms)
		return
	}
	g.mayCrash = true
	err := g.core.Commit()
	g.mayCrash = false
	if err != nil {
		g.crash()
		return
	}
	if j := g.journal; g.core.AwaitsFlush() {
		g.note("waits for a flush")
		g.after(g.upTo(5*ms), func() {
			if g.journal == j {
				g.flush()
			}
		})
	}
	g.arm(g.core.Wake())
}

var errCrashed = errors.New("crashed")

// append is the journal's part of a commit. A crash strikes just before it, or just after.
func (g *gateway) append(now time.Duration) error {
	strikes := func() bool { return g.mayCrash && g.coming != none && g.chance(0.15) }
	if strikes() {
		return errCrashed
	}
	must(g.journal.Append(now))
	_, flushed, end := g.journal.Unflushed()
	g.commits = append(g.commits, commit{end, g.uncommitted})
	g.uncommitted = nil
	if flushed == end {
		g.commits = nil
	}
	if strikes() {
		return errCrashed
	}
	return nil
}

func (g *gateway) arm(at time.Duration) {
	if j := g.journal; at < g.armedAt {
		g.armedAt = at
		g.after(max(at-g.clock(), time.Microsecond), func() {
			if g.journal == j && g.armedAt == at {
				g.armedAt = never
				g.step()
			}
		})
	}
}

func (g *gateway) flush() {
	if g.journal != nil {
		must(g.journal.Flush())
		g.step()
	}
}

func (g *gateway) compact() {
	if g.journal != nil {
		g.note("compactions")
		must(g.journal.Compact())
		g.commits = nil
		g.step()
	}
}

// disconnected notes the orders that cancel_on_disconnect now covers.
func (g *gateway) disconnected(s *strategy) {
	for _, o := range s.orders {
		if s.cfg.CancelOnDisconnect && o.opening.known {
			g.expectCancel(o)
		}
	}
}
