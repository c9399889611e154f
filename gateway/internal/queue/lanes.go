package queue

import (
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/internal/heap"
	"github.com/sluice/sluice/gateway/internal/throttle"
)

// A line has two levels, so that finding its next ticket costs the same however many wait. A class
// holds the tickets that the same limits count; a lane, those of a class that the same windows count.
// Only the head of a lane is ever weighed.

type class struct {
	limits  uint64 // see throttle.Cost.Class
	urgency throttle.Urgency
	paced   bool
	leads   bool
	size    int

	only  *lane                    // unless one of the limits is split
	lanes map[string]*lane         // if one is
	ready heap.Heap[uint64, *lane] // those that are not parked, by the arrival of their heads

	blockedUntil time.Duration // by a window that is not split

	heldBy    *throttle.Limit // the last that had no room for one of its tickets
	heldUntil time.Duration
}

type lane struct {
	class    *class
	key      string
	tickets  chain
	size     int
	returned *Ticket // the last that came back, from where the next need not search far
	readyAs  uint64  // its key in class.ready, or 0 while it is parked
}

func (l *Line) classOf(t *Ticket) *class {
	cost := &t.Cost
	classes := &l.classes[t.rank()]
	for _, c := range *classes {
		if c.limits == cost.Class && c.urgency == cost.Urgency && c.paced == t.Paced && c.leads == t.Leads {
			return c
		}
	}
	c := &class{limits: cost.Class, urgency: cost.Urgency, paced: t.Paced, leads: t.Leads}
	if slices.ContainsFunc(cost.Charges, func(ch throttle.Charge) bool { return ch.IsSplit() }) {
		c.lanes = map[string]*lane{}
	} else {
		c.only = &lane{class: c}
	}
	*classes = append(*classes, c)
	return c
}

func (c *class) allLanes(yield func(*lane) bool) {
	if c.only != nil {
		yield(c.only)
	}
	for _, ln := range c.lanes {
		if !yield(ln) {
			return
		}
	}
}

func (c *class) laneOf(t *Ticket) *lane {
	if c.only != nil {
		return c.only
	}
	key := make([]byte, 0, 64) // stays empty for lists, which may span windows
	for i := 0; i < len(t.Cost.Charges) && len(t.Cost.Places) == 1; i++ {
		key = append(append(key, t.Cost.Charges[i].Key()...), 1)
	}
	ln := c.lanes[string(key)]
	if ln == nil {
		ln = &lane{class: c, key: string(key)}
		c.lanes[ln.key] = ln
	}
	return ln
}

// join puts a ticket in its lane, by its number: at the end, unless it has stood aside.
func (c *class) join(t *Ticket) {
	ln := c.laneOf(t)
	after := ln.tickets.last
	if after != nil && after.Number > t.Number {
		after = ln.lastBefore(t)
		ln.returned = t
	}
	ln.tickets.insert(inLane, after, t)
	t.lane = ln
	ln.size++
	c.size++
	if after == nil {
		ln.offer()
	}
}

func (ln *lane) lastBefore(t *Ticket) (last *Ticket) {
	next := ln.tickets.first
	if ln.returned != nil && ln.returned.Number < t.Number {
		next = ln.returned
	}
	for ; next != nil && next.Number < t.Number; next = next.links[inLane].next {
		last = next
	}
	return last
}

func (ln *lane) leave(t *Ticket) {
	wasHead := ln.tickets.first == t
	if ln.returned == t {
		ln.returned = t.links[inLane].prev
	}
	ln.tickets.remove(inLane, t)
	t.lane = nil
	ln.size--
	ln.class.size--
	if ln.size == 0 {
		delete(ln.class.lanes, ln.key)
	}
	if wasHead {
		ln.offer()
	}
}

// offer has the lane's head weighed anew.
func (ln *lane) offer() {
	c := ln.class
	head := ln.tickets.first
	c.blockedUntil = 0
	if c.only != nil {
		return
	}
	ln.readyAs = 0
	c.head() // drops what is outdated in c.ready, which nothing else does while the venue is down
	if head != nil {
		ln.readyAs = head.Number
		c.ready.Push(ln.readyAs, ln)
	}
}

// head returns the class's oldest ticket that is not parked.
func (c *class) head() *Ticket {
	if c.only != nil {
		return c.only.tickets.first
	}
	for c.ready.Len() > 0 {
		if number, ln := c.ready.Top(); number == ln.readyAs {
			return ln.tickets.first
		}
		c.ready.Pop()
	}
	return nil
}
