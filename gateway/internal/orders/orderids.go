package orders

import (
	"strings"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
)

// MayReachAnother reports whether a strategy's message, if it left now, could reach another strategy's
// order through an OrderID. The venue gives an order that ID before the gateway learns of it, so this can
// only be told as the message leaves.
func (b *Book) MayReachAnother(r *Request) bool {
	if len(b.owners) == 1 || r.IsGatewayMade() || !b.goesByOrderID(r) {
		return false
	}
	layout := b.dialect.Layout(r.msgType)
	for tag, value := range fix.Fields(r.message) {
		isOrderID := tag == layout.OrderID || b.dialect.IDKind(tag) == fix.OrderID
		if !isOrderID || string(value) == r.order.orderID {
			continue
		}
		e := b.Lookup(fix.OrderID, string(value))
		isKnown := e.Owner != nil && !e.has(mentioned)
		if isKnown && e.Owner != r.Owner() {
			return true
		}
		if !isKnown && (b.respellsAnothers(string(value), r.Owner()) || b.othersAwaitOrderID(r.Owner())) {
			return true
		}
	}
	return false
}

// respellsAnothers reports whether a venue that reads OrderIDs as numbers or UUIDs could take id for that of
// another strategy's order.
func (b *Book) respellsAnothers(id string, sender *Owner) bool {
	id = strings.TrimSpace(id)
	for _, spelling := range []string{strings.TrimLeft(id, "+0"), strings.ToLower(id), strings.ToUpper(id)} {
		if e := b.Lookup(fix.OrderID, spelling); e.Order != nil && e.Owner != sender && !e.has(mentioned) {
			return true
		}
	}
	return false
}

// goesByOrderID reports whether the venue would find what a message is about by an OrderID in it. The
// standard OrderID(37) only stands in for a ClOrdID; a venue's own tag for it goes first.
func (b *Book) goesByOrderID(r *Request) bool {
	layout := b.dialect.Layout(r.msgType)
	switch {
	case r.kind == dialect.NewOrder && !layout.AlsoCancels:
		return false
	case r.kind == dialect.Other || layout.OrderID != fix.OrderID:
		return true
	case r.kind == dialect.StatusRequest:
		return fix.Find(r.message, layout.ID) == nil
	default:
		return fix.Find(r.message, layout.OrigID) == nil
	}
}

// othersAwaitOrderID reports whether the venue may have given an order of another strategy an OrderID
// that it has yet to report.
func (b *Book) othersAwaitOrderID(sender *Owner) bool {
	bringsID := func(r *Request) bool {
		return r.stage >= Sent && (r.kind == dialect.NewOrder && r.order.orderID == "" || r.RenamesOrder())
	}
	for _, owner := range b.owners {
		if owner == sender {
			continue
		}
		for o := range owner.store.active.Values() {
			if o.Find(bringsID) != nil {
				return true
			}
		}
	}
	return false
}

// refusedOrderID returns the OrderID by which to refuse a request that has no ID of its own, or "" if the
// IDs of its order will do. Those would say nothing, or declare one of the sender's live orders unknown.
func (b *Book) refusedOrderID(r *Request, code fix.Refusal) string {
	layout := b.dialect.Layout(r.msgType)
	if layout.ID != 0 {
		return ""
	}
	id := string(fix.Find(r.message, layout.OrderID))
	namesNothing := r.origID == "" && r.order.orderID == ""
	isAtFault := code == fix.RefusedUnknownOrder && !b.Lookup(fix.OrderID, id).IsUsedBy(r.Owner())
	if namesNothing || isAtFault {
		return id
	}
	return ""
}
