package book

import "slices"

// book holds one symbol's resting orders.
type book struct {
	symbol     string
	bids, asks side
}

// side is the bids or the asks, by price.
type side struct {
	levels []*level // the best comes last, where changes are cheapest
	sign   int      // 1 if a higher price is better, or else -1
}

// level is the orders at one price, oldest first.
type level struct {
	price       *Number
	first, last *Order
}

// sides returns the side of the book where an order of this Side(54) rests, and the one that it
// trades with.
func (b *book) sides(orderSide byte) (own, other *side) {
	const buy, buyMinus = '1', '3'
	if orderSide == buy || orderSide == buyMinus {
		return &b.bids, &b.asks
	}
	return &b.asks, &b.bids
}

// compare is positive if l is a better price than the given one.
func (s *side) compare(l *level, price *Number) int { return s.sign * comparePrices(l.price, price) }

// reaches reports whether an order from the other side, with this limit or none, may trade at l.
func (s *side) reaches(limit *Number, l *level) bool { return limit == nil || s.compare(l, limit) >= 0 }

// best returns the best level that an order with this limit reaches, or nil.
func (s *side) best(limit *Number) *level {
	if n := len(s.levels); n > 0 && s.reaches(limit, s.levels[n-1]) {
		return s.levels[n-1]
	}
	return nil
}

// covers reports whether s holds enough within o's price to fill all of it.
func (s *side) covers(o *Order) bool {
	wanted := o.LeavesQty.Decimal
	for _, l := range slices.Backward(s.levels) {
		if !s.reaches(o.Price, l) {
			break
		}
		for resting := l.first; resting != nil; resting = resting.next {
			wanted = wanted.Sub(resting.LeavesQty.Decimal)
			if !wanted.IsPositive() {
				return true
			}
		}
	}
	return false
}

// Work trades a new or replaced order against the book, then rests or cancels what is left. Orders
// that are neither market nor limit orders, such as stops, stay open and never trade.
func (o *Order) Work() {
	if o.level != nil || o.Dormant || o.OrdType != Market && o.OrdType != Limit {
		return
	}
	own, other := o.book.sides(o.Side)
	if o.TimeInForce != FillOrKill || other.covers(o) {
		o.match(other)
	}
	switch {
	case !o.IsOpen():
	case o.OrdType == Market, o.TimeInForce == ImmediateOrCancel, o.TimeInForce == FillOrKill:
		o.Cancel()
		o.Trader.Listener.Unfilled(o)
	default:
		own.rest(o)
	}
}

func (o *Order) match(other *side) {
	exchange := o.Trader.Account.exchange
	for o.IsOpen() {
		best := other.best(o.Price)
		if best == nil {
			return
		}
		resting := best.first
		exchange.lastTradeID++
		fill := Fill{Qty: o.LeavesQty, Price: resting.Price, TradeID: exchange.lastTradeID}
		if resting.LeavesQty.LessThan(fill.Qty.Decimal) {
			fill.Qty = resting.LeavesQty
		}
		resting.fill(fill)
		fill.Taker = true
		o.fill(fill)
	}
}

// rest puts o behind the other orders at its price.
func (s *side) rest(o *Order) {
	i, found := slices.BinarySearchFunc(s.levels, o.Price, s.compare)
	if !found {
		s.levels = slices.Insert(s.levels, i, &level{price: o.Price})
	}
	l := s.levels[i]
	o.level = l
	o.prev = l.last
	if l.last == nil {
		l.first = o
	} else {
		l.last.next = o
	}
	l.last = o
}

// lift takes o out of the book, if it is there.
func (o *Order) lift() {
	l := o.level
	if l == nil {
		return
	}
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
	o.level = nil
	o.prev = nil
	o.next = nil
	if l.first == nil {
		own, _ := o.book.sides(o.Side)
		i, _ := slices.BinarySearchFunc(own.levels, l.price, own.compare)
		own.levels = slices.Delete(own.levels, i, i+1)
	}
}
