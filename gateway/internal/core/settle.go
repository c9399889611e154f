package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/queue"
	"github.com/sluice/sluice/gateway/internal/throttle"
	"github.com/sluice/sluice/gateway/status"
)

// Decision is what has become of one of a strategy's messages.
type Decision struct {
	Ref     uint64
	Outcome orders.Outcome
	Cause   status.Cause // if it was rejected or has expired
	Waited  time.Duration
	HeldBy  *throttle.Limit // the limit that last held it up or refused it, or nil
}

// waiter is a queued message, with its ticket. It is used again once the message has left, so what must
// find it later keeps its number.
type waiter struct {
	queue.Ticket
	request  *orders.Request
	strategy *strategy
	inQueue  bool
	tooHeavy *throttle.Limit // the limit that it can never fit

	cheaperAt time.Duration // see watchAge

	place   [1]throttle.Place  // room for the usual message's
	charges [2]throttle.Charge // likewise
}

// settle carries what has changed in a venue's book to the other parts, until nothing more does. The
// book calls none of them itself.
func (c *Core) settle(v *venue) {
	for v.book.HasChanges() {
		v.book.TakeOutputs(c.output)
		v.book.TakeTrades(v.market.Count)
		v.book.TakeRequests(func(r *orders.Request) {
			c.strategies[r.Owner().Index].risk.Review(r.Order())
			c.updateTicket(r)
			v.recovery.Review(r)
			v.ages.Review(r)
		})
		v.book.TakeOrders(func(o *orders.Order) {
			s := c.strategies[o.Owner().Index]
			s.risk.Review(o)
			if !o.IsOpen() {
				s.allowance.Forget(o.Key())
			}
			v.cancels.Review(o)
		})
		v.book.TakeExposures(func(e orders.Exposure) {
			c.strategies[e.Owner.Index].limits.CountOpen(throttle.Place(*e.Place), e.Count.Open, e.Count.Untried)
		})
		c.throttle.TakeEased(c.queue.Ease)
	}
}

func (c *Core) output(out orders.Output) {
	s := c.strategies[out.Owner.Index]
	if out.Report != nil {
		c.post(s, out.Report)
	}
	if out.Rejected != "" {
		s.counts.rejected[out.Rejected]++
	}
	d := out.Decision
	switch d.Outcome {
	case 0:
		return
	case orders.OutcomeSent:
		s.counts.sent++
		s.counts.waits.Add(d.Waited)
	case orders.OutcomeNetted:
		s.counts.netted++
	default:
	}
	decision := Decision{Ref: d.Ref, Outcome: d.Outcome, Cause: d.Cause, Waited: d.Waited}
	if w := c.waiting.Get(d.Number); w != nil {
		decision.HeldBy = w.heldBy()
	}
	c.announce(s, decision)
}

func (w *waiter) heldBy() *throttle.Limit {
	if w.tooHeavy != nil {
		return w.tooHeavy
	}
	return w.HeldBy()
}

func (c *Core) announce(s *strategy, d Decision) {
	c.batch.count(d)
	if c.opts.Decided != nil {
		c.opts.Decided(s.owner.Index, d)
	}
}

// updateTicket keeps the queue in step with a request: it has a ticket for as long as it waits.
func (c *Core) updateTicket(r *orders.Request) {
	if r.Lead() != r {
		return
	}
	w := c.waiting.Get(r.Number())
	switch isWaiting := r.Stage() == orders.Waiting; {
	case !isWaiting && w != nil:
		c.dropTicket(w)
	case isWaiting && w == nil:
		c.enqueue(r)
	case isWaiting && r.HasPriority() != (w.Cost.Urgency == throttle.FirstCancel):
		c.dropTicket(w)
		c.enqueue(r)
	case isWaiting && w.inQueue:
		c.renew(w, r)
		c.standAside(w)
	}
}

func (c *Core) dropTicket(w *waiter) {
	c.dequeue(w, c.queue.Remove)
	c.waiting.Delete(w.Number)
	c.recycle(w)
}

// standAside takes a ticket out of the turns for as long as it waits for something other than slots.
func (c *Core) standAside(w *waiter) {
	c.queue.SetAside(&w.Ticket, w.request.MustWait() || w.isDoubted())
}

// recycle keeps a waiter for a later request, which then touches no new memory.
func (c *Core) recycle(w *waiter) {
	const mostSpare = 1024
	*w = waiter{}
	if len(c.spare) < mostSpare {
		c.spare = append(c.spare, w)
	}
}

func (c *Core) newWaiter() *waiter {
	last := len(c.spare) - 1
	if last < 0 {
		return new(waiter)
	}
	w := c.spare[last]
	c.spare = c.spare[:last]
	return w
}

func (c *Core) enqueue(r *orders.Request) {
	s := c.strategies[r.Owner().Index]
	w := c.newWaiter()
	w.request = r
	w.strategy = s
	// An order has one first cancel, so those need no bound of their own.
	isFirstCancel := r.Kind() == dialect.Cancel && r.HasPriority() && !r.IsLarge()
	w.Ticket = queue.Ticket{
		Number: r.Number(), Cost: w.price(), Born: r.Origin().Born, Size: len(r.Message()),
		Expires: !r.NeverExpires(), Bounded: !r.IsGatewayMade() && !isFirstCancel,
		Leads: slices.Contains(s.venue.afterLogon, r), // the venue may take no cancel before it
	}
	w.Paced = w.isPaced()
	c.waiting.Put(w.Number, w)
	s.lookout.Follow(&w.Cost)
	if c.rejectIfTooHeavy(w) {
		return
	}
	c.queue.Add(&s.line, &w.Ticket)
	w.noteDoubt(c.clock.Now())
	c.standAside(w)
	w.inQueue = true
	c.watchAge(w)
	v := s.venue
	v.queued++
	if w.Bounded {
		v.fresh = append(v.fresh, w.Number)
	}
	c.touch(v)
}

// renew passes a ticket on to a replace that has overtaken its request.
func (c *Core) renew(w *waiter, r *orders.Request) {
	if w.request == r {
		return
	}
	w.request = r
	c.queue.Renew(&w.Ticket, r.Origin().Born, len(r.Message()))
	w.noteDoubt(c.clock.Now())
	if v := w.strategy.venue; w.mustLeaveNow() || r.IsLarge() { // or else it is as welcome to wait as the last
		v.fresh = append(v.fresh, w.Number)
	}
}

// dequeue takes a ticket out of the queue in the given way.
func (c *Core) dequeue(w *waiter, remove func(*queue.Ticket)) {
	if w.inQueue {
		remove(&w.Ticket)
		w.inQueue = false
		delete(w.strategy.doubted, w.Number)
		w.strategy.venue.queued--
	}
}

func (w *waiter) price() throttle.Cost {
	r := w.request
	isFirstQuote := dialect.RestsAsQuote(r.Type()) && !w.strategy.quoter.IsQuoting()
	m := throttle.Message{Type: r.Type(), OpensOrder: r.Kind() == dialect.NewOrder || isFirstQuote, Places: w.place[:0]}
	switch {
	case r.HasPriority():
		m.Urgency = throttle.FirstCancel
	case r.IsCancel() && r.Order().IsOpen():
		m.Urgency = throttle.RepeatedCancel
	case r.IsCancel():
		m.Urgency = throttle.OtherCancel
	}
	m.Age = w.strategy.venue.ages.Of(r)
	d := w.strategy.venue.dialect
	if r.IsGatewayMade() && r.Kind() == dialect.StatusRequest {
		m.Type = d.StatusType()
	}
	for part := range r.Parts() {
		m.Places = append(m.Places, throttle.Place(part.Order().Terms().Place))
		if r.IsList() && d.Layout(m.Type).CountsOnce {
			break
		}
	}
	return w.strategy.limits.Price(m, w.charges[:0])
}

func (c *Core) rejectIfTooHeavy(w *waiter) bool {
	limit, why := w.Cost.TooHeavy()
	if limit != nil {
		w.tooHeavy = limit
		book := w.strategy.venue.book
		book.Reject(w.request, orders.Because(status.TooHeavy, why))
		book.TakeOutputs(c.output) // while the waiter can still name the limit
	}
	return limit != nil
}

// reprice weighs what waits against new limits.
func (c *Core) reprice() {
	var tickets []*queue.Ticket
	all := slices.SortedFunc(c.waiting.Values(), func(a, b *waiter) int { return cmp.Compare(a.Number, b.Number) })
	for _, w := range all {
		tickets = append(tickets, &w.Ticket)
	}
	var lines []*queue.Line
	for _, s := range c.strategies {
		lines = append(lines, &s.line)
	}
	c.queue.Reprice(lines, tickets, func(t *queue.Ticket) throttle.Cost { return c.waiting.Get(t.Number).price() })
	for past := range c.throttle.Contested() {
		c.queue.NoteEarlier(lines[past.Sender], past)
	}
	for _, w := range all {
		if w.inQueue && c.rejectIfTooHeavy(w) {
			c.settle(w.strategy.venue)
		}
		if w.inQueue {
			c.watchAge(w)
		}
	}
}

// reject answers a queued message, which then leaves the queue.
func (c *Core) reject(w *waiter, why orders.Refusal) {
	v := w.strategy.venue
	wasHeldUp := slices.Contains(heldUp, why.Cause)
	if wasHeldUp {
		c.queue.TurnAway(&w.Ticket)
	}
	isStale := wasHeldUp && w.strategy.cancelsAfter(w.request)
	v.book.Reject(w.request, why)
	if isStale {
		v.cancels.Force(w.request.Order())
	}
	c.touch(v)
	c.settle(v)
}
