package recovery

import (
	"fmt"
	"strings"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/status"
)

// queries paces the gateway's status requests while the venue refuses them.
type queries struct {
	repeatAt time.Duration
	delay    time.Duration // the last
}

// TimedOut takes the venue's word that it cannot tell what became of a message.
func (t *Tracker) TimedOut(lead *orders.Request) { t.giveUp(lead) }

// giveUp stops waiting for the answer to each part of a message.
func (t *Tracker) giveUp(lead *orders.Request) {
	if t.inFlight.Get(lead.Seq()) == lead {
		t.inFlight.Delete(lead.Seq())
	}
	for r := range lead.Parts() {
		if r.Stage() == orders.Sent {
			t.giveUpOn(r)
		}
	}
}

func (t *Tracker) giveUpOn(r *orders.Request) {
	o := r.Order()
	owner := r.Owner()
	if o.IsExternal() && o.State() == orders.Placeholder && (r.Kind() == dialect.Cancel || r.Kind() == dialect.Replace) {
		t.book.Apply(o, orders.MayBeLive)
		t.inquire(o, o.ID())
	}
	switch {
	case r.Kind() == dialect.StatusRequest && o.IsOpen():
		t.inquire(o, r.OrigID())
		t.book.End(r)
	case r.IsRepeatable(): // so the safe answer is the one that has the strategy try again
		t.book.Fail(r, fix.RefusedOther, string(status.NotReceived)+": the venue may not have got the request; send it again")
	case r.Kind() == dialect.Other:
		id := owner.OwnID(r.ID())
		t.log.Warn("a request is unknown", "strategy", owner.Name, "msg_type", r.Type(), "cl_ord_id", id)
		t.book.Notify(owner, "request unknown", strings.TrimSpace(fmt.Sprintf("the venue may not have got a message of type %s %s", r.Type(), id)))
		t.book.End(r)
	case !o.IsOpen():
		t.book.End(r)
	default:
		t.markUnknown(r)
	}
}

// markUnknown asks the venue about the order of a request that may not have arrived. A cancel does no
// harm twice, so the gateway also makes sure of that.
func (t *Tracker) markUnknown(r *orders.Request) {
	o := r.Order()
	owner := r.Owner()
	if !o.IsUnknown() {
		id := owner.OwnID(o.ID())
		t.log.Warn("an order is unknown", "strategy", owner.Name, "cl_ord_id", id)
		t.book.Notify(owner, "order unknown", "the state of order "+id+" is unknown")
	}
	t.book.MarkUnknown(r)
	t.inquire(o, t.telltale(r))
	if r.Kind() == dialect.Cancel {
		t.cancels.Force(o)
	}
}

// telltale returns the ID whose status shows what became of an unknown request.
func (t *Tracker) telltale(r *orders.Request) string {
	if r.RenamesOrder() && !t.dialect.AsksAboutOrders() {
		return r.ID()
	}
	return r.Order().ID()
}

// MayBeRenamed reports whether an unknown replace may have given an order another ID, which has a question of its own. Some
// venues know an order only by its latest, so a denial under its present ID proves nothing yet.
func (t *Tracker) MayBeRenamed(o *orders.Order) bool {
	return o.IsUnknown() && o.Find(func(r *orders.Request) bool { return r.Stage() == orders.Unknown && t.telltale(r) != o.ID() }) != nil
}

// ReplaceDenied follows the venue's word that it does not know such a replace. After the last of them, an order that the
// venue has never shown is asked about under its own ID again.
func (t *Tracker) ReplaceDenied(o *orders.Order) {
	isUnshown := o.OrderID() == "" || o.Opening() != nil && o.Opening().Stage() == orders.Unknown
	if o.IsOpen() && isUnshown && !t.MayBeRenamed(o) && !t.isAsking(o, o.ID()) {
		t.inquire(o, o.ID())
	}
}

// OwnQuestion returns the gateway's own status request about one of an order's IDs, if one is at that stage.
func OwnQuestion(o *orders.Order, id string, stage orders.Stage) *orders.Request {
	return o.Find(func(r *orders.Request) bool { return isOwnQuestion(r, id, stage) })
}

func isOwnQuestion(r *orders.Request, id string, stage orders.Stage) bool {
	return r.IsGatewayMade() && r.Kind() == dialect.StatusRequest && r.Stage() == stage && r.OrigID() == id
}

// inquire asks the venue about one of an order's IDs.
func (t *Tracker) inquire(o *orders.Order, id string) {
	if t.dialect.CanAsk(o.OrderID()) && OwnQuestion(o, id, orders.Waiting) == nil {
		t.book.QueueOwnStatusRequest(o, id)
	}
}

// askAgain makes sure that every unknown order is asked about, since questions get lost too.
func (t *Tracker) askAgain() {
	for _, owner := range t.book.Owners() {
		if owner.Unknown() == 0 {
			continue
		}
		for _, o := range owner.BusyOrders((*orders.Order).IsUnknown) {
			for r := range o.Requests() {
				if r.Stage() == orders.Unknown && !t.isAsking(o, t.telltale(r)) {
					t.inquire(o, t.telltale(r))
				}
			}
		}
	}
}

// isAsking reports whether the gateway's question about an ID has left on this connection.
func (t *Tracker) isAsking(o *orders.Order, id string) bool {
	return o.Find(func(r *orders.Request) bool { return isOwnQuestion(r, id, orders.Sent) && !t.IsStale(r) }) != nil
}

// QuestionRefused has the gateway's own status requests repeated, ever more slowly, unless the venue
// says that it has none.
func (t *Tracker) QuestionRefused(why dialect.Reason) {
	q := &t.queries
	switch {
	case why == dialect.UnsupportedType:
		t.reconcile = reconciliation{}
	case q.repeatAt == clock.Never:
		q.delay = min(max(2*q.delay, time.Second), time.Hour) // once a minute would use up a small daily limit
		q.repeatAt = t.clock.Now() + q.delay
	}
}

// Settle takes an operator's word on an order: the venue holds it under the given ID, or it is gone.
func (t *Tracker) Settle(o *orders.Order, id string, open bool) {
	const text = "settled by an operator"
	for r := range o.Requests() {
		switch {
		case r.Stage() != orders.Unknown:
		case r.Kind() == dialect.Replace && open && r.ID() == id:
			t.book.ConfirmReplace(r)
			t.book.End(r)
		case r.Kind() == dialect.Replace, r.Kind() == dialect.NewOrder && !open:
			t.book.RejectPart(r, orders.Because(status.NotReceived, text))
		default:
			t.book.End(r)
		}
	}
	switch {
	case open || !o.IsOpen():
	case o.State() == orders.Queued:
		t.book.Withdraw(o, nil)
	default:
		t.book.ReportCanceled(o, nil, text)
		t.book.Apply(o, orders.GivenUp)
	}
}
