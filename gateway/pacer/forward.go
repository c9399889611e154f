package pacer

import (
	"hash/fnv"
	"slices"
	"strconv"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

const (
	quoteCancel, crossCancel, listExecute fix.Type = "Z", "u", "L"
	quoteID, crossID, origCrossID         fix.Tag  = 117, 548, 551
)

// harmless lists the types that cannot trade though they may hold a quantity or a price: cancels,
// queries, requests for quotes, and answers to an execution.
var harmless = []fix.Type{
	fix.OrderCancelRequest, fix.OrderMassCancelRequest, fix.ListCancelRequest, quoteCancel, crossCancel,
	fix.OrderStatusRequest, "AF", "M", "a", "V", "c", "e", "R", "AH", "Q", "BN",
}

// amounts lists the tags of quantities and prices: of an order, a trade, a quote and a leg.
var amounts = []fix.Tag{
	fix.OrderQty, fix.CashOrderQty, fix.Price, fix.StopPx, fix.LastQty, fix.LastPx, 53, 132, 133, 134, 135, 566, 685, 687,
}

// mayTrade reports whether a message that is not known as an order might act as one.
func (in *submission) mayTrade() bool {
	return in.msgType == listExecute || !slices.Contains(harmless, in.msgType) && slices.ContainsFunc(amounts, in.has)
}

func (in *submission) has(tag fix.Tag) bool { return in.m.Get(tag) != nil }

// forward takes a message that is no order, and concerns no single one.
func (in *submission) forward() {
	sweeping := in.msgType == fix.OrderMassActionRequest || in.msgType == quoteCancel && !in.has(quoteID)
	isCancel := in.msgType == fix.ListCancelRequest || in.msgType == quoteCancel || in.msgType == crossCancel
	var hash string
	if !isCancel && in.clOrdID == "" {
		hash = in.fingerprint()
	}
	switch {
	case !in.ownsNamed(nil):
		in.refuse(status.UnknownOrder, namesAnother)
		return
	case sweeping && len(in.venue.strategies) > 1:
		in.refuse(status.Invalid, "the message could reach other strategies' orders on this venue session")
		return
	case in.msgType == fix.ListCancelRequest && in.cancelQueuedList():
		return
	case in.m.IsResent() && in.usedToday(fingerprint, hash):
		in.drop()
		return
	}
	r := in.strayRequest()
	if isCancel {
		r.treatAsCancel(in.isUrgentCancel())
	}
	r.order.retire(fingerprint, hash, 0)
	r.noteIDs(isCancel)
	if (in.has(fix.OrderQty) || in.has(fix.CashOrderQty)) && in.mayTrade() {
		in.admit(r, r.message)
	} else {
		in.admit(r)
	}
}

// fingerprint tells apart the messages that share a correlating ID, as the updates of a quote may.
// It is empty if there is no such ID.
func (in *submission) fingerprint() string {
	p := in.venue.p
	p.bare = in.m.AppendBare(p.bare[:0])
	correlates := false
	p.buf = p.buf[:0].Copy(p.bare, func(t fix.Tag) bool {
		correlates = correlates || slices.Contains(correlating, t)
		return t != fix.TransactTime && t != fix.Password && t != fix.NewPassword && t != fix.RawData
	})
	if !correlates {
		return ""
	}
	hash := fnv.New64a() // the same in every run
	_, _ = hash.Write(p.buf)
	return strconv.FormatUint(hash.Sum64(), 36)
}

// isUrgentCancel reports whether a cancel of a list, quote or cross names one of the sender's own.
func (in *submission) isUrgentCancel() bool {
	switch {
	case in.msgType == fix.ListCancelRequest:
		return in.hasUsed(fix.ListID, in.id(in.m.Get(fix.ListID)))
	case in.unvalued > 0: // it must not overtake what it is to cancel
		return false
	case in.msgType == quoteCancel:
		return !in.has(quoteID) || in.hasUsed(quoteID, string(in.m.Get(quoteID)))
	default:
		return in.hasUsed(crossID, string(in.m.Get(origCrossID)))
	}
}

// noteIDs has answers find their way back to r. Only an order brings a list into use, and a cancel
// brings nothing.
func (r *request) noteIDs(isCancel bool) {
	for tag, value := range fix.Fields(r.message) {
		if !slices.Contains(correlating, tag) && tag != fix.ListID && (tag != fix.ClOrdID || string(value) == r.id) {
			continue
		}
		var m marks
		if (isCancel && tag != fix.ClOrdID || tag == fix.ListID) && !r.order.owner.hasUsed(tag, string(value)) {
			m = borrowed
		}
		r.order.retire(tag, string(value), m)
	}
}
