package cancels

import (
	"slices"

	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/heap"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/internal/deque"
)

// To queue a cancel for each of a million orders would stop the gateway for seconds, and double its memory.
// So ForceAll only notes that they are to go. They stay packed in the book, and are drawn from it in short
// steps, as the cancels ahead of them leave.

const (
	// DefaultStep is how many orders one step draws.
	DefaultStep = 128
	// stepsQueued is how many steps' cancels may wait in the queue.
	stepsQueued = 8
	// mostUnproved keeps the cancels from running far ahead of the venue's answers, since the answers to
	// other strategies come behind those.
	mostUnproved = 4096
)

// backlog holds those of a strategy's orders that ForceAll has covered, until they are drawn.
type backlog struct {
	owner      *orders.Owner
	isOutdated bool // the book is to be read from its start, once it has been read to its end
	isListing  bool // it is being read
	from       orders.Key
	lanes      map[orders.Place]*lane
	ready      heap.Heap[uint64, *lane] // those that may be drawn from, by their oldest order
	listed     int                      // the keys in all lanes
}

// lane is the orders whose cancels the same windows count. Each has a cancel in the queue, so that a full
// window of one symbol holds up no other.
type lane struct {
	backlog *backlog
	keys    deque.Deque[orders.Key] // oldest first
	queued  int                     // orders that are drawn, and whose first cancel has not left
	isReady bool
}

// ForceAll has all the open orders of a strategy cancelled. Those that it sends later are not.
func (c *Canceller) ForceAll(owner *orders.Owner) { c.begin(owner, nil) }

// ForceCovered has the open orders cancelled that a strategy's OrderMassCancelRequest covers, and counts them.
func (c *Canceller) ForceCovered(owner *orders.Owner, bulk *dialect.BulkCancel, message []byte) (covered int) {
	if bulk.CoversAll() {
		covered = owner.Open()
		c.ForceAll(owner)
		return covered
	}
	covered, keys := owner.Covered(bulk)
	if len(keys) > stepsQueued*c.step { // only then, so that a flood of mass cancels cannot pile up records
		c.begin(owner, message)
		return covered
	}
	for _, key := range keys {
		if o := owner.Order(key); o != nil { // or it was withdrawn with its list
			c.Force(o)
		}
	}
	return covered
}

func (c *Canceller) begin(owner *orders.Owner, massCancel []byte) {
	if owner.Open() == 0 {
		return
	}
	c.book.BeginCancelAll(owner, massCancel)
	for _, lead := range owner.QueuedMessages() {
		for r := range lead.Parts() {
			if r.MayTrade() && r.Stage() == orders.Waiting && r.Order().IsCoveredByCancelAll() { // it must not leave meanwhile
				c.Force(r.Order())
			}
		}
	}
	for _, o := range owner.BusyOrders(func(o *orders.Order) bool { return o.MayReopen() && o.IsCoveredByCancelAll() }) {
		c.Force(o)
	}
	b := c.backlogOf(owner)
	if b == nil {
		b = &backlog{owner: owner}
		c.backlogs = append(c.backlogs, b)
	}
	b.isOutdated = true
}

// Relist has the backlogs read from the book anew: at a start, and when the limits may be split in another way.
func (c *Canceller) Relist() {
	c.backlogs = nil
	c.lanes = 0
	for _, owner := range c.book.Owners() {
		if owner.IsCancellingAll() {
			c.backlogs = append(c.backlogs, &backlog{owner: owner, isOutdated: true})
		}
	}
}

func (c *Canceller) backlogOf(owner *orders.Owner) *backlog {
	if i := slices.IndexFunc(c.backlogs, func(b *backlog) bool { return b.owner == owner }); i >= 0 {
		return c.backlogs[i]
	}
	return nil
}

// Undrawn returns about how many of a strategy's orders are to be cancelled, and have no cancel queued yet.
func (c *Canceller) Undrawn(owner *orders.Owner) int {
	if b := c.backlogOf(owner); b != nil {
		return min(b.listed, owner.Open())
	}
	return 0
}

// HasBacklog reports whether there are such orders, of any strategy.
func (c *Canceller) HasBacklog() bool { return len(c.backlogs) > 0 }

// CanDraw reports whether Draw has work.
func (c *Canceller) CanDraw(p Progress) bool {
	return slices.ContainsFunc(c.backlogs, func(b *backlog) bool { return b.needsListing() || b.canDraw(p) })
}

func (b *backlog) needsListing() bool { return b.isListing || b.isOutdated }

func (b *backlog) canDraw(p Progress) bool { return b.ready.Len() > 0 && p.Unproved < mostUnproved }

// Draw takes one short step with the backlogs, in which strategies take turns.
func (c *Canceller) Draw(p Progress) {
	work := 0
	for turns := len(c.backlogs); turns > 0 && work < c.step; turns-- {
		b := c.backlogs[0]
		c.backlogs = c.backlogs[1:]
		work += max(c.list(b), c.draw(b, p))
		if b.needsListing() || b.listed > 0 {
			c.backlogs = append(c.backlogs, b)
			continue
		}
		c.dropLanes(b)
		c.book.EndCancelAll(b.owner)
	}
}

// dropLanes leaves them empty, since the orders that were drawn from them still point there.
func (c *Canceller) dropLanes(b *backlog) {
	c.lanes -= len(b.lanes)
	for _, ln := range b.lanes {
		ln.keys = deque.Deque[orders.Key]{}
	}
}

// list sorts some more of the book's orders into lanes, and returns how many it has looked at.
func (c *Canceller) list(b *backlog) int {
	const mostSearches = 32 // in a book whose orders lie far apart
	if b.isOutdated && !b.isListing {
		c.dropLanes(b)
		*b = backlog{owner: b.owner, isListing: true, lanes: map[orders.Place]*lane{}}
	}
	c.keys = c.keys[:0]
	for n := 0; b.isListing && n < mostSearches && len(c.keys) <= c.step; n++ {
		c.keys, b.from, b.isListing = b.owner.Search(c.keys, orders.Filter{}, b.from)
	}
	for _, key := range c.keys {
		o := b.owner.Peek(key)
		if !o.IsCoveredByCancelAll() {
			continue
		}
		place := c.laneOf(o)
		ln := b.lanes[place]
		if ln == nil {
			ln = &lane{backlog: b}
			b.lanes[place] = ln
			c.lanes++
		}
		ln.keys.Push(key)
		b.listed++
		c.offer(ln)
	}
	return len(c.keys)
}

// draw forces the oldest orders whose lanes have room, and returns how many it has looked at.
func (c *Canceller) draw(b *backlog, p Progress) (n int) {
	for ; n < c.step && b.canDraw(p); n++ {
		_, ln := b.ready.Pop()
		ln.isReady = false
		b.listed--
		if o := b.owner.Order(ln.keys.Pop()); o != nil && o.NeedsCancel() {
			c.Force(o)
			c.enterLane(o, ln)
		}
		c.offer(ln)
	}
	return n
}

func (c *Canceller) enterLane(o *orders.Order, ln *lane) {
	if e := c.efforts[o]; e != nil && o.HasFirstCancel() { // any other takes an ordinary turn, which may be long in coming
		c.leaveLane(e)
		e.lane = ln
		ln.queued++
	}
}

func (c *Canceller) leaveLane(e *effort) {
	if ln := e.lane; ln != nil {
		e.lane = nil
		ln.queued--
		c.offer(ln)
	}
}

// offer lets a lane be drawn from if it has less than its part of the queue.
func (c *Canceller) offer(ln *lane) {
	if !ln.isReady && ln.keys.Len() > 0 && (ln.queued == 0 || ln.queued*c.lanes < stepsQueued*c.step) {
		ln.isReady = true
		ln.backlog.ready.Push(uint64(*ln.keys.Oldest()), ln)
	}
}
