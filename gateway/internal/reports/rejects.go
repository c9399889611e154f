package reports

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/recovery"
)

// cancelRejected handles an OrderCancelReject.
func (rt *Router) cancelRejected(o *orders.Order, report *dialect.Report) {
	r := rt.answered(o, report)
	if r == nil || r.Kind() == dialect.NewOrder {
		rt.deliver(o.Owner(), report)
		return
	}
	rt.amendmentRefused(r, report)
}

// refusesForgottenCancel reports whether a report refuses one of the gateway's own cancels that it no
// longer waits for. The strategy never knew of that cancel.
func (rt *Router) refusesForgottenCancel(report *dialect.Report) bool {
	if report.Form != dialect.CancelReject || !rt.dialect.IsOwnID(report.ClOrdID) {
		return false
	}
	o := rt.book.Lookup(fix.ClOrdID, report.ClOrdID).Order
	if o == nil {
		return true
	}
	r := o.SentAs(report.ClOrdID)
	return r == nil || r.IsGatewayMade() && o.State().IsFinished()
}

// corrects sends a strategy's cancel again if the gateway is to blame for its refusal, and reports whether it did.
func (rt *Router) corrects(r *orders.Request, report *dialect.Report) bool {
	o := r.Order()
	isWanted := o.IsOpen() && !report.Status.IsFinal() && o.LastCancel() == r
	if !isWanted || !r.CanBeSentAgain() || !rt.book.IsMisnamed(r, report.Reason) {
		return false
	}
	rt.recovery.SendCorrected(r)
	return true
}

// amendmentRefused ends a cancel or replace that the venue has refused.
func (rt *Router) amendmentRefused(r *orders.Request, report *dialect.Report) {
	if rt.corrects(r, report) {
		return
	}
	o := r.Order()
	rt.book.End(r)
	event, final := rt.eventOfRefusal(r, report)
	if !r.IsGatewayMade() || event != orders.NoNews && o.IsOpen() { // it may be all that the owner ever hears of the order's end
		rt.deliverOf(o, r, report)
	}
	if event != orders.NoNews {
		before := o.State()
		rt.book.Conclude(o, event, final)
		rt.tellIfGone(o, before)
	} else if r.Kind() == dialect.Cancel {
		rt.cancels.Refused(r, report)
	}
}

// namesRightly reports whether a request, which has ended, named its order by the one ID that it can have.
func namesRightly(r *orders.Request) bool {
	o := r.Order()
	return r.OrigID() == o.ID() && o.LatestID() == o.ID() && !r.IsNamedAhead() && !r.Misnames()
}

// eventOfRefusal returns what the refusal of a cancel or replace, which has ended, says of its order.
func (rt *Router) eventOfRefusal(r *orders.Request, report *dialect.Report) (orders.Event, dialect.OrdStatus) {
	o := r.Order()
	switch {
	case report.Status == dialect.Filled && report.OrigClOrdID == o.ID() && o.LatestID() == o.ID() && !o.IsDeliveryUnsure(): // no other replace can yet increase it
		return orders.Ended, report.Status
	case !namesRightly(r) || o.IsDeliveryUnsure(): // the venue may know the order by another ID
	case !o.IsStandIn() && !rt.dialect.CanCancel(o.OrderID()): // or by one that the gateway lacks
	case report.Status.IsFinal():
		return orders.Ended, report.Status
	case o.Opening() != nil && !rt.cancels.HasTriedLong(o): // the request came too soon
	case o.IsGTC() && o.Status() == dialect.DoneForDay: // it is out of the book only until the next session
	case report.Reason == dialect.UnknownOrder && !report.Status.IsLive():
		return orders.CancelUnknown, o.Status()
	}
	return orders.NoNews, o.Status()
}

// rejected turns a Reject(3) or BusinessMessageReject(j) into a reject of the request that it names.
func (rt *Router) rejected(report *dialect.Report) {
	r := rt.rejectedRequest(report)
	if r == nil {
		rt.forwardReject(report)
		return
	}
	if report.Message.Is(fix.RefSeqNum, strconv.Itoa(r.Seq())) {
		rt.answers(r)
	}
	o := r.Order()
	if r.Kind() != dialect.StatusRequest {
		rt.countRefusal(o, report)
	}
	if rt.corrects(r, report) {
		return
	}
	rt.fail(r, report)
	switch {
	case r.Kind() == dialect.Replace:
		event, _ := rt.eventOfRefusal(r, report)
		rt.book.Apply(o, event)
	case r.Kind() == dialect.Cancel:
		if event, _ := rt.eventOfRefusal(r, report); event == orders.NoNews || !o.IsOpen() {
			rt.cancels.Refused(r, report)
			return
		}
		if r.IsGatewayMade() {
			rt.book.ReportCanceled(o, nil, notKnown)
		}
		before := o.State()
		rt.book.Apply(o, orders.CancelUnknown)
		rt.tellIfGone(o, before)
	case r.Kind() == dialect.StatusRequest && r.IsGatewayMade():
		rt.questionRejected(r, report)
	}
}

const notKnown = "the venue does not know the order"

// fail answers a request that the venue has rejected. The reject's codes stay in its text, since stock
// dictionaries allow them in no ExecutionReport or OrderCancelReject.
func (rt *Router) fail(r *orders.Request, report *dialect.Report) {
	code := fix.RefusedOther
	if report.Reason == dialect.UnknownOrder {
		code = fix.RefusedUnknownOrder
	}
	text := "rejected by the venue: " + report.Text() + report.Codes()
	reason := report.Message.Get(fix.BusinessRejectReason)
	if kind := r.Kind(); reason == nil || r.IsGatewayMade() || kind != dialect.Other && kind != dialect.StatusRequest {
		rt.book.Fail(r.Lead(), code, text)
		return
	}
	// The answer is a BusinessMessageReject again, so it has a field for the venue's reason.
	standard := fix.Builder(nil).BusinessRejected(r.Type(), r.Origin().Seq, cmp.Or(r.ID(), r.OrigID()), code, text)
	rt.book.Tell(r.Owner(), dialect.Rewrite(nil, standard, func(b fix.Builder, tag fix.Tag, value []byte) fix.Builder {
		if tag == fix.BusinessRejectReason {
			value = reason
		}
		return b.Bytes(tag, value)
	}))
	rt.book.End(r)
}

// questionRejected follows up one of the gateway's own status requests, which has ended without an answer.
func (rt *Router) questionRejected(r *orders.Request, report *dialect.Report) {
	o := r.Order()
	if !isAboutOrder(r) || o.IsOpenAfter(report) {
		rt.recovery.QuestionRefused(report.Reason)
		return
	}
	rt.book.ReportCanceled(o, nil, notKnown)
	rt.book.FreeID(o)
	rt.book.Apply(o, orders.NotFound)
}

// isAboutOrder reports whether a status request named an accepted order by the one ID that it can have.
func isAboutOrder(r *orders.Request) bool {
	o := r.Order()
	return o.State() == orders.Working && namesRightly(r) && !o.IsDeliveryUnsure()
}

func (rt *Router) rejectedRequest(report *dialect.Report) *orders.Request {
	m := report.Message
	if seq, _ := m.Int(fix.RefSeqNum); seq != 0 {
		return rt.recovery.InFlight(seq)
	}
	o := rt.book.Lookup(fix.ClOrdID, report.ClOrdID).Order
	if o == nil {
		return nil
	}
	if m.Is(fix.RefMsgType, string(fix.OrderStatusRequest)) {
		return recovery.OwnQuestion(o, report.ClOrdID, orders.Sent)
	}
	return o.Find(func(r *orders.Request) bool {
		return r.Stage() >= orders.Sent && r.ID() == report.ClOrdID && m.Is(fix.RefMsgType, string(r.Type()))
	})
}

// forwardReject passes on a reject of no unanswered request to the owner of the ID that it names.
func (rt *Router) forwardReject(report *dialect.Report) {
	m := report.Message
	for _, kind := range slices.Concat([]fix.Tag{fix.ClOrdID, fix.ListID}, rt.dialect.Correlating()) {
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
		if !rt.dialect.Layout(lead.Type()).IsList || lead.Owner() != owner || string(lead.Order().Terms().Get(fix.ListID)) != id {
			continue
		}
		for r := range lead.Parts() {
			if r.Stage() == orders.Sent {
				rt.book.Conclude(r.Order(), orders.Rejected, dialect.Rejected)
			}
		}
	}
}
