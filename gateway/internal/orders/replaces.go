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

// IsLatestReplace reports whether r is a replace that no later one of its order follows.
func (r *Request) IsLatestReplace() bool {
	isReplace := func(r *Request) bool { return r.kind == dialect.Replace }
	return isReplace(r) && r.stage != Done && !slices.ContainsFunc(r.order.requests[r.index()+1:], isReplace)
}

// Outgoing returns the bytes to send for a strategy's request, which name the order as the venue knows it.
func (b *Book) Outgoing(r *Request) []byte {
	id := b.nameFor(r)
	if id == r.origID {
		return r.message
	}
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
		case tag == layout.OrderID && r.order.orderID != "": // some venues give a replaced order a new one
			return b.String(tag, r.order.orderID)
		default:
			return b.Bytes(tag, value)
		}
	})
	return r.message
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

// IsLatestIDLikely reports whether a request had better name the order by LatestID than by the confirmed
// one. It had not if the replace may have gone astray, nor once a cancel has failed: a replace that the
// venue has ignored must not close the way out.
func (o *Order) IsLatestIDLikely(r *Request) bool {
	return !o.IsInDoubt() && (r.kind != dialect.Cancel || !o.IsCancelTried())
}
