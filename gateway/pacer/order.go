package pacer

import (
	"bytes"
	"hash/maphash"
	"iter"
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// order is one order through all its replaces. It lasts until it is finished and its requests are
// answered.
type order struct {
	owner    *strategy
	id       string // the ClOrdID that the venue last confirmed, or else the first
	orderID  string
	terms    []byte // what a cancel or a reject must repeat; never changed in place
	requests chain  // queued or unanswered, in order of arrival
	cancel   *request
	retryAt  time.Duration // which of its entries in the pacer's retries counts; 0: any
	key      uint32
	status   byte
	tries    uint8 // of the gateway's own cancel
	flags    orderFlags
}

type orderFlags uint16

const (
	// stray stands in for an order that the gateway does not hold, so that every request has one.
	stray   orderFlags = 1 << iota
	foreign            // a stray whose ID was never seen before
	finished
	neverSent
	doomed  // the gateway cancels it until it is finished
	lasting // good beyond the day
	unknown // has a request whose fate is not known
	orderDirty
	orderSaved
	lapsed // ended unseen, probably on an earlier day
)

func (o *order) is(f orderFlags) bool { return o.flags&f != 0 }

// request is one message from a strategy, or one that the gateway makes. A list is one request for
// each of its orders, of which the first stands for the message.
type request struct {
	order         *order
	lead, sibling *request
	links         [strands]links
	number        uint64
	msgType       fix.Type
	id, origID    string
	message       []byte // bare; kept only while it may still be sent
	terms         []byte // of a replace, for when it is confirmed

	// While queued.
	class  *class
	lane   *lane // nil while it steps aside
	born   time.Duration
	ref    uint64
	refSeq int // the strategy's MsgSeqNum

	// Once sent.
	seq     int
	proves  uint64        // the end of the history up to it, if a report of its ID proves that
	overdue time.Duration // when a doomed order's cancel counts as ignored; 0 if nothing watches it

	kind       kind
	state      state
	fate       fate
	urgent     bool // goes first, and may use the reserve
	patient    bool // never expires
	nowOrNever bool // is rejected unless it fits at once
	saving     bool // may have slots saved up for it
	made       bool // by the gateway
	reused     bool // its ID was in use on an earlier day
	stale      bool // left on an earlier connection
	undecided  bool
	dirty      bool
	saved      bool
}

type kind uint8

const (
	other kind = iota
	opens
	replaces
	cancels
	inquires
)

func kindOf(t fix.Type) kind {
	switch t {
	case fix.NewOrderSingle, fix.NewOrderList, fix.NewOrderMultileg:
		return opens
	case fix.OrderReplaceRequest, fix.MultilegReplaceRequest:
		return replaces
	case fix.OrderCancelRequest:
		return cancels
	case fix.OrderStatusRequest:
		return inquires
	default:
		return other
	}
}

type state uint8

const (
	unqueued state = iota
	queued
	flying
	lost // the gateway does not know whether the venue got it
	done
)

// isTerm selects the fields that identify an order's instrument, owner and size.
func isTerm(t fix.Tag) bool {
	switch t {
	case fix.Account, fix.Symbol, fix.SecurityID, fix.Side, fix.OrderQty, fix.CashOrderQty, fix.ListID,
		22, 65, 167, 200, 201, 202, 205, 206, 207, 460, 461, 541, // the rest of Instrument
		453, 448, 447, 452, 802, 523, 803: // Parties
		return true
	default:
		return t.IsRouting()
	}
}

// termsOf returns the terms among some fields. Orders tend to repeat them, and then share one copy.
func (p *Pacer) termsOf(fields []byte) []byte {
	p.buf = p.buf[:0].Copy(fields, isTerm)
	recent := &p.terms[maphash.Bytes(p.names.seed, p.buf)%uint64(len(p.terms))]
	if !bytes.Equal(*recent, p.buf) {
		*recent = slices.Clip(bytes.Clone(p.buf))
	}
	return *recent
}

func (s *strategy) newOrder(id string, terms []byte, flags orderFlags) *order {
	for s.lastKey++; s.lastKey == 0 || s.order(s.lastKey) != nil; {
		s.lastKey++
	}
	o := &order{owner: s, id: id, terms: terms, key: s.lastKey, status: pendingNew, flags: flags}
	s.keep(o)
	o.save()
	return o
}

// keep enters a new or restored order in the strategy's books.
func (s *strategy) keep(o *order) {
	s.orders[o.key] = o
	o.claim(fix.ClOrdID, o.id, o.marks())
	o.claim(fix.OrderID, o.orderID, 0)
	if o.isOpen() {
		s.open++
	}
}

// lifetime returns the flag for an order's TimeInForce(59).
func lifetime(timeInForce []byte) orderFlags {
	const goodTillCancel, goodTillDate = "1", "6"
	if string(timeInForce) == goodTillCancel || string(timeInForce) == goodTillDate {
		return lasting
	}
	return 0
}

// mayBeFor reports whether the order's symbol is the given one, as far as both are known. Some
// venues count OrderIDs for each symbol.
func (o *order) mayBeFor(symbol []byte) bool {
	own := fix.Find(o.terms, fix.Symbol)
	return len(own) == 0 || len(symbol) == 0 || bytes.Equal(own, symbol) || string(own) == noSymbol || string(symbol) == noSymbol
}

func anyOrder(*order) bool { return true }

func (o *order) isOpen() bool { return !o.is(stray | finished) }

func (o *order) marks() marks {
	switch {
	case o.is(foreign):
		return borrowed
	case o.is(neverSent):
		return unsent
	default:
		return 0
	}
}

// oldestOpen returns the oldest of the strategy's open orders that are wanted, in order.
func (s *strategy) oldestOpen(most int, wanted func(*order) bool) []*order {
	s.fetch(most, wanted)
	return s.oldestAtHand(most, wanted)
}

// oldestUnknown returns the oldest of the strategy's unknown orders, which are never shelved.
func (s *strategy) oldestUnknown(most int) []*order {
	return s.oldestAtHand(most, func(o *order) bool { return o.is(unknown) })
}

func (s *strategy) oldestAtHand(most int, wanted func(*order) bool) []*order {
	var kept heap[*order] // the newest on top
	for key, o := range s.orders {
		if len(kept) >= most && (most <= 0 || -int64(key) < kept[0].key) || !o.isOpen() || !wanted(o) {
			continue
		}
		if kept.push(-int64(key), o); len(kept) > most {
			kept.pop()
		}
	}
	orders := make([]*order, len(kept))
	for i := range slices.Backward(orders) {
		orders[i] = kept.pop().item
	}
	return orders
}

// newRequest attaches a request to an order, and claims its ID.
func (o *order) newRequest(t fix.Type, id string) *request {
	p := o.owner.venue.p
	p.arrivals++
	r := &request{order: o, number: p.arrivals, msgType: t, kind: kindOf(t), id: id, born: p.now}
	o.attach(r)
	return r
}

func (o *order) attach(r *request) {
	r.lead = r
	o.requests.insert(ofOrder, o.requests.last, r)
	if r.id != o.id {
		o.claim(fix.ClOrdID, r.id, 0)
	}
	if r.kind == cancels {
		o.cancel = r
	}
}

// all yields the order's requests. The loop may end any of them.
func (o *order) all() iter.Seq[*request] {
	return func(yield func(*request) bool) {
		var few [4]*request
		list := few[:0]
		for r := o.requests.first; r != nil; r = r.links[ofOrder].next {
			list = append(list, r)
		}
		for _, r := range list {
			if r.state != done && !yield(r) {
				return
			}
		}
	}
}

// opening returns the request that opens the order, until that is answered.
func (o *order) opening() *request {
	if r := o.requests.first; r != nil && r.kind == opens {
		return r
	}
	return nil
}

func (o *order) isQueued() bool { return o.opening() != nil && o.opening().state == queued }

// latestID returns the ID that the venue knows the order by, if it accepts all that it was sent.
func (o *order) latestID() string {
	id := o.id
	for r := o.requests.first; r != nil && (r.kind != replaces || r.state != queued); r = r.links[ofOrder].next {
		if r.kind == replaces && r.state != unqueued {
			id = r.id
		}
	}
	return id
}

// followsQueued reports whether r must wait for an earlier request about its order.
func (r *request) followsQueued() bool {
	prev := r.links[ofOrder].prev
	if r.kind == cancels {
		return prev != nil && r.order.isQueued()
	}
	return prev != nil && prev.state == queued
}

// bounded reports whether r counts towards max_queue.
func (r *request) bounded() bool { return !r.made && (r.kind != cancels || !r.urgent) }

func (r *request) decide(outcome Outcome) {
	if !r.undecided {
		return
	}
	s := r.order.owner
	p := s.venue.p
	switch r.undecided = false; outcome {
	case Sent:
		s.sent++
		s.waits.Add(p.now - r.born)
	case Netted:
		s.netted++
	default:
	}
	p.out.Decided(s.index, r.ref, outcome)
}

// end forgets a request that is answered or will never be. m says what its ID has come to.
func (r *request) end(m marks) {
	if r.state == done {
		return
	}
	o := r.order
	if r.class != nil {
		o.owner.dequeue(r)
	}
	wasLost := r.state == lost
	r.state, r.message = done, nil
	o.owner.venue.land(r.lead)
	o.requests.remove(ofOrder, r)
	if o.cancel == r {
		o.cancel = nil
	}
	if r.id != o.id {
		o.retire(fix.ClOrdID, r.id, m)
	}
	if wasLost {
		o.recountUnknown()
	}
	r.save()
	o.releaseIfIdle()
}

// finish marks the order as over, and answers what was still queued for it.
func (o *order) finish(flags orderFlags) {
	if o.is(finished) {
		return
	}
	s := o.owner
	if o.isOpen() {
		s.open--
	}
	if o.is(doomed) && o.status != canceled {
		o.retire(wasDoomed, o.id, 0)
	}
	o.flags |= finished | flags
	o.save()
	for r := range o.all() {
		switch {
		case r.made, r.state == lost, r.kind == opens, r.kind == cancels && r.state == flying && o.status == canceled:
			r.end(0)
		case o.is(neverSent):
			s.reject(r, status.UnknownOrder, "the order never reached the venue")
		case r.state == queued && r.kind != inquires:
			s.rejectAs(r, status.Superseded, fix.RefusedTooLate, "the order is finished")
		case r.state == flying:
			s.venue.loosen(r)
		}
	}
	o.releaseIfIdle()
}

// releaseIfIdle forgets all but the IDs of an order that nothing more can happen to.
func (o *order) releaseIfIdle() {
	s := o.owner
	if o.isOpen() || o.requests.first != nil || s.orders[o.key] != o {
		return
	}
	delete(s.orders, o.key)
	o.retire(fix.OrderID, o.orderID, 0)
	if o.is(stray) {
		o.retire(fix.ClOrdID, o.id, o.marks())
	} else {
		o.retire(fix.ClOrdID, o.id, o.marks()|endsOrder)
	}
	o.save()
}
