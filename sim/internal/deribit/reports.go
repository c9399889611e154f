package deribit

import (
	"fmt"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim/internal/book"
	"github.com/sluice/sluice/sim/internal/dialect"
)

// Values of OrdRejReason(103).
const (
	noReject     = 0
	unknownOrder = 5
	otherReason  = 99
)

// notification is the Text of a report that answers no request.
const notification = "notification"

func (s *session) Filled(o *book.Order, fill book.Fill) {
	// Any session of the account may be the one that is replacing o.
	for _, each := range s.account.sessions {
		if each.working == o {
			each.fills = append(each.fills, fill)
			return
		}
	}
	s.notify(o, []book.Fill{fill})
}

// Unfilled has nothing to add: it happens during a request, whose answer shows the order as cancelled.
func (s *session) Unfilled(*book.Order) {}

// notify tells the account's sessions of a change to o that answers no request.
func (s *session) notify(o *book.Order, fills []book.Fill) {
	s.account.byClOrdID.Prune(o.ClOrdID)
	for _, each := range s.account.sessions {
		if each.isNotifiedOf(o) {
			each.tell(o, fills, notification)
		}
	}
}

func (s *session) isNotifiedOf(o *book.Order) bool {
	return !s.options.noNotifications && (!s.options.connectionOnly || s.OwnsSinceLogon(o))
}

// tell sends the state of o, with the fills that led to it. Whatever the occasion, ExecType is I.
func (s *session) tell(o *book.Order, fills []book.Fill, text string) {
	b := s.report(o, dialect.ExecStatus).String(fix.Text, text)
	if s.options.fillsAsReports {
		s.Send(b)
		for _, fill := range fills {
			s.Send(fill.Append(s.report(o, dialect.ExecTrade)).String(fix.ExecID, fillID(o, fill)))
		}
		return
	}
	if len(fills) > 0 {
		b = fills[len(fills)-1].Append(b).Int(noFills, len(fills))
	}
	for _, fill := range fills {
		liquidity := 1
		if fill.Taker {
			liquidity = 2
		}
		b = b.String(fillExecID, fillID(o, fill)).Bytes(fillPx, fill.Price.Text).Bytes(fillQty, fill.Qty.Text).Int(fillLiquidityInd, liquidity)
	}
	s.Send(b)
}

func fillID(o *book.Order, fill book.Fill) string { return fmt.Sprint(o.Symbol, "#", fill.TradeID) }

// report has Deribit's ID in ClOrdID(11), the client's in OrigClOrdID(41), and no ExecID.
func (s *session) report(o *book.Order, exec byte) fix.Builder {
	b := s.Start(fix.ExecutionReport).Int(fix.OrderID, o.ID).Int(fix.ClOrdID, o.ID).String(fix.OrigClOrdID, o.ClOrdID)
	b = b.Char(fix.ExecType, exec).Char(fix.OrdStatus, o.Status).Int(fix.OrdRejReason, noReject).String(label, o.Label)
	return o.AppendState(b).Char(fix.OrdType, o.OrdType).Bytes(fix.AvgPx, o.AvgPx.Text).Time(fix.TransactTime, s.Time())
}

// rejectOrder has no ClOrdID(11), since Deribit has given the order no ID.
func (s *session) rejectOrder(m *fix.Message, reason int, text string) {
	b := s.Start(fix.ExecutionReport).String(fix.OrigClOrdID, string(m.Get(fix.ClOrdID)))
	b = b.Char(fix.ExecType, book.Rejected).Char(fix.OrdStatus, book.Rejected).Int(fix.OrdRejReason, reason)
	b = b.Echo(m, massStatusReqID, label, fix.Symbol, fix.Side, fix.OrderQty, fix.Price)
	s.Send(b.Int(fix.LeavesQty, 0).Int(fix.CumQty, 0).Time(fix.TransactTime, s.Time()).String(fix.Text, text))
}

// rejectChange echoes whichever tags named the order, and has its status if it was found.
func (s *session) rejectChange(m *fix.Message, o *book.Order, text string) {
	b := s.Start(fix.OrderCancelReject).Echo(m, fix.ClOrdID, fix.OrigClOrdID, label)
	if o != nil {
		b = b.Char(fix.OrdStatus, o.Status)
	}
	s.Send(b.String(fix.Text, text))
}
