package intake

import (
	"cmp"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/status"
)

// bulkCancel takes a mass cancel, or a cancel of a list, of quotes or of a cross.
func (in *submission) bulkCancel(bulk *dialect.BulkCancel, message []byte) *orders.Request {
	isMassCancel := in.Message.Type() == fix.OrderMassCancelRequest
	switch {
	case isMassCancel && (!in.has(fix.MassCancelRequestType) || bulk.LacksScope()):
		return in.refuse(status.Invalid, "the mass cancel does not say which orders it covers")
	case isMassCancel && in.isSessionShared():
		return in.cancelSingly(bulk, message)
	case !in.ownsNamed(nil):
		return in.refuse(status.UnknownOrder, namesAnother)
	case bulk.Target == dialect.Orders && in.isSessionShared():
		return in.refuse(status.Invalid, reachesOthers)
	case bulk.Target == dialect.List && in.withdrawList(bulk.ID):
		return in.drop()
	}
	if bulk.Target == dialect.Orders {
		in.withdrawCovered(bulk)
	}
	in.withdrawNamed(bulk)
	namesOwn := bulk.GoesByScope() || bulk.Target == dialect.Batch || in.book.Lookup(bulk.IDTag, bulk.ID).IsUsedBy(in.owner)
	r := in.standInRequest(message, true)
	in.book.TreatAsCancel(r, namesOwn && in.isFirst(bulk))
	return r
}

// withdrawList withdraws a list that has not left, and reports whether there was one.
func (in *submission) withdrawList(id string) bool {
	o := in.book.Lookup(fix.ListID, id).Order
	if o == nil || o.State() != orders.Queued || !in.dialect.Layout(o.Opening().Type()).IsList {
		return false
	}
	in.book.Withdraw(o, nil)
	return true
}

// withdrawCovered takes back the queued orders and replaces that a mass cancel would otherwise overtake.
func (in *submission) withdrawCovered(bulk *dialect.BulkCancel) {
	for _, lead := range in.owner.QueuedMessages() {
		for r := range lead.Parts() {
			o := r.Order()
			switch {
			case r.Stage() != orders.Waiting || !bulk.Covers(r.Type(), o.Terms().Fields()):
			case r.Kind() == dialect.NewOrder:
				in.book.Withdraw(o, nil)
			case r.Kind() == dialect.Replace:
				in.book.DropQueuedReplaces(o)
			}
		}
	}
}

// withdrawNamed does the same for a batch of cancels.
func (in *submission) withdrawNamed(bulk *dialect.BulkCancel) {
	for _, named := range bulk.Named {
		o := cmp.Or(in.book.Lookup(fix.ClOrdID, named.ClOrdID).Order, in.book.Lookup(fix.OrderID, named.OrderID).Order)
		switch {
		case o == nil:
		case o.State() == orders.Queued:
			in.book.Withdraw(o, nil)
		default:
			in.book.DropQueuedReplaces(o)
		}
	}
}

// cancelSingly carries out a mass cancel on a shared session, so that it cannot reach the orders of others.
func (in *submission) cancelSingly(bulk *dialect.BulkCancel, message []byte) *orders.Request {
	if !bulk.IsJudged() || !in.dialect.HasMassCancelReport() {
		return in.refuse(status.Invalid, "this kind of mass cancel cannot be confined to one strategy's orders")
	}
	covered := in.cancels.ForceCovered(in.owner, bulk, message)
	r := in.book.NewRequest(in.book.NewStandIn(in.owner, "", in.book.TermsOf(message)), in.draft(message))
	in.book.Tell(in.owner, in.dialect.MassCancelReport(r.ID(), in.Message.Char(fix.MassCancelRequestType), covered, r.Order().Terms().Fields()))
	in.book.Net(r)
	in.book.EndUnsent(r)
	return nil
}
