package dialect

import (
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
)

// Complete returns a request that an operator has typed as a bare message, with the IDs and the
// TransactTime(60) that the venue wants and the operator has left out.
func (d *Dialect) Complete(typed *fix.Message, now time.Time) []byte {
	t := typed.Type()
	b := typed.AppendBare(nil)
	addID := func(tag fix.Tag) {
		if tag != 0 && typed.Get(tag) == nil {
			b = b.String(tag, d.profile.IDs.Form.At(now))
		}
	}
	switch l := d.Layout(t); {
	case t == fix.OrderMassStatusRequest:
		addID(fix.MassStatusReqID)
	case t == fix.OrderMassCancelRequest, l.Kind != Other && l.Kind != StatusRequest:
		addID(l.ID)
	}
	if typed.Get(fix.TransactTime) == nil && slices.Contains(d.profile.Session.TransactTime, t) {
		b = b.Time(fix.TransactTime, now)
	}
	return b
}

// AnswersTo returns a test for the reports that bear one of a request's IDs.
func (d *Dialect) AnswersTo(request *fix.Message) func(report []byte) bool {
	isID := func(tag fix.Tag) bool {
		return tag == fix.ClOrdID || tag == fix.OrigClOrdID || tag == fix.BusinessRejectRefID || tag == d.ListTag() || d.IsCorrelating(tag)
	}
	var ids []string
	for tag, value := range request.Fields() {
		if isID(tag) {
			ids = append(ids, string(value))
		}
	}
	orderID := string(request.Get(fix.OrderID))
	return func(report []byte) bool {
		for tag, value := range fix.Fields(report) {
			isOfType := len(ids) == 0 && tag == fix.RefMsgType && string(value) == string(request.Type())
			if isID(tag) && slices.Contains(ids, string(value)) || tag == fix.OrderID && string(value) == orderID || isOfType {
				return true
			}
		}
		return false
	}
}

// MassStatusRequest returns a question about all open orders, or nil if the version has none, and a test
// for its answers. Not every venue repeats the question's ID in them.
func (d *Dialect) MassStatusRequest() (request []byte, answers func(report []byte) bool) {
	const allOrders = 7 // MassStatusReqType(585)
	if d.version == fix.FIX42 {
		return nil, nil
	}
	id := d.NewID()
	request = fix.Builder(nil).Start(fix.OrderMassStatusRequest).String(fix.MassStatusReqID, id).Int(fix.MassStatusReqType, allOrders)
	marksOrders := false
	return request, func(report []byte) bool {
		has := func(tag fix.Tag, value string) bool { return string(fix.Find(report, tag)) == value }
		marksOrders = marksOrders || has(fix.MassStatusReqID, id) && !has(fix.OrdStatus, "")
		isUnmarked := !marksOrders && has(fix.ExecType, string(execStatus)) && has(fix.MassStatusReqID, "")
		return has(fix.MassStatusReqID, id) || isUnmarked || has(fix.RefMsgType, string(fix.OrderMassStatusRequest))
	}
}

// ShowsLiveOrder reports whether this is an ExecutionReport of an order that can still trade.
func (r *Report) ShowsLiveOrder() bool { return r.Form == Execution && r.Status.IsLive() }

// PresentClOrdID returns the ID that a cancel of the report's order must name.
func (r *Report) PresentClOrdID() string {
	if r.IsPending || r.Status == PendingCancel || r.Status == PendingReplace {
		return r.OrderClOrdID()
	}
	return r.ClOrdID
}
