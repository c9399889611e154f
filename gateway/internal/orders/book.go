// Package orders knows whose each order is and what state it is in. A Book holds the orders of one
// venue session with their requests, and an index of every ID that has been used there.
//
// All changes go through the Book's methods, which note them for the journal and for the core. The
// Book calls no other part: what it has to tell strategies, and which orders and requests have
// changed, is collected for the core to take.
package orders

import (
	"hash/maphash"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/dialect"
)

// Shared is what the books of one gateway have in common.
type Shared struct {
	clock    *clock.Clock
	arrivals uint64 // numbers the requests
	memory   memory
	terms    termsCache
}

// NewShared returns what is needed to make books that remember, together, so many finished orders.
func NewShared(c *clock.Clock, remember int) *Shared {
	return &Shared{clock: c, memory: memory{bound: remember}, terms: termsCache{seed: maphash.MakeSeed()}}
}

// Book holds the orders of one venue session. It is not safe for concurrent use.
type Book struct {
	clock    *clock.Clock
	arrivals *uint64
	memory   *memory
	terms    *termsCache
	dialect  *dialect.Dialect

	owners  []*Owner
	ids     index
	changes changes
	outbox  outbox

	nextAging  time.Duration     // see forgetAged
	isOutdated func(*Trade) bool // see JudgeTradesBy
}

// NewBook returns an empty book.
func (s *Shared) NewBook(d *dialect.Dialect) *Book {
	return &Book{clock: s.clock, arrivals: &s.arrivals, memory: &s.memory, terms: &s.terms, dialect: d, ids: newIndex()}
}

// Owners returns the strategies that trade on the session.
func (b *Book) Owners() []*Owner { return b.owners }

// Details are what a new record of an order starts with.
type Details struct {
	ID    string
	Terms *Terms
	Price string
	GTC   bool
}

// NewOrder enters an order that a strategy has sent, as Queued.
func (b *Book) NewOrder(owner *Owner, d Details) *Order { return b.enter(owner, d, Queued, 0) }

// NewStandIn enters a record for something that the gateway does not hold. If that is an order that
// it once held, the record starts in the state in which that ended.
func (b *Book) NewStandIn(owner *Owner, id string, terms *Terms) *Order {
	flags := standIn
	known := b.Lookup(fix.ClOrdID, id)
	if id != "" && !known.IsUsedBy(owner) {
		flags |= external
	}
	o := b.enter(owner, Details{ID: id, Terms: terms}, known.LastState(), flags)
	if o.state.IsFinished() {
		b.edit(o, func() { o.status = known.ending })
	}
	return o
}

func (b *Book) enter(owner *Owner, d Details, state State, flags orderFlags) *Order {
	if d.GTC {
		flags |= gtc
	}
	o := &Order{owner: owner, key: owner.store.newKey(), id: d.ID, terms: d.Terms, price: d.Price, born: b.clock.Now(), status: dialect.PendingNew, flags: flags}
	owner.store.add(o)
	b.edit(o, func() { o.state = state })
	b.claimIDs(o)
	return o
}

// releaseIfIdle forgets all but the IDs of an order that nothing more can happen to.
func (b *Book) releaseIfIdle(o *Order) {
	if o.IsOpen() || len(o.requests) > 0 || !o.owner.store.remove(o) {
		return
	}
	m := o.marks()
	if o.state.IsFinished() && !o.IsExternal() {
		m |= endsOrder
	}
	b.retire(o, fix.OrderID, o.orderID, 0)
	b.retire(o, fix.ClOrdID, o.id, m)
	b.orderChanged(o)
}

// ForceCancel marks an order that has left as one that the gateway is to cancel.
func (b *Book) ForceCancel(o *Order) {
	if !o.has(forceCancel) {
		b.edit(o, func() { o.flags |= forceCancel })
	}
}

// Draft is a strategy's request, before it is entered.
type Draft struct {
	Type       fix.Type
	ID, OrigID string
	Message    []byte
	Origin     Origin
	MayTrade   bool
	Terms      *Terms // of a replace
	Price      string
	Echo       string
	Misnames   bool // see Request.Misnames
}

// NewRequest enters a strategy's request about an order.
func (b *Book) NewRequest(o *Order, d Draft) *Request {
	r := b.attach(o, d)
	r.flags |= undecided
	return r
}

// NewListPart enters the request for a further order of the list whose last part so far is after.
func (b *Book) NewListPart(after *Request, o *Order) *Request {
	r := b.attach(o, Draft{Type: after.msgType, ID: o.id, Origin: after.origin, MayTrade: true})
	r.lead = after.lead
	after.next = r
	return r
}

// QueueOwnCancel queues a cancel that the gateway makes. Only an order's first has priority.
func (b *Book) QueueOwnCancel(o *Order) *Request {
	r := b.attachOwn(o, Draft{Type: b.dialect.CancelType(), ID: b.dialect.NewCancelID()})
	b.TreatAsCancel(r, o.HasFirstCancel())
	b.Enqueue(r)
	return r
}

// QueueOwnStatusRequest queues the gateway's question about one of an order's IDs.
func (b *Book) QueueOwnStatusRequest(o *Order, id string) *Request {
	r := b.attachOwn(o, Draft{Type: fix.OrderStatusRequest, OrigID: id})
	b.Enqueue(r)
	return r
}

// QueueOwnMessage queues, as if it were a strategy's first cancel, a message of the gateway's that is about
// no single order. Nothing waits for its answer, and it does not outlast a restart.
func (b *Book) QueueOwnMessage(owner *Owner, message []byte) *Request {
	r := b.attachOwn(b.NewStandIn(owner, "", b.TermsOf(nil)), Draft{Type: fix.Type(fix.Find(message, fix.MsgType)), Message: message})
	b.TreatAsCancel(r, true)
	b.Enqueue(r)
	return r
}

// RenewID gives one of the gateway's own cancels a new ID as it leaves, where an old one would be refused.
func (b *Book) RenewID(r *Request) {
	if r.id == "" || !b.dialect.IDsAge() {
		return
	}
	b.retire(r.order, fix.ClOrdID, r.id, unsent)
	r.id = b.dialect.NewID()
	b.claim(r.order, fix.ClOrdID, r.id, 0)
	b.requestChanged(r)
}

func (b *Book) attachOwn(o *Order, d Draft) *Request {
	d.Origin.Born = b.clock.Now()
	r := b.attach(o, d)
	r.flags |= gatewayMade | neverExpires
	return r
}

func (b *Book) attach(o *Order, d Draft) *Request {
	*b.arrivals++
	r := &Request{
		order: o, number: *b.arrivals, msgType: d.Type, kind: b.dialect.Kind(d.Type), id: d.ID, origID: d.OrigID,
		message: d.Message, terms: d.Terms, price: d.Price, echo: d.Echo, origin: d.Origin,
	}
	if d.MayTrade {
		r.flags |= mayTrade
	}
	if d.Misnames {
		r.flags |= misnames
	}
	b.link(r)
	return r
}

// link makes a new or restored request one of its order's.
func (b *Book) link(r *Request) {
	o := r.order
	r.lead = r
	if len(o.requests) == 0 {
		o.requests = o.room[:0]
	}
	o.requests = append(o.requests, r)
	if r.kind == dialect.Cancel {
		o.cancels++
	}
	if r.id != o.id {
		b.claim(o, fix.ClOrdID, r.id, 0)
	}
}

// TreatAsCancel has a request wait for as long as it takes and, if it has priority, go ahead of orders.
func (b *Book) TreatAsCancel(r *Request, hasPriority bool) {
	r.flags = r.flags&^priority | neverExpires
	if hasPriority {
		r.flags |= priority
	}
	r.origin.NowOrNever = false
	b.requestChanged(r)
}

// End forgets a request that is answered, or never will be.
func (b *Book) End(r *Request) { b.end(r, 0) }

// EndUnsent forgets a request that the venue never got.
func (b *Book) EndUnsent(r *Request) { b.end(r, unsent) }

func (b *Book) end(r *Request, m marks) {
	if r.stage == Done {
		return
	}
	o := r.order
	for _, chained := range r.chain() { // had r been confirmed, it would have none
		chained.flags |= mustFail
	}
	b.setStage(r, Done)
	r.message = nil
	o.requests = removeInOrder(o.requests, r)
	if r.kind == dialect.Cancel {
		o.cancels--
	}
	if r.kind == dialect.Other {
		m |= unreported // a venue's own type of order may live on under this ID
	}
	if r.id != o.id {
		b.retire(o, fix.ClOrdID, r.id, m)
	}
	if r.kind == dialect.Replace && o.status == dialect.Filled && !o.awaitsIncrease(nil) {
		b.Apply(o, Ended) // only that replace kept it open
	}
	b.releaseIfIdle(o)
}
