package pacer

import (
	"bytes"
	"slices"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// cancel takes a strategy's cancel. earlier is the order's previous one, if that is unanswered.
func (in *submission) cancel(r, earlier *request) {
	o := r.order
	r.patient, r.urgent, r.onLimit = true, o.isOpen(), config.Queue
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

// massScopes gives the fields that select orders for each MassCancelRequestType that the gateway
// can judge: by security, product, CFI code, security type, or all.
var massScopes = map[byte][]fix.Tag{
	'1': {fix.Symbol, fix.SecurityID, 65, 200, 201, 202, 207, 541}, '3': {460}, '4': {461}, '5': {167}, '7': {},
}

func (in *submission) massCancel() {
	v, scopeType := in.venue, in.m.Char(fix.MassCancelRequestType)
	scope, judged := massScopes[scopeType]
	alone := len(v.strategies) == 1
	if given := func(tag fix.Tag) bool { return in.m.Get(tag) != nil }; len(scope) > 0 && !slices.ContainsFunc(scope, given) {
		in.refuse(status.Invalid, "the mass cancel does not say which orders it covers")
		return
	}
	if !alone && (!judged || v.cfg.BeginString == fix.FIX42) {
		in.refuse(status.Invalid, "this kind of mass cancel cannot be confined to one strategy's orders")
		return
	}
	scope = append(slices.Clip(scope), fix.Side)
	covers := func(o *order) bool {
		return !slices.ContainsFunc(scope, func(tag fix.Tag) bool {
			want, have := in.m.Get(tag), fix.Find(o.terms, tag)
			// An order that lacks a detail of the instrument is judged by the rest.
			return want != nil && !bytes.Equal(want, have) && (have != nil || tag == scope[0])
		})
	}
	affected := 0
	for _, o := range in.openOrders() {
		if !covers(o) {
			continue
		}
		switch affected++; {
		case o.isQueued():
			o.withdraw(nil)
		case alone:
			o.dropQueuedReplaces()
		default:
			o.doom()
		}
	}
	r := in.strayRequest()
	r.urgent, r.patient, r.onLimit = true, true, config.Queue
	if alone {
		in.admit(r)
		return
	}
	const totalAffectedOrders, massActionReportID = 533, 1369
	id := v.p.newID()
	report := v.p.buf.Start(fix.OrderMassCancelReport).String(fix.ClOrdID, r.id).String(fix.OrderID, id)
	if v.cfg.DefaultApplVerID == "9" {
		report = report.String(massActionReportID, id)
	}
	in.reply(report.Char(fix.MassCancelRequestType, scopeType).Char(fix.MassCancelResponse, scopeType).Int(totalAffectedOrders, affected))
	r.decide(Netted)
	r.end(unsent)
}

func (s *strategy) cancelAll() {
	for _, o := range s.openOrders() {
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
		r := o.newRequest(fix.OrderCancelRequest, o.owner.venue.p.newID())
		r.made, r.urgent, r.patient = true, true, true
		o.owner.enqueue(r)
	}
}

// cancelAgain repeats a cancel that the venue refused, ever more slowly, so that a venue that
// always refuses cannot use up the limit.
func (o *order) cancelAgain() {
	const firstDelay, doublings = 50 * time.Millisecond, 8
	if !o.is(doomed) {
		return
	}
	p, delay := o.owner.venue.p, time.Duration(0)
	if o.tries > 0 {
		delay = firstDelay << o.tries
	}
	o.tries = min(o.tries+1, doublings)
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
		r.origID = o.id
		b = b.String(fix.OrigClOrdID, o.id).String(fix.OrderID, o.orderID).String(fix.ClOrdID, r.id).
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
