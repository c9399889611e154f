package kraken

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim/internal/book"
	"github.com/sluice/sluice/sim/internal/dialect"
)

// Values of MassCancelRequestType(530).
const (
	bySymbol  = '1'
	bySession = '6'
)

func (s *session) newOrder(m *fix.Message) {
	if !s.charge(m, nil) {
		return
	}
	terms, err := s.Exchange.Terms(m, book.Terms{})
	onPair := s.account.byPair.Open(string(m.Get(fix.Symbol)))
	switch {
	case err != nil:
		s.reject(m, otherReason, err.Error())
	case len(onPair) >= s.account.openOrders:
		s.reject(m, otherReason, "EOrder:Orders limit exceeded")
	default:
		o := s.Enter(m, terms)
		s.account.byPair.Add(o.Symbol, o)
		s.Send(s.report(o, book.New))
		s.work(m, o)
	}
}

// work cancels a post-only order that would take liquidity, and lets any other trade.
func (s *session) work(m *fix.Message, o *book.Order) {
	if bytes.ContainsRune(m.Get(execInst), 'P') && s.Exchange.Crosses(m, o.Terms) {
		s.cancelAll([]*book.Order{o})
		return
	}
	o.Work()
}

// subject returns the order that m names, or nil. A session can name only its own orders, and
// OrderID goes before OrigClOrdID.
func (s *session) subject(m *fix.Message) *book.Order {
	o := s.Account.FindOpen(m.Get(fix.OrigClOrdID))
	if id := m.Get(fix.OrderID); id != nil {
		o = s.Account.FindID(fromOrderID(id))
	}
	if o == nil || !s.Owns(o) || !m.Is(fix.Symbol, o.Symbol) {
		return nil
	}
	return o
}

// changeable charges a cancel or amend, and returns its open order or rejects it.
func (s *session) changeable(m *fix.Message) *book.Order {
	o := s.subject(m)
	if o != nil && !o.IsOpen() {
		o = nil
	}
	if !s.charge(m, o) {
		return nil
	}
	if o == nil {
		s.rejectUnknown(m)
	}
	return o
}

func (s *session) rejectUnknown(m *fix.Message) { s.reject(m, unknownOrder, "EOrder:Unknown order") }

func (s *session) cancel(m *fix.Message) {
	o := s.changeable(m)
	if o == nil {
		return
	}
	was := o.Rename(m.Get(fix.ClOrdID))
	o.Cancel()
	s.Send(s.report(o, book.Canceled).String(fix.OrigClOrdID, was).String(fix.Text, "Order canceled by user"))
}

func (s *session) amend(m *fix.Message) {
	o := s.changeable(m)
	if o == nil {
		return
	}
	terms, err := o.NewTerms(m, book.Terms{})
	switch {
	case err != nil:
		s.reject(m, otherReason, err.Error())
	case !m.Is(fix.OrigClOrdID, o.ClOrdID):
		s.reject(m, otherReason, "OrigClOrdID is not the order's last ClOrdID")
	case m.Char(fix.Side) != o.Side || terms.OrdType != o.OrdType:
		s.reject(m, otherReason, "Only quantities and prices can be amended")
	default:
		was := o.Rename(m.Get(fix.ClOrdID))
		o.Replace(terms)
		s.Send(s.report(o, dialect.ExecReplaced).String(fix.OrigClOrdID, was))
		s.work(m, o)
	}
}

func (s *session) status(m *fix.Message) {
	o := s.subject(m)
	if o == nil {
		s.rejectUnknown(m)
		return
	}
	s.Send(s.report(o, dialect.ExecStatus))
}

// massCancel has no report of its own. For type 7 the reference says "created by the
// SenderCompID", and the introduction "all orders on the account": this takes the wider.
func (s *session) massCancel(m *fix.Message) {
	s.cancelAll(s.Account.Open(func(o *book.Order) bool {
		switch m.Char(fix.MassCancelRequestType) {
		case bySymbol:
			return s.OwnsSinceLogon(o) && m.Is(fix.Symbol, o.Symbol)
		case bySession:
			return s.OwnsSinceLogon(o)
		default:
			return true
		}
	}))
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
	liquidity := 0
	if fill.Taker {
		liquidity = 1
	}
	s.Send(fill.Append(s.report(o, dialect.ExecTrade)).Int(tradeID, fill.TradeID).Int(liquidityInd, liquidity))
}

func (s *session) Unfilled(o *book.Order) { s.Send(s.report(o, book.Canceled)) }

func (s *session) report(o *book.Order, exec byte) fix.Builder {
	status := o.Status
	if exec == dialect.ExecReplaced {
		status = exec // OrdStatus 5, which FIX 4.4 no longer has
	}
	b := s.Start(fix.ExecutionReport).Int(fix.ExecID, s.Exchange.NextExecID()).Char(fix.ExecType, exec).Char(fix.OrdStatus, status)
	b = b.String(fix.ClOrdID, o.ClOrdID).String(fix.OrderID, orderID(o.ID))
	return o.AppendType(o.AppendState(b)).Bytes(fix.AvgPx, o.AvgPx.Text).Time(fix.TransactTime, s.Time())
}

// orderID spells a number as Kraken's IDs look, such as OQNCZM-NVAVC-AVD2LO.
func orderID(n int) string {
	digits := fmt.Sprintf("%016s", strings.ToUpper(strconv.FormatInt(int64(n), 36)))
	return "O" + digits[:5] + "-" + digits[5:10] + "-" + digits[10:]
}

// fromOrderID returns the number that orderID spelled as id, or 0.
func fromOrderID(id []byte) int {
	n, _ := strconv.ParseInt(strings.ReplaceAll(strings.TrimPrefix(string(id), "O"), "-", ""), 36, 64)
	if orderID(int(n)) != string(id) {
		return 0
	}
	return int(n)
}
