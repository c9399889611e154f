package orders

import (
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/status"
)

var overtaken = Because(status.Overtaken, "a later replace of the order takes its place")

// overtake answers the queued replaces that a new one makes needless, and gives it the oldest one's place.
func (b *Book) overtake(r *Request) {
	for {
		earlier := r.queuedReplaceBefore()
		if earlier == nil || earlier.msgType != r.msgType || !b.dialect.Restates(r.message, earlier.message) {
			return
		}
		if earlier.id == r.order.LatestID() && earlier.id != "" { // its reject would bear the ID of the live order
			return
		}
		if r.origin.NowOrNever && !earlier.origin.NowOrNever { // it may be rejected at once, and then neither would leave
			return
		}
		b.Net(earlier)
		swapPlaces(r, earlier)
		b.fail(earlier, overtaken.Code, overtaken.text(), Withdrawn)
	}
}

func (r *Request) queuedReplaceBefore() *Request {
	for _, earlier := range slices.Backward(r.order.requests[:r.index()]) {
		switch {
		case earlier.kind != dialect.Replace:
		case earlier.stage == Waiting:
			return earlier
		default:
			return nil
		}
	}
	return nil
}

// swapPlaces exchanges the numbers of two requests of an order, by which the queue and the journal know them.
func swapPlaces(a, b *Request) {
	requests, i, j := a.order.requests, a.index(), b.index()
	requests[i], requests[j] = b, a
	a.number, b.number = b.number, a.number
	if a.tracking&stored != b.tracking&stored {
		a.tracking ^= stored
		b.tracking ^= stored
	}
}

// chain returns the replaces and cancels that have left and must fail if r does: they name the ID that r
// has yet to give the order, or that of another in the chain.
func (r *Request) chain() (chain []*Request) {
	if r.stage < Sent || !r.RenamesOrder() || r.has(outdated) {
		return nil
	}
	id := r.id
	for _, later := range r.order.requests[r.index()+1:] {
		if later.stage < Sent || later.origID != id || later.kind == dialect.StatusRequest {
			continue
		}
		chain = append(chain, later)
		if later.RenamesOrder() {
			id = later.id
		}
	}
	return chain
}

// IsLatestReplace reports whether r is a replace that no later one of its order can make up for.
func (r *Request) IsLatestReplace() bool {
	if r.kind != dialect.Replace || r.stage == Done {
		return false
	}
	chain := r.chain()
	return !slices.ContainsFunc(r.order.requests[r.index()+1:], func(later *Request) bool {
		_, isChained := slices.BinarySearchFunc(chain, later, byArrival)
		return later.kind == dialect.Replace && !later.has(mustFail) && !isChained
	})
}

// Outgoing returns the bytes to send for a strategy's request, which name the order as the venue knows it.
func (b *Book) Outgoing(r *Request) []byte {
	if id := b.nameFor(r); id != r.origID {
		b.readdress(r, id)
	}
	return r.message
}

// readdress has a strategy's message name its order by the given ClOrdID, and by its present OrderID.
func (b *Book) readdress(r *Request, id string) {
	layout := b.dialect.Layout(r.msgType)
	naming := layout.OrigID
	if r.kind == dialect.StatusRequest {
		naming = layout.ID
	}
	b.Address(r, id)
	r.message = dialect.Rewrite(make(fix.Builder, 0, len(r.message)+len(id)), r.message, func(b fix.Builder, tag fix.Tag, value []byte) fix.Builder {
		switch {
		case tag == naming:
			return b.String(tag, id)
		case tag == layout.ID && r.firstID != "":
			return b.String(tag, r.id)
		case tag == layout.OrderID && r.order.orderID != "": // some venues give a replaced order a new one
			return b.String(tag, r.order.orderID)
		default:
			return b.Bytes(tag, value)
		}
	})
}

// IsMisnamed reports whether a refusal of a strategy's cancel is the gateway's doing: it had the cancel
// name a replace, which has since failed, been ignored, or given the order another OrderID.
func (b *Book) IsMisnamed(r *Request, why dialect.Reason) bool {
	o := r.order
	if r.kind != dialect.Cancel || r.IsGatewayMade() || !r.IsNamedAhead() {
		return false
	}
	if r.origID != o.id {
		return r.has(mustFail) || why == dialect.UnknownOrder
	}
	orderID := fix.Find(r.message, b.dialect.Layout(r.msgType).OrderID)
	return orderID != nil && o.orderID != "" && string(orderID) != o.orderID
}

// Correct queues a misnamed cancel again. It takes a new ClOrdID, since the venue has seen its first.
func (b *Book) Correct(r *Request) {
	o := r.order
	id := o.LatestID()
	if id == r.origID { // the venue has confirmed that replace, or else ignored it
		id = o.id
	}
	if r.id != "" && r.id != o.id {
		b.retire(o, fix.ClOrdID, r.id, 0)
		r.firstID = r.FirstID()
		r.id = b.dialect.NewID()
		b.claim(o, fix.ClOrdID, r.id, 0)
	}
	r.flags &^= mustFail
	b.readdress(r, id)
	b.TreatAsCancel(r, false) // the order has had its slot of the reserve
	b.DropQueuedReplaces(o)
	b.Enqueue(r)
}

// nameFor returns the ClOrdID by which a strategy's request is to name its order. For a replace or cancel
// FIX prescribes the latest that was sent and not refused, which a strategy behind a queue cannot know.
func (b *Book) nameFor(r *Request) string {
	o := r.order
	if r.origID == "" || r.origID == o.LatestID() {
		return r.origID
	}
	switch named := b.Lookup(fix.ClOrdID, r.origID); {
	case named.has(unsent) && r.origID != o.id:
		return o.LatestID()
	case r.kind == dialect.StatusRequest, named.Order != o, o.IsStandIn():
		return r.origID
	case r.origID == o.id && !o.IsLatestIDLikely(r):
		return r.origID
	default:
		return o.LatestID()
	}
}

// IsLatestIDLikely reports whether a request should name the order by LatestID rather than by its confirmed
// ID. It should not if the replace may not have arrived, nor once a cancel has failed: a replace that the
// venue has ignored must not keep the order from being cancelled.
func (o *Order) IsLatestIDLikely(r *Request) bool {
	return !o.IsDeliveryUnsure() && (r.kind != dialect.Cancel || !o.IsCancelTried())
}
