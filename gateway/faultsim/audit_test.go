package faultsim

import (
	"math"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

const (
	sentTwice    finding = "sent twice"
	falseReject  finding = "false reject"
	numberReused finding = "sequence number used twice"
	unanswered   finding = "request lost"
	fillLost     finding = "fill lost"
	reportLost   finding = "report lost"
	misdelivered finding = "report to the wrong strategy"
	notCancelled finding = "force-cancelled order still open"
	wrongBooks   finding = "wrong list of open orders"
)

// finalAudit checks the end state. Two losses are beyond any gateway, and excused: reports that the venue
// itself dropped, and requests that a power cut wiped out and their strategy never sent again.
var finalAudit = part{
	events: []event{"requests", "fills", "status requests", "rejects of missed requests", "force-cancelled orders"},
	add:    func(w *world) { w.onEnd.add((*world).audit) },
}

func (w *world) audit() {
	listed, _, err := w.gateway.core.Orders(status.Scope{}, false, math.MaxInt)
	must(err)
	shown := map[*order]string{}
	for _, o := range listed {
		shown[w.byID[o.ClOrdID].order] = o.State
	}
	incomplete := w.auditReports()
	for _, r := range w.requests {
		if r.owner.isHostile() {
			continue
		}
		w.auditAnswer(r, shown[r.order])
		if r == r.order.opening && r.known {
			w.auditOrder(r.order, shown[r.order], incomplete[r.order])
		}
	}
}

// auditReports returns the orders of which the venue has dropped a report.
func (w *world) auditReports() map[*order]bool {
	incomplete := map[*order]bool{}
	for _, v := range w.venues {
		for _, r := range v.reports {
			opening := r.order.opening
			switch {
			case v.hasDropped(r.place):
				incomplete[r.order] = true
			case r.isFill && opening.owner.delivered[r.execID]:
				w.counts["fills"]++
			case opening.owner.delivered[r.execID], !opening.known, opening.owner.isHostile():
			case r.isFill:
				w.fail(fillLost, "ExecID "+r.execID+" of "+opening.id)
			case r.isNews && !r.order.wasWipedOut:
				w.fail(reportLost, "ExecID "+r.execID+" of "+opening.id)
			}
		}
	}
	return incomplete
}

func (w *world) auditAnswer(r *request, shown string) {
	isOfSecondCopy := r.msgType == fix.OrderCancelRequest && r.wasWipedOut
	switch {
	case r.denied != "" && r.accepted && !isOfSecondCopy:
		w.fail(falseReject, r.denied)
	case r.answered, shown == "unknown", !r.known && r.message == nil:
	case r == r.order.opening, !r.processed && !r.order.over:
		w.fail(unanswered, r.id)
	}
}

func (w *world) auditOrder(o *order, shown string, isIncomplete bool) {
	switch id := o.opening.id; {
	case o.forced && o.rests:
		w.fail(notCancelled, id)
	case o.rests && shown == "":
		w.fail(wrongBooks, id+" is open and not shown")
	case !o.rests && shown == "open" && !isIncomplete:
		w.fail(wrongBooks, id+" is shown and not open")
	}
}
