package prime

import (
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim/internal/book"
	"github.com/sluice/sluice/sim/internal/dialect"
)

// Values of CxlRejReason(102).
const (
	tooLate      = 0
	unknownOrder = 1
	brokerOption = 2
)

// Values of OrdRejReason(103).
const (
	unknownToStatus = 5
	duplicateOrder  = 6
	otherReason     = 99
)

const pendingReplace = 'E'

// newOrder keeps the order's Account(1) as its Label.
func (s *session) newOrder(m *fix.Message) {
	switch terms, err := s.Exchange.Terms(m, book.Terms{}); {
	case s.Account.Find(m.Get(fix.ClOrdID)) != nil:
		s.rejectOrder(m, book.Rejected, duplicateOrder, "Duplicate ClOrdID")
	case err != nil:
		s.rejectOrder(m, book.Rejected, otherReason, err.Error())
	case m.Is(execInst, "A") && s.Exchange.Crosses(m, terms):
		s.rejectOrder(m, book.Rejected, otherReason, "A post-only order would take liquidity")
	default:
		o := s.Enter(m, terms)
		o.Label = string(m.Get(fix.Account))
		// Stop-limit, TWAP and VWAP orders have OrdType 2 too, but are no plain limit orders.
		o.Dormant = !m.Is(targetStrategy, "L") && !m.Is(targetStrategy, "M")
		s.publish(o, s.report(o, book.New))
		o.Work()
	}
}

// subject returns the order of the portfolio that m names, or nil.
func (s *session) subject(m *fix.Message) *book.Order {
	o := s.Account.FindID(dialect.FromUUID(m.Get(fix.OrderID)))
	if o == nil || !m.Is(fix.Symbol, o.Symbol) || m.Char(fix.Side) != o.Side {
		return nil
	}
	return o
}

// changeable returns the open order that a cancel or replace is for, or rejects the request.
func (s *session) changeable(m *fix.Message) *book.Order {
	switch o := s.subject(m); {
	case o == nil || s.Account.Find(m.Get(fix.OrigClOrdID)) != o:
		s.rejectChange(m, book.Rejected, unknownOrder)
	case !o.IsOpen():
		s.rejectChange(m, o.Status, tooLate)
	case s.Account.Find(m.Get(fix.ClOrdID)) != nil:
		s.rejectChange(m, o.Status, brokerOption)
	default:
		return o
	}
	return nil
}

func (s *session) cancel(m *fix.Message) {
	o := s.changeable(m)
	if o == nil {
		return
	}
	was := o.Rename(m.Get(fix.ClOrdID))
	o.Cancel()
	s.publish(o, s.report(o, book.Canceled).String(fix.OrigClOrdID, was))
}

func (s *session) replace(m *fix.Message) {
	const mostEdits = 25
	o := s.changeable(m)
	if o == nil {
		return
	}
	terms, err := o.NewTerms(m, book.Terms{TimeInForce: o.TimeInForce})
	if err != nil || !m.Is(fix.OrigClOrdID, o.ClOrdID) || terms.OrdType != o.OrdType || o.Replaces == mostEdits {
		s.rejectChange(m, o.Status, brokerOption)
		return
	}
	was := o.Rename(m.Get(fix.ClOrdID))
	s.publish(o, s.report(o, pendingReplace).String(fix.OrigClOrdID, was))
	o.Replace(terms)
	s.publish(o, s.report(o, dialect.ExecReplaced).String(fix.OrigClOrdID, was))
	o.Work()
}

func (s *session) status(m *fix.Message) {
	o := s.subject(m)
	if o == nil {
		s.rejectOrder(m, dialect.ExecStatus, unknownToStatus, "Unknown order")
		return
	}
	s.Send(s.report(o, dialect.ExecStatus))
}

// Filled follows FIX 4.2, where ExecType repeats the order's status.
func (s *session) Filled(o *book.Order, fill book.Fill) {
	s.publish(o, fill.Append(s.report(o, o.Status)))
}

func (s *session) Unfilled(o *book.Order) { s.publish(o, s.report(o, book.Canceled)) }

// publish sends a report to this session, to the order's, and to those that want drop copies.
func (s *session) publish(o *book.Order, b fix.Builder) {
	for _, each := range s.portfolio.sessions {
		if each == s || each.Owns(o) || !each.onlyOwn {
			each.Deliver(b)
		}
	}
}

func (s *session) execution(exec, status byte) fix.Builder {
	transaction := byte('0')
	if exec == dialect.ExecStatus {
		transaction = '3'
	}
	b := s.Start(fix.ExecutionReport).String(fix.ExecID, dialect.UUID(s.Exchange.NextExecID()))
	return b.Char(fix.ExecTransType, transaction).Char(fix.ExecType, exec).Char(fix.OrdStatus, status)
}

func (s *session) report(o *book.Order, exec byte) fix.Builder {
	status := o.Status
	if exec == pendingReplace || exec == dialect.ExecReplaced && status == book.New {
		status = exec
	}
	b := s.execution(exec, status).String(fix.OrderID, dialect.UUID(o.ID)).String(fix.ClOrdID, o.ClOrdID).String(fix.Account, o.Label)
	return o.AppendState(b).Char(fix.OrdType, o.OrdType).Bytes(fix.AvgPx, o.AvgPx.Text).Time(fix.TransactTime, s.Time())
}

func (s *session) rejectOrder(m *fix.Message, exec byte, reason int, text string) {
	b := s.execution(exec, book.Rejected).String(fix.OrderID, "NONE").Echo(m, fix.ClOrdID, fix.Account, fix.Symbol, fix.Side)
	s.Send(b.Int(fix.LeavesQty, 0).Int(fix.CumQty, 0).Int(fix.AvgPx, 0).Int(fix.OrdRejReason, reason).String(fix.Text, text))
}

// rejectChange has no Text, as in the text's table.
func (s *session) rejectChange(m *fix.Message, status byte, reason int) {
	b := s.StartCancelReject(m).Echo(m, fix.ClOrdID, fix.OrderID, fix.OrigClOrdID)
	s.Send(b.Char(fix.OrdStatus, status).Int(fix.CxlRejReason, reason))
}
