package orders

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
)

// Execute brings an order up to date with an ExecutionReport of it. named is the unanswered request
// whose ClOrdID the report bears, or nil.
func (b *Book) Execute(o *Order, named *Request, report *dialect.Report) {
	if named != nil && named.kind == dialect.NewOrder {
		named = nil // any report answers that one
	}
	event := EventOf(report, o.state, o.IsGTC() || o.IsStandIn() && dialect.IsGTC(report.Message.Get(fix.TimeInForce)))
	if named != nil && named.msgType == fix.OrderMassCancelRequest {
		event = NoNews // the report is of one of the orders that it reached, which is not held
	}
	if event == Live && o.isIncreasedBy(named, report) {
		event = Increased
	}
	if event == Ended && report.Status == dialect.Filled && report.Exec != dialect.StatusAnswer && o.awaitsIncrease(named) {
		event = FilledEarly
	}
	before, after := o.state, o.state.After(event)
	if o.IsStandIn() && after.IsOpen() {
		b.fillIn(o, report)
	}

	isAnswer := named != nil && answers(report, named, after)
	isCurrent := !o.isLate(named, report) && (after != before || before.IsOpen() && !report.IsRefusal)
	confirmsReplace := isAnswer && named.kind == dialect.Replace
	if confirmsReplace {
		b.ConfirmReplace(named)
	}
	if isCurrent {
		stated := b.believed(o, report, confirmsReplace)
		b.update(o, report)
		b.followVenue(o, stated)
	}
	if before == Working && after.IsFinished() && report.Exec == dialect.StatusAnswer && report.Status != dialect.Filled {
		b.FreeID(o)
	}
	if after.IsOpen() {
		b.Apply(o, event) // before its last request ends, and it is let go as finished
	}

	b.acknowledgeOpening(o, report)
	if isAnswer {
		b.End(named)
	} else if named != nil {
		named.delivery = Acknowledged
		b.setStage(named, Sent)
	}
	if report.Exec == dialect.StatusAnswer {
		b.EndStatusRequests(o, report)
	}
	b.Apply(o, event)
	b.releaseIfIdle(o)
}

// answers reports whether a report that names a request is the last word on it.
func answers(report *dialect.Report, r *Request, after State) bool {
	switch r.kind {
	case dialect.Cancel:
		return after.IsFinished() && !report.Status.IsLive()
	case dialect.Replace:
		return !report.IsPending
	default:
		return true
	}
}

// isLate reports whether a report was overtaken by a later one, which it must not roll back.
func (o *Order) isLate(named *Request, report *dialect.Report) bool {
	switch {
	case report.Exec == dialect.Correction, !report.Status.IsLive(), o.isAudited(report):
		return false
	case named != nil && named.kind == dialect.Replace && !report.IsPending:
		// A lower CumQty alone shows nothing: some venues count a replaced order's fills from zero.
		return named.has(outdated) || o.status == dialect.Filled && o.hasFilledMore(report)
	case report.Status == dialect.PendingNew:
		return o.state == Working
	case report.IsPending && named == nil && report.OrigClOrdID != "" && len(o.requests) == 0:
		return true // the request that it calls pending is answered
	default:
		return o.hasFilledMore(report)
	}
}

// hasFilledMore reports whether more of the order is known to have traded than a report says.
func (o *Order) hasFilledMore(report *dialect.Report) bool {
	if stated := report.Message.Get(fix.CumQty); o.fill == nil || stated != nil && dialect.SameNumber(stated, o.CumQty()) {
		return false
	}
	filled, _ := fix.ParseDecimal(o.CumQty())
	reported, err := fix.ParseDecimal(report.Message.Get(fix.CumQty))
	if err != nil {
		return report.Status == dialect.StatusNew
	}
	return reported.LessThan(filled)
}

// update takes the status, the OrderID and the fills from a report.
func (b *Book) update(o *Order, report *dialect.Report) {
	if b.showsUnseenReplace(o, report) {
		b.SetID(o, report.ClOrdID)
		b.amend(o, b.replacedBy(o.terms, b.TermsOf(withQuantity(report.Message))))
		b.fillIn(o, report)
	}
	if report.Status != 0 && report.Status != o.status {
		b.edit(o, func() { o.status = report.Status })
	}
	if report.OrderID != o.orderID && report.OrderID != "" && report.Status != dialect.Rejected && !b.isUnderEarlierID(o, report) {
		b.SetOrderID(o, report.OrderID)
	}
	isFilledEarly := report.Status == dialect.Filled && o.LatestID() != o.id // a replace may yet increase it
	filled := report.Message.Get(fix.CumQty)
	hasTraded := report.Status.IsLive() && (o.fill != nil || dialect.IsNonZero(filled)) || isFilledEarly
	if hasTraded && len(filled) > 0 {
		b.noteFill(o, report)
	}
}

// showsUnseenReplace reports whether the venue, asked about an order, answers that it has gone on under an
// ID that the gateway has never seen, as after the order was adopted from an old log.
func (b *Book) showsUnseenReplace(o *Order, report *dialect.Report) bool {
	return report.Exec == dialect.StatusAnswer && report.ShowsLiveOrder() && report.OrigClOrdID == o.id &&
		report.PresentClOrdID() != o.id && report.ClOrdID != "" && b.Lookup(fix.ClOrdID, report.ClOrdID).Owner == nil
}

// isUnderEarlierID reports whether a report bears both a ClOrdID and an OrderID that the order has left behind.
func (b *Book) isUnderEarlierID(o *Order, report *dialect.Report) bool {
	return o.orderID != "" && report.ClOrdID != o.id && b.Lookup(fix.ClOrdID, report.ClOrdID).has(retired)
}

// SetOrderID gives an order the venue's ID, or with "", gives that up to another record of the order.
func (b *Book) SetOrderID(o *Order, id string) {
	if id != "" {
		b.retire(o, fix.OrderID, o.orderID, 0)
	}
	b.edit(o, func() { o.orderID = id })
	b.claim(o, fix.OrderID, id, 0)
}

// SetID gives an order the ClOrdID that the venue now knows it by.
func (b *Book) SetID(o *Order, id string) {
	b.retire(o, fix.ClOrdID, o.id, 0)
	b.edit(o, func() { o.id = id })
	b.claim(o, fix.ClOrdID, id, 0)
}

// FreeID lets an order's ClOrdID be used again as soon as it is finished: it ended unseen, probably
// on an earlier day.
func (b *Book) FreeID(o *Order) {
	b.edit(o, func() { o.flags |= freesID })
}

// ConfirmReplace gives the order the ID and terms of a replace, unless a later one has already done so.
func (b *Book) ConfirmReplace(r *Request) {
	if r.has(outdated) {
		return
	}
	o := r.order
	for _, earlier := range o.requests[:r.index()] {
		if earlier.kind == dialect.Replace {
			earlier.flags |= outdated
			b.requestChanged(earlier)
		}
	}
	if r.RenamesOrder() {
		b.SetID(o, r.id)
	}
	b.amend(o, b.replacedBy(o.terms, r.terms))
	b.edit(o, func() { o.price = cmp.Or(r.price, o.price) })
}

// Restate takes an order's size and price from a report, since a power cut has wiped out what set them.
func (b *Book) Restate(o *Order, report *dialect.Report) {
	b.amend(o, b.resized(o.terms, report.Message.Get(fix.OrderQty)))
	if price := report.Message.Get(fix.Price); fix.IsDecimal(price) {
		b.edit(o, func() { o.price = string(price) })
	}
}

// Adopt enters an order that the venue holds, from a report that shows it to be live.
func (b *Book) Adopt(owner *Owner, id string, report *dialect.Report) {
	o := b.enter(owner, Details{ID: id, Terms: b.TermsOf(nil)}, Working, 0)
	b.fillIn(o, report)
	b.update(o, report)
	b.edit(o, func() { o.flags |= adopted })
}

// fillIn completes a stand-in from a report that shows its order to be open.
func (b *Book) fillIn(o *Order, report *dialect.Report) {
	m := report.Message
	b.edit(o, func() {
		if o.id == "" {
			o.id = report.ClOrdID
		}
		if o.terms.Get(fix.OrderQty) == nil {
			o.terms = b.TermsOf(withQuantity(m))
		}
		if dialect.IsGTC(m.Get(fix.TimeInForce)) {
			o.flags |= gtc
		}
		o.price = string(m.Get(fix.Price))
	})
}

// withQuantity returns a report's body with an OrderQty(38), which a cancel needs and a report may lack.
func withQuantity(m *fix.Message) []byte {
	done, noDone := fix.ParseDecimal(m.Get(fix.CumQty))
	left, noLeft := fix.ParseDecimal(m.Get(fix.LeavesQty))
	if m.Get(fix.OrderQty) != nil || m.Get(fix.CashOrderQty) != nil || noDone != nil || noLeft != nil {
		return m.Body()
	}
	return fix.Builder(slices.Clip(m.Body())).String(fix.OrderQty, done.Abs().Add(left.Abs()).String())
}

// acknowledgeOpening ends the request that opened the order. After PendingNew it stays, since a reject
// may yet name it by its MsgSeqNum.
func (b *Book) acknowledgeOpening(o *Order, report *dialect.Report) {
	opening := o.Opening()
	refusesQuery := report.Exec == dialect.StatusAnswer && report.IsRefusal && report.Reason != dialect.UnknownOrder
	if opening == nil || refusesQuery {
		return
	}
	b.SetDelivery(opening.lead, Acknowledged)
	if report.Status != dialect.PendingNew || opening.stage != Sent || opening.delivery != Acknowledged {
		b.End(opening)
	}
}

// EndStatusRequests ends what an answer about the order's status settles: the question, and any cancel
// that was unknown.
func (b *Book) EndStatusRequests(o *Order, report *dialect.Report) {
	for r := range o.Requests() {
		isAsked := !r.IsGatewayMade() || r.origID == report.ClOrdID || r.origID == report.OrigClOrdID
		if r.kind == dialect.StatusRequest && r.stage == Sent && isAsked || r.kind == dialect.Cancel && r.stage == Unknown {
			b.End(r)
		}
	}
}

// Conclude applies an event that a message other than an ExecutionReport has brought, with the final
// OrdStatus that it gives or implies.
func (b *Book) Conclude(o *Order, e Event, final dialect.OrdStatus) {
	if !o.state.IsFinished() {
		b.edit(o, func() { o.status = final })
	}
	b.Apply(o, e)
}
