package orders

import (
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
)

// State is where an order stands. Book.Apply alone changes it, by the table below.
type State uint8

// The states. Queued, PendingNew and Working orders are open; the last three states are finished.
const (
	// Placeholder stands in for something that the gateway does not hold, so that every request has an
	// order: an external order that a strategy cancels, a quote, a mass cancel.
	Placeholder State = iota + 1
	Queued            // waits in the gateway
	PendingNew        // has left, and the venue has not yet accepted it
	Working           // the venue has accepted it; it may be partly filled, or pending a cancel or replace
	Gone              // is presumed over, though no report has ended it, so any sign of life reopens it
	Over              // the venue has reported its end
	NeverSent         // the venue is known not to have it
)

// IsOpen reports whether an order in this state may yet trade.
func (s State) IsOpen() bool { return s >= Queued && s <= Working }

// IsFinished reports whether an order in this state has ended.
func (s State) IsFinished() bool { return s >= Gone }

// Event is something that happens to an order.
type Event uint8

// The events. The numbers are those of the order state change matrices in appendix D of FIX 4.2.
const (
	NoNews Event = iota // a report that is late, or says nothing of the order's state

	// What the gateway does.
	Leaves    // it sends the order
	Withdrawn // it rejects or cancels an order that the venue never got
	MayBeLive // it cannot tell whether its cancel of an external order arrived
	GivenUp   // an operator says that the order is gone
	Continued // after a power cut, it finds that the order lives on under another record

	// What an ExecutionReport says.
	Received      // OrdStatus PendingNew
	Live          // any other OrdStatus of an order that can trade (D1, D6, D13)
	Corrected     // the same, in a bust, correction or restatement (D27, D34)
	Increased     // the same, in the answer to a replace that raises the quantity of a filled order (D8)
	FilledEarly   // Filled, while a replace that raises the quantity is unanswered (D8)
	Ended         // Filled, Canceled or Expired (D1, D3, D5)
	Rejected      // Rejected, or a Reject(3) or BusinessMessageReject(j) of the order
	DayEnded      // DoneForDay (D2)
	DayEndedGTC   // the same for a GTC or GTD order, which trades again tomorrow (D27)
	NotFound      // the venue answers a status request with "unknown order"
	NotFoundGTC   // the same for a GTC or GTD order: a venue need not know an earlier day's ClOrdID
	CancelUnknown // it refuses a cancel or replace, under the order's latest ID, as "unknown order"
)

// showsOrder reports whether the event proves that the venue has had the order.
func (e Event) showsOrder() bool { return e >= Received && e <= DayEndedGTC && e != Rejected }

const stay State = 0

// transitions gives the next state for each event, from each state.
var transitions = [...][NeverSent]State{
	// from: Placeholder, Queued, PendingNew, Working, Gone, Over, NeverSent
	NoNews:        {stay, stay, stay, stay, stay, stay, stay},
	Leaves:        {stay, PendingNew, stay, stay, stay, stay, stay},
	Withdrawn:     {stay, NeverSent, NeverSent, stay, stay, stay, stay},
	MayBeLive:     {PendingNew, stay, stay, stay, stay, stay, stay},
	GivenUp:       {stay, stay, Gone, Gone, stay, stay, stay},
	Continued:     {stay, stay, Over, Over, stay, stay, stay},
	Received:      {PendingNew, stay, stay, stay, PendingNew, stay, stay},
	Live:          {Working, stay, Working, stay, Working, stay, stay},
	Corrected:     {Working, stay, Working, stay, Working, Working, stay},
	Increased:     {Working, stay, Working, stay, Working, Working, stay},
	FilledEarly:   {Over, stay, Working, stay, Over, stay, stay},
	Ended:         {Over, stay, Over, Over, Over, stay, stay},
	Rejected:      {Over, stay, Over, Over, Over, stay, stay},
	DayEnded:      {Gone, stay, Gone, Gone, stay, stay, stay},
	DayEndedGTC:   {Working, stay, Working, stay, stay, stay, stay},
	NotFound:      {Gone, stay, Gone, Gone, stay, stay, stay},
	NotFoundGTC:   {Gone, stay, Gone, stay, stay, stay, stay},
	CancelUnknown: {Gone, stay, Gone, Gone, stay, stay, stay},
}

// After returns the state that an event leads to.
func (s State) After(e Event) State {
	if next := transitions[e][s-1]; next != stay {
		return next
	}
	return s
}

// EventOf returns the event that the venue's word on an order amounts to: an ExecutionReport, or the
// reject of a status request. from and gtc describe the order.
func EventOf(r *dialect.Report, from State, gtc bool) Event {
	answersQuery := r.Exec == dialect.StatusAnswer || r.Form == dialect.Reject
	switch {
	case answersQuery && r.IsRefusal && r.Reason != dialect.UnknownOrder:
		return NoNews // it refuses the question, not the order
	case answersQuery && r.IsRefusal && gtc:
		return NotFoundGTC
	case answersQuery && r.IsRefusal:
		return NotFound
	case r.Status == dialect.Rejected:
		return Rejected
	case r.Status.IsFinal():
		return Ended
	case r.Status == dialect.DoneForDay && gtc:
		return DayEndedGTC
	case r.Status == dialect.DoneForDay:
		return DayEnded
	case !r.Status.IsLive(), from.IsFinished() && !showsLife(r):
		return NoNews
	case r.Exec == dialect.Correction:
		return Corrected
	case r.Status == dialect.PendingNew:
		return Received
	default:
		return Live
	}
}

// IsOpenAfter reports whether the order would be open, once the venue's word on it is applied.
func (o *Order) IsOpenAfter(r *dialect.Report) bool {
	return o.state.After(EventOf(r, o.state, o.IsGTC())).IsOpen()
}

// showsLife reports whether a report with a live OrdStatus is good evidence against the order's end.
func showsLife(r *dialect.Report) bool {
	leaves, err := fix.ParseDecimal(r.Message.Get(fix.LeavesQty))
	leavesNothing := err == nil && leaves.IsZero()
	mayBeOld := r.Message.IsResent() && r.Exec != dialect.Correction
	return !leavesNothing && !mayBeOld && !r.IsPending && !r.IsRefusal
}

// Apply moves an order on by an event, and does all that follows from its opening or its end.
func (b *Book) Apply(o *Order, e Event) {
	if o.IsHearsay() && e.showsOrder() {
		b.confirmHearsay(o)
	}
	before, after := o.state, o.state.After(e)
	if after == before {
		return
	}
	b.edit(o, func() {
		o.state = after
		if e == MayBeLive && !before.IsOpen() {
			o.flags |= hearsay
		}
	})
	switch {
	case after.IsOpen() && !before.IsOpen():
		b.reopened(o)
	case after.IsFinished() && !before.IsFinished():
		b.finished(o)
	}
}

// reopened makes a placeholder, or an order that had seemed to be over, one of its owner's open orders.
func (b *Book) reopened(o *Order) {
	o.flags &^= standIn | external | freesID
	b.claimIDs(o)
	if b.Lookup(forceCancelNote, o.id).IsRecentOf(o.owner) {
		o.flags |= forceCancel
	}
}

// finished ends the requests that the order's end has answered, and rejects those that still wait.
func (b *Book) finished(o *Order) {
	if o.isForceCancelled() && o.status != dialect.Canceled {
		b.retire(o, forceCancelNote, o.id, 0) // so that the cancelling goes on after a bust
	}
	for r := range o.Requests() {
		isAnswered := r.kind == dialect.NewOrder || r.kind == dialect.Cancel && r.stage == Sent && o.status == dialect.Canceled
		switch {
		case isAnswered, r.IsGatewayMade(), r.stage == Unknown:
			b.End(r)
		case o.state == NeverSent:
			b.Reject(r, Unheld("the order never reached the venue"))
		case r.stage == Waiting && r.kind != dialect.StatusRequest:
			b.Reject(r, Superseded(fix.RefusedTooLate, "the order is finished"))
		default:
			b.requestChanged(r) // its answer may now never come
		}
	}
	b.releaseIfIdle(o)
}
