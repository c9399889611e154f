package dialect

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/sluice/sluice/fix"
)

// OrdStatus is a value of OrdStatus(39), or 0 if a report has none that FIX defines.
type OrdStatus byte

// The values that the gateway tells apart.
const (
	StatusNew       OrdStatus = '0'
	PartiallyFilled OrdStatus = '1'
	Filled          OrdStatus = '2'
	DoneForDay      OrdStatus = '3'
	Canceled        OrdStatus = '4'
	PendingCancel   OrdStatus = '6'
	Rejected        OrdStatus = '8'
	PendingNew      OrdStatus = 'A'
	Expired         OrdStatus = 'C'
	PendingReplace  OrdStatus = 'E'
)

// IsFinal reports whether s is the last status of an order that the venue accepted.
func (s OrdStatus) IsFinal() bool { return s == Filled || s == Canceled || s == Expired }

// IsLive reports whether s is the status of an order that can still trade.
func (s OrdStatus) IsLive() bool { return strings.IndexByte("015679ADE", byte(s)) >= 0 }

// Form is the sort of message that a venue has sent.
type Form uint8

// The forms. A Reject is a Reject(3) or a BusinessMessageReject(j); a Notice concerns every user of the venue.
const (
	OtherReport Form = iota
	Execution
	CancelReject
	Reject
	ListReject
	Notice
)

// Exec is why an ExecutionReport was sent.
type Exec uint8

// Routine is an acknowledgement, a fill, or the end of an order. A Correction busts or corrects a
// fill, or restates the order, and so is news whenever it comes.
const (
	Routine Exec = iota
	Replaced
	Correction
	StatusAnswer
)

// Reason is why the venue refused a request.
type Reason uint8

// The reasons that the gateway acts on.
const (
	OtherReason Reason = iota
	UnknownOrder
	UnsupportedType
	Throttled
)

// Report is the reading of a message from the venue. It is valid for as long as the message.
type Report struct {
	Message *fix.Message
	Form    Form

	ClOrdID     string // in a Reject, the ID that it refers to
	OrigClOrdID string
	OrderID     string

	Status    OrdStatus
	Exec      Exec
	IsPending bool // the outcome of a cancel or replace is still to come
	IsRefusal bool // the venue refuses a request, for Reason
	Reason    Reason
}

// Text returns the venue's own words.
func (r *Report) Text() string { return string(r.Message.Get(fix.Text)) }

// OrderClOrdID returns the ID that a strategy gave the order. ClOrdID may be that of a cancel that the gateway made.
func (r *Report) OrderClOrdID() string { return cmp.Or(r.OrigClOrdID, r.ClOrdID) }

// Read says what a message from the venue means.
func (d *Dialect) Read(m *fix.Message) Report {
	r := Report{
		Message:     m,
		Form:        formOf(m),
		ClOrdID:     string(m.Get(fix.ClOrdID)),
		OrigClOrdID: string(m.Get(fix.OrigClOrdID)),
	}
	if id := m.Get(fix.OrderID); string(id) != "NONE" {
		r.OrderID = string(id)
	}
	if status := m.Char(fix.OrdStatus); status >= '0' && status <= '9' || status >= 'A' && status <= 'E' {
		r.Status = OrdStatus(status)
	}
	switch r.Form {
	case Execution:
		d.readExecution(&r)
	case CancelReject:
		readCancelReject(&r)
	case Reject:
		readReject(&r)
	default:
	}
	// An order's own Text(58) may come back on its reports, so only a refusal counts.
	mayThrottle := r.Form != Notice && (r.Form != Execution || r.IsRefusal)
	if mayThrottle && len(d.throttleText) > 0 && bytes.Contains(bytes.ToLower(m.Get(fix.Text)), d.throttleText) {
		r.Reason = Throttled
	}
	return r
}

func formOf(m *fix.Message) Form {
	const listOrderStatus, listRejected = 431, "7"
	switch t := m.Type(); {
	case t == fix.ExecutionReport:
		return Execution
	case t == fix.OrderCancelReject:
		return CancelReject
	case t == fix.Reject || t == fix.BusinessMessageReject:
		return Reject
	case t == fix.ListStatus && m.Is(listOrderStatus, listRejected):
		return ListReject
	case IsNotice(t):
		return Notice
	default:
		return OtherReport
	}
}

// IsNotice reports whether t is News, Email, SecurityStatus, TradingSessionStatus, TradingSessionList
// or its update, or UserNotification.
func IsNotice(t fix.Type) bool {
	return slices.Contains([]fix.Type{fix.News, "C", "f", "h", "BJ", "BS", "CB"}, t)
}

func (d *Dialect) readExecution(r *Report) {
	const replaced, restated, tradeCorrect, tradeCancel, orderStatus = '5', 'D', 'G', 'H', 'I' // ExecType(150)
	const transCancel, transCorrect, transStatus = '1', '2', '3'                               // ExecTransType(20)
	const unknownOrder = "5"                                                                   // OrdRejReason(103)
	execType := r.Message.Char(fix.ExecType)
	transType := r.Message.Char(fix.ExecTransType)
	switch {
	case execType == orderStatus, transType == transStatus && d.version == fix.FIX42:
		r.Exec = StatusAnswer
	case execType == tradeCancel, execType == tradeCorrect, execType == restated, transType == transCancel, transType == transCorrect:
		r.Exec = Correction
	case execType == replaced:
		r.Exec = Replaced
	}

	isPending := func(s OrdStatus) bool { return s == PendingCancel || s == PendingReplace }
	r.IsPending = isPending(OrdStatus(execType)) || execType != replaced && isPending(r.Status)
	r.IsRefusal = OrdStatus(execType) == Rejected || r.Status == Rejected
	if r.IsRefusal && r.Exec == StatusAnswer {
		reason := r.Message.Get(fix.OrdRejReason)
		if reason == nil || string(reason) == unknownOrder {
			r.Reason = UnknownOrder
		}
	}
}

func readCancelReject(r *Report) {
	const unknownOrder = "1"
	r.IsRefusal = true
	if r.Message.Is(fix.CxlRejReason, unknownOrder) {
		r.Reason = UnknownOrder
	}
}

func readReject(r *Report) {
	const unknownID, unsupportedType, firstThrottle, lastThrottle = 1, 3, 8, 10 // BusinessRejectReason(380)
	const invalidType = "11"                                                    // SessionRejectReason(373)
	r.IsRefusal = true
	r.ClOrdID = string(r.Message.Get(fix.BusinessRejectRefID))
	switch reason, _ := r.Message.Int(fix.BusinessRejectReason); {
	case reason == unknownID:
		r.Reason = UnknownOrder
	case reason == unsupportedType, r.Message.Is(fix.SessionRejectReason, invalidType):
		r.Reason = UnsupportedType
	case reason >= firstThrottle && reason <= lastThrottle:
		r.Reason = Throttled
	}
}
