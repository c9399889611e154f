package pacer

import (
	"slices"

	"github.com/sluice/sluice/fix"
)

// reopen returns the order that a report is about, given one that is finished, or forgotten and so
// nil. If the report is news that it can trade, as after a bust, the order comes back.
func (s *strategy) reopen(o *order, m *fix.Message) *order {
	if m.Type() != fix.ExecutionReport || !isLive(m.Char(fix.OrdStatus)) || m.IsResent() ||
		isPending(m) || isRejection(m) || leavesNothing(m) {
		return o
	}
	if o == nil {
		id := string(m.Get(fix.ClOrdID))
		n, owner, _ := s.venue.lookup(fix.ClOrdID, id)
		if owner != s || n.has(unsent|borrowed) || !n.has(endsOrder) && !undoesTrade(m) {
			return nil
		}
		return s.newOrder(id, nil, stray) // which the report then has adopted
	}
	if !o.is(neverSent) {
		if o.flags &^= finished | lapsed; o.isOpen() {
			s.open++
			o.resumeDoom()
		}
		o.save()
	}
	return o
}

func leavesNothing(m *fix.Message) bool {
	leaves := m.Get(fix.LeavesQty)
	return fix.IsDecimal(leaves) && magnitude(leaves).IsZero()
}

// withQuantity returns a report's body with an OrderQty(38), which a cancel needs and a report may lack.
func withQuantity(m *fix.Message) []byte {
	done, left := m.Get(fix.CumQty), m.Get(fix.LeavesQty)
	if m.Get(fix.OrderQty) != nil || m.Get(fix.CashOrderQty) != nil || !fix.IsDecimal(done) || !fix.IsDecimal(left) {
		return m.Body()
	}
	return fix.Builder(slices.Clip(m.Body())).String(fix.OrderQty, magnitude(done).Add(magnitude(left)).String())
}

// undoesTrade reports whether an ExecutionReport busts or corrects a fill.
func undoesTrade(m *fix.Message) bool {
	execType, transType := m.Char(fix.ExecType), m.Char(fix.ExecTransType)
	return execType == 'H' || execType == 'G' || transType == '1' || transType == '2'
}

// resumeDoom goes on cancelling an order that had seemed to be over.
func (o *order) resumeDoom() {
	if o.owner.usedToday(wasDoomed, o.id) {
		o.flags |= doomed
		o.tries = 0
		o.cancelAgain()
	}
}
