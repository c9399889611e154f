package binance

import (
	"cmp"
	"fmt"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim/internal/book"
	"github.com/sluice/sluice/sim/internal/dialect"
)

// vet returns the terms of a new order, or why it is refused.
func (s *session) vet(m *fix.Message) (book.Terms, *apiError) {
	terms, err := s.Exchange.Terms(m, book.Terms{})
	switch {
	case err != nil:
		return terms, errTerms(err)
	case s.Account.FindOpen(m.Get(fix.ClOrdID)) != nil:
		return terms, errDuplicate
	case isPostOnly(m) && s.Exchange.Crosses(m, terms):
		return terms, errWouldTake
	}
	return terms, nil
}

func (s *session) newOrder(m *fix.Message) {
	terms, err := s.vet(m)
	err = cmp.Or(s.roomFor(1), err)
	if err != nil {
		s.rejectOrder(m, err)
		return
	}
	s.countOrders(1)
	s.enter(m, terms)
}

func (s *session) enter(m *fix.Message, terms book.Terms) {
	o := s.Enter(m, terms)
	s.answer(s.report(o, book.New))
	o.Work()
}

// subject returns the open order of the account that a cancel or amend names.
func (s *session) subject(m *fix.Message) (*book.Order, *apiError) {
	clOrdID := m.Get(fix.OrigClOrdID)
	var o *book.Order
	switch id, _ := m.Int(fix.OrderID); {
	case m.Get(fix.OrderID) != nil:
		o = s.Account.FindID(id)
	case clOrdID != nil:
		o = s.Account.FindOpen(clOrdID)
	default:
		o = s.account.openMember(m)
	}
	switch {
	case o == nil || !o.IsOpen() || !m.Is(fix.Symbol, o.Symbol):
		return nil, errUnknownOrder
	case clOrdID != nil && string(clOrdID) != o.ClOrdID:
		return nil, errWrongClOrdID
	}
	return o, nil
}

// cancel carries out an OrderCancelRequest or the first half of an XCN, and reports whether it could.
func (s *session) cancel(m *fix.Message, cancelID []byte) bool {
	const onlyNew, onlyPartiallyFilled = '1', '2'
	o, err := s.subject(m)
	restriction := m.Char(cancelRestrictions)
	if err == nil && (restriction == onlyNew && o.Status != book.New || restriction == onlyPartiallyFilled && o.Status != book.PartiallyFilled) {
		err = errRestricted
	}
	if err != nil {
		s.rejectCancel(m, cancelID, err)
		return false
	}
	s.cancelAll(s.account.withSiblings(o), cancelID)
	return true
}

func (s *session) cancelAll(orders []*book.Order, cancelID []byte) {
	for _, o := range orders {
		o.Cancel()
		s.answer(s.reportTo(cancelID, o, book.Canceled).String(fix.OrigClOrdID, o.ClOrdID))
		s.finishList(o, s.answer)
	}
}

func (s *session) cancelAndNew(m *fix.Message) {
	const allowFailure, cancelOnly = "2", "2"
	cancelID := m.Get(cancelClOrdID)
	if cancelID == nil {
		cancelID = fmt.Appendf(nil, "cancel%d", s.Exchange.NextOrderID())
	}
	if err := s.roomFor(1); err != nil {
		if m.Is(rateExceededMode, cancelOnly) {
			s.cancel(m, cancelID)
		} else {
			s.rejectCancel(m, cancelID, err)
		}
		s.rejectOrder(m, err)
		return
	}
	s.countOrders(1) // even if the new order is not attempted
	if !s.cancel(m, cancelID) && !m.Is(cancelFailureMode, allowFailure) {
		return
	}
	terms, err := s.vet(m)
	if err != nil {
		s.rejectOrder(m, err)
		return
	}
	s.enter(m, terms)
}

func (s *session) amend(m *fix.Message) {
	o, err := s.subject(m)
	var terms book.Terms
	if err == nil {
		terms, err = s.vetAmend(m, o)
	}
	if err != nil {
		s.Send(err.append(s.Start(amendReject).Echo(m, fix.ClOrdID, fix.OrigClOrdID, fix.OrderID, fix.Symbol, fix.OrderQty)))
		return
	}
	was := o.Rename(m.Get(fix.ClOrdID))
	o.Replace(terms) // a smaller order keeps its place, so there is nothing to work
	s.answer(s.report(o, dialect.ExecReplaced).String(fix.OrigClOrdID, was))
	if l := s.account.lists[o.Label]; l != nil {
		s.answer(s.listStatus(l, listUpdated))
	}
}

func (s *session) vetAmend(m *fix.Message, o *book.Order) (book.Terms, *apiError) {
	terms, err := o.NewTerms(m, o.Terms)
	switch holder := s.Account.FindOpen(m.Get(fix.ClOrdID)); {
	case err != nil:
		return terms, errTerms(err)
	case terms.Qty.Equal(o.Qty.Decimal):
		return terms, errNoChange
	case terms.Qty.GreaterThan(o.Qty.Decimal):
		return terms, errIncrease
	case holder != nil && holder != o:
		return terms, errDuplicate
	}
	return terms, nil
}

func (s *session) massCancel(m *fix.Message) {
	orders := s.Account.Open(func(o *book.Order) bool { return m.Is(fix.Symbol, o.Symbol) })
	s.cancelAll(orders, m.Get(fix.ClOrdID))
	b := s.Start(fix.OrderMassCancelReport).Echo(m, fix.ClOrdID, fix.Symbol, fix.MassCancelRequestType)
	s.Send(b.Char(fix.MassCancelResponse, '1').Int(totalAffectedOrders, len(orders)))
}

func (s *session) Filled(o *book.Order, fill book.Fill) {
	if o.CumQty.Equal(fill.Qty.Decimal) {
		s.countFirstFill()
	}
	aggressor := byte('N')
	if fill.Taker {
		aggressor = 'Y'
	}
	b := fill.Append(s.execution([]byte(o.ClOrdID), o, dialect.ExecTrade))
	s.push(b.Int(tradeID, fill.TradeID).Char(aggressorIndicator, aggressor))
	s.finishList(o, s.push)
}

func (s *session) Unfilled(o *book.Order) {
	o.Status = book.Expired
	s.push(s.report(o, book.Expired))
	s.finishList(o, s.push)
}

func (s *session) execution(clOrdID []byte, o *book.Order, exec byte) fix.Builder {
	b := s.Start(fix.ExecutionReport).Int(fix.ExecID, s.Exchange.NextExecID()).Char(fix.ExecType, exec).Char(fix.OrdStatus, o.Status)
	b = b.Bytes(fix.ClOrdID, clOrdID).Int(fix.OrderID, o.ID).String(fix.ListID, o.Label)
	return o.AppendType(o.AppendState(b)).Time(fix.TransactTime, s.Time())
}

// reportTo starts the report that answers the request with the given ClOrdID. Even without a
// trade it has LastQty.
func (s *session) reportTo(clOrdID []byte, o *book.Order, exec byte) fix.Builder {
	return s.execution(clOrdID, o, exec).Int(fix.LastQty, 0)
}

func (s *session) report(o *book.Order, exec byte) fix.Builder {
	return s.reportTo([]byte(o.ClOrdID), o, exec)
}

// rejectOrder answers with a report that has no ExecID and no OrderID.
func (s *session) rejectOrder(m *fix.Message, err *apiError) {
	b := s.Start(fix.ExecutionReport).Char(fix.ExecType, book.Rejected).Char(fix.OrdStatus, book.Rejected)
	b = b.Echo(m, fix.ClOrdID, fix.Symbol, fix.Side, fix.OrdType, fix.OrderQty, fix.Price, fix.TimeInForce)
	s.Send(err.append(b.Int(fix.CumQty, 0).Int(fix.LastQty, 0)))
}

// rejectCancel answers with neither OrdStatus(39) nor CxlRejReason(102).
func (s *session) rejectCancel(m *fix.Message, cancelID []byte, err *apiError) {
	b := s.Start(fix.OrderCancelReject).Bytes(fix.ClOrdID, cancelID)
	b = b.Echo(m, fix.OrigClOrdID, fix.OrderID, origClListID, fix.ListID, fix.Symbol, cancelRestrictions)
	s.Send(err.append(b.Char(fix.CxlRejResponseTo, '1')))
}

// push sends a report to every session of the account that wants all reports.
func (s *session) push(b fix.Builder) {
	for _, each := range s.account.sessions {
		if !each.onlyAcks {
			each.Deliver(b)
		}
	}
}

// answer pushes a report that also answers a request of this session.
func (s *session) answer(b fix.Builder) {
	s.push(b)
	if s.onlyAcks {
		s.Send(b)
	}
}
