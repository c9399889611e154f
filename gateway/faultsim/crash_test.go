package faultsim

import (
	"os"
	"path/filepath"
	"slices"
	"time"
)

var machineFaults = part{
	events: []event{"shutdowns", "kills", "power cuts", "lost commits", "compactions", "waits for a flush"},
	add: func(w *world) {
		g := w.gateway
		w.addFault("shutdown", func() { g.crashSoon(shutdown) })
		w.addFault("kill", func() { g.crashSoon(kill) })
		for range 2 { // it has the most ways to go wrong
			w.addFault("power cut", func() { g.crashSoon(powerCut) })
		}
		w.addFault("compaction", g.compact)
	},
}

type crash uint8

const (
	none crash = iota
	shutdown
	kill
	powerCut
)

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
	for _, l := range g.legs() {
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
		g.onPowerCut.fire(g)
		for _, c := range slices.Backward(g.commits) {
			if c.end > kept {
				g.counts["lost commits"]++
				g.uncommitted = append(c.undo, g.uncommitted...)
			}
		}
	}
	for _, undo := range slices.Backward(g.uncommitted) {
		undo()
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
