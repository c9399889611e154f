package coinbase

import (
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim/internal/book"
	"github.com/sluice/sluice/sim/internal/dialect"
)

// Values of CxlRejReason(102).
const (
	unknownOrder = 1
	broker       = 2
)

const (
	unknownText   = "Unknown order"
	duplicateText = "ClOrdID matches an open order"
)

// orderProblem says why a new order would be rejected, or nothing.
func (s *session) orderProblem(m *fix.Message) string {
	switch terms, err := s.Exchange.Terms(m, book.Terms{}); {
	case err != nil:
		return err.Error()
	case s.Account.FindOpen(m.Get(fix.ClOrdID)) != nil:
		return duplicateText
	case m.Is(execInst, "A") && s.Exchange.Crosses(m, terms):
		return "A post-only order would take liquidity"
	}
	return ""
}

func (s *session) newOrder(m *fix.Message) {
	const brokerOption = 0
	if problem := s.orderProblem(m); problem != "" {
		s.rejectOrder(m, book.Rejected, dialect.UUID(s.Exchange.NextOrderID()), brokerOption, problem)
		return
	}
	terms, _ := s.Exchange.Terms(m, book.Terms{}) // orderProblem has checked them
	o := s.Enter(m, terms)
	s.Send(s.report(o, book.New))
	o.Work()
}

// batch refuses a batch as a whole if it is malformed or if none of it can be done. Otherwise each
// entry is answered as if it had come alone.
func (s *session) batch(m *fix.Message, entries []*fix.Message, reject fix.Type, problem func(*fix.Message) string, do func(*fix.Message)) {
	const largest = 15
	otherSymbol := func(entry *fix.Message) bool { return !entry.Is(fix.Symbol, string(m.Get(fix.Symbol))) }
	doable := func(entry *fix.Message) bool { return problem(entry) == "" }
	var refusal string
	switch {
	case len(entries) == 0 || len(entries) > largest:
		refusal = "A batch holds 1 to 15 orders"
	case slices.ContainsFunc(entries, otherSymbol):
		refusal = "All orders of a batch must be for the same symbol"
	case !slices.ContainsFunc(entries, doable):
		refusal = problem(entries[0])
	}
	if refusal != "" {
		s.Send(s.Start(reject).Echo(m, batchID).String(fix.Text, refusal))
		return
	}
	for _, entry := range entries {
		do(entry)
	}
}

// subject returns the order of the profile that m names by OrderID, by the given ClOrdID field or
// by both, or nil.
func (s *session) subject(m *fix.Message, tag fix.Tag) *book.Order {
	o := s.Account.Find(m.Get(tag))
	if id := m.Get(fix.OrderID); id != nil {
		o = s.Account.FindID(dialect.FromUUID(id))
	}
	if o == nil || !m.Is(fix.Symbol, o.Symbol) || m.Get(tag) != nil && !m.Is(tag, o.ClOrdID) {
		return nil
	}
	return o
}

// cancelProblem says why a cancel would be rejected, or nothing.
func (s *session) cancelProblem(m *fix.Message) string {
	if o := s.subject(m, fix.OrigClOrdID); o == nil || !o.IsOpen() {
		return unknownText
	}
	return ""
}

// cancel answers under the order's own ClOrdID: the text keeps OrigClOrdID for the reports of replaces.
func (s *session) cancel(m *fix.Message) {
	if problem := s.cancelProblem(m); problem != "" {
		s.rejectChange(m, unknownOrder, problem)
		return
	}
	o := s.subject(m, fix.OrigClOrdID)
	s.cancelAll([]*book.Order{o})
	if !s.Owns(o) {
		s.Send(s.report(o, book.Canceled))
	}
}

func (s *session) replace(m *fix.Message) {
	o := s.subject(m, fix.OrigClOrdID)
	if o == nil || !o.IsOpen() {
		s.rejectChange(m, unknownOrder, unknownText)
		return
	}
	switch terms, err := o.NewTerms(m, o.Terms); {
	case err != nil:
		s.rejectChange(m, broker, err.Error())
	case !s.OwnsSinceLogon(o):
		s.rejectChange(m, broker, "A replace must use the connection that placed the order")
	case s.Account.FindOpen(m.Get(fix.ClOrdID)) != nil:
		s.rejectChange(m, broker, duplicateText)
	default:
		was := o.Rename(m.Get(fix.ClOrdID))
		o.Replace(terms)
		s.Send(s.report(o, dialect.ExecReplaced).String(fix.OrigClOrdID, was))
		o.Work()
	}
}

func (s *session) status(m *fix.Message) {
	const unknownToStatus = 5
	o := s.subject(m, fix.ClOrdID)
	if o == nil {
		s.rejectOrder(m, dialect.ExecStatus, "0", unknownToStatus, unknownText)
		return
	}
	s.Send(s.report(o, dialect.ExecStatus))
}

func (s *session) massCancel(m *fix.Message) {
	const refused, tradingSession = '0', '6'
	b := s.Start(fix.OrderMassCancelReport).Echo(m, fix.ClOrdID, fix.MassCancelRequestType)
	if m.Char(fix.MassCancelRequestType) != tradingSession {
		s.Send(b.Char(fix.MassCancelResponse, refused).String(fix.Text, "Only MassCancelRequestType 6 is supported"))
		return
	}
	s.Send(b.Char(fix.MassCancelResponse, tradingSession))
	s.cancelAll(s.Account.Open(s.OwnsSinceLogon))
}

// cancelAll cancels orders, and tells the session that entered each.
func (s *session) cancelAll(orders []*book.Order) {
	for _, o := range orders {
		o.Cancel()
		owner := o.Trader.Listener.(*session)
		owner.Send(owner.report(o, book.Canceled))
	}
}

func (s *session) Filled(o *book.Order, fill book.Fill) {
	aggressor := byte('N')
	if fill.Taker {
		aggressor = 'Y'
	}
	s.Send(fill.Append(s.report(o, dialect.ExecTrade)).Int(tradeID, fill.TradeID).Char(aggressorIndicator, aggressor))
}

func (s *session) Unfilled(o *book.Order) {
	o.Status = book.Expired
	s.Send(s.report(o, book.Expired))
}

func (s *session) execution(exec, status byte, orderID string) fix.Builder {
	b := s.Start(fix.ExecutionReport).String(fix.ExecID, dialect.UUID(s.Exchange.NextExecID()))
	return b.Char(fix.ExecType, exec).Char(fix.OrdStatus, status).String(fix.OrderID, orderID).Time(fix.TransactTime, s.Time())
}

func (s *session) report(o *book.Order, exec byte) fix.Builder {
	status := o.Status
	if exec == dialect.ExecReplaced {
		status = exec // OrdStatus 5, which FIX 5.0 no longer has
	}
	b := s.execution(exec, status, dialect.UUID(o.ID)).String(fix.ClOrdID, o.ClOrdID)
	return o.AppendType(o.AppendState(b)).Bytes(fix.AvgPx, o.AvgPx.Text)
}

func (s *session) rejectOrder(m *fix.Message, exec byte, orderID string, reason int, text string) {
	b := s.execution(exec, book.Rejected, orderID).Echo(m, fix.ClOrdID, fix.Symbol, fix.Side)
	s.Send(b.Int(fix.OrdRejReason, reason).String(fix.Text, text))
}

// rejectChange always says OrdStatus 8, even of an order that is still open.
func (s *session) rejectChange(m *fix.Message, reason int, text string) {
	b := s.StartCancelReject(m).Echo(m, fix.ClOrdID, fix.OrderID, fix.OrigClOrdID).Char(fix.OrdStatus, book.Rejected)
	s.Send(b.Int(fix.CxlRejReason, reason).String(fix.Text, text))
}
