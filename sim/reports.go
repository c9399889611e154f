package sim

import "github.com/sluice/sluice/fix"

// Tags that only a venue writes.
const (
	totalAffectedOrders fix.Tag = 533
	ordStatusReqID      fix.Tag = 790
	massActionReportID  fix.Tag = 1369
)

// Values of OrdStatus(39), which serve as values of ExecType(150) too.
const (
	statusNew      = '0'
	statusPartial  = '1'
	statusFilled   = '2'
	statusCanceled = '4'
	statusRejected = '8'
)

// Further values of ExecType(150).
const (
	execReplaced = '5'
	execTrade    = 'F'
	execStatus   = 'I'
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

func (s *Session) start(t fix.Type) fix.Builder { return s.venue.scratch.Start(t) }

func (s *Session) emit(b fix.Builder) {
	s.venue.scratch = b
	s.send(b)
}

// execution starts an ExecutionReport. FIX 4.2 has no ExecType for a trade or a status: it repeats
// the order's status there, and marks a status in ExecTransType(20).
func (s *Session) execution(exec, status byte) fix.Builder {
	s.venue.execIDs++
	b := s.start(fix.ExecutionReport).Int(fix.ExecID, s.venue.execIDs)
	if s.version == fix.FIX42 {
		transaction := byte('0')
		if exec == execStatus {
			transaction = '3'
		}
		b = b.Char(fix.ExecTransType, transaction)
		if exec == execTrade || exec == execStatus {
			exec = status
		}
	}
	return b.Char(fix.ExecType, exec).Char(fix.OrdStatus, status)
}

func (s *Session) report(o *order, exec byte) fix.Builder {
	b := s.execution(exec, o.status).Int(fix.OrderID, o.id).Bytes(fix.ClOrdID, o.name.id)
	if len(o.list) > 0 {
		b = b.Bytes(fix.ListID, o.list)
	}
	b = b.Bytes(fix.Symbol, o.book.symbol).Char(fix.Side, o.side).Bytes(fix.OrderQty, o.qty.text)
	if o.price != nil {
		b = b.Bytes(fix.Price, o.price.text)
	}
	return b.Bytes(fix.LeavesQty, o.leaves.text).Bytes(fix.CumQty, o.filled.text).Bytes(fix.AvgPx, o.average.text)
}

func (s *Session) rejectOrder(m *fix.Message, exec byte, reason int, text string) {
	const brokerOption = 0
	if s.version == fix.FIX42 && reason == otherReason {
		reason = brokerOption
	}
	b := s.execution(exec, statusRejected).String(fix.OrderID, none)
	b = b.Echo(m, fix.ClOrdID, fix.ListID, fix.Symbol, fix.Side)
	if exec == execStatus {
		b = b.Echo(m, ordStatusReqID)
	}
	s.emit(b.Int(fix.LeavesQty, 0).Int(fix.CumQty, 0).Int(fix.AvgPx, 0).Int(fix.OrdRejReason, reason).String(fix.Text, text))
}

// rejectChange refuses a cancel or a replace, and tells how the order stands.
func (s *Session) rejectChange(m *fix.Message, reason int, text string) {
	const brokerOption = 2
	if s.version == fix.FIX42 && reason > brokerOption {
		reason = brokerOption
	}
	b := s.start(fix.OrderCancelReject).Echo(m, fix.ClOrdID, fix.OrigClOrdID)
	if len(m.Get(fix.OrigClOrdID)) == 0 {
		b = b.String(fix.OrigClOrdID, none)
	}
	if n := s.subject(m, fix.OrigClOrdID); n != nil {
		b = b.Int(fix.OrderID, n.order.id).Char(fix.OrdStatus, n.order.status)
	} else {
		b = b.String(fix.OrderID, none).Char(fix.OrdStatus, statusRejected)
	}
	responseTo := byte('1')
	if m.Type() == fix.OrderReplaceRequest {
		responseTo = '2'
	}
	s.emit(b.Char(fix.CxlRejResponseTo, responseTo).Int(fix.CxlRejReason, reason).String(fix.Text, text))
}

func (s *Session) rejectOf(t fix.Type, m *fix.Message, seq int) fix.Builder {
	return s.start(t).Int(fix.RefSeqNum, seq).Bytes(fix.RefMsgType, m.Get(fix.MsgType))
}

func (s *Session) businessReject(m *fix.Message, seq, reason int, text string) {
	id := m.Get(fix.ListID)
	if id == nil {
		id = m.Get(fix.ClOrdID)
	}
	b := s.rejectOf(fix.BusinessMessageReject, m, seq).String(fix.BusinessRejectRefID, string(id))
	s.emit(b.Int(fix.BusinessRejectReason, reason).String(fix.Text, text))
}

func (s *Session) massCancelReport(m *fix.Message, response byte) fix.Builder {
	s.venue.orderIDs++
	b := s.start(fix.OrderMassCancelReport).Int(fix.OrderID, s.venue.orderIDs)
	if s.version == fix.FIXT11 {
		b = b.Int(massActionReportID, s.venue.orderIDs)
	}
	return b.Echo(m, fix.ClOrdID, fix.MassCancelRequestType).Char(fix.MassCancelResponse, response)
}

// throttled refuses a request that is over a limit.
func (s *Session) throttled(m *fix.Message, seq int) {
	switch t := m.Type(); {
	case s.rejectBy == BySession:
		s.emit(s.rejectOf(fix.Reject, m, seq).String(fix.Text, ThrottleText))
	case s.rejectBy == ByThrottleCode:
		s.businessReject(m, seq, limitExceeded, ThrottleText)
	case s.rejectBy != ByBusiness && (t == fix.NewOrderSingle || t == fix.NewOrderList):
		s.eachOrder(m, seq, func(order *fix.Message) { s.rejectOrder(order, statusRejected, otherReason, ThrottleText) })
	case s.rejectBy != ByBusiness && (t == fix.OrderCancelRequest || t == fix.OrderReplaceRequest):
		s.rejectChange(m, otherReason, ThrottleText)
	default:
		s.businessReject(m, seq, otherBusiness, ThrottleText)
	}
}

// Logout returns the bare message that ends a connection for exceeding a limit.
func Logout() []byte { return fix.Builder{}.Start(fix.Logout).String(fix.Text, ThrottleText) }
