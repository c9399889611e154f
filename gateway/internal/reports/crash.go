package reports

import (
	"bytes"
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/status"
)

// Crash recovery: a power cut can wipe out the record of an order or of its replace, and a gap fill can
// swallow an answer. Later reports then tell what happened.

// findForgotten enters an order that a power cut made the gateway forget, if only one strategy can have sent it.
func (rt *Router) findForgotten(report *dialect.Report) (*orders.Owner, *orders.Order) {
	id := report.OrderClOrdID()
	deniesOrder := report.Exec == dialect.StatusAnswer && report.IsRefusal
	if !rt.recovery.IsCatchingUp() || report.Form != dialect.Execution || id == "" || deniesOrder {
		return nil, nil
	}
	owners := slices.DeleteFunc(slices.Clone(rt.book.Owners()), func(owner *orders.Owner) bool { return !owner.MayHaveSent(id) })
	if len(owners) != 1 || rt.isKnownElsewhere(report) {
		return nil, nil
	}
	m := report.Message
	owner := owners[0]
	o := rt.book.NewOrder(owner, orders.Details{ID: id, Terms: rt.book.TermsOf(m.Body()), GTC: dialect.IsGTC(m.Get(fix.TimeInForce))})
	rt.book.Restate(o, report)
	rt.book.Apply(o, orders.Leaves)
	if owner.CancelsForgotten {
		rt.cancels.Force(o)
	}
	rt.Reclaim(id)
	return owner, o
}

// endEarlierRecord ends the old record of an order whose replace a power cut has wiped out, once a report
// links the old ClOrdID to the new. later is the new ID's record, or nil if the order is finished.
func (rt *Router) endEarlierRecord(owner *orders.Owner, later *orders.Order, report *dialect.Report) {
	if !rt.recovery.MayHaveForgotten() || report.Form != dialect.Execution || report.IsRefusal {
		return
	}
	earlier := rt.book.Lookup(fix.ClOrdID, report.OrigClOrdID).Order
	if earlier == nil || earlier == later || earlier.Owner() != owner || !earlier.IsOpen() || earlier.State() == orders.Queued {
		return
	}
	if later != nil && earlier.NeedsCancel() {
		rt.cancels.Force(later)
	}
	rt.book.SetOrderID(earlier, "")
	rt.book.Apply(earlier, orders.Continued)
}

// recoverFrom learns from a report about requests whose own answers, or whose records, were lost.
func (rt *Router) recoverFrom(o *orders.Order, report *dialect.Report) {
	if !o.IsUnknown() && !rt.recovery.MayHaveForgotten() || report.IsPending {
		return
	}
	id := report.ClOrdID
	isAccepted := report.Form == dialect.Execution && !report.IsRefusal
	isLatest := id == o.ID() || report.Exec == dialect.Replaced && o.SentAs(id) == nil
	rt.recoverOrderID(o, report) // that may bring back older reports, with older IDs
	rt.settleUnknown(o, report)
	switch e := rt.book.Lookup(fix.ClOrdID, id); {
	case id == "" || id == o.ID():
	case isAccepted && report.Status != dialect.Canceled && o.IsOpen() && (e.Owner == nil || e.Order == o && isLatest):
		rt.book.SetID(o, id)
		rt.book.Restate(o, report)
		rt.Reclaim(id)
	case e.Owner == nil && (isAccepted || report.Form == dialect.CancelReject):
		rt.book.Remember(o, fix.ClOrdID, id) // so that a resend of that request is known
		rt.Reclaim(id)
	}
}

// recoverOrderID takes the OrderID even from a refused cancel, since reports under a forgotten
// ClOrdID find the order by it.
func (rt *Router) recoverOrderID(o *orders.Order, report *dialect.Report) {
	if o.OrderID() == "" && report.OrderID != "" && report.Status != dialect.Rejected && o.IsOpen() {
		rt.book.SetOrderID(o, report.OrderID)
		rt.Reclaim(orderLink(report.OrderID))
	}
}

// settleUnknown ends the unknown requests that a report decides without being their answer.
func (rt *Router) settleUnknown(o *orders.Order, report *dialect.Report) {
	if report.Form != dialect.Execution {
		return
	}
	isDenied := report.Exec == dialect.StatusAnswer && report.Reason == dialect.UnknownOrder && report.ClOrdID == o.ID() && !rt.recovery.MayBeRenamed(o) &&
		o.State().After(orders.EventOf(report, o.State(), o.IsGTC())).IsFinished()
	isUnchanged := report.Exec == dialect.StatusAnswer && !report.IsRefusal && report.ClOrdID == o.ID() && rt.dialect.AsksAboutOrders()
	for r := range o.Requests() {
		switch {
		case r.Stage() != orders.Unknown || r.Kind() == dialect.NewOrder:
		case isDenied:
			rt.book.Reject(r, orders.Unheld(notKnown))
		case r.Kind() == dialect.Replace && isUnchanged && r.RenamesOrder():
			rt.book.Reject(r, orders.Because(status.NotReceived, "the venue holds the order as it was before"))
		case r.Kind() == dialect.Replace && isUnchanged: // no ID tells, but the strategy gets the order's present terms
			if bytes.Equal(report.Message.Get(fix.OrderQty), r.Terms().Get(fix.OrderQty)) {
				rt.book.ConfirmReplace(r)
			}
			rt.book.End(r)
		case r.Kind() == dialect.Replace && !report.IsRefusal && report.OrigClOrdID == r.ID() && report.ClOrdID != r.ID():
			rt.book.End(r) // the venue knows it, and has gone on to a later one
		}
	}
}
