// Package cancels force-cancels orders: for a halt, an operator, a mass cancel or cancel_on_disconnect.
// It keeps on until the order has ended, ever more slowly, so that a venue that never takes the cancel
// cannot use up the limit.
package cancels

import (
	"cmp"
	"log/slog"
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/heap"
	"github.com/sluice/sluice/gateway/internal/orders"
)

const (
	// The wait before a refused cancel is repeated, and how often it doubles.
	refusalDelay     = 50 * time.Millisecond
	refusalDoublings = 8

	// How long a cancel may go unanswered before it is repeated, and how often that doubles.
	patience          = time.Second
	patienceDoublings = 6

	pendingPatience = time.Minute     // for a cancel that the venue says is pending
	stuckAfter      = 3               // failed tries, after which an order counts as stuck
	stuckWaiting    = 3 * time.Second // or this long a wait for a slot, after one that failed
)

// Canceller force-cancels the orders of one venue session. It is not safe for concurrent use.
type Canceller struct {
	clock   *clock.Clock
	book    *orders.Book
	log     *slog.Logger
	efforts map[*orders.Order]*effort
	due     heap.Heap[time.Duration, *orders.Order]
	stuck   map[*orders.Owner]int

	backlogs []*backlog // in the order of their turns
	lanes    int        // of them all
	laneOf   func(*orders.Order) orders.Place
	step     int
	keys     []orders.Key // room for a step's
}

// effort is the cancelling of one order.
type effort struct {
	tries      int // that were refused or ignored, since it was last asked for
	dueAt      time.Duration
	watched    *orders.Request // the cancel whose answer is awaited
	overdue    time.Duration   // when that counts as ignored
	wasUnknown bool
	lane       *lane    // that it was drawn from, until its first cancel has left
	denied     []string // the IDs of an unknown order under which the venue has said that it holds nothing live

	failures   int // as tries, but never reset
	lastAnswer string
	isStuck    bool
}

// Progress is how far the venue session has come, as far as cancels care.
type Progress struct {
	Connected, Synchronised bool
	Proved                  uint64 // the position in its history
	Unproved                uint64 // how many messages follow that
}

// New returns a canceller for a book. laneOf gives two of a strategy's orders the same place if the same
// windows count their cancels, and step is how many orders one Draw takes.
func New(c *clock.Clock, book *orders.Book, laneOf func(*orders.Order) orders.Place, step int, log *slog.Logger) *Canceller {
	return &Canceller{
		clock: c, book: book, log: log, efforts: map[*orders.Order]*effort{}, stuck: map[*orders.Owner]int{},
		laneOf: laneOf, step: step,
	}
}

// Force has an order cancelled, if it is open.
func (c *Canceller) Force(o *orders.Order) {
	switch o.State() {
	case orders.Queued:
		c.book.Withdraw(o, nil)
	case orders.PendingNew, orders.Working:
		c.book.ForceCancel(o)
		c.book.DropQueuedReplaces(o)
		c.effort(o).restart(0)
		c.Nudge(o)
	default:
		if o.MayReopen() {
			c.book.ForceCancel(o)
			c.book.DropQueuedReplaces(o)
		}
	}
}

func (c *Canceller) effort(o *orders.Order) *effort {
	e := c.efforts[o]
	if e == nil {
		e = &effort{dueAt: clock.Never, wasUnknown: o.IsUnknown()}
		c.efforts[o] = e
		c.book.ForceCancel(o) // if it is of a backlog, it could be packed away otherwise
	}
	return e
}

func (e *effort) restart(tries int) {
	e.tries = tries
	e.denied = nil
}

// Nudge has the cancelling of an order looked at again at once, if it is under way.
func (c *Canceller) Nudge(o *orders.Order) {
	if o.NeedsCancel() {
		c.schedule(o, c.clock.Now())
	}
}

func (c *Canceller) schedule(o *orders.Order, at time.Duration) {
	if e := c.effort(o); e.dueAt != at {
		e.dueAt = at
		c.due.Push(at, o)
	}
}

// Review follows an order that has changed.
func (c *Canceller) Review(o *orders.Order) {
	if len(c.efforts) == 0 && !o.NeedsCancel() {
		return
	}
	e := c.efforts[o]
	if e != nil && (!o.HasFirstCancel() || !o.IsOpen()) {
		c.leaveLane(e)
	}
	switch {
	case !o.NeedsCancel():
		if e != nil && e.isStuck {
			c.stuck[o.Owner()]--
		}
		delete(c.efforts, o)
	case !o.IsMarkedForCancel(): // it is of a backlog, and the news has come before its turn
		c.Force(o)
	case e == nil, e.wasUnknown && !o.IsUnknown(): // it has reopened, or it is known again under which ID
		e = c.effort(o)
		e.restart(1)
		e.wasUnknown = o.IsUnknown()
		c.Nudge(o)
	default:
		e.wasUnknown = o.IsUnknown()
	}
}

// Refused has a cancel that the venue refused repeated: at once the first time, then ever later.
func (c *Canceller) Refused(cancel *orders.Request, report *dialect.Report) {
	o := cancel.Order()
	if !o.NeedsCancel() {
		return
	}
	e := c.effort(o)
	delay := time.Duration(0)
	if e.tries > 0 {
		delay = refusalDelay << min(e.tries, refusalDoublings)
	}
	c.countTry(o, e, cmp.Or(report.ShortText(), "refused, with no text"))
	if o.IsUnknown() && rulesOutID(report) && !slices.Contains(e.denied, cancel.OrigID()) {
		e.denied = append(e.denied, cancel.OrigID())
	}
	if len(e.idsToTry(o)) == 0 {
		c.markStuck(o, e)
		e.dueAt = clock.Never // none of its IDs names a live order, so only news of the order can help
		return
	}
	c.schedule(o, c.clock.Now()+delay)
}

// rulesOutID reports whether a refusal shows that the ID which the cancel named is that of no live order.
// OrdStatus Rejected does not, since some venues put it in every refusal.
func rulesOutID(report *dialect.Report) bool {
	return report.Reason == dialect.UnknownOrder || report.Status.IsFinal() && report.Status != dialect.Rejected
}

func (c *Canceller) countTry(o *orders.Order, e *effort, answer string) {
	e.tries++
	e.failures++
	e.lastAnswer = answer
	if e.failures >= stuckAfter {
		c.markStuck(o, e)
	}
}

func (c *Canceller) markStuck(o *orders.Order, e *effort) {
	if e.isStuck {
		return
	}
	owner := o.Owner()
	e.isStuck = true
	c.stuck[owner]++
	c.log.Warn("the venue keeps refusing or ignoring the cancel of an order",
		"strategy", owner.Name, "cl_ord_id", owner.OwnID(o.ID()), "why", e.lastAnswer)
}

// HasTriedLong reports whether cancels of an order have been refused for some 25 s, so that it is no
// longer likely that they only came too soon.
func (c *Canceller) HasTriedLong(o *orders.Order) bool {
	e := c.efforts[o]
	return e != nil && e.tries > refusalDoublings
}

// Trouble returns whether the cancelling of an order is stuck, and the venue's last answer to it.
func (c *Canceller) Trouble(o *orders.Order) (stuck bool, lastAnswer string) {
	e := c.efforts[o]
	if e == nil {
		return false, ""
	}
	if r := o.LastCancel(); r != nil && isPending(r) {
		return e.isStuck, "pending cancel"
	}
	return e.isStuck, e.lastAnswer
}

// Stuck returns for how many of a strategy's orders that holds.
func (c *Canceller) Stuck(owner *orders.Owner) int { return c.stuck[owner] }

// Wake returns when Run next has work.
func (c *Canceller) Wake() time.Duration {
	for c.due.Len() > 0 {
		if at, o := c.due.Top(); c.efforts[o] != nil && c.efforts[o].dueAt == at {
			return at
		}
		c.due.Pop()
	}
	return clock.Never
}

// Run sees to it that each order whose time has come has a cancel that may yet be answered.
func (c *Canceller) Run(p Progress) {
	for c.Wake() <= c.clock.Now() {
		_, o := c.due.Pop()
		e := c.efforts[o]
		e.dueAt = clock.Never
		if o.NeedsCancel() {
			c.pursue(o, e, p)
		}
	}
}

func (c *Canceller) pursue(o *orders.Order, e *effort, p Progress) {
	now := c.clock.Now()
	switch r := o.LastCancel(); {
	case r == nil || r.Stage() == orders.Unknown:
		c.queueCancel(o)
	case r.IsGatewayMade() && r.Stage() == orders.Waiting: // it is watched from when it leaves
		c.watchRetry(r)
	case r == e.watched && e.overdue > now:
		c.schedule(o, e.overdue)
	case r != e.watched, r.Stage() == orders.Waiting, !p.Synchronised, r.Position() > p.Proved,
		isPending(r) && now < r.Origin().Born+pendingPatience:
		c.watch(r, patience)
	default:
		for older := range o.Requests() {
			if older != r && older.IsGatewayMade() && older.Kind() == dialect.Cancel {
				c.book.End(older)
			}
		}
		c.countTry(o, e, "no answer")
		c.queueCancel(o)
	}
}

func (c *Canceller) queueCancel(o *orders.Order) {
	c.book.DropQueuedReplaces(o) // one may have come since the last try
	c.watchRetry(c.book.QueueOwnCancel(o))
}

// watchRetry counts an order as stuck if a cancel has failed, and the limits keep the next from leaving.
func (c *Canceller) watchRetry(queued *orders.Request) {
	o := queued.Order()
	e := c.effort(o)
	switch at := queued.Origin().Born + stuckWaiting; {
	case e.failures == 0 || e.isStuck:
	case at > c.clock.Now():
		c.schedule(o, at)
	default:
		c.markStuck(o, e)
	}
}

func (c *Canceller) watch(r *orders.Request, within time.Duration) {
	e := c.effort(r.Order())
	e.watched = r
	e.overdue = c.clock.Now() + within
	c.schedule(r.Order(), e.overdue)
}

// isPending reports whether the venue has said that it is working on a cancel.
func isPending(r *orders.Request) bool {
	return r.Delivery() == orders.Acknowledged || r.Order().Status() == dialect.PendingCancel
}

// Leaves addresses one of the gateway's own cancels as it leaves, so that the ID is fresh. While
// replaces of the order are unknown or unanswered, each try names another ID that it may have.
func (c *Canceller) Leaves(r *orders.Request) {
	o := r.Order()
	e := c.effort(o)
	id := o.ID()
	if ids := e.idsToTry(o); len(ids) > 0 {
		id = ids[e.tries%len(ids)]
	}
	if o.IsLatestIDLikely(r) {
		id = o.LatestID()
	}
	c.book.RenewID(r)
	c.book.Address(r, id)
	c.watch(r, patience<<min(e.tries, patienceDoublings))
}

func (e *effort) idsToTry(o *orders.Order) []string {
	ids := []string{o.ID()}
	for r := range o.Requests() {
		switch {
		case !r.RenamesOrder():
		case r.Stage() == orders.Unknown:
			ids = append(ids, r.ID())
		case r.Stage() == orders.Sent && r.Delivery() == orders.UnderWay: // the first try has named the latest of these
			ids = slices.Insert(ids, 0, r.ID())
		}
	}
	return slices.DeleteFunc(ids, func(id string) bool { return slices.Contains(e.denied, id) })
}

// IsBusy reports whether a shutdown could still see an order cancelled by waiting.
func (c *Canceller) IsBusy(p Progress) bool {
	for o, e := range c.efforts {
		r := o.LastCancel()
		isInFlight := r != nil && r.Stage() == orders.Sent
		if e.dueAt != clock.Never && (!isInFlight || p.Connected && !isPending(r)) {
			return true
		}
	}
	return c.HasBacklog()
}
