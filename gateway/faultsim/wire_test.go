package faultsim

import (
	"time"

	"github.com/sluice/sluice/fix"
)

var networkFaults = part{
	events: []event{"stalls", "garbled messages", "disconnects", "gap fills", "resets"},
	add: func(w *world) {
		w.addFault("venue stall", func() { pick(w, w.venues...).wire.stall() })
		w.addFault("strategy stall", func() { pick(w, w.strategies...).wire.stall() })
		w.addFault("venue disconnect", func() { pick(w, w.venues...).wire.cut() })
		w.addFault("strategy disconnect", func() { pick(w, w.strategies...).wire.cut() })
		w.addFault("strategy away", func() { pick(w, w.strategies...).leave(w.upTo(5 * time.Second)) })
		w.addFault("venue reset", func() {
			v := pick(w, w.venues...)
			v.resetNext = true
			v.wire.cut()
		})
		w.addFault("strategy reset", func() {
			s := pick(w, w.strategies...)
			s.resetNext = true
			s.wire.cut()
		})
	},
}

// socketFrames is how many frames a connection holds unread before it takes no more.
const socketFrames = 64

// wire is one TCP connection. End 0 dialled it.
type wire struct {
	*world
	ends    [2]*endpoint
	arrival [2]time.Duration // of the latest frame for each end
	unread  [2]int           // frames
	severed [2]bool
	isCut   bool
}

func (w *world) connect(from, to *endpoint) {
	from.wire = &wire{world: w, ends: [2]*endpoint{from, to}}
	from.heard = w.now
	from.admin(start(fix.Logon).Int(epochTag, from.epoch))
}

func (c *wire) sideOf(e *endpoint) int {
	if e == c.ends[0] {
		return 0
	}
	return 1
}

func (c *wire) isFullFor(writer *endpoint) bool { return c.unread[1-c.sideOf(writer)] >= socketFrames }

func (c *wire) write(from *endpoint, frame []byte) {
	side := 1 - c.sideOf(from)
	c.unread[side]++
	c.arrival[side] = max(c.arrival[side], c.now+c.latency+c.upTo(c.jitter))
	c.after(c.arrival[side]-c.now, func() {
		to := c.ends[side]
		m := parse(frame)
		switch {
		case c.severed[side]:
		case to.wire == nil && m.Type() == fix.Logon && side == 1 && !to.dead:
			to.wire = c
			to.arrive(m)
		case to.wire != c:
			c.cut()
		case !c.calm && m.Type() != fix.Logon && c.chance(c.garbling):
			c.note("garbled messages")
		default:
			to.arrive(m)
		}
		c.unread[side]--
		if c.unread[side] == socketFrames-1 && from.wire == c {
			from.app.handled() // it can write again
		}
	})
}

// stall holds up one direction, whose frames then arrive together.
func (c *wire) stall() {
	if c != nil {
		c.note("stalls")
		c.stopReading(c.ends[c.IntN(2)], c.upTo(2*time.Second))
	}
}

func (c *wire) stopReading(e *endpoint, d time.Duration) {
	side := c.sideOf(e)
	c.arrival[side] = max(c.arrival[side], c.now+d)
}

// cut ends the connection. Each end goes on reading for a while, and learns of it later still.
func (c *wire) cut() {
	if c == nil || c.isCut {
		return
	}
	c.isCut = true
	c.note("disconnects")
	for side, end := range c.ends {
		reads := c.upTo(pick(c.world, 0, 50*ms, 500*ms))
		c.after(reads, func() { c.severed[side] = true })
		c.after(reads+c.upTo(500*ms), func() {
			if end.wire == c {
				end.hangUp()
			}
		})
	}
}
