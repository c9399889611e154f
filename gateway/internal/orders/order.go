package orders

import (
	"iter"
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
)

// Key numbers a strategy's orders, oldest first.
type Key uint32

// Order is one order through all its replaces. It is held until it is finished and its requests are
// answered. Its IDs are as the venue sees them, with the strategy's id_prefix.
type Order struct {
	owner     *Owner
	id        string // the ClOrdID that the venue last confirmed, or else the first
	orderID   string
	terms     *Terms
	price     string
	born      time.Duration // when the gateway first knew of it; negative if that was not recorded
	fill      []byte        // CumQty(14), AvgPx(6) and LeavesQty(151), once it has traded
	requests  []*Request    // queued or unanswered, in order of arrival
	room      [1]*Request   // for requests, which are seldom more
	cancels   int32         // how many of them are cancels
	key       Key
	flags     orderFlags
	state     State
	status    dialect.OrdStatus // the last that the venue reported
	tracking  tracking
	reopening bool // MayReopen, as its owner has counted it
}

type orderFlags uint16

const (
	standIn     orderFlags = 1 << iota // it began as a placeholder, and has never been open
	external                           // it is a stand-in whose ID was never seen before
	gtc                                // good beyond the day
	forceCancel                        // the gateway cancels it until it is finished
	cancelTried                        // a cancel of it has left
	unknown                            // one of its requests is at stage Unknown
	freesID                            // it ended unseen, probably on an earlier day
	mayRecount                         // it was amended after it had traded
	adopted                            // and no report has confirmed its CumQty since
	hearsay                            // see IsHearsay
)

func (o *Order) has(f orderFlags) bool { return o.flags&f != 0 }

// Owner returns the strategy whose order this is.
func (o *Order) Owner() *Owner { return o.owner }

// Key returns the order's number among its owner's.
func (o *Order) Key() Key { return o.key }

// ID returns the ClOrdID that the venue last confirmed, or else the first.
func (o *Order) ID() string { return o.id }

// OrderID returns the venue's ID of the order, if it has given one.
func (o *Order) OrderID() string { return o.orderID }

// Terms returns what a cancel must repeat.
func (o *Order) Terms() *Terms { return o.terms }

// Price returns the order's Price(44), as its strategy spelled it.
func (o *Order) Price() string { return o.price }

// CumQty returns how much has been filled, as the venue spelled it, or nil. The next report overwrites it.
func (o *Order) CumQty() []byte { return fix.Find(o.fill, fix.CumQty) }

// Born returns when the gateway first knew of the order, if that was recorded.
func (o *Order) Born() (at time.Duration, ok bool) { return o.born, o.born >= 0 }

// State returns where the order stands.
func (o *Order) State() State { return o.state }

// Status returns the last OrdStatus(39) that the venue reported, or else PendingNew.
func (o *Order) Status() dialect.OrdStatus { return o.status }

// IsOpen reports whether the order may yet trade.
func (o *Order) IsOpen() bool { return o.state.IsOpen() }

// IsStandIn reports whether this record only stands in for something that the gateway does not hold.
func (o *Order) IsStandIn() bool { return o.has(standIn) }

// IsExternal reports whether it stands in for an order that the gateway has never seen.
func (o *Order) IsExternal() bool { return o.has(external) }

// IsGTC reports whether the order is good beyond the day.
func (o *Order) IsGTC() bool { return o.has(gtc) }

// IsUnknown reports whether the gateway cannot tell if one of the order's requests arrived.
func (o *Order) IsUnknown() bool { return o.has(unknown) }

// NeedsCancel reports whether the order is open, and the gateway is to cancel it.
func (o *Order) NeedsCancel() bool { return o.IsOpen() && o.isForceCancelled() }

// IsCancelTried reports whether a cancel of the order has left.
func (o *Order) IsCancelTried() bool { return o.has(cancelTried) }

// MayBeFor reports whether the order's symbol is the given one, as far as both are known. Some venues
// count OrderIDs for each symbol.
func (o *Order) MayBeFor(symbol []byte) bool {
	return !dialect.Contradicts(fix.Find(o.terms.fields, fix.Symbol), symbol)
}

// Requests yields the order's requests, oldest first. The loop may end any of them.
func (o *Order) Requests() iter.Seq[*Request] {
	return func(yield func(*Request) bool) {
		var few [4]*Request
		for _, r := range append(few[:0], o.requests...) {
			if r.stage != Done && !yield(r) {
				return
			}
		}
	}
}

// Find returns the oldest of the order's requests that matches, or nil.
func (o *Order) Find(matches func(*Request) bool) *Request {
	if i := slices.IndexFunc(o.requests, matches); i >= 0 {
		return o.requests[i]
	}
	return nil
}

// Opening returns the request that opens the order, until that is answered.
func (o *Order) Opening() *Request {
	if len(o.requests) > 0 && o.requests[0].kind == dialect.NewOrder {
		return o.requests[0]
	}
	return nil
}

// LastCancel returns the latest cancel of the order that is queued or unanswered, or nil.
func (o *Order) LastCancel() *Request {
	if o.cancels == 0 {
		return nil
	}
	for _, r := range slices.Backward(o.requests) {
		if r.kind == dialect.Cancel {
			return r
		}
	}
	return nil
}

// sentSoFar yields the requests that have left, or may have. A replace never overtakes a queued one,
// so the search can stop there.
func (o *Order) sentSoFar(yield func(*Request) bool) {
	for _, r := range o.requests {
		if r.stage == Waiting && r.kind == dialect.Replace {
			return
		}
		if r.stage >= Sent && !yield(r) {
			return
		}
	}
}

// SentAs returns the unanswered request that left under the given ClOrdID, or nil.
func (o *Order) SentAs(id string) *Request {
	for r := range o.sentSoFar {
		if r.id == id && id != "" {
			return r
		}
	}
	return nil
}

// LatestID returns the ID that the venue knows the order by, if it accepts all that it still can.
func (o *Order) LatestID() string {
	id := o.id
	for r := range o.sentSoFar {
		if r.RenamesOrder() && !r.has(outdated|mustFail) {
			id = r.id
		}
	}
	return id
}

// IsDeliveryUnsure reports whether one of the order's requests, or its answer, may not have arrived. That
// holds before recovery has marked the order as unknown, too.
func (o *Order) IsDeliveryUnsure() bool {
	return o.Find(func(r *Request) bool {
		mayNotHaveArrived := r.lead.delivery == NotReceived || r.lead.delivery == Skipped
		return r.stage == Unknown || r.stage == Sent && r.kind != dialect.StatusRequest && mayNotHaveArrived
	}) != nil
}

// IsAskedByOwner reports whether the strategy waits for the answer to a status request.
func (o *Order) IsAskedByOwner() bool {
	return o.Find(func(r *Request) bool {
		return r.kind == dialect.StatusRequest && r.stage == Sent && !r.IsGatewayMade()
	}) != nil
}
