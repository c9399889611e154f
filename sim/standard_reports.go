package sim

import (
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim/internal/book"
	"github.com/sluice/sluice/sim/internal/dialect"
)

// Tags that only a venue writes.
const (
	totalAffectedOrders fix.Tag = 533
	ordStatusReqID      fix.Tag = 790
	massActionReportID  fix.Tag = 1369
)

// Values of OrdRejReason(103) and CxlRejReason(102).
const (
	tooLate         = 0
	unknownToCancel = 1
	unknownToStatus = 5
	duplicateID     = 6
	otherReason     = 99
)

// Values of BusinessRejectReason(380).
const (
	otherBusiness   = 0
	unknownID       = 1
	unsupportedType = 3
	missingField    = 5
	limitExceeded   = 8
)

// none stands in a required ID field that has no value.
const none = "NONE"

// execution starts an ExecutionReport. FIX 4.2 has no ExecType for a trade or a status: it repeats
// the order's status there, and marks a status in ExecTransType(20).
func (s *standard) execution(exec, status byte) fix.Builder {
	b := s.Start(fix.ExecutionReport).Int(fix.ExecID, s.Exchange.NextExecID())
	if s.rules.Version == fix.FIX42 {
		transaction := byte('0')
		if exec == dialect.ExecStatus {
			transaction = '3'
		}
		b = b.Char(fix.ExecTransType, transaction)
		if exec == dialect.ExecTrade || exec == dialect.ExecStatus {
			exec = status
		}
	}
	return b.Char(fix.ExecType, exec).Char(fix.OrdStatus, status)
}

func (s *standard) report(o *book.Order, exec byte) fix.Builder {
	b := s.execution(exec, o.Status).Int(fix.OrderID, o.ID).String(fix.ClOrdID, o.ClOrdID).String(fix.ListID, o.Label)
	return o.AppendState(b).Bytes(fix.AvgPx, o.AvgPx.Text)
}

func (s *standard) Filled(o *book.Order, fill book.Fill) {
	s.Send(fill.Append(s.report(o, dialect.ExecTrade)))
}

func (s *standard) Unfilled(o *book.Order) { s.Send(s.report(o, book.Canceled)) }

func (s *standard) rejectOrder(m *fix.Message, exec byte, reason int, text string) {
	const brokerOption = 0
	if s.rules.Version == fix.FIX42 && reason == otherReason {
		reason = brokerOption
	}
	b := s.execution(exec, book.Rejected).String(fix.OrderID, none)
	b = b.Echo(m, fix.ClOrdID, fix.ListID, fix.Symbol, fix.Side)
	if exec == dialect.ExecStatus {
		b = b.Echo(m, ordStatusReqID)
	}
	s.Send(b.Int(fix.LeavesQty, 0).Int(fix.CumQty, 0).Int(fix.AvgPx, 0).Int(fix.OrdRejReason, reason).String(fix.Text, text))
}

// noOrders answers a mass status request that has found none. Symbol and Side are required even so.
func (s *standard) noOrders(m *fix.Message) fix.Builder {
	const undisclosed = '7'
	return s.execution(dialect.ExecStatus, book.Rejected).String(fix.OrderID, none).Echo(m, fix.MassStatusReqID).
		Int(fix.TotNumReports, 0).Char(fix.LastRptRequested, 'Y').String(fix.Symbol, "[N/A]").Char(fix.Side, undisclosed).
		Int(fix.LeavesQty, 0).Int(fix.CumQty, 0).Int(fix.AvgPx, 0).String(fix.Text, "No open orders")
}

// rejectChange refuses a cancel or a replace, and tells how the order stands.
func (s *standard) rejectChange(m *fix.Message, reason int, text string) {
	const brokerOption = 2
	if s.rules.Version == fix.FIX42 && reason > brokerOption {
		reason = brokerOption
	}
	b := s.StartCancelReject(m).Echo(m, fix.ClOrdID, fix.OrigClOrdID)
	if len(m.Get(fix.OrigClOrdID)) == 0 {
		b = b.String(fix.OrigClOrdID, none)
	}
	if o, _ := s.subject(m, fix.OrigClOrdID); o != nil {
		b = b.Int(fix.OrderID, o.ID).Char(fix.OrdStatus, o.Status)
	} else {
		b = b.String(fix.OrderID, none).Char(fix.OrdStatus, book.Rejected)
	}
	s.Send(b.Int(fix.CxlRejReason, reason).String(fix.Text, text))
}

func (s *standard) businessReject(m *fix.Message, seq, reason int, text string) {
	id := m.Get(fix.ListID)
	if id == nil {
		id = m.Get(fix.ClOrdID)
	}
	b := s.StartReject(fix.BusinessMessageReject, m, seq).String(fix.BusinessRejectRefID, string(id))
	s.Send(b.Int(fix.BusinessRejectReason, reason).String(fix.Text, text))
}

func (s *standard) massCancelReport(m *fix.Message, response byte) fix.Builder {
	id := s.Exchange.NextOrderID()
	b := s.Start(fix.OrderMassCancelReport).Int(fix.OrderID, id)
	if s.rules.Version == fix.FIXT11 {
		b = b.Int(massActionReportID, id)
	}
	return b.Echo(m, fix.ClOrdID, fix.MassCancelRequestType).Char(fix.MassCancelResponse, response)
}

// throttled refuses a request that is over a limit.
func (s *standard) throttled(m *fix.Message, seq int) {
	by := s.rules.Throttle.RejectBy
	switch t := s.actsAs(m); {
	case by == BySession:
		s.Send(s.StartReject(fix.Reject, m, seq).String(fix.Text, ThrottleText))
	case by == ByThrottleCode:
		s.businessReject(m, seq, limitExceeded, ThrottleText)
	case by != ByBusiness && (t == fix.NewOrderSingle || t == fix.NewOrderList):
		s.eachOrder(m, seq, func(order *fix.Message) { s.rejectOrder(order, book.Rejected, otherReason, ThrottleText) })
	case by != ByBusiness && (t == fix.OrderCancelRequest || t == fix.OrderReplaceRequest):
		s.rejectChange(m, otherReason, ThrottleText)
	default:
		s.businessReject(m, seq, otherBusiness, ThrottleText)
	}
}
