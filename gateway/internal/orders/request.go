package orders

import (
	"cmp"
	"iter"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
)

// Request is one message from a strategy, or one that the gateway makes, from its arrival until it is
// answered. A list is one request for each of its orders; the first, its lead, stands for the message.
type Request struct {
	order      *Order
	lead, next *Request // the parts of its message
	number     uint64
	msgType    fix.Type
	id, origID string
	message    []byte // bare; kept only while it may still be sent
	terms      *Terms // of a replace, for when it is confirmed
	price      string
	echo       string // see Echo
	firstID    string // of a cancel that has left again under another
	origin     Origin
	overlap    *overlap

	seq         int    // the MsgSeqNum that it left under; 0 if that means nothing any more
	position    uint64 // see Position
	kind        dialect.Kind
	stage       Stage
	delivery    Delivery
	flags       requestFlags
	tracking    tracking
	wasInFlight bool // see MayHaveLeft

	unknownBytes int32 // see tallyUnknown
}

// Origin is where and when a request came from.
type Origin struct {
	Ref  uint64        // comes back with the Decision
	Seq  int           // the strategy's MsgSeqNum
	Born time.Duration // when its strategy first sent it
	// NowOrNever has it rejected unless it fits at once.
	NowOrNever bool
	// ByHand says that an operator sent it, so its age does not rest on the strategy's clock.
	ByHand bool
	// ReusedID says that its ClOrdID was in use on an earlier day, so a report of that ID proves nothing.
	ReusedID bool
}

// Stage is how far a request has come. Its values are stored.
type Stage uint8

// The stages.
const (
	Arrived Stage = 0 // it is being checked
	Waiting Stage = 1 // in the queue
	Sent    Stage = 2 // in flight
	Unknown Stage = 3 // the gateway cannot tell whether the venue got it
	Done    Stage = 4 // it is answered, or never will be
)

// Delivery is what has been learned of a message in flight. Its values are stored.
type Delivery uint8

// What can be learned.
const (
	UnderWay     Delivery = 0
	NotReceived  Delivery = 1 // the venue has said that it never got it
	Skipped      Delivery = 2 // it, or its answer, may have been gap-filled or cut off by a reset
	Acknowledged Delivery = 3 // a report has named it, though not answered it
)

type requestFlags uint16

const (
	priority     requestFlags = 1 << iota // goes first, and may use the reserve
	neverExpires                          // a cancel of any kind, or one of the gateway's own requests
	gatewayMade
	mayTrade
	undecided  // its strategy's Decision is still to come
	outdated   // a replace that the venue has gone past, or a status request whose answer a trade may have overtaken
	namedAhead // the gateway has had it name a replace that was not yet confirmed
	mustFail   // it names a replace that has failed, or one that must fail itself
	misnames   // see Misnames
)

func (r *Request) has(f requestFlags) bool { return r.flags&f != 0 }

// Backdate makes a queued message older.
func (r *Request) Backdate(by time.Duration) { r.origin.Born -= by }

// Order returns the order that the request is about.
func (r *Request) Order() *Order { return r.order }

// Owner returns the strategy that the request is from, or is made for.
func (r *Request) Owner() *Owner { return r.order.owner }

// Lead returns the request that stands for r's message.
func (r *Request) Lead() *Request { return r.lead }

// Parts yields r and the requests that follow it in its list.
func (r *Request) Parts() iter.Seq[*Request] {
	return func(yield func(*Request) bool) {
		for part := r; part != nil; part = part.next {
			if !yield(part) {
				return
			}
		}
	}
}

// IsList reports whether r's message holds several orders.
func (r *Request) IsList() bool { return r.lead.next != nil }

// Number counts the requests of the whole gateway, in order of arrival. A replace has the number of
// the one that it has overtaken.
func (r *Request) Number() uint64 { return r.number }

// MayHaveLeft reports whether the request is, or ever was, in flight.
func (r *Request) MayHaveLeft() bool { return r.wasInFlight || r.stage == Sent || r.stage == Unknown }

// Type returns the MsgType(35).
func (r *Request) Type() fix.Type { return r.msgType }

// Kind returns what the request does to its order.
func (r *Request) Kind() dialect.Kind { return r.kind }

// ID returns the request's own ClOrdID. A status request has none, nor at some venues a cancel or replace.
func (r *Request) ID() string { return r.id }

// FirstID returns the ClOrdID that the request came with, which its answer must bear.
func (r *Request) FirstID() string { return cmp.Or(r.firstID, r.id) }

// OrigID returns the ClOrdID by which the request names its order.
func (r *Request) OrigID() string { return r.origID }

// Terms returns those of a replace.
func (r *Request) Terms() *Terms { return r.terms }

// Price returns the Price(44) of a request that can trade, as its strategy spelled it.
func (r *Request) Price() string { return r.price }

// RenamesOrder reports whether the request is a replace that gives its order another ClOrdID.
func (r *Request) RenamesOrder() bool {
	return r.kind == dialect.Replace && r.id != "" && r.id != r.order.id
}

// OnlyReduces reports whether the request is a replace that the venue refuses if it would add risk.
func (r *Request) OnlyReduces() bool { return r.Owner().dialect.Layout(r.msgType).OnlyReduces }

// HasOtherUnits reports whether an order's fields, in this request, give its quantity in other units than
// the venue's reports will.
func (r *Request) HasOtherUnits(fields []byte) bool {
	return r.Owner().dialect.Layout(r.msgType).HasOtherUnits(fields)
}

// Echo returns the request's Text(58), if a reject that repeated it could be misread.
func (r *Request) Echo() string { return r.echo }

// Message returns the bare message, while it may still be sent.
func (r *Request) Message() []byte { return r.message }

// IsLarge reports whether the message is far larger than a cancel needs to be.
func (r *Request) IsLarge() bool { return len(r.message) > 4<<10 }

// CanBeSentAgain reports whether a request that has left can be queued again.
func (r *Request) CanBeSentAgain() bool { return r.IsGatewayMade() || len(r.message) > 0 }

// Origin returns where and when the request came from.
func (r *Request) Origin() Origin { return r.origin }

// Stage returns how far the request has come.
func (r *Request) Stage() Stage { return r.stage }

// Delivery returns what has been learned since it left.
func (r *Request) Delivery() Delivery { return r.delivery }

// Seq returns the MsgSeqNum that it left under, or 0 if that means nothing any more.
func (r *Request) Seq() int { return r.seq }

// Position returns how many messages the venue session had been sent once this one had left, or 0 if
// it left in an earlier run.
func (r *Request) Position() uint64 { return r.position }

// HasPriority reports whether the request goes first, and may use a limit's reserve.
func (r *Request) HasPriority() bool { return r.has(priority) }

// NeverExpires reports whether the request waits for as long as it takes.
func (r *Request) NeverExpires() bool { return r.has(neverExpires) }

// IsGatewayMade reports whether the request is the gateway's own, which no strategy knows of.
func (r *Request) IsGatewayMade() bool { return r.has(gatewayMade) }

// IsNamedAhead reports whether the gateway had the request name a replace that the venue had yet to
// confirm. If the venue then knows no such order, that may be for its old OrderID or terms.
func (r *Request) IsNamedAhead() bool { return r.has(namedAhead) }

// Misnames reports whether the request gives its order another symbol, direction or OrderID than that has.
// The venue may then deny an order that it holds.
func (r *Request) Misnames() bool { return r.has(misnames) }

// MayTrade reports whether the request can lead to a trade.
func (r *Request) MayTrade() bool { return r.has(mayTrade) }

// IsOrderOrReplace reports whether the request states an order's terms, first or anew.
func (r *Request) IsOrderOrReplace() bool {
	return r.kind == dialect.NewOrder || r.kind == dialect.Replace
}

// IsCancel reports whether the request cancels anything: an order, a list, quotes, or in bulk.
func (r *Request) IsCancel() bool { return r.has(neverExpires) && r.kind != dialect.StatusRequest }

// IsRepeatable reports whether sending the request twice would do no harm, and need no status to be
// asked for: it only asks, or cancels in bulk.
func (r *Request) IsRepeatable() bool {
	return r.kind == dialect.StatusRequest || r.kind == dialect.Other && r.IsCancel()
}
