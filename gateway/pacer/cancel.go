package pacer

import (
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// cancel takes a strategy's cancel. earlier is the order's previous one, if that is unanswered.
func (in *submission) cancel(r, earlier *request) {
	o := r.order
	r.treatAsCancel(o.isOpen())
	if earlier != nil && earlier.state == queued {
		if !earlier.made {
			in.rejectAs(r, status.Superseded, fix.RefusedPending, "a cancel of the order is already queued")
			o.cancel = earlier
			return
		}
		earlier.end(unsent)
	}
	if o.isQueued() && o.opening().msgType != fix.NewOrderList { // a list is never split
		o.withdraw(r)
		return
	}
	o.dropQueuedReplaces()
	in.admit(r)
}

// treatAsCancel has r wait for as long as it takes, and if urgent, ahead of orders.
func (r *request) treatAsCancel(urgent bool) {
	r.patient, r.urgent, r.nowOrNever = true, urgent, false
}

func (o *order) dropQueuedReplaces() {
	for r := range o.all() {
		if r.kind == replaces && r.state == queued {
			o.owner.rejectAs(r, status.Superseded, fix.RefusedPending, "the order is being cancelled")
		}
	}
}

// withdraw cancels an order that has not left, with the rest of its list. by may be nil.
func (o *order) withdraw(by *request) {
	lead := o.opening().lead
	o.owner.dequeue(lead)
	lead.decide(Netted)
	for r := lead; r != nil; r = r.sibling {
		r.order.dropQueuedReplaces()
		r.order.reportCanceled(by, "cancelled while queued")
		if by != nil {
			by.decide(Netted)
			by.end(unsent)
		}
		r.order.finish(neverSent)
	}
}

func (in *submission) cancelQueuedList() bool {
	_, _, o := in.venue.lookup(fix.ListID, in.id(in.m.Get(fix.ListID)))
	if o == nil || !o.isQueued() || o.opening().msgType != fix.NewOrderList {
		return false
	}
	o.withdraw(nil)
	in.drop()
	return true
}

func (s *strategy) cancelAll() {
	for _, o := range s.oldestOpen(s.open, anyOrder) {
		o.doom()
	}
}

// doom has the gateway cancel an order until it is finished.
func (o *order) doom() {
	switch {
	case !o.isOpen():
	case o.isQueued():
		o.withdraw(nil)
	default:
		o.flags |= doomed
		o.tries = 0
		o.save()
		o.dropQueuedReplaces()
		o.cancelIfDoomed()
	}
}

func (o *order) cancelIfDoomed() {
	if o.isOpen() && o.is(doomed) && (o.cancel == nil || o.cancel.state == lost) {
		o.dropQueuedReplaces() // one may have come since the last try
		r := o.newRequest(fix.OrderCancelRequest, o.owner.venue.p.newID())
		r.made, r.urgent, r.patient = true, true, true
		o.owner.enqueue(r)
	}
}

// cancelAgain repeats a cancel that the venue refused, ever more slowly, so that a venue that
// always refuses cannot use up the limit.
func (o *order) cancelAgain() {
	const firstDelay, doublings = 50 * time.Millisecond, 8
	if !o.is(doomed) || o.hasTriedEveryID() {
		return
	}
	p, delay := o.owner.venue.p, time.Duration(0)
	if o.tries > 0 {
		delay = firstDelay << min(o.tries, doublings)
	}
	o.tries++
	p.retries.push(int64(p.now+delay), o)
}

func (p *Pacer) retryCancels() {
	for p.retries.soonest() <= p.now {
		p.retries.pop().item.cancelIfDoomed()
	}
}

// compose writes one of the gateway's own requests, as late as possible, so that its IDs are fresh.
func (r *request) compose() []byte {
	o := r.order
	p := o.owner.venue.p
	b := p.buf.Start(r.msgType).Copy(o.terms, fix.Tag.IsRouting)
	if r.kind == cancels {
		r.origID = o.idToCancel()
		b = b.String(fix.OrigClOrdID, r.origID).String(fix.OrderID, o.orderID).String(fix.ClOrdID, r.id).
			Time(fix.TransactTime, p.opts.Wall(p.now))
	} else if b = b.String(fix.ClOrdID, r.origID); r.origID == o.id {
		b = b.String(fix.OrderID, o.orderID)
	}
	p.buf = b.Copy(o.terms, func(t fix.Tag) bool {
		sizeOrList := t == fix.OrderQty || t == fix.CashOrderQty || t == fix.ListID
		return isTerm(t) && !t.IsRouting() && (r.kind == cancels || !sizeOrList)
	})
	return p.buf
}
