package binance

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim/internal/book"
)

// list is a NewOrderList. The Label of each of its orders is its ListID, which the venue assigns.
// The orders are cancelled together, but do not trigger each other.
type list struct {
	id, clListID string
	orders       []*book.Order
}

// Values of ListStatusType(429).
const (
	listResponse = 2
	listStarted  = 4
	listDone     = 5
	listUpdated  = 100
)

// Values of ListOrderStatus(431).
const (
	ordersExecuting = 3
	ordersDone      = 6
	ordersRejected  = 7
)

func (s *session) newList(m *fix.Message, members []*fix.Message) {
	const oneTriggersTheOther = "2"
	terms, err := s.vetList(members)
	if err != nil {
		b := s.Start(fix.ListStatus).Echo(m, fix.Symbol, clListID).Int(listStatusType, listResponse)
		s.Send(err.append(b.Int(listOrderStatus, ordersRejected)))
		return
	}
	s.countOrders(len(members))
	l := &list{id: strconv.Itoa(s.Exchange.NextOrderID()), clListID: string(m.Get(clListID))}
	s.account.lists[l.id] = l
	for i, member := range members {
		o := s.Enter(member, terms[i])
		o.Label = l.id
		if i > 0 && m.Is(contingencyType, oneTriggersTheOther) {
			o.Status = book.PendingNew
		}
		l.orders = append(l.orders, o)
	}
	s.answer(s.listStatus(l, listStarted))
	for _, o := range l.orders {
		s.answer(s.report(o, book.New))
		if o.Status == book.New {
			o.Work()
		}
	}
}

func (s *session) vetList(members []*fix.Message) ([]book.Terms, *apiError) {
	refusal := s.roomFor(len(members))
	var all []book.Terms
	for i, member := range members {
		terms, err := s.vet(member)
		sameID := func(other *fix.Message) bool { return other.Is(fix.ClOrdID, string(member.Get(fix.ClOrdID))) }
		if slices.ContainsFunc(members[:i], sameID) {
			err = errDuplicate
		}
		refusal = cmp.Or(refusal, err)
		all = append(all, terms)
	}
	return all, refusal
}

func (s *session) listStatus(l *list, status int) fix.Builder {
	orderStatus := ordersExecuting
	if status == listDone {
		orderStatus = ordersDone
	}
	b := s.Start(fix.ListStatus).String(fix.Symbol, l.orders[0].Symbol).String(fix.ListID, l.id).String(clListID, l.clListID)
	b = b.Int(listStatusType, status).Int(listOrderStatus, orderStatus).Time(fix.TransactTime, s.Time())
	b = b.Int(fix.NoOrders, len(l.orders))
	for _, o := range l.orders { // in the order of the text's sample
		b = b.String(fix.Symbol, o.Symbol).Int(fix.OrderID, o.ID).String(fix.ClOrdID, o.ClOrdID)
	}
	return b
}

// finishList reports the end of o's list, if o was the last of it to be open.
func (s *session) finishList(o *book.Order, send func(fix.Builder)) {
	l := s.account.lists[o.Label]
	if l != nil && len(l.open()) == 0 {
		delete(s.account.lists, l.id)
		send(s.listStatus(l, listDone))
	}
}

func (l *list) open() []*book.Order {
	return slices.DeleteFunc(slices.Clone(l.orders), func(o *book.Order) bool { return !o.IsOpen() })
}

// withSiblings returns the orders that a cancel of o takes with it.
func (a *account) withSiblings(o *book.Order) []*book.Order {
	if l := a.lists[o.Label]; l != nil {
		return l.open()
	}
	return []*book.Order{o}
}

// openMember returns an open order of the list that a cancel names, or nil.
func (a *account) openMember(m *fix.Message) *book.Order {
	var found *book.Order
	for _, l := range a.lists {
		idFits := m.Get(fix.ListID) == nil || m.Is(fix.ListID, l.id)
		clListIDFits := m.Get(origClListID) == nil || m.Is(origClListID, l.clListID)
		if !idFits || !clListIDFits {
			continue
		}
		if open := l.open(); len(open) > 0 && (found == nil || open[0].ID > found.ID) {
			found = open[0]
		}
	}
	return found
}
