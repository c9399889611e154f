package reports

import (
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/recovery"
)

// This file finds the request that a report answers, which not every venue says outright.

// Read says what a message from the venue means. That can depend on the request that it refuses.
func (rt *Router) Read(m *fix.Message) (report dialect.Report) {
	report = rt.dialect.Read(m)
	if report.MayHaveReason() {
		rt.explain(&report)
	}
	return report
}

func (rt *Router) explain(report *dialect.Report) {
	if echoed, differs := rt.dialect.AsEchoed(report); differs && rt.refusedRequest(&echoed) != nil {
		*report = echoed
	}
	if r := rt.refusedRequest(report); r != nil {
		place := r.Order().Terms().Place
		rt.dialect.Explain(report, r.Echo(), r.ID(), r.OrigID(), place.Symbol, place.Account)
	} else {
		rt.dialect.Explain(report)
	}
}

// refusedRequest returns the unanswered request that a refusal is about, or nil.
func (rt *Router) refusedRequest(report *dialect.Report) *orders.Request {
	switch report.Form {
	case dialect.Reject:
		return rt.rejectedRequest(report)
	case dialect.ListReject:
		if o := rt.book.Lookup(fix.ListID, string(report.Message.Get(rt.dialect.ListTag()))).Order; o != nil {
			return o.Opening()
		}
	case dialect.Execution, dialect.CancelReject:
		if _, o := rt.findByOrder(report); o != nil {
			return rt.named(o, report)
		}
	default:
	}
	return nil
}

// answered returns the request about an order that a report names, and notes what that proves.
func (rt *Router) answered(o *orders.Order, report *dialect.Report) *orders.Request {
	r := rt.named(o, report)
	if r != nil && r.ID() != "" { // one that is told only by its turn is too unsure a proof
		rt.answers(r)
	}
	return r
}

func (rt *Router) named(o *orders.Order, report *dialect.Report) *orders.Request {
	if rt.dialect.AnswersInTurn() {
		return rt.nextInTurn(o, report)
	}
	r := o.SentAs(report.ClOrdID)
	if r == nil || r.ID() != o.ID() {
		return r
	}
	// A replace may keep its order's ID, which then stands on every fill too.
	if report.Exec == dialect.Replaced || report.Form == dialect.CancelReject {
		return o.Find(func(r *orders.Request) bool {
			return r.Kind() == dialect.Replace && r.ID() == o.ID() && r.Stage() >= orders.Sent
		})
	}
	if r.Kind() == dialect.Replace {
		return nil
	}
	return r
}

// nextInTurn returns the oldest request in flight that a report can answer.
func (rt *Router) nextInTurn(o *orders.Order, report *dialect.Report) *orders.Request {
	if rt.dialect.IsUnsolicited(report) || report.Exec == dialect.StatusAnswer {
		return nil
	}
	return o.Find(func(r *orders.Request) bool {
		switch {
		case r.Kind() == dialect.NewOrder:
			return r.Stage() >= orders.Sent && report.Form == dialect.Execution
		case r.Stage() != orders.Sent:
			return false
		case r.Kind() == dialect.Cancel:
			return report.IsRefusal || report.IsPending || !report.Status.IsLive()
		default:
			return r.Kind() == dialect.Replace && (report.IsRefusal || report.Status != dialect.Canceled)
		}
	})
}

// timedOut handles a refusal which says that the venue cannot tell what became of the request. It reports
// whether that leaves the request unknown. One that the gateway repeats anyway counts as refused.
func (rt *Router) timedOut(report *dialect.Report) bool {
	r := rt.refusedRequest(report)
	if r == nil {
		rt.keepOrphan(report) // it would read as the end of an order
		return true
	}
	if r.IsGatewayMade() || r.IsRepeatable() {
		return false
	}
	rt.recovery.TimedOut(r.Lead())
	return true
}

// statusHeader takes the report that says how many answers to a status request follow.
func (rt *Router) statusHeader(report *dialect.Report) {
	var question *orders.Request
	if o := rt.book.Lookup(fix.ClOrdID, report.ClOrdID).Order; o != nil {
		question = recovery.OwnQuestion(o, report.ClOrdID, orders.Sent)
	}
	switch {
	case question == nil: // a strategy has asked, under an ID of its own choice
		report.ClOrdID = ""
		rt.route(report)
	case report.IsRefusal:
		rt.book.End(question)
		rt.questionRejected(question, report)
	default:
		rt.announced = report.ClOrdID
	}
}

// markAnnounced recognises the answer that a status header has announced.
func (rt *Router) markAnnounced(report *dialect.Report) {
	if report.Form == dialect.Execution && report.ClOrdID == rt.announced && !rt.dialect.IsUnsolicited(report) {
		report.Exec = dialect.StatusAnswer
		rt.announced = ""
	}
}

// refusesCancelInOrder handles the refusal of a cancel that was part of a new order, which may then never
// be entered.
func (rt *Router) refusesCancelInOrder(report *dialect.Report) (handled bool) {
	if report.Form != dialect.CancelReject {
		return false
	}
	named := rt.book.Lookup(fix.ClOrdID, report.ClOrdID)
	for _, id := range []string{report.ClOrdID, report.OrigClOrdID, report.OrderID} {
		o, failsWithCancel := rt.book.Canceller(id)
		if o == nil || named.Owner != nil && named.Order != o {
			continue
		}
		rt.deliver(o.Owner(), report)
		if failsWithCancel && o.Opening().Stage() == orders.Sent && report.Reason != dialect.OutcomeUnknown {
			rt.book.Conclude(o, orders.Rejected, dialect.Rejected)
		}
		return true
	}
	return false
}
