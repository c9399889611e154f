package sim

import "slices"

// order is one order, under whatever name it has now.
type order struct {
	session *Session
	book    *book
	name    *name
	id      int
	list    []byte
	side    byte
	status  byte
	terms
	filled, leaves, average *number

	level      *level // nil unless it rests in the book
	prev, next *order
}

// terms are what a replace can change.
type terms struct {
	qty         *number
	price       *number // nil for a market order
	kind        byte    // OrdType(40)
	timeInForce byte
}

// Values of OrdType(40) and TimeInForce(59).
const (
	marketOrder       = '1'
	limitOrder        = '2'
	immediateOrCancel = '3'
	fillOrKill        = '4'
)

func (o *order) isOpen() bool { return o.status == statusNew || o.status == statusPartial }

// sides returns the side of the book where o rests, and the one that it trades with.
func (o *order) sides() (own, other *side) {
	const buy, buyMinus = '1', '3'
	if o.side == buy || o.side == buyMinus {
		return &o.book.bids, &o.book.asks
	}
	return &o.book.asks, &o.book.bids
}

// book holds one symbol's resting orders.
type book struct {
	symbol     []byte
	bids, asks side
}

// side is the bids or the asks, by price.
type side struct {
	levels []*level // the best comes last, where changes are cheapest
	sign   int      // 1 if a higher price is better, or else -1
}

// level is the orders at one price, oldest first.
type level struct {
	price       *number
	first, last *order
}

func (v *Venue) book(symbol []byte) *book {
	b := v.books[string(symbol)]
	if b == nil {
		b = &book{symbol: slices.Clone(symbol), bids: side{sign: 1}, asks: side{sign: -1}}
		v.books[string(symbol)] = b
	}
	return b
}

// compare is positive if l is a better price than the given one.
func (s *side) compare(l *level, price *number) int { return s.sign * l.price.Cmp(price.Decimal) }

// reaches reports whether an order from the other side may trade at l.
func (s *side) reaches(o *order, l *level) bool { return o.price == nil || s.compare(l, o.price) >= 0 }

// rest puts o behind the other orders at its price.
func (v *Venue) rest(o *order) {
	own, _ := o.sides()
	i, found := slices.BinarySearchFunc(own.levels, o.price, own.compare)
	if !found {
		l := v.spareLevels.get()
		l.price = o.price
		own.levels = slices.Insert(own.levels, i, l)
	}
	l := own.levels[i]
	o.level, o.prev, o.next = l, l.last, nil
	if l.last == nil {
		l.first = o
	} else {
		l.last.next = o
	}
	l.last = o
}

// lift takes o out of the book, if it is there.
func (v *Venue) lift(o *order) {
	l := o.level
	if l == nil {
		return
	}
	o.level = nil
	if o.prev == nil {
		l.first = o.next
	} else {
		o.prev.next = o.next
	}
	if o.next == nil {
		l.last = o.prev
	} else {
		o.next.prev = o.prev
	}
	if l.first == nil {
		own, _ := o.sides()
		i, _ := slices.BinarySearchFunc(own.levels, l.price, own.compare)
		own.levels = slices.Delete(own.levels, i, i+1)
		v.spareLevels.put(l)
	}
}

// work trades o against the book, then rests or cancels what is left. Orders that are neither
// market nor limit orders, such as stops, stay open and never trade.
func (v *Venue) work(o *order) {
	if o.kind != marketOrder && o.kind != limitOrder {
		return
	}
	_, other := o.sides()
	if o.timeInForce != fillOrKill || other.covers(o) {
		v.match(o, other)
	}
	switch {
	case !o.isOpen():
	case o.kind == marketOrder, o.timeInForce == immediateOrCancel, o.timeInForce == fillOrKill:
		o.session.withdraw(o, nil)
	default:
		v.rest(o)
	}
}

func (v *Venue) match(o *order, other *side) {
	for o.isOpen() && len(other.levels) > 0 {
		best := other.levels[len(other.levels)-1]
		if !other.reaches(o, best) {
			return
		}
		resting, qty := best.first, o.leaves
		if resting.leaves.LessThan(qty.Decimal) {
			qty = resting.leaves
		}
		price := resting.price
		resting.session.fill(resting, qty, price)
		o.session.fill(o, qty, price)
	}
}

// covers reports whether s holds enough within o's price to fill all of it.
func (s *side) covers(o *order) bool {
	wanted := o.leaves.Decimal
	for _, l := range slices.Backward(s.levels) {
		if !s.reaches(o, l) {
			break
		}
		for resting := l.first; resting != nil; resting = resting.next {
			if wanted = wanted.Sub(resting.leaves.Decimal); !wanted.IsPositive() {
				return true
			}
		}
	}
	return false
}
