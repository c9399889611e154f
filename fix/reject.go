package fix

import (
	"bytes"
	"slices"
)

// Refusal is the class of a reject, which each version spells with its own codes.
type Refusal uint8

// The classes that have a code of their own.
const (
	RefusedOther Refusal = iota
	RefusedStale
	RefusedOverLimit
	RefusedTooLate
	RefusedUnknownOrder
	RefusedPending
	RefusedUnavailable
)

// NoID stands where FIX requires an OrderID or OrigClOrdID, and there is none.
const NoID = "NONE"

// OrderState is what an answer must say of an order.
type OrderState struct {
	ClOrdID, OrigClOrdID, OrderID string
	Status                        byte   // OrdStatus(39)
	Terms                         []byte // the order's own fields, and CumQty and AvgPx if it has traded
}

func (o OrderState) orderID() string {
	if o.OrderID == "" {
		return NoID
	}
	return o.OrderID
}

// otherOr returns the code for "other", which FIX 4.2 lacks.
func (v Version) otherOr(brokerOption int) int {
	if v == FIX42 {
		return brokerOption
	}
	return 99
}

// OrderEnded starts an ExecutionReport that ends an order, with a Status of Rejected or Canceled.
// It is valid under the stock dictionary whatever the order held.
func (b Builder) OrderEnded(v Version, o OrderState, execID string, why Refusal, text string) Builder {
	b = b.Start(ExecutionReport).String(OrderID, o.orderID()).String(ClOrdID, o.ClOrdID).
		String(OrigClOrdID, o.OrigClOrdID).String(ExecID, execID)
	if v == FIX42 {
		b = b.Char(ExecTransType, '0')
	}
	b = b.Char(ExecType, o.Status).Char(OrdStatus, o.Status)
	if o.Status == '8' {
		reason := v.otherOr(0)
		switch why {
		case RefusedOverLimit:
			reason = 3 // order exceeds limit
		case RefusedStale:
			reason = 8 // stale order
		default:
		}
		b = b.Int(OrdRejReason, reason)
	}
	return b.orderTerms(v, o, []byte("0")).String(Text, text)
}

// OrderPending starts an ExecutionReport that answers an OrderStatusRequest with PendingNew. It is as
// valid as that of OrderEnded.
func (b Builder) OrderPending(v Version, o OrderState, execID string, request []byte, text string) Builder {
	const statusReqID = 790 // OrdStatusReqID
	b = b.Start(ExecutionReport).String(OrderID, o.orderID()).String(ClOrdID, o.ClOrdID).String(ExecID, execID)
	if v == FIX42 {
		b = b.Char(ExecTransType, '3').Char(ExecType, 'A')
	} else {
		b = b.String(statusReqID, string(Find(request, statusReqID))).Char(ExecType, 'I')
	}
	leaves := Find(o.Terms, OrderQty)
	if !IsDecimal(leaves) {
		leaves = []byte("0")
	}
	return b.Char(OrdStatus, 'A').orderTerms(v, o, leaves).String(Text, text)
}

func (b Builder) orderTerms(v Version, o OrderState, leavesQty []byte) Builder {
	// The required fields, as they stand if the order lacks them.
	symbol := []byte("[N/A]")
	side := byte('7') // undisclosed
	cumQty := []byte("0")
	avgPx := []byte("0")
	echoed := make([]Tag, 0, 3)
	for tag, value := range Fields(o.Terms) {
		switch {
		case len(value) == 0:
		case tag == Symbol:
			symbol = value
		case tag == Side && len(value) == 1 && v.hasSide(value[0]):
			side = value[0]
		case tag == CumQty:
			cumQty = value
		case tag == AvgPx:
			avgPx = value
		case tag == Account, tag == ListID, tag == OrderQty && IsDecimal(value):
			if !slices.Contains(echoed, tag) {
				b = b.Bytes(tag, value)
				echoed = append(echoed, tag)
			}
		}
	}
	return b.Bytes(Symbol, symbol).Char(Side, side).Bytes(LeavesQty, leavesQty).Bytes(CumQty, cumQty).Bytes(AvgPx, avgPx)
}

func (v Version) hasSide(side byte) bool {
	return side >= '1' && side <= '9' || v != FIX42 && side >= 'A' && side <= 'G'
}

// CancelRejected starts an OrderCancelReject of a cancel or, if replace is set, of a replace.
func (b Builder) CancelRejected(v Version, o OrderState, replace bool, why Refusal, text string) Builder {
	reason := v.otherOr(2)
	switch why {
	case RefusedTooLate:
		reason = 0
	case RefusedUnknownOrder:
		reason = 1
	case RefusedPending:
		reason = 3
	default:
	}
	responseTo := 1 // a cancel
	if replace {
		responseTo = 2
	}
	if o.OrigClOrdID == "" {
		o.OrigClOrdID = NoID
	}
	return b.Start(OrderCancelReject).String(OrderID, o.orderID()).String(ClOrdID, o.ClOrdID).
		String(OrigClOrdID, o.OrigClOrdID).Char(OrdStatus, o.Status).Int(CxlRejResponseTo, responseTo).
		Int(CxlRejReason, reason).String(Text, text)
}

// BusinessRejected starts a BusinessMessageReject. seq and id may be zero.
func (b Builder) BusinessRejected(of Type, seq int, id string, why Refusal, text string) Builder {
	reason := 0
	switch why {
	case RefusedUnknownOrder:
		reason = 1
	case RefusedUnavailable:
		reason = 4
	default:
	}
	b = b.Start(BusinessMessageReject)
	if seq > 0 {
		b = b.Int(RefSeqNum, seq)
	}
	return b.String(RefMsgType, string(of)).String(BusinessRejectRefID, id).
		Int(BusinessRejectReason, reason).String(Text, text)
}

// Notice starts a News message.
func (b Builder) Notice(headline, text string) Builder {
	const linesOfText = 33
	return b.Start(News).String(Headline, headline).Int(linesOfText, 1).String(Text, text)
}

// MarkResent sets PossResend(97) on a bare message, in its own storage if there is room.
func MarkResent(bare []byte) []byte {
	const field = "97=Y\x01"
	at := bytes.IndexByte(bare, SOH) + 1
	if bytes.HasPrefix(bare[at:], []byte(field)) {
		return bare
	}
	return slices.Insert(bare, at, []byte(field)...)
}
