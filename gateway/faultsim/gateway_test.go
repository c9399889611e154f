package faultsim

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/journal"
	"github.com/sluice/sluice/gateway/pacer"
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

// gateway drives the pacer and the journal in the same order as package gateway does: decide,
// commit, and only then write to the sockets.
type gateway struct {
	*world
	dir       string
	journal   *journal.Journal // nil while it is dead
	pacer     *pacer.Pacer
	legs      []*leg        // one for each strategy, then the venue's
	lag       time.Duration // of its clock, which may lose time while it is dead
	armedAt   time.Duration
	resetNext bool
	doom      crash // strikes just before or after some commit

	uncommitted []*request
	commits     []commit // since the last flush
}

type commit struct {
	end      int64
	requests []*request // that it was the first to hold
}

func (g *gateway) clock() time.Duration { return g.now - g.lag }
func (g *gateway) venueLeg() *leg       { return g.legs[len(g.legs)-1] }

func (g *gateway) start() {
	_, noTip := os.Stat(filepath.Join(g.dir, "tip"))
	j, err := journal.Open(g.dir)
	must(err)
	if noTip != nil { // with one, Start reads this machine's clock
		g.lag = g.now - j.Start()
	}
	store := brokenStore{j, g.sabotage}
	g.journal, g.legs, g.armedAt, g.commits = j, nil, never, nil
	for i := range len(g.strategies) + 1 {
		g.legs = append(g.legs, newLeg(g, i, store))
	}
	g.pacer, err = pacer.New(g.cfg, g, pacer.Options{
		Store: store, TailLost: j.TailLost() && !g.ignoreLoss, Wall: func(time.Duration) time.Time { return g.wall() },
		Disconnect: func(int, string) { g.venueLeg().wire.cut() },
	}, g.clock())
	must(err)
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
		g.step()
	})
}

func (g *gateway) Send(_ int, bare []byte) int {
	if l := g.venueLeg(); l.up {
		return l.send(bare)
	}
	return 0
}

func (g *gateway) Reply(strategy int, bare []byte)  { g.legs[strategy].post(bare) }
func (*gateway) Decided(int, uint64, pacer.Outcome) {}

func (g *gateway) step() {
	if g.journal == nil {
		return
	}
	if l := g.venueLeg(); l.held {
		l.admit()
	}
	g.pacer.Pump(g.clock())
	if g.chance(0.2) && !g.calm { // more frames are at hand, so the commit is put off
		g.arm(g.clock() + ms)
		return
	}
	if g.doom != none && g.chance(0.15) {
		g.crash()
		return
	}
	g.save()
	_, flushed, end := g.journal.Unflushed()
	if g.commits, g.uncommitted = append(g.commits, commit{end, g.uncommitted}), nil; flushed == end {
		g.commits = nil
	}
	if g.doom != none && g.chance(0.15) {
		g.crash()
		return
	}
	for _, l := range g.legs {
		l.release()
	}
	wake, _ := g.pacer.Wake()
	g.arm(wake)
}

func (g *gateway) save() {
	for _, l := range g.legs {
		l.stage()
	}
	g.pacer.Save()
	must(g.journal.Commit(g.clock()))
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
	}
}

func (g *gateway) compact() {
	if g.journal != nil {
		g.note("compactions")
		must(g.journal.Compact())
		g.commits = nil
	}
}

func (g *gateway) crashSoon(how crash) {
	if g.journal != nil && how == shutdown {
		g.pacer.Stop(g.clock())
	}
	if g.doom = how; g.journal != nil && g.chance(0.3) {
		g.crash()
	}
}

func (g *gateway) crash() {
	path, flushed, end := g.journal.Unflushed()
	if g.doom == shutdown {
		g.save()
		must(g.journal.Close(g.clock()))
		g.uncommitted = nil
	}
	g.journal.Abandon()
	for _, l := range g.legs {
		l.dead = true
		l.wire.cut()
		l.wire = nil
	}
	switch g.doom {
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
				g.uncommitted = append(g.uncommitted, c.requests...)
			}
		}
	}
	for _, r := range g.uncommitted {
		r.known = false
	}
	g.journal, g.doom, g.uncommitted = nil, none, nil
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
	orders, _, err := g.pacer.Orders(status.Scope{}, false, math.MaxInt)
	must(err)
	switch now := g.clock(); {
	case g.chance(0.2):
		g.trace("*", "reload")
		g.pacer.Reload(g.cfg, now)
		orders = nil
	case g.chance(0.25):
		g.trace("*", "halt and resume")
		must(g.pacer.Halt(status.Scope{}, true, now))
		must(g.pacer.Resume(status.Scope{}, now))
	case len(orders) > 0:
		orders = []status.Order{pick(g.world, orders...)}
		g.trace("*", "cancel "+orders[0].ClOrdID)
		must(g.pacer.Cancel(orders[0].Strategy, orders[0].ClOrdID, now))
	}
	g.journal.Risk(1)
	g.save()
	g.commits, g.uncommitted = nil, nil
	for _, o := range orders {
		g.condemn(g.byID[o.ClOrdID].order)
	}
	g.step()
}

// disconnected notes the orders that cancel_on_disconnect now covers.
func (g *gateway) disconnected(s *strategy) {
	for _, o := range s.orders {
		if s.cfg.CancelOnDisconnect && o.opening.known {
			g.condemn(o)
		}
	}
}

// unsettled says what the gateway is still busy with, if anything.
func (g *gateway) unsettled() string {
	if g.journal == nil || g.doom != none {
		return "the gateway is down"
	}
	st := g.pacer.Status(g.clock())
	if v := st.Venues[0]; v.State != status.Up {
		return fmt.Sprintf("the venue is %s", v.State)
	}
	for i, s := range st.Strategies {
		if e := g.strategies[i]; s.Queued > 0 || !e.up || len(e.early) > 0 {
			return fmt.Sprintf("strategy %s is away, or has %d requests queued: %s", s.Name, s.Queued, s.WaitingFor)
		}
	}
	orders, _, err := g.pacer.Orders(status.Scope{}, false, math.MaxInt)
	must(err)
	for _, o := range orders {
		if o.State != "open" && (o.State != "unknown" || !g.cfg.Venues[0].NoStatusRequest) {
			return "order " + o.ClOrdID + " is " + o.State
		}
	}
	return ""
}

func isResend(frame []byte) bool { return bytes.Equal(fix.Find(frame, fix.PossDupFlag), []byte("Y")) }
