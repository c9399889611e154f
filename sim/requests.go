package sim

import (
	"bytes"
	"strconv"

	"github.com/sluice/sluice/fix"
)

// eachOrder calls do with a NewOrderSingle, or with each member of a list as if it were one. A
// message too incomplete for an ExecutionReport is rejected as a whole.
func (s *Session) eachOrder(m *fix.Message, seq int, do func(order *fix.Message)) {
	if m.Type() == fix.NewOrderSingle {
		if s.has(m, seq, fix.ClOrdID, fix.Symbol, fix.Side) {
			do(m)
		}
		return
	}
	if !s.has(m, seq, fix.ListID, fix.ClOrdID) {
		return
	}
	_, entries := fix.Split(m.Body(), fix.ClOrdID)
	members := make([]fix.Message, len(entries))
	for i, entry := range entries {
		head := fix.Builder{}.Start(fix.NewOrderList).Bytes(fix.ListID, m.Get(fix.ListID))
		_ = members[i].Parse(append(head, entry...)) // the fields that matter are checked next
		if !s.has(&members[i], seq, fix.ClOrdID, fix.Symbol, fix.Side) {
			return
		}
	}
	for i := range members {
		do(&members[i])
	}
}

// has rejects m unless it has all of the given fields.
func (s *Session) has(m *fix.Message, seq int, tags ...fix.Tag) bool {
	for _, tag := range tags {
		if len(m.Get(tag)) == 0 {
			s.businessReject(m, seq, missingField, "Tag "+strconv.Itoa(int(tag))+" is missing")
			return false
		}
	}
	return true
}

// terms reads an order's terms, or says what is wrong with them.
func (v *Venue) terms(m *fix.Message) (t terms, problem string) {
	t = terms{qty: v.numbers.parse(m.Get(fix.OrderQty)), kind: m.Char(fix.OrdType), timeInForce: m.Char(fix.TimeInForce)}
	if t.kind != marketOrder {
		t.price = v.numbers.parse(m.Get(fix.Price))
	}
	switch {
	case t.qty == nil || !t.qty.IsPositive():
		problem = "OrderQty(38) must be a positive number"
	case t.kind == 0:
		problem = "OrdType(40) is missing"
	case t.kind == limitOrder && t.price == nil:
		problem = "Price(44) must be a number"
	}
	return t, problem
}

func (s *Session) enter(m *fix.Message) {
	v, id := s.venue, m.Get(fix.ClOrdID)
	t, problem := v.terms(m)
	switch {
	case s.names.find(id) != nil:
		s.rejectOrder(m, statusRejected, duplicateID, "Duplicate ClOrdID")
	case problem != "":
		s.rejectOrder(m, statusRejected, otherReason, problem)
	default:
		v.orderIDs++
		o := v.spareOrders.get()
		*o = order{
			session: s, book: v.book(m.Get(fix.Symbol)), id: v.orderIDs, list: append(o.list[:0], m.Get(fix.ListID)...),
			side: m.Get(fix.Side)[0], status: statusNew, terms: t, filled: zero, leaves: t.qty, average: zero,
		}
		s.names.give(o, id)
		s.emit(s.report(o, statusNew))
		v.work(o)
	}
}

// subject returns the order that m names by the given ClOrdID field or, failing that, by OrderID.
func (s *Session) subject(m *fix.Message, tag fix.Tag) *name {
	if id := m.Get(tag); id != nil {
		return s.names.find(id)
	}
	id, _ := m.Int(fix.OrderID)
	for _, o := range s.names.orders(func(o *order) bool { return o.id == id }) {
		return o.name
	}
	return nil
}

// changeable returns the open order that a cancel or replace is for, or rejects the request.
func (s *Session) changeable(m *fix.Message, seq int) *order {
	if !s.has(m, seq, fix.ClOrdID) {
		return nil
	}
	switch n := s.subject(m, fix.OrigClOrdID); {
	case n == nil:
		s.rejectChange(m, unknownToCancel, "Unknown order")
	case !n.order.isOpen():
		s.rejectChange(m, tooLate, "Too late")
	case n.order.name != n:
		s.rejectChange(m, otherReason, "OrigClOrdID has been replaced")
	case s.names.find(m.Get(fix.ClOrdID)) != nil:
		s.rejectChange(m, duplicateID, "Duplicate ClOrdID")
	default:
		return n.order
	}
	return nil
}

func (s *Session) cancel(m *fix.Message, seq int) {
	if o := s.changeable(m, seq); o != nil {
		s.withdraw(o, s.rename(o, m))
	}
}

func (s *Session) replace(m *fix.Message, seq int) {
	o := s.changeable(m, seq)
	if o == nil {
		return
	}
	t, problem := s.venue.terms(m)
	if problem == "" && !t.qty.GreaterThan(o.filled.Decimal) {
		problem = "OrderQty(38) must exceed what is filled"
	}
	if problem != "" {
		s.rejectChange(m, otherReason, problem)
		return
	}
	keepsPlace := o.level != nil && t.kind == o.kind && t.price.Equal(o.price.Decimal) && !t.qty.GreaterThan(o.qty.Decimal)
	was := s.rename(o, m)
	o.terms, o.leaves = t, t.qty.minus(o.filled)
	s.emit(s.report(o, execReplaced).Bytes(fix.OrigClOrdID, was))
	if !keepsPlace {
		s.venue.lift(o)
		s.venue.work(o)
	}
}

// rename gives o the ClOrdID of m, and returns the one that it had.
func (s *Session) rename(o *order, m *fix.Message) (was []byte) {
	old := o.name
	s.names.give(o, m.Get(fix.ClOrdID))
	s.retire(old)
	return old.id
}

func (s *Session) retire(n *name) {
	if o := s.names.retire(n); o != nil {
		s.venue.spareOrders.put(o)
	}
}

// withdraw cancels o. If a request renamed it, was is its ClOrdID before that.
func (s *Session) withdraw(o *order, was []byte) {
	o.status, o.leaves = statusCanceled, zero
	b := s.report(o, statusCanceled)
	if was != nil {
		b = b.Bytes(fix.OrigClOrdID, was)
	}
	s.emit(b)
	s.finish(o)
}

func (s *Session) finish(o *order) {
	s.venue.lift(o)
	s.retire(o.name)
}

func (s *Session) fill(o *order, qty, price *number) {
	filled := o.filled.plus(qty)
	if o.filled == zero || o.average.Equal(price.Decimal) {
		o.average = price
	} else {
		cost := o.average.Mul(o.filled.Decimal).Add(price.Mul(qty.Decimal))
		o.average = spell(cost.DivRound(filled.Decimal, max(places, -price.Exponent())))
	}
	o.filled, o.leaves, o.status = filled, o.leaves.minus(qty), statusPartial
	if o.leaves == zero {
		o.status = statusFilled
	}
	s.fills++
	s.emit(s.report(o, execTrade).Bytes(fix.LastQty, qty.text).Bytes(fix.LastPx, price.text))
	if !o.isOpen() {
		s.finish(o)
	}
}

func (s *Session) status(m *fix.Message, seq int) {
	n := s.subject(m, fix.ClOrdID)
	if n == nil {
		if s.has(m, seq, fix.Symbol, fix.Side) {
			s.rejectOrder(m, execStatus, unknownToStatus, "Unknown order")
		}
		return
	}
	b := s.report(n.order, execStatus).Echo(m, ordStatusReqID)
	if n != n.order.name {
		b = b.Bytes(fix.OrigClOrdID, n.id)
	}
	s.emit(b)
}

func (s *Session) cancelList(m *fix.Message, seq int) {
	if !s.has(m, seq, fix.ListID) {
		return
	}
	members := s.names.orders(func(o *order) bool { return o.isOpen() && bytes.Equal(o.list, m.Get(fix.ListID)) })
	if len(members) == 0 {
		s.businessReject(m, seq, unknownID, "No open order in this list")
	}
	for _, o := range members {
		s.withdraw(o, nil)
	}
}

func (s *Session) massCancel(m *fix.Message, seq int) {
	const refused, oneSymbol, all = '0', '1', '7'
	if !s.has(m, seq, fix.ClOrdID, fix.MassCancelRequestType) {
		return
	}
	scope, side := m.Char(fix.MassCancelRequestType), m.Char(fix.Side)
	if scope != oneSymbol && scope != all {
		s.emit(s.massCancelReport(m, refused).Int(fix.MassCancelRejectReason, 0))
		return
	}
	covered := s.names.orders(func(o *order) bool {
		return o.isOpen() && (scope == all || bytes.Equal(o.book.symbol, m.Get(fix.Symbol))) && (side == 0 || side == o.side)
	})
	s.emit(s.massCancelReport(m, scope).Int(totalAffectedOrders, len(covered)))
	for _, o := range covered {
		s.withdraw(o, nil)
	}
}
