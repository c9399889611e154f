package dialect

import (
	"cmp"
	"slices"
	"strconv"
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

// Values of ExecType(150).
const (
	execPartialFill  = '1'
	execFill         = '2'
	execReplaced     = '5'
	execRestated     = 'D'
	execTrade        = 'F'
	execTradeCorrect = 'G'
	execTradeCancel  = 'H'
	execStatus       = 'I'
)

// Values of ExecTransType(20), which FIX 4.2 has instead of the last three.
const (
	transCancel  = '1'
	transCorrect = '2'
	transStatus  = '3'
)

// Form is the sort of message that a venue has sent.
type Form uint8

// The forms. A Reject is a Reject(3) or a BusinessMessageReject(j); a Notice concerns every user of the venue.
// A StatusHeader says how many answers to a status request follow.
const (
	OtherReport Form = iota
	Execution
	CancelReject
	Reject
	ListReject
	Notice
	StatusHeader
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
	OutcomeUnknown // the venue cannot say whether it has carried out the request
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

// ShortText returns as much of them as is kept for the status.
func (r *Report) ShortText() string {
	const longest = 200
	text := r.Message.Get(fix.Text)
	return string(text[:min(len(text), longest)])
}

// Codes returns a Reject's reasons and the tag that it blames, for a message that has no field for them:
// " (371=55, 373=1)".
func (r *Report) Codes() string {
	var codes []string
	for _, tag := range []fix.Tag{fix.BusinessRejectReason, fix.RefTagID, fix.SessionRejectReason} {
		if code, ok := r.Message.Int(tag); ok {
			codes = append(codes, strconv.Itoa(int(tag))+"="+strconv.Itoa(code))
		}
	}
	if codes == nil {
		return ""
	}
	return " (" + strings.Join(codes, ", ") + ")"
}

// OrderClOrdID returns the ID that a strategy gave the order. ClOrdID may be that of a cancel that the gateway made.
func (r *Report) OrderClOrdID() string { return cmp.Or(r.OrigClOrdID, r.ClOrdID) }

// Read says what a message from the venue means, except for the Reason, which Explain gives.
func (d *Dialect) Read(m *fix.Message) Report {
	r := Report{
		Message:     m,
		Form:        d.formOf(m),
		ClOrdID:     string(m.Get(fix.ClOrdID)),
		OrigClOrdID: string(m.Get(fix.OrigClOrdID)),
		OrderID:     known(m.Get(fix.OrderID)),
	}
	if status := m.Char(fix.OrdStatus); status >= '0' && status <= '9' || status >= 'A' && status <= 'E' {
		r.Status = OrdStatus(status)
	}
	if d.profile.Reports.Swapped && (r.Form == Execution || r.Form == CancelReject) {
		r.OrderID = cmp.Or(r.OrderID, r.ClOrdID)
		r.ClOrdID = r.OrigClOrdID
		r.OrigClOrdID = ""
	}
	switch r.Form {
	case Execution:
		d.readExecution(&r)
	case CancelReject, ListReject:
		r.IsRefusal = true
	case Reject:
		r.IsRefusal = true
		r.ClOrdID = string(m.Get(fix.BusinessRejectRefID))
	case StatusHeader:
		header := d.profile.Reports.StatusHeader
		r.ClOrdID = string(m.Get(header.ID))
		r.Exec = StatusAnswer
		r.IsRefusal = m.Is(header.Count, "0")
	default:
	}
	return r
}

// known returns an ID, unless it only stands for the lack of one.
func known(id []byte) string {
	if string(id) == fix.NoID {
		return ""
	}
	return string(id)
}

// MayHaveReason reports whether Explain has anything to say of the report. An order's own Text(58) may come
// back on its reports, so of those only a refusal counts.
func (r *Report) MayHaveReason() bool {
	return r.IsRefusal || r.Form == OtherReport && r.Message.HasText()
}

// AsEchoed returns a refusal as it reads if it repeats the IDs of a cancel or replace where those had them.
// ok says that this differs from how the venue's other reports are read.
func (d *Dialect) AsEchoed(r *Report) (echoed Report, ok bool) {
	if !r.IsRefusal || !d.profile.Reports.Swapped || r.Form != Execution && r.Form != CancelReject {
		return echoed, false
	}
	l := d.Layout(d.CancelType())
	echoed = *r
	echoed.ClOrdID = string(r.Message.Get(l.OrigID))
	echoed.OrderID = string(r.Message.Get(l.OrderID))
	return echoed, true
}

// AnswersInTurn reports whether the venue's reports name only the order, since its cancels have no ID of
// their own. Each then answers the oldest request about that order, unless it IsUnsolicited.
func (d *Dialect) AnswersInTurn() bool { return d.inTurn }

// IsUnsolicited reports whether the venue marks a report as the answer to no request.
func (d *Dialect) IsUnsolicited(r *Report) bool {
	return holds(d.profile.Reports.Unsolicited, r.Message.Get)
}

func (d *Dialect) formOf(m *fix.Message) Form {
	reports := &d.profile.Reports
	switch t := m.Type(); {
	case t == fix.ExecutionReport && reports.StatusHeader != nil && m.Get(reports.StatusHeader.Count) != nil && m.Get(fix.OrderID) == nil:
		return StatusHeader
	case t == fix.ExecutionReport:
		return Execution
	case t == fix.OrderCancelReject, slices.Contains(reports.CancelRejects, t):
		return CancelReject
	case t == fix.Reject || t == fix.BusinessMessageReject:
		return Reject
	case holds(reports.ListRejects, m.Get):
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
	execType := r.Message.Char(fix.ExecType)
	transType := r.Message.Char(fix.ExecTransType)
	switch {
	case execType == execStatus && d.profile.Reports.StatusHeader == nil, transType == transStatus && d.version == fix.FIX42:
		r.Exec = StatusAnswer
	case execType == execTradeCancel, execType == execTradeCorrect, execType == execRestated, transType == transCancel, transType == transCorrect:
		r.Exec = Correction
	case execType == execReplaced:
		r.Exec = Replaced
	}

	isPending := func(s OrdStatus) bool { return s == PendingCancel || s == PendingReplace }
	r.IsPending = isPending(OrdStatus(execType)) || execType != execReplaced && isPending(r.Status)
	r.IsRefusal = OrdStatus(execType) == Rejected || r.Status == Rejected
}
