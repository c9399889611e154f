package orders

// changes lists what has changed, once each: for the core, which takes it after every event, and for
// the journal, which takes it at every commit.
type changes struct {
	orders, unsavedOrders     []*Order
	requests, unsavedRequests []*Request
	exposures                 []Exposure
	trades                    []Trade
}

// tracking says on which of those lists a record is, and whether the journal holds it.
type tracking uint8

const (
	changed tracking = 1 << iota
	unsaved
	stored
)

// Exposure is a change in the number of a strategy's orders that the venue may hold.
type Exposure struct {
	Owner *Owner
	Place *Place
	Count Count
}

// Count is a number of orders that the venue may hold.
type Count struct {
	Open    int
	Untried int // those of them that have their first cancel
}

// Minus returns the change from other to c.
func (c Count) Minus(other Count) Count { return Count{c.Open - other.Open, c.Untried - other.Untried} }

// exposure returns what the order adds to its owner's count.
func (o *Order) exposure() Count {
	switch {
	case o.state != PendingNew && o.state != Working:
		return Count{}
	case !o.HasFirstCancel():
		return Count{Open: 1}
	default:
		return Count{Open: 1, Untried: 1}
	}
}

// edit makes a change to an order, and keeps every list and count in step with it.
func (b *Book) edit(o *Order, change func()) {
	owner := o.owner
	oldTerms, oldCount := o.terms, o.exposure()
	owner.tally(o, -1)
	change()
	owner.tally(o, +1)
	if o.terms == oldTerms || o.terms.Place == oldTerms.Place {
		b.expose(owner, o.terms, o.exposure().Minus(oldCount))
	} else {
		b.expose(owner, oldTerms, Count{}.Minus(oldCount))
		b.expose(owner, o.terms, o.exposure())
	}
	b.orderChanged(o)
}

func (b *Book) expose(owner *Owner, terms *Terms, by Count) {
	if by != (Count{}) {
		b.changes.exposures = append(b.changes.exposures, Exposure{owner, &terms.Place, by})
	}
}

func (b *Book) orderChanged(o *Order) {
	if o.tracking&changed == 0 {
		b.changes.orders = append(b.changes.orders, o)
	}
	if o.tracking&unsaved == 0 {
		b.changes.unsavedOrders = append(b.changes.unsavedOrders, o)
	}
	o.tracking |= changed | unsaved
}

func (b *Book) requestChanged(r *Request) {
	if r.tracking&changed == 0 {
		b.changes.requests = append(b.changes.requests, r)
	}
	if r.tracking&unsaved == 0 {
		b.changes.unsavedRequests = append(b.changes.unsavedRequests, r)
	}
	r.tracking |= changed | unsaved
}

// HasChanges reports whether there is anything for the core to take.
func (b *Book) HasChanges() bool {
	return len(b.changes.orders)+len(b.changes.requests)+len(b.changes.trades)+len(b.outbox.outputs) > 0
}

// TakeOrders passes on, and forgets, the orders that have changed.
func (b *Book) TakeOrders(take func(*Order)) {
	drain(&b.changes.orders, func(o *Order) {
		o.tracking &^= changed
		take(o)
	})
}

// TakeRequests passes on, and forgets, the requests that have changed, or may no longer have to wait.
func (b *Book) TakeRequests(take func(*Request)) {
	drain(&b.changes.requests, func(r *Request) {
		r.tracking &^= changed
		take(r)
	})
}

// TakeExposures passes on, and forgets, the changes in the numbers of open orders.
func (b *Book) TakeExposures(take func(Exposure)) { drain(&b.changes.exposures, take) }

// drain empties a list, which may grow meanwhile.
func drain[T any](list *[]T, take func(T)) {
	const mostKept = 4096 // room that a burst needed is given back
	if len(*list) == 0 {
		return
	}
	var none T
	for i := 0; i < len(*list); i++ { //nolint:intrange // take may add to it
		take((*list)[i])
		(*list)[i] = none
	}
	*list = (*list)[:0]
	if cap(*list) > mostKept {
		*list = nil
	}
}
