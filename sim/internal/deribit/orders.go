package deribit

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim/internal/book"
)

// newOrder keeps DeribitLabel as the order's Label. Two open orders may have the same ClOrdID.
func (s *session) newOrder(m *fix.Message) {
	switch terms, err := s.Exchange.Terms(m, book.Terms{OrdType: book.Limit}); {
	case err != nil:
		s.rejectOrder(m, otherReason, err.Error())
	case s.wouldTake(m, terms):
		s.rejectOrder(m, otherReason, wouldTakeText)
	default:
		o := s.Enter(m, terms)
		o.Label = string(m.Get(label))
		s.account.byClOrdID.Add(o.ClOrdID, o)
		s.work(o)
	}
}

const wouldTakeText = "A post-only order would take liquidity"

func (s *session) wouldTake(m *fix.Message, terms book.Terms) bool {
	return strings.Contains(string(m.Get(execInst)), "6A") && s.Exchange.Crosses(m, terms)
}

// work lets a new or replaced order trade, and only then answers, with one report.
func (s *session) work(o *book.Order) {
	s.working = o
	s.fills = nil
	o.Work()
	s.working = nil
	s.account.byClOrdID.Prune(o.ClOrdID)
	for _, each := range s.account.sessions {
		if each != s && each.isNotifiedOf(o) {
			each.tell(o, s.fills, notification)
		}
	}
	s.tell(o, s.fills, "")
}

// subject returns the open order of the account that a cancel or replace names, or rejects the
// request. OrigClOrdID(41) holds Deribit's ID, and ClOrdID(11) the client's: a cancel has none of its own.
func (s *session) subject(m *fix.Message) *book.Order {
	var found []*book.Order
	switch id, _ := m.Int(fix.OrigClOrdID); {
	case m.Get(fix.OrigClOrdID) != nil:
		found = s.byID(id)
	case m.Get(fix.ClOrdID) != nil:
		found = s.search(m, findByClOrdID, m.Get(fix.ClOrdID))
	default:
		found = s.search(m, findByLabel, m.Get(label))
	}
	switch {
	case len(found) == 0:
		s.rejectChange(m, nil, errNotFound)
	case len(found) > 1:
		s.rejectChange(m, nil, "More than one open order matches")
	case !found[0].IsOpen():
		s.rejectChange(m, found[0], errNotOpen)
	default:
		return found[0]
	}
	return nil
}

func (s *session) byID(id int) []*book.Order {
	if o := s.Account.FindID(id); o != nil {
		return []*book.Order{o}
	}
	return nil
}

// search returns the open orders with this ClOrdID or label, and with m's Symbol if it has one.
func (s *session) search(m *fix.Message, by string, value []byte) []*book.Order {
	var found []*book.Order
	if by == findByLabel {
		found = s.Account.Open(func(o *book.Order) bool { return o.Label == string(value) })
	} else {
		found = s.account.byClOrdID.Open(string(value))
	}
	return slices.DeleteFunc(found, func(o *book.Order) bool { return m.Get(fix.Symbol) != nil && !m.Is(fix.Symbol, o.Symbol) })
}

// cancel answers with a brief report. The order's whole state follows as a notification.
func (s *session) cancel(m *fix.Message) {
	o := s.subject(m)
	if o == nil {
		return
	}
	b := s.Start(fix.ExecutionReport).Int(fix.ClOrdID, o.ID).String(fix.OrigClOrdID, o.ClOrdID)
	s.Send(b.Char(fix.ExecType, book.Canceled).Char(fix.OrdStatus, book.Canceled).String(fix.Text, "success"))
	s.cancelAll([]*book.Order{o})
}

func (s *session) cancelAll(orders []*book.Order) {
	for _, o := range orders {
		o.Cancel()
		s.notify(o, nil)
	}
}

// replace leaves both of the order's IDs as they are.
func (s *session) replace(m *fix.Message) {
	o := s.subject(m)
	if o == nil {
		return
	}
	switch terms, err := o.NewTerms(m, o.Terms); {
	case err != nil:
		s.rejectChange(m, o, err.Error())
	case m.Char(fix.Side) != o.Side || !m.Is(fix.Symbol, o.Symbol):
		s.rejectChange(m, o, "Side and Symbol must match the order")
	case s.wouldTake(m, terms):
		s.rejectChange(m, o, wouldTakeText)
	default:
		o.Replace(terms)
		s.work(o)
	}
}

func (s *session) massCancel(m *fix.Message) {
	orders := s.Account.Open(func(o *book.Order) bool {
		switch string(m.Get(fix.MassCancelRequestType)) {
		case bySymbol:
			return m.Is(fix.Symbol, o.Symbol)
		case bySecurityType:
			return m.Is(securityType, typeOf(o.Symbol))
		case byLabel:
			return m.Is(label, o.Label)
		default:
			return true
		}
	})
	b := s.Start(fix.OrderMassCancelReport).Echo(m, fix.ClOrdID, fix.MassCancelRequestType)
	b = b.Bytes(fix.MassCancelResponse, m.Get(fix.MassCancelRequestType)).String(fix.Text, "success")
	b = b.Int(totalAffectedOrders, len(orders)).Int(noAffectedOrders, len(orders))
	for _, o := range orders {
		b = b.String(fix.OrigClOrdID, o.ClOrdID)
	}
	s.Send(b)
	s.cancelAll(orders)
}

// typeOf takes a call or put, such as BTC-27DEC24-60000-C, for an option and all else for a future.
func typeOf(symbol string) string {
	if strings.HasSuffix(symbol, "-C") || strings.HasSuffix(symbol, "-P") {
		return "OPT"
	}
	return "FUT"
}

// massStatus is the only way to ask about an order: Deribit has no OrderStatusRequest.
func (s *session) massStatus(m *fix.Message) {
	if m.Is(massStatusReqType, "1") {
		s.oneStatus(m)
		return
	}
	var orders []*book.Order
	switch by := string(m.Get(massStatusReqIDType)); by {
	case findByClOrdID, findByLabel:
		orders = s.search(m, by, m.Get(massStatusReqID))
		// This search is offered for broken connections, so it finds an order that has closed since.
		if last := s.Account.Find(m.Get(massStatusReqID)); by == findByClOrdID && last != nil && !last.IsOpen() {
			orders = append(orders, last)
		}
	default:
		orders = s.Account.Open(func(*book.Order) bool { return true })
	}
	s.Send(s.Start(fix.ExecutionReport).Echo(m, massStatusReqID, massStatusReqType).Int(totNumReports, len(orders)))
	for _, o := range orders {
		s.tell(o, nil, "")
	}
}

// oneStatus takes Deribit's ID of an order, and finds closed orders too.
func (s *session) oneStatus(m *fix.Message) {
	id, _ := m.Int(massStatusReqID)
	o := s.Account.FindID(id)
	if o == nil {
		s.rejectOrder(m, unknownOrder, errNotFound)
		return
	}
	s.tell(o, nil, "")
}
