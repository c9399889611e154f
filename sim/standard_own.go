package sim

import (
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim/internal/book"
)

// What the standard dialect does beyond the standard, when a replay gives it a real venue's types of request.

// actsAs returns the standard type that does what m does.
func (s *standard) actsAs(m *fix.Message) fix.Type { return s.rules.Throttle.Requests.ActsAs(m.Type()) }

// defaults returns the terms that a new order, or a replace of o, may leave out. In the standard there are none.
func (s *standard) defaults(o *book.Order) book.Terms {
	switch {
	case s.rules.Throttle.Requests == nil:
		return book.Terms{}
	case o == nil:
		return book.Terms{OrdType: book.Limit}
	default:
		return o.Terms
	}
}

// cancelFirst carries out the cancel within a new order, if it has one, and reports whether the order may follow.
func (s *standard) cancelFirst(m *fix.Message) bool {
	fails := s.rules.Throttle.Requests[m.Type()].FailsWithCancel
	if fails.IsEmpty() {
		return true
	}
	s.cancelRestOfList(m)
	if o, _ := s.subject(m, fix.OrigClOrdID); o != nil && o.IsOpen() {
		s.cancelAll([]*book.Order{o})
		return true
	}
	return !fails.Holds(m.Get)
}

// cancelRestOfList ends the other orders in the list of the one that m cancels, at a venue that does so.
func (s *standard) cancelRestOfList(m *fix.Message) {
	if requests := s.rules.Throttle.Requests; requests == nil || !requests[m.Type()].EndsList {
		return
	}
	if named, _ := s.subject(m, fix.OrigClOrdID); named != nil && named.Label != "" {
		s.cancelAll(s.Account.Open(func(o *book.Order) bool { return o != named && o.Label == named.Label }))
	}
}

// cancelBatch answers each entry of a batch as if it were a cancel.
func (s *standard) cancelBatch(m *fix.Message, seq int) {
	_, entries := fix.Split(m.Body(), fix.ClOrdID)
	for _, entry := range entries {
		var single fix.Message
		_ = single.Parse(append(fix.Builder{}.Start(fix.OrderCancelRequest), entry...)) // cancel checks the fields that matter
		s.cancel(&single, seq)
	}
}
