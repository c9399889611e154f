package core

import (
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/queue"
	"github.com/sluice/sluice/gateway/internal/throttle"
	"github.com/sluice/sluice/gateway/status"
)

// Dispatch sends all that fits, and rejects what may wait no longer. What it sends, the sessions number
// and hold until Commit. Of the cancels of a large book it makes only a few, and then Wake is at once.
func (c *Core) Dispatch() {
	for _, v := range c.venues {
		if v.canDrawCancels() {
			v.cancels.Draw(v.progress())
			c.touch(v)
		}
	}
	// A request that was rejected may have stood in the way of others, so it takes rounds.
	for c.round() {
	}
}

// round sends what fits, to the venues whose time has come. It reports whether it had anything to do.
func (c *Core) round() bool {
	now := c.clock.Now()
	c.active = c.active[:0]
	for _, v := range c.venues {
		if v.wake <= now {
			c.active = append(c.active, v)
			c.prepare(v)
		}
	}
	if len(c.active) == 0 && c.queue.Wake() > now {
		return false
	}
	for t := c.queue.Next(); t != nil; t = c.queue.Next() {
		c.send(c.waiting.Get(t.Number))
	}
	for i := 0; c.opts.Remote != nil && i < len(c.venues); i++ {
		c.venues[i].limits.AskRemote()
	}
	for _, v := range c.active {
		c.conclude(v)
	}
	return true
}

// prepare does what time has brought for a venue, before anything is sent to it.
func (c *Core) prepare(v *venue) {
	c.markDirty(&v.leg)
	c.offerHeldSessionMessage(v)
	v.cancels.Run(v.progress())
	v.quotes.Run()
	v.recovery.Advance()
	c.settle(v)
	c.expire(v, c.clock.Now()-1) // a request may still leave at the instant of its deadline
	c.reweighAged(v)
	c.reviewSilence(v)
	v.limits.Advance()
	c.throttle.TakeEased(c.queue.Ease)
	if v.link.IsDeadlocked() {
		c.cut(v, "a session message waits for slots of an admin limit that only a new logon can free")
	}
	c.updateGate(v)
}

// offerHeldSessionMessage lets a session message that waits have its slot before any order.
func (c *Core) offerHeldSessionMessage(v *venue) {
	if holding, _ := v.link.IsHolding(); holding {
		v.session.Stage(v.admit)
	}
	if _, due := v.link.IsHolding(); due {
		v.link.StopHolding() // the session did not offer it again, so its connection is gone
	}
}

func (c *Core) gateOf(v *venue) queue.Gate {
	switch {
	case v.isHeld():
		return queue.Closed
	case v.link.State() == status.Up && !v.owesAfterLogon():
		return queue.Open
	case v.link.TakesCancels():
		return queue.CancelsOnly
	default:
		return queue.Closed
	}
}

func (c *Core) updateGate(v *venue) {
	gate := c.gateOf(v)
	if gate == v.gate && !v.hasLarge {
		return
	}
	v.gate = gate
	v.hasLarge = false
	for _, s := range v.strategies {
		own := gate
		if s.hogsLink() {
			own = min(gate, queue.OpenOrdersCancelsOnly)
		}
		if own != s.line.Gate() {
			c.queue.SetGate(&s.line, own)
		}
		v.hasLarge = v.hasLarge || s.large.bytes > 0
	}
}

var (
	mayReachAnother     = orders.Unheld("the OrderID is not known as this strategy's, and may be that of another's new order")
	reachesOthersQuotes = orders.Because(status.Invalid, "the message could reach other strategies' quotes on this venue session")
)

// send charges a message that fits to its windows, and hands it to its venue's session.
func (c *Core) send(w *waiter) {
	r, v := w.request, w.strategy.venue
	if v.book.MayReachAnother(r) {
		c.reject(w, mayReachAnother)
		return
	}
	if v.quotes.ReachesAnother(w.strategy.quoter, r) {
		c.reject(w, reachesOthersQuotes)
		return
	}
	if r.HasPriority() && !w.keepsPriority() {
		c.demote(w)
		return
	}
	w.Cost.Reweigh(v.ages.Of(r))
	if why, ok := c.useAllowance(w); !ok {
		c.reject(w, why)
		return
	}
	position := w.Cost.Take()
	c.dequeue(w, c.queue.Sent)
	seq := v.session.Send(c.outgoing(v, r))
	v.sent++
	if limit := w.HeldBy(); limit != nil && c.opts.Held != nil {
		c.opts.Held(slices.Index(c.venues, v), seq, limit)
	}
	if r.IsGatewayMade() && r.Kind() == dialect.Cancel {
		w.strategy.counts.ownCancels++
	}
	if r.IsLarge() {
		w.strategy.large.add(position, len(r.Message()))
		v.hasLarge = true
		c.updateGate(v)
	}
	if w.strategy.quoter.IsFirstEver(r) {
		c.risk(&v.leg, 1)
	}
	v.quotes.Leaves(w.strategy.quoter, r, seq)
	v.book.MarkSent(r, seq, position)
	v.recovery.Sent(r)
	w.strategy.desk.Left(r)
	if r.IsGatewayMade() && r.Kind() == dialect.Other {
		v.book.End(r)
	}
	// What follows a Logon must have been answered before orders go: it may log a trader on, or ask for the limits.
	if seq == 0 || len(v.afterLogon) > 0 && r == v.afterLogon[len(v.afterLogon)-1] {
		v.link.Desynchronise()
		c.updateGate(v)
	}
	c.touch(v)
	c.settle(v)
}

// outgoing returns the bytes to send. The gateway's own requests are written as late as possible, so
// that their IDs are fresh.
func (c *Core) outgoing(v *venue, r *orders.Request) []byte {
	o := r.Order()
	switch {
	case !r.IsGatewayMade():
		return v.book.Outgoing(r)
	case r.Kind() == dialect.Other:
		return r.Message()
	case r.Kind() == dialect.Cancel:
		v.cancels.Leaves(r)
		return v.dialect.Cancel(r.ID(), v.book.Subject(o, r.OrigID()), c.clock.Wall())
	}
	subject := v.book.Subject(o, r.OrigID())
	if r.OrigID() != o.ID() {
		subject.OrderID = "" // or the venue might answer about the order, whether it knows that ID or not
	}
	return v.dialect.StatusRequest(subject, c.clock.Wall())
}

// conclude rejects what a round has left and may not wait, and works out when the venue needs the next.
func (c *Core) conclude(v *venue) {
	c.expire(v, c.clock.Now())
	again := len(v.fresh) > 0 && c.turnAwayFresh(v)
	if v.link.TestDue() <= c.clock.Now() {
		c.sendTestRequest(v)
	}
	v.wake = min(c.reconcile(v), c.tellOfLimits(v), c.reviewProbes(v))
	v.wake = min(v.wake, v.link.Wake(), v.limits.Wake(), v.cancels.Wake(), v.quotes.Wake(), v.recovery.Wake(), v.deadline(), v.nextAging())
	if again {
		v.wake = 0
	}
}

func (c *Core) sendTestRequest(v *venue) {
	id := v.dialect.NewID()
	v.link.Tested(id, v.session.Send(v.dialect.TestRequest(id)))
	v.recovery.Tested()
}

// reconcile lets the venue be asked about its open orders: at a tenth of the rate that the limits allow,
// and only while nothing of the order's strategy waits for slots, and half of each window would stay free. It
// returns when to go on.
func (c *Core) reconcile(v *venue) time.Duration {
	const oneIn = 10
	if !v.recovery.IsReconciling() || v.gate != queue.Open || c.stopping {
		return clock.Never
	}
	next := v.recovery.Reconcile(func(o *orders.Order) (time.Duration, bool) {
		question := throttle.Message{Type: v.dialect.StatusType(), Places: []throttle.Place{throttle.Place(o.Terms().Place)}}
		s := c.strategies[o.Owner().Index]
		cost := s.limits.Price(question, nil)
		interval, halfFree := cost.Spare(oneIn)
		return interval, halfFree && s.line.Len() == s.line.Paced(c.clock.Now())
	})
	c.settle(v)
	return next
}

// tellOfLimits sends News of limits that have filled or cleared. It returns when to look again.
func (c *Core) tellOfLimits(v *venue) time.Duration {
	wake := clock.Never
	for _, s := range v.strategies {
		isListening := s.cfg.Notify && (s.courier.loggedOn || s.courier.attached)
		if !isListening || v.gate != queue.Open {
			continue
		}
		full, opens := c.queue.Prospect(&s.line, s.lookout.Expected(s.limits))
		notice, again := s.lookout.See(full, opens, c.clock.Now())
		if notice.Headline != "" {
			v.book.Notify(s.owner, notice.Headline, notice.Text)
			c.settle(v)
		}
		wake = min(wake, again)
	}
	return wake
}

// deadline returns when the venue's next request expires.
func (v *venue) deadline() time.Duration {
	at := clock.Never
	for i := 0; v.queued > 0 && i < len(v.strategies); i++ {
		at = min(at, v.strategies[i].line.Deadline())
	}
	return at
}

// expire rejects the requests whose deadline is no later than the given time.
func (c *Core) expire(v *venue, by time.Duration) {
	if v.queued == 0 {
		return
	}
	for _, s := range slices.Backward(v.strategies) {
		for s.line.Deadline() <= by {
			w := c.waiting.Get(s.line.NextToExpire().Number)
			detail := "not sent within max_wait " + s.line.MaxWait.String()
			if why := c.whyWaiting(w); why != behindAnother { // or it was stale when it came
				detail += "; " + why.Detail
			}
			c.reject(w, orders.Because(status.Expired, detail))
		}
	}
}
