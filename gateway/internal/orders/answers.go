package orders

import (
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/status"
)

// Outcome is what became of a strategy's request.
type Outcome uint8

// A netted request had no need to leave, such as an order and its cancel that met in the queue.
const (
	OutcomeSent Outcome = iota + 1
	OutcomeRejected
	OutcomeExpired
	OutcomeNetted
)

func (o Outcome) String() string { return [...]string{"", "sent", "rejected", "expired", "netted"}[o] }

// Decision is made once for each message of a strategy.
type Decision struct {
	Outcome Outcome
	Cause   status.Cause  // if it was rejected or has expired
	Ref     uint64        // as the message came with
	Number  uint64        // of its request, if it became one
	Waited  time.Duration // since its strategy sent it
}

// Output is one thing that a strategy is to learn.
type Output struct {
	Owner    *Owner
	Report   []byte       // a bare message, which is valid only while the Output is being taken
	Decision Decision     // if it has an Outcome
	Rejected status.Cause // if the gateway has rejected a message
}

// outbox collects outputs in the order in which they are to be told.
type outbox struct {
	outputs []Output
	reports fix.Builder // holds their bytes
	draft   fix.Builder
}

// TakeOutputs passes on, and forgets, what strategies are to learn.
func (b *Book) TakeOutputs(take func(Output)) {
	const mostKept = 1 << 20
	box := &b.outbox
	drain(&box.outputs, take)
	box.reports = box.reports[:0]
	if cap(box.reports) > mostKept {
		box.reports = nil
	}
}

// Tell passes a bare message to a strategy, with its IDs as it chose them.
func (b *Book) Tell(owner *Owner, bare []byte) {
	if owner.IsRecording {
		return
	}
	box := &b.outbox
	from := len(box.reports)
	box.reports = owner.appendOwn(box.reports, bare)
	box.outputs = append(box.outputs, Output{Owner: owner, Report: slices.Clip(box.reports[from:])})
}

// tellDraft passes on the gateway's own answer to a request of type to, as the venue would have put it.
func (b *Book) tellDraft(owner *Owner, draft fix.Builder, to fix.Type, terms []byte) {
	b.outbox.draft = draft
	b.Tell(owner, b.dialect.Answer(draft, to, terms))
}

func (b *Book) output(out Output) { b.outbox.outputs = append(b.outbox.outputs, out) }

func (b *Book) decide(r *Request, d Decision) {
	if !r.has(undecided) {
		return
	}
	r.flags &^= undecided
	d.Ref = r.origin.Ref
	d.Number = r.number
	d.Waited = b.clock.Now() - r.origin.Born
	b.output(Output{Owner: r.Owner(), Decision: d})
}

// Net decides that a request has no need to leave.
func (b *Book) Net(r *Request) { b.decide(r, Decision{Outcome: OutcomeNetted}) }

// Drop settles a message that is not to become a request, and needs no answer.
func (b *Book) Drop(owner *Owner, from Origin) {
	b.output(Output{Owner: owner, Decision: Decision{Outcome: OutcomeNetted, Ref: from.Ref}})
}

// Refusal is why the gateway rejects a request.
type Refusal struct {
	Cause  status.Cause
	Code   fix.Refusal
	Detail string
}

// codes gives the causes that FIX has a code for.
var codes = map[status.Cause]fix.Refusal{
	status.Expired:      fix.RefusedStale,
	status.Risk:         fix.RefusedOverLimit,
	status.UnknownOrder: fix.RefusedUnknownOrder,
	status.VenueDown:    fix.RefusedUnavailable,
	status.ShuttingDown: fix.RefusedUnavailable,
}

// Because returns the refusal for a cause, with a detail for people.
func Because(cause status.Cause, detail string) Refusal { return Refusal{cause, codes[cause], detail} }

// Unheld refuses a request about an order that the venue does not hold.
func Unheld(detail string) Refusal { return Because(status.UnknownOrder, detail) }

// Superseded refuses a request about an order that is ending.
func Superseded(code fix.Refusal, detail string) Refusal {
	return Refusal{status.Superseded, code, detail}
}

func (why Refusal) text() string { return string(why.Cause) + ": " + why.Detail }

// Refuse answers a message that is not to become a request. It does so with a BusinessMessageReject,
// which cannot be read as the end of another order with that ID.
func (b *Book) Refuse(owner *Owner, t fix.Type, id string, from Origin, why Refusal) {
	b.tellDraft(owner, b.outbox.draft.BusinessRejected(t, from.Seq, id, why.Code, why.text()), t, nil)
	b.output(Output{Owner: owner, Decision: Decision{Outcome: OutcomeRejected, Cause: why.Cause, Ref: from.Ref}, Rejected: why.Cause})
}

// Reject answers each part of a message that the venue does not hold, and ends it.
func (b *Book) Reject(lead *Request, why Refusal) {
	b.noteRejected(lead, why)
	for r := range lead.Parts() {
		b.fail(r, why.Code, why.text(), Withdrawn)
	}
}

// RejectPart is Reject for one order of a list, whose others stay as they are.
func (b *Book) RejectPart(r *Request, why Refusal) {
	b.noteRejected(r, why)
	b.fail(r, why.Code, why.text(), Withdrawn)
}

func (b *Book) noteRejected(r *Request, why Refusal) {
	outcome := OutcomeRejected
	if why.Cause == status.Expired {
		outcome = OutcomeExpired
	}
	b.decide(r, Decision{Outcome: outcome, Cause: why.Cause})
	if !r.IsGatewayMade() {
		b.output(Output{Owner: r.Owner(), Rejected: why.Cause})
	}
}

// Fail answers each part of a message that has left and has failed, and ends it.
func (b *Book) Fail(lead *Request, code fix.Refusal, text string) {
	for r := range lead.Parts() {
		b.fail(r, code, text, Rejected)
	}
}

// fail tells the strategy, as a venue would, that a request has failed. ifOpening is what that means
// for an order that the request was to open.
func (b *Book) fail(r *Request, code fix.Refusal, text string, ifOpening Event) {
	o, draft, version := r.order, b.outbox.draft, b.dialect.Version()
	state := o.describe(r.FirstID(), r.origID)
	switch {
	case r.stage == Done || r.IsGatewayMade():
	case r.kind == dialect.NewOrder:
		b.edit(o, func() { o.status = dialect.Rejected })
		state.Status = byte(dialect.Rejected)
		b.tellDraft(o.owner, draft.OrderEnded(version, state, b.dialect.NewID(), code, text), r.msgType, state.Terms)
		b.Apply(o, ifOpening)
	case r.kind == dialect.Replace || r.kind == dialect.Cancel:
		if code == fix.RefusedUnknownOrder {
			state.Status = byte(dialect.Rejected) // as FIX prescribes
		}
		if id := b.refusedOrderID(r, code); id != "" {
			state.OrderID = id
			state.OrigClOrdID = id
		}
		b.tellDraft(o.owner, draft.CancelRejected(version, state, r.kind == dialect.Replace, code, text), r.msgType, state.Terms)
	case r.kind == dialect.StatusRequest:
		b.tellDraft(o.owner, draft.BusinessRejected(r.msgType, r.origin.Seq, r.origID, code, text), r.msgType, nil)
	default:
		b.tellDraft(o.owner, draft.BusinessRejected(r.msgType, r.origin.Seq, r.id, code, text), r.msgType, nil)
	}
	if ifOpening == Withdrawn {
		b.EndUnsent(r)
	} else {
		b.End(r)
	}
}

func (o *Order) describe(id, origID string) fix.OrderState {
	terms := o.terms.fields
	if o.fill != nil {
		terms = slices.Concat(terms, o.fill)
	}
	ordStatus := o.status
	if o.state == Placeholder && ordStatus == dialect.PendingNew { // an order that was entered elsewhere is presumed live
		ordStatus = dialect.StatusNew
	}
	return fix.OrderState{ClOrdID: id, OrigClOrdID: origID, OrderID: o.orderID, Status: byte(ordStatus), Terms: terms}
}

// ReportCanceled tells the strategy that an order has ended without a report from the venue. by is the
// cancel that ended it, or nil. The caller applies the event.
func (b *Book) ReportCanceled(o *Order, by *Request, text string) {
	b.edit(o, func() { o.status = dialect.Canceled })
	if o.owner.IsRecording {
		return
	}
	state := o.describe(o.id, "")
	if by != nil {
		state = o.describe(by.FirstID(), o.id)
	}
	b.tellDraft(o.owner, b.outbox.draft.OrderEnded(b.dialect.Version(), state, b.dialect.NewID(), fix.RefusedOther, text), "", state.Terms)
}

// ReportQueued answers a status request about an order that has not left.
func (b *Book) ReportQueued(question *Request) {
	o := question.order
	b.Net(question)
	state := o.describe(o.id, "")
	answer := b.outbox.draft.OrderPending(b.dialect.Version(), state, b.dialect.NewID(), question.message, "queued in the gateway")
	b.tellDraft(o.owner, answer, "", state.Terms)
	b.EndUnsent(question)
}

// Withdraw cancels an order that has not left, with the rest of its list. by is the strategy's cancel, or nil.
func (b *Book) Withdraw(o *Order, by *Request) {
	lead := o.Opening().lead
	b.Net(lead)
	for r := range lead.Parts() {
		b.DropQueuedReplaces(r.order)
		b.ReportCanceled(r.order, by, "cancelled while queued")
		if by != nil {
			b.Net(by)
			b.EndUnsent(by)
		}
		b.Apply(r.order, Withdrawn)
	}
}

// DropQueuedReplaces rejects the replaces that wait for an order which is being cancelled.
func (b *Book) DropQueuedReplaces(o *Order) {
	for r := range o.Requests() {
		if r.kind == dialect.Replace && r.stage == Waiting {
			b.Reject(r, Superseded(fix.RefusedPending, "the order is being cancelled"))
		}
	}
}

// Notify sends a strategy News, if it wants that.
func (b *Book) Notify(owner *Owner, headline, text string) {
	if owner.Notify {
		b.tellDraft(owner, b.outbox.draft.Notice(headline, text), "", nil)
	}
}
