package reports

import (
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/recovery"
)

// cancelRejected handles an OrderCancelReject.
func (rt *Router) cancelRejected(o *orders.Order, report *dialect.Report) {
	r := o.SentAs(report.ClOrdID)
	if r == nil || r.Kind() == dialect.NewOrder {
		rt.deliver(o.Owner(), report)
		return
	}
	rt.answers(r)
	rt.amendmentRefused(r, report)
}

// refusesForgottenCancel reports whether a report refuses one of the gateway's own cancels that it no
// longer waits for. The strategy never knew of that cancel.
func (rt *Router) refusesForgottenCancel(report *dialect.Report) bool {
	if report.Form != dialect.CancelReject || !rt.dialect.IsOwnID(report.ClOrdID) {
		return false
	}
	o := rt.book.Lookup(fix.ClOrdID, report.ClOrdID).Order
	return o == nil || o.State().IsFinished() || o.SentAs(report.ClOrdID) == nil
}

// amendmentRefused ends a cancel or replace that the venue has refused.
func (rt *Router) amendmentRefused(r *orders.Request, report *dialect.Report) {
	o := r.Order()
	namedRightly := r.OrigID() == o.ID() && o.LatestID() == o.ID()
	rt.book.End(r)
	event, final := orders.NoNews, o.Status()
	switch {
	case !namedRightly || o.IsInDoubt(): // the venue may know the order by another ID
	case report.Status.IsFinal():
		event = orders.Ended
		final = report.Status
	case o.Opening() != nil && !rt.cancels.HasTriedLong(o): // the request came too soon
	case report.Reason == dialect.UnknownOrder && !report.Status.IsLive():
		event = orders.CancelUnknown
	}
	if !r.IsGatewayMade() || event != orders.NoNews && o.IsOpen() { // it may be all that the owner ever hears of the order's end
		rt.deliverOf(o, r, report)
	}
	if event != orders.NoNews {
		rt.book.Conclude(o, event, final)
	} else if r.Kind() == dialect.Cancel {
		rt.cancels.Refused(r, report)
	}
}

// rejected turns a Reject(3) or BusinessMessageReject(j) into a reject of the request that it names.
func (rt *Router) rejected(report *dialect.Report) {
	r := rt.rejectedRequest(report)
	if r == nil {
		rt.forwardReject(report)
		return
	}
	o := r.Order()
	if r.Kind() != dialect.StatusRequest {
		rt.countRefusal(o, report)
	}
	rt.book.Fail(r.Lead(), "rejected by the venue: "+report.Text())
	switch {
	case r.Kind() == dialect.Cancel:
		rt.cancels.Refused(r, report)
	case r.Kind() != dialect.StatusRequest || !r.IsGatewayMade():
	case isAboutOrder(r) && o.State().After(orders.EventOf(report, o.State(), o.IsGTC())).IsFinished():
		rt.book.ReportCanceled(o, nil, "the venue does not know the order")
		rt.book.FreeID(o)
		rt.book.Apply(o, orders.NotFound)
	default:
		rt.recovery.QuestionRefused(report.Reason)
	}
}

// isAboutOrder reports whether a status request named an accepted order by the one ID that it can have.
func isAboutOrder(r *orders.Request) bool {
	o := r.Order()
	return o.State() == orders.Working && r.OrigID() == o.ID() && o.LatestID() == o.ID() && !o.IsInDoubt()
}

func (rt *Router) rejectedRequest(report *dialect.Report) *orders.Request {
	m := report.Message
	if seq, _ := m.Int(fix.RefSeqNum); seq != 0 {
		r := rt.recovery.InFlight(seq)
		if r != nil {
			rt.answers(r)
		}
		return r
	}
	o := rt.book.Lookup(fix.ClOrdID, report.ClOrdID).Order
	if o == nil {
		return nil
	}
	if m.Is(fix.RefMsgType, string(fix.OrderStatusRequest)) {
		return recovery.OwnQuestion(o, report.ClOrdID, orders.Sent)
	}
	if r := o.SentAs(report.ClOrdID); r != nil && m.Is(fix.RefMsgType, string(r.Type())) {
		return r
	}
	return nil
}

// forwardReject passes on a reject of no unanswered request to the owner of the ID that it names.
func (rt *Router) forwardReject(report *dialect.Report) {
	m := report.Message
	for _, kind := range slices.Concat([]fix.Tag{fix.ClOrdID, fix.ListID}, dialect.Correlating) {
		if owner := rt.book.Lookup(kind, report.ClOrdID).Owner; owner != nil && m.Type() == fix.BusinessMessageReject {
			// RefSeqNum means nothing on the strategy's session.
			rt.book.Tell(owner, rt.buf.Start(m.Type()).Copy(m.Bytes(), func(t fix.Tag) bool { return !t.IsHeader() && t != fix.RefSeqNum }))
			return
		}
	}
	rt.keepOrphan(report)
}

// endRejectedList ends those orders of a list that the venue has not accepted.
func (rt *Router) endRejectedList(owner *orders.Owner, id string) {
	for _, lead := range rt.recovery.Unanswered() {
		if lead.Type() != fix.NewOrderList || lead.Owner() != owner || string(lead.Order().Terms().Get(fix.ListID)) != id {
			continue
		}
		for r := range lead.Parts() {
			if r.Stage() == orders.Sent {
				rt.book.Conclude(r.Order(), orders.Rejected, dialect.Rejected)
			}
		}
	}
}
