package orders

import (
	"cmp"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
)

// setStage is the one place where a request's stage changes.
func (b *Book) setStage(r *Request, stage Stage) {
	before := r.stage
	r.wasInFlight = r.MayHaveLeft()
	r.tallyUnknown(-1)
	r.stage = stage
	r.tallyUnknown(+1)
	b.requestChanged(r)
	if before == Waiting && stage != Waiting {
		b.letFollowersGo(r)
	}
	if before == Unknown || stage == Unknown {
		b.reviewUnknown(r.order)
	}
	if r.kind == dialect.Replace {
		b.reviewReopening(r.order)
	}
}

// tallyUnknown adds a request to its owner's UnknownBytes, or with -1 takes it off.
func (r *Request) tallyUnknown(by int) {
	const each = 1 << 10 // with its order, and the question about it
	if r.stage != Unknown {
		return
	}
	if r.unknownBytes == 0 { // its order's terms may change meanwhile
		r.unknownBytes = int32(each + len(cmp.Or(r.terms, r.order.terms).fields) + len(r.echo))
	}
	r.Owner().unknownBytes += by * int(r.unknownBytes)
}

// reviewUnknown keeps an order unknown for as long as one of its requests is.
func (b *Book) reviewUnknown(o *Order) {
	isUnknown := o.Find(func(r *Request) bool { return r.stage == Unknown }) != nil
	if isUnknown == o.IsUnknown() {
		return
	}
	b.edit(o, func() { o.flags ^= unknown })
	for r := range o.Requests() {
		isQuestion := r.IsGatewayMade() && r.kind == dialect.StatusRequest && r.stage == Waiting
		if isQuestion && !isUnknown && o.status != dialect.PendingNew {
			b.End(r) // there is no need to ask any more
		}
	}
}

// Enqueue makes a message wait for its slots. Of an order's replaces, the latest wins.
func (b *Book) Enqueue(lead *Request) {
	if lead.kind == dialect.Replace && lead.stage == Arrived {
		b.overtake(lead)
	}
	for r := range lead.Parts() {
		r.seq = 0
		b.setStage(r, Waiting)
	}
	b.findOverlap(lead)
}

// Address has a request name its order by the given ClOrdID.
func (b *Book) Address(r *Request, origID string) {
	r.origID = origID
	r.flags &^= namedAhead
	if origID != r.order.id && r.order.SentAs(origID) != nil {
		r.flags |= namedAhead
	}
	b.requestChanged(r)
}

// Subject describes the order for one of the gateway's own requests, which names it by the given ID. It
// leaves out an OrderID that the venue has since given to another order.
func (b *Book) Subject(o *Order, id string) dialect.Subject {
	s := dialect.Subject{ClOrdID: id, OrderID: o.orderID, Terms: o.terms.fields}
	holder := b.Lookup(fix.OrderID, o.orderID).Order
	if holder != nil && holder != o && holder.MayBeFor(o.terms.Get(fix.Symbol)) {
		s.OrderID = ""
	}
	return s
}

// MarkSent notes that a message has left under a MsgSeqNum, at a position in the session's history.
func (b *Book) MarkSent(lead *Request, seq int, position uint64) {
	b.decide(lead, Decision{Outcome: OutcomeSent})
	if !lead.NeverExpires() || lead.IsLarge() {
		lead.message = nil // only a cancel is worth keeping, to be sent again
	}
	for r := range lead.Parts() {
		r.seq = seq
		r.position = position
		r.delivery = UnderWay
		b.setStage(r, Sent)
		b.noteLeft(r)
	}
}

// noteLeft moves the order on, as one of its requests has left or may have.
func (b *Book) noteLeft(r *Request) {
	o := r.order
	switch r.kind {
	case dialect.NewOrder:
		b.Apply(o, Leaves)
	case dialect.Cancel:
		b.edit(o, func() { o.flags |= cancelTried })
	default:
	}
}

// MarkPossiblySent puts a message in flight that is not sent now, since it may have left before.
func (b *Book) MarkPossiblySent(lead *Request) {
	b.Net(lead)
	for r := range lead.Parts() {
		b.setStage(r, Sent)
		if r.kind == dialect.NewOrder {
			b.Apply(r.order, Leaves)
		}
	}
}

// MarkUnknown gives up on knowing whether a request arrived.
func (b *Book) MarkUnknown(r *Request) {
	r.message = nil
	if r.kind != dialect.NewOrder {
		r.seq = 0 // a late report may revive it, after a reset has given its number to another
	}
	b.setStage(r, Unknown)
	b.noteUntried(r)
}

// SetDelivery notes what has been learned of a message in flight.
func (b *Book) SetDelivery(lead *Request, d Delivery) {
	if d == Acknowledged && (lead.delivery == NotReceived || lead.delivery == Skipped) {
		d = Skipped // a list has arrived after all, but the answers for its other orders may not have
	}
	lead.delivery = d
	for r := range lead.Parts() {
		if r.stage == Sent {
			r.delivery = d
			b.requestChanged(r)
		}
	}
}

// ForgetSeq notes that a reset has robbed a message's MsgSeqNum of its meaning.
func (b *Book) ForgetSeq(lead *Request) {
	for r := range lead.Parts() {
		r.seq = 0
		b.requestChanged(r)
	}
}

// Requeue queues a cancel, or one of the gateway's own requests, that is known not to have arrived.
func (b *Book) Requeue(r *Request) {
	if r.kind == dialect.Cancel {
		b.TreatAsCancel(r, r.HasPriority() && r.order.IsOpen())
	}
	b.noteUntried(r)
	b.Enqueue(r)
}

// noteUntried gives an order its first cancel back, if that may not have reached the venue.
func (b *Book) noteUntried(r *Request) {
	if o := r.order; r.kind == dialect.Cancel && r.HasPriority() {
		b.edit(o, func() { o.flags &^= cancelTried })
	}
}
