package pacer

import (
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
	o.cancelIfDoomed() // this one may be ignored too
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
