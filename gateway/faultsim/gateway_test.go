package faultsim

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/internal/journal"
	"github.com/sluice/sluice/gateway/status"
)

const never = time.Duration(math.MaxInt64)

type crash uint8

const (
	none crash = iota
	shutdown
	kill
	powerCut
)

// gateway runs the real core on the real journal, and crashes them.
type gateway struct {
	*world
	dir       string
	journal   *journal.Journal // nil while it is dead
	core      *core.Core
	legs      []*leg        // one for each strategy, then the venue's
	lag       time.Duration // of its clock, which may lose time while it is dead
	armedAt   time.Duration
	resetNext bool
	coming    crash // strikes just before or after some commit
	mayCrash  bool

	uncommitted []*request
	commits     []commit // since the last flush
}

type commit struct {
	end      int64
	requests []*request // that it was the first to hold
}

func (g *gateway) clock() time.Duration { return g.now - g.lag }
func (g *gateway) venueLeg() *leg       { return g.legs[len(g.legs)-1] }

// at returns the core, at the present time.
func (g *gateway) at() *core.Core {
	g.core.Advance(g.clock())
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
	g.core, err = core.Open(g.cfg, core.Options{
		Journal: faultyJournal{j, g}, SeqLease: seqLease, Wall: func(time.Duration) time.Time { return g.wall() },
	}, g.clock())
	must(err)
	g.legs = nil
	for i := range g.strategies {
		g.legs = append(g.legs, newLeg(g, i, g.core.StrategyNumbers(i)))
		g.core.ConnectStrategy(i, g.legs[i])
	}
	g.legs = append(g.legs, newLeg(g, len(g.strategies), g.core.VenueNumbers(0)))
	g.core.ConnectVenue(0, g.venueLeg())
	for _, s := range g.strategies {
		g.disconnected(s)
	}
	g.dial(g.venueLeg())
	g.step()
}

func (g *gateway) dial(l *leg) {
	g.after(g.upTo(time.Second), func() {
		if l.dead || l.wire != nil {
			return
		}
		if g.resetNext {
			g.note("resets")
			g.venue.dropFrom(l.epoch, l.nextIn)
			g.resetNext = false
			l.reset(l.epoch + 1)
		}
		g.connect(l.endpoint, g.venue.endpoint)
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

func (g *gateway) crashSoon(how crash) {
	if g.journal != nil && how == shutdown {
		g.at().Stop()
	}
	g.coming = how
	if g.journal != nil && g.chance(0.3) {
		g.crash()
	}
}

func (g *gateway) crash() {
	path, flushed, end := g.journal.Unflushed()
	if g.coming == shutdown {
		must(g.at().Commit())
		must(g.journal.Close(g.clock()))
		g.uncommitted = nil
	}
	g.journal.Abandon()
	for _, l := range g.legs {
		l.dead = true
		l.wire.cut()
		l.wire = nil
	}
	switch g.coming {
	case shutdown:
		g.note("shutdowns")
		must(os.Remove(filepath.Join(g.dir, "tip"))) // as if the machine then rebooted
	case kill:
		g.note("kills")
	default:
		g.note("power cuts")
		kept := pick(g.world, flushed, flushed+g.Int64N(end-flushed+1))
		g.loseTail(path, kept, end)
		for _, c := range g.commits {
			if c.end > kept {
				g.counts["lost commits"]++
				g.forgottenUntil = g.now + 71*time.Second
				g.uncommitted = append(g.uncommitted, c.requests...)
			}
		}
	}
	for _, r := range g.uncommitted {
		r.known = false
		r.wasWipedOut = true
	}
	g.journal = nil
	g.coming = none
	g.uncommitted = nil
	g.after(g.upTo(pick(g.world, 50*ms, 2*time.Second)), g.start)
}

// loseTail leaves the log as a disk may: cut short, or after a reboot also with a hole.
func (g *gateway) loseTail(path string, kept, end int64) {
	log, err := os.ReadFile(path)
	must(err)
	rebooted := g.chance(0.7)
	if rebooted {
		must(os.Remove(filepath.Join(g.dir, "tip")))
	}
	if rebooted && g.chance(0.3) {
		for i := kept; i < min(kept+512, end); i++ {
			log[i] ^= 0xff
		}
	} else {
		log = log[:kept]
	}
	must(os.WriteFile(path, log, 0o600))
}

// operate takes one of an operator's actions, which are flushed at once.
func (g *gateway) operate() {
	if g.journal == nil {
		return
	}
	orders, _, err := g.at().Orders(status.Scope{}, false, math.MaxInt)
	must(err)
	switch {
	case g.chance(0.2):
		g.trace("*", "reload")
		g.core.Reload(g.cfg)
		orders = nil
	case g.chance(0.25):
		g.trace("*", "halt and resume")
		must(g.core.Halt(status.Scope{}, true))
		must(g.core.Resume(status.Scope{}))
	case len(orders) > 0:
		orders = []status.Order{pick(g.world, orders...)}
		g.trace("*", "cancel "+orders[0].ClOrdID)
		must(g.core.Cancel(orders[0].Strategy, orders[0].ClOrdID))
	}
	g.core.MustNotBeLost()
	must(g.core.Commit())
	must(g.journal.Flush())
	g.commits = nil
	for _, o := range orders {
		g.expectCancel(g.byID[o.ClOrdID].order)
	}
	g.step()
}

// disconnected notes the orders that cancel_on_disconnect now covers.
func (g *gateway) disconnected(s *strategy) {
	for _, o := range s.orders {
		if s.cfg.CancelOnDisconnect && o.opening.known {
			g.expectCancel(o)
		}
	}
}

// unsettled says what the gateway is still busy with, if anything.
func (g *gateway) unsettled() string {
	if g.journal == nil || g.coming != none {
		return "the gateway is down"
	}
	st := g.at().Status()
	if v := st.Venues[0]; v.State != status.Up {
		return fmt.Sprintf("the venue is %s", v.State)
	}
	for i, s := range st.Strategies {
		if e := g.strategies[i]; s.Queued > 0 || !e.up || len(e.early) > 0 {
			return fmt.Sprintf("strategy %s is away, or has %d requests queued: %s", s.Name, s.Queued, s.WaitingFor)
		}
	}
	orders, _, err := g.core.Orders(status.Scope{}, false, math.MaxInt)
	must(err)
	for _, o := range orders {
		if o.State != "open" && (o.State != "unknown" || !g.cfg.Venues[0].NoStatusRequest) {
			return "order " + o.ClOrdID + " is " + o.State
		}
	}
	return ""
}

func isResend(frame []byte) bool { return bytes.Equal(fix.Find(frame, fix.PossDupFlag), []byte("Y")) }
