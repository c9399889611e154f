package sim

import (
	"strconv"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/window"
	"github.com/sluice/sluice/sim/internal/book"
	"github.com/sluice/sluice/sim/internal/dialect"
)

// standard is the dialect of the FIX specification. The Label of an order is its ListID.
type standard struct {
	*dialect.Client
	rules Rules
	meter *Meter
	epoch time.Duration // the meter counts from the venue's time zero
}

func (s *standard) Logon(*fix.Message) dialect.Admission { return dialect.Admission{} }

func (s *standard) Disconnected() {}

func (s *standard) Receive(m *fix.Message, seq int) {
	verdict := s.meter.Count(m, s.Now()-s.epoch)
	if verdict != Accepted {
		s.Breaches++
	}
	if verdict == LoggedOut {
		s.LogoutText = ThrottleText
	}
	switch {
	case !dialect.IsRequest(m):
	case verdict == Accepted:
		s.request(m, seq)
	default:
		s.throttled(m, seq)
	}
}

func (s *standard) TimedOut(m *fix.Message, seq int) {
	s.businessReject(m, seq, otherBusiness, "Timeout: the outcome is unknown")
}

func (s *standard) Limits() []window.Use {
	var uses []window.Use
	for _, use := range s.meter.Counts().Limits {
		uses = append(uses, window.Use(use))
	}
	return uses
}

// request answers an application message that is within the limits.
func (s *standard) request(m *fix.Message, seq int) {
	switch t := s.actsAs(m); {
	case t == fix.NewOrderSingle, t == fix.NewOrderList:
		s.eachOrder(m, seq, s.enter)
	case t == fix.OrderCancelRequest:
		s.cancel(m, seq)
	case t == fix.OrderReplaceRequest:
		s.replace(m, seq)
	case t == fix.OrderStatusRequest:
		s.status(m, seq)
	case t == fix.ListCancelRequest && t != m.Type():
		s.cancelBatch(m, seq)
	case t == fix.ListCancelRequest:
		s.cancelList(m, seq)
	case t == fix.OrderMassCancelRequest && s.rules.Version != fix.FIX42:
		s.massCancel(m, seq)
	case t == fix.OrderMassStatusRequest && s.rules.Version != fix.FIX42:
		s.massStatus(m, seq)
	default:
		s.businessReject(m, seq, unsupportedType, "Unsupported message type")
	}
}

// eachOrder calls do with a NewOrderSingle, or with each member of a list as if it were one. A
// message too incomplete for an ExecutionReport is rejected as a whole.
func (s *standard) eachOrder(m *fix.Message, seq int, do func(order *fix.Message)) {
	if s.actsAs(m) == fix.NewOrderSingle {
		if s.has(m, seq, fix.ClOrdID, fix.Symbol, fix.Side) {
			do(m)
		}
		return
	}
	if !s.has(m, seq, fix.ListID, fix.ClOrdID) {
		return
	}
	_, entries := fix.Split(m.Body(), fix.ClOrdID)
	members := make([]fix.Message, len(entries))
	for i, entry := range entries {
		head := fix.Builder{}.Start(fix.NewOrderList).Bytes(fix.ListID, m.Get(fix.ListID))
		_ = members[i].Parse(append(head, entry...)) // the fields that matter are checked next
		if !s.has(&members[i], seq, fix.ClOrdID, fix.Symbol, fix.Side) {
			return
		}
	}
	for i := range members {
		do(&members[i])
	}
}

// has rejects m unless it has all of the given fields.
func (s *standard) has(m *fix.Message, seq int, tags ...fix.Tag) bool {
	for _, tag := range tags {
		if len(m.Get(tag)) == 0 {
			s.businessReject(m, seq, missingField, "Tag "+strconv.Itoa(int(tag))+" is missing")
			return false
		}
	}
	return true
}

func (s *standard) enter(m *fix.Message) {
	terms, err := s.Exchange.Terms(m, s.defaults(nil))
	switch {
	case s.Account.Find(m.Get(fix.ClOrdID)) != nil:
		s.rejectOrder(m, book.Rejected, duplicateID, "Duplicate ClOrdID")
	case err != nil:
		s.rejectOrder(m, book.Rejected, otherReason, err.Error())
	case !s.cancelFirst(m):
		s.rejectOrder(m, book.Rejected, otherReason, "The order to cancel is not open")
	default:
		o := s.Enter(m, terms)
		o.Label = string(m.Get(fix.ListID))
		s.Send(s.report(o, book.New))
		o.Work()
	}
}

// subject returns the order that m names by the given ClOrdID field or, failing that, by OrderID.
// It is stale if it has been given another ClOrdID since.
func (s *standard) subject(m *fix.Message, tag fix.Tag) (o *book.Order, stale bool) {
	if clOrdID := m.Get(tag); clOrdID != nil {
		o = s.Account.Find(clOrdID)
		return o, o != nil && o.ClOrdID != string(clOrdID)
	}
	id, _ := m.Int(fix.OrderID)
	return s.Account.FindID(id), false
}

// changeable returns the open order that a cancel or replace is for, or rejects the request.
func (s *standard) changeable(m *fix.Message, seq int) *book.Order {
	if !s.has(m, seq, fix.ClOrdID) {
		return nil
	}
	switch o, stale := s.subject(m, fix.OrigClOrdID); {
	case o == nil:
		s.rejectChange(m, unknownToCancel, "Unknown order")
	case !o.IsOpen():
		s.rejectChange(m, tooLate, "Too late")
	case stale:
		s.rejectChange(m, otherReason, "OrigClOrdID has been replaced")
	case s.Account.Find(m.Get(fix.ClOrdID)) != nil:
		s.rejectChange(m, duplicateID, "Duplicate ClOrdID")
	default:
		return o
	}
	return nil
}

func (s *standard) cancel(m *fix.Message, seq int) {
	s.cancelRestOfList(m)
	o := s.changeable(m, seq)
	if o == nil {
		return
	}
	was := o.Rename(m.Get(fix.ClOrdID))
	o.Cancel()
	s.Send(s.report(o, book.Canceled).String(fix.OrigClOrdID, was))
}

func (s *standard) replace(m *fix.Message, seq int) {
	o := s.changeable(m, seq)
	if o == nil {
		return
	}
	terms, err := o.NewTerms(m, s.defaults(o))
	if err != nil {
		s.rejectChange(m, otherReason, err.Error())
		return
	}
	was := o.Rename(m.Get(fix.ClOrdID))
	o.Replace(terms)
	s.Send(s.report(o, dialect.ExecReplaced).String(fix.OrigClOrdID, was))
	o.Work()
}

func (s *standard) status(m *fix.Message, seq int) {
	o, stale := s.subject(m, fix.ClOrdID)
	if o == nil {
		if s.has(m, seq, fix.Symbol, fix.Side) {
			s.rejectOrder(m, dialect.ExecStatus, unknownToStatus, "Unknown order")
		}
		return
	}
	b := s.report(o, dialect.ExecStatus).Echo(m, ordStatusReqID)
	if stale {
		b = b.Bytes(fix.OrigClOrdID, m.Get(fix.ClOrdID))
	}
	s.Send(b)
}

func (s *standard) massStatus(m *fix.Message, seq int) {
	const oneSymbol = '1'
	if !s.has(m, seq, fix.MassStatusReqID, fix.MassStatusReqType) {
		return
	}
	found := s.Account.Open(func(o *book.Order) bool {
		return m.Char(fix.MassStatusReqType) != oneSymbol || m.Is(fix.Symbol, o.Symbol)
	})
	if len(found) == 0 {
		s.Send(s.noOrders(m))
	}
	for i, o := range found {
		b := s.report(o, dialect.ExecStatus).Echo(m, fix.MassStatusReqID).Int(fix.TotNumReports, len(found))
		if i == len(found)-1 {
			b = b.Char(fix.LastRptRequested, 'Y')
		}
		s.Send(b)
	}
}

func (s *standard) cancelList(m *fix.Message, seq int) {
	if !s.has(m, seq, fix.ListID) {
		return
	}
	members := s.Account.Open(func(o *book.Order) bool { return m.Is(fix.ListID, o.Label) })
	if len(members) == 0 {
		s.businessReject(m, seq, unknownID, "No open order in this list")
	}
	s.cancelAll(members)
}

func (s *standard) massCancel(m *fix.Message, seq int) {
	const refused, oneSymbol, all = '0', '1', '7'
	if !s.has(m, seq, fix.ClOrdID, fix.MassCancelRequestType) {
		return
	}
	scope := m.Char(fix.MassCancelRequestType)
	if scope != oneSymbol && scope != all {
		s.Send(s.massCancelReport(m, refused).Int(fix.MassCancelRejectReason, 0))
		return
	}
	side := m.Char(fix.Side)
	covered := s.Account.Open(func(o *book.Order) bool {
		return (scope == all || m.Is(fix.Symbol, o.Symbol)) && (side == 0 || side == o.Side)
	})
	s.Send(s.massCancelReport(m, scope).Int(totalAffectedOrders, len(covered)))
	s.cancelAll(covered)
}

func (s *standard) cancelAll(orders []*book.Order) {
	for _, o := range orders {
		o.Cancel()
		s.Send(s.report(o, book.Canceled))
	}
}
