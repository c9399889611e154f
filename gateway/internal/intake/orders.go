package intake

import (
	"fmt"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/status"
)

// newOrder takes a new order or a list.
func (in *submission) newOrder() *orders.Request {
	if !in.ownsNamed(in.alsoCancelled()) {
		return in.refuse(status.UnknownOrder, namesAnother)
	}
	m := in.Message
	message := in.forVenue()
	var r *orders.Request
	if in.layout.IsList {
		r = in.newList(message)
	} else {
		d := in.draft(message)
		o := in.book.NewOrder(in.owner, orders.Details{
			ID: in.clOrdID, Terms: in.book.TermsOf(message), Price: d.Price, GTC: dialect.IsGTC(m.Get(fix.TimeInForce)),
		})
		r = in.book.NewRequest(o, d)
	}
	in.book.Remember(r.Order(), fix.ListID, in.listID())
	if in.layout.AlsoCancels {
		in.rememberCancel(r.Order(), message)
	}
	return r
}

// alsoCancelled returns the strategy's own order that a new one cancels first, if any.
func (in *submission) alsoCancelled() *orders.Order {
	if !in.layout.AlsoCancels {
		return nil
	}
	if e := in.book.Lookup(fix.ClOrdID, in.id(in.layout.OrigID)); e.Owner == in.owner {
		return e.Order
	}
	return nil
}

// rememberCancel has a refusal of the cancel within a new order find its way to that order.
func (in *submission) rememberCancel(o *orders.Order, message []byte) {
	failsWithCancel := in.layout.FailsWithCancel(in.Message)
	for tag, value := range fix.Fields(message) {
		if tag != fix.ClOrdID && in.dialect.IDKind(tag) != 0 {
			in.book.RememberCanceller(o, string(value), failsWithCancel)
		}
	}
}

// priceOf keeps a price only if it is a number, and so short.
func priceOf(value []byte) string {
	if !fix.IsDecimal(value) {
		return ""
	}
	return string(value)
}

func (in *submission) newList(message []byte) *orders.Request {
	common, each := fix.Split(message, fix.ClOrdID)
	forAll := fix.Builder(nil).Copy(common, fix.Tag.IsRouting).String(fix.ListID, in.listID())
	var last *orders.Request
	for _, fields := range each {
		o := in.book.NewOrder(in.owner, orders.Details{
			ID:    string(fix.Find(fields, fix.ClOrdID)),
			Terms: in.book.TermsOf(forAll.Copy(fields, func(t fix.Tag) bool { return t != fix.ListID })),
			Price: priceOf(fix.Find(fields, fix.Price)),
			GTC:   dialect.IsGTC(fix.Find(fields, fix.TimeInForce)),
		})
		if last == nil {
			last = in.book.NewRequest(o, in.draft(message))
		} else {
			last = in.book.NewListPart(last, o)
		}
	}
	return last.Lead()
}

// aboutOrder takes a replace, a cancel or a status request.
func (in *submission) aboutOrder() *orders.Request {
	if tag := in.dialect.Unfollowed(in.Message); tag != 0 && in.isSessionShared() {
		return in.refuse(status.Invalid, fmt.Sprintf("tag %d: %s", tag, reachesOthers))
	}
	d := in.draft(in.forVenue())
	d.OrigID = in.id(in.layout.OrigID)
	switch in.kind {
	case dialect.StatusRequest:
		d.OrigID = d.ID
		d.ID = ""
	case dialect.Replace:
		d.Terms = in.book.TermsOf(d.Message)
	default:
	}
	o, isOwn := in.subject(d.OrigID, d.Message)
	d.Misnames = in.misnames(o)
	var queuedCancel *orders.Request
	if last := o.LastCancel(); last != nil && last.Stage() == orders.Waiting {
		queuedCancel = last
	}
	r := in.book.NewRequest(o, d)
	switch {
	case !isOwn:
		in.book.Reject(r, orders.Unheld("the venue holds no such order of this strategy"))
		return nil
	case in.kind == dialect.StatusRequest && o.State() == orders.Queued:
		in.book.ReportQueued(r)
		return nil
	case in.kind == dialect.Cancel:
		return in.cancel(r, queuedCancel)
	case in.kind == dialect.Replace && queuedCancel != nil && !in.MayHaveLeft:
		in.book.Reject(r, orders.Superseded(fix.RefusedPending, "a cancel of the order is queued"))
		return nil
	default:
		return r
	}
}

// misnames reports whether the message gives an order another symbol, direction or OrderID than that has.
func (in *submission) misnames(o *orders.Order) bool {
	m := in.Message
	side, held := m.Get(fix.Side), o.Terms().Get(fix.Side)
	turnsAround := dialect.Contradicts(side, held) && dialect.DirectionOf(side) != dialect.DirectionOf(held)
	orderID := m.Get(in.layout.OrderID)
	mustAgree := o.OrderID() != "" || !o.IsStandIn() && !in.dialect.CanCancel("") // or else it can only be a guess
	isOtherOrderID := len(orderID) > 0 && mustAgree && string(orderID) != o.OrderID()
	return turnsAround || isOtherOrderID || !o.MayBeFor(m.Get(fix.Symbol))
}

// cancel takes a strategy's cancel. queued is an earlier one of the order that still waits, or nil.
// Only an open order's first cancel has priority, so that repeating one cannot starve other strategies.
func (in *submission) cancel(r, queued *orders.Request) *orders.Request {
	o := r.Order()
	in.book.TreatAsCancel(r, o.IsOpen() && o.HasFirstCancel())
	if queued != nil && !queued.IsGatewayMade() {
		in.book.Reject(r, orders.Superseded(fix.RefusedPending, "a cancel of the order is already queued"))
		return nil
	}
	if queued != nil {
		in.book.EndUnsent(queued)
	}
	if o.State() == orders.Queued && !in.dialect.Layout(o.Opening().Type()).IsList { // a list is never split
		in.book.Withdraw(o, r)
		return nil
	}
	in.book.DropQueuedReplaces(o)
	in.cancels.Nudge(o) // if the gateway is cancelling the order, it must watch this cancel too
	return r
}
