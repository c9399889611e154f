package orders

import (
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
)

// IsHearsay reports whether the gateway has only its strategy's word that the order may be at the venue.
func (o *Order) IsHearsay() bool { return o.has(hearsay) }

// IsHearsayID reports whether an ID is such an order's, or that of an unknown replace of an order from before the gateway.
func (o *Order) IsHearsayID(id string) bool {
	if id == o.id {
		return o.IsHearsay()
	}
	r := o.SentAs(id)
	return r != nil && r.stage == Unknown && r.RenamesOrder() && (o.IsHearsay() || !o.owner.MayHaveSent(o.id))
}

// MarkHearsay notes that the orders of a message come from a resend, and not from the gateway's own record.
func (b *Book) MarkHearsay(lead *Request) {
	for r := range lead.Parts() {
		if o := r.order; o.Opening() == r {
			b.edit(o, func() { o.flags |= hearsay })
		}
	}
}

// TrimUnknownReplaces stops following an order's oldest unknown replace once it has very many, as when a strategy
// resends a day of quoting. Each step of an order's handling reads all its requests, and the latest matter most.
func (b *Book) TrimUnknownReplaces(o *Order) {
	const mostRequests = 256
	if len(o.requests) <= mostRequests {
		return
	}
	oldest := o.Find(func(r *Request) bool { return r.kind == dialect.Replace && r.stage == Unknown })
	if oldest == nil {
		return
	}
	question := o.Find(func(r *Request) bool {
		return r.IsGatewayMade() && r.kind == dialect.StatusRequest && r.origID == oldest.id
	})
	if question != nil && oldest.RenamesOrder() {
		b.End(question)
	}
	oldest.flags |= outdated // its end is no failure, so the later ones may still hold
	b.End(oldest)
}

// confirmHearsay follows the venue's word that it holds, or held, such an order.
func (b *Book) confirmHearsay(o *Order) {
	b.edit(o, func() { o.flags &^= hearsay })
	if r := o.LastCancel(); r != nil && r.stage == Waiting && o.HasFirstCancel() {
		b.TreatAsCancel(r, true)
	}
}

// Rename takes one of an order's IDs to be spelled otherwise at the venue. The old spelling still leads to the order.
func (b *Book) Rename(o *Order, from, to string) {
	for r := range o.Requests() {
		if r.id == from {
			r.id = to
			b.requestChanged(r)
		}
		if r.origID == from && r.stage == Unknown {
			b.Address(r, to)
		}
	}
	if o.id == from {
		b.SetID(o, to)
		return
	}
	b.retire(o, fix.ClOrdID, from, 0)
	b.claim(o, fix.ClOrdID, to, 0)
}
