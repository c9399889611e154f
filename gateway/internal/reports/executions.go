package reports

import (
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/status"
)

// executed handles an ExecutionReport of an order that is held.
func (rt *Router) executed(o *orders.Order, report *dialect.Report) {
	if rt.recovery.IsNoNews(o, report) {
		return
	}
	r := rt.answered(o, report)
	isAmendment := r != nil && (r.Kind() == dialect.Replace || r.Kind() == dialect.Cancel)
	switch {
	case report.IsRefusal && report.Exec == dialect.StatusAnswer && report.Reason != dialect.UnknownOrder:
		rt.questionRefused(o, report)
	case report.IsRefusal && isAmendment && report.Exec == dialect.StatusAnswer && r.Stage() == orders.Sent:
		rt.deliverIfAsked(o, report) // the venue does not know the request's ID, which says nothing of the order
		rt.book.EndStatusRequests(o, report)
	case report.IsRefusal && isAmendment:
		rt.book.EndStatusRequests(o, report)
		if r.Stage() == orders.Unknown && report.Exec == dialect.StatusAnswer {
			rt.book.Reject(r, orders.Because(status.NotReceived, "the venue does not know the request"))
			rt.recovery.ReplaceDenied(o)
		} else {
			rt.amendmentRefused(r, report)
		}
	case report.IsRefusal && report.Exec == dialect.StatusAnswer && rt.recovery.MayBeRenamed(o),
		deniesOtherID(o, report), deniesMisnamed(o, report), report.IsRefusal && rt.dialect.AnswersInTurn() && o.State() == orders.Working:
		rt.deliverIfAsked(o, report)
		rt.book.EndStatusRequests(o, report)
	default:
		rt.advance(o, r, report)
	}
}

// deniesMisnamed reports whether a denial may answer a status request that gave the order a wrong symbol, side or OrderID.
func deniesMisnamed(o *orders.Order, report *dialect.Report) bool {
	return report.IsRefusal && report.Exec == dialect.StatusAnswer && o.Find(func(r *orders.Request) bool {
		return r.Kind() == dialect.StatusRequest && r.Stage() == orders.Sent && r.Misnames()
	}) != nil
}

func (rt *Router) advance(o *orders.Order, named *orders.Request, report *dialect.Report) {
	before := o.State()
	if report.IsRefusal && report.Exec == dialect.StatusAnswer && o.IsOpenAfter(report) {
		rt.deliverIfAsked(o, report)
	} else {
		rt.deliverOf(o, named, report)
	}
	rt.book.Execute(o, named, report)
	rt.tellVerdict(o, before, named, report)
	if before == orders.PendingNew && o.State() == orders.Working {
		rt.cancels.Nudge(o) // earlier cancels may have come too soon
	}
}

// questionRefused handles a status answer that says nothing of the order, as when the venue is busy.
func (rt *Router) questionRefused(o *orders.Order, report *dialect.Report) {
	rt.deliverIfAsked(o, report)
	for r := range o.Requests() {
		if r.Kind() == dialect.StatusRequest && r.Stage() == orders.Sent {
			rt.book.End(r)
		}
	}
	rt.recovery.QuestionRefused(report.Reason)
}

// deliverIfAsked holds back a refusing status answer that the strategy did not ask for. It would read
// as a reject of the order.
func (rt *Router) deliverIfAsked(o *orders.Order, report *dialect.Report) {
	if report.Exec != dialect.StatusAnswer || o.IsAskedByOwner() {
		rt.deliver(o.Owner(), report)
	}
}

// deniesOtherID reports whether the venue says that it does not know another of the order's IDs than
// the present one, which says nothing of the order.
func deniesOtherID(o *orders.Order, report *dialect.Report) bool {
	switch {
	case report.Status != dialect.Rejected || o.IsStandIn() || report.ClOrdID == o.ID():
		return false
	case report.Exec == dialect.StatusAnswer:
		return report.ClOrdID != "" || o.IsUnknown() // by OrderID alone, it is about the order itself
	default:
		return o.Opening() == nil
	}
}

// deliverOf forwards a report of an order. named is the request that it names, or nil. The strategy never
// saw the ID of the gateway's own cancel, so it needs an OrigClOrdID(41). Nor did it see the new ID of a
// cancel that was corrected.
func (rt *Router) deliverOf(o *orders.Order, named *orders.Request, report *dialect.Report) {
	if named != nil && named.FirstID() != named.ID() {
		rt.pass(o.Owner(), report, dialect.Rewrite(nil, report.Message.AppendBare(nil), func(b fix.Builder, tag fix.Tag, value []byte) fix.Builder {
			if string(value) == named.ID() {
				return b.String(tag, named.FirstID())
			}
			return b.Bytes(tag, value)
		}))
		return
	}
	origID := o.ID()
	isOwnID := rt.dialect.IsOwnID(report.ClOrdID)
	if named != nil {
		origID = named.OrigID()
		isOwnID = named.IsGatewayMade() && named.ID() != ""
	}
	if !isOwnID || report.Message.Get(fix.OrigClOrdID) != nil {
		rt.deliver(o.Owner(), report)
		return
	}
	rt.pass(o.Owner(), report, dialect.Rewrite(nil, report.Message.AppendBare(nil), func(b fix.Builder, tag fix.Tag, value []byte) fix.Builder {
		if tag == fix.ClOrdID {
			return b.Bytes(tag, value).String(fix.OrigClOrdID, origID)
		}
		return b.Bytes(tag, value)
	}))
}
