package recovery

import (
	"time"

	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
)

const (
	reconcileFastest  = time.Millisecond
	reconcilePatience = 30 * time.Second // for one answer
)

// reconciliation asks about each open order after reports may have been lost for good. It asks one
// question at a time, in the background.
type reconciliation struct {
	due      bool   // a pass is to begin, once the present one is over
	pass     []part // of the strategies that the present pass has yet to finish
	question *orders.Request
	nextAt   time.Duration
	// excused is how many of the venue's messages since the session was last synchronised are known to
	// be session messages, which it may gap-fill with no loss.
	excused int
}

type part struct {
	owner  *orders.Owner
	cursor *orders.Cursor
	next   orders.Key
}

// excuse reports whether a gap fill of so many messages can have skipped only session messages.
func (rc *reconciliation) excuse(messages int) bool {
	isExcused := messages <= rc.excused
	rc.excused = max(rc.excused-messages, 0)
	return isExcused
}

func (rc *reconciliation) isNeeded() bool { return rc.due || len(rc.pass) > 0 }

func (rc *reconciliation) isAsking() bool {
	return rc.question != nil && rc.question.Stage() != orders.Done
}

// takeBackQuestion has a question that may not have arrived asked again.
func (t *Tracker) takeBackQuestion() {
	rc := &t.reconcile
	if !rc.isAsking() {
		return
	}
	t.book.End(rc.question)
	rc.nextAt = 0
	if len(rc.pass) > 0 && rc.pass[0].owner == rc.question.Owner() {
		rc.pass[0].next = rc.question.Order().Key()
	}
}

// Pace tells how long to wait after a question about an order, and whether there is room for one now.
type Pace func(*orders.Order) (interval time.Duration, spare bool)

// ReconcileAll has the venue asked about every open order.
func (t *Tracker) ReconcileAll() { t.reconcile.due = true }

// IsReconciling reports whether Reconcile has work.
func (t *Tracker) IsReconciling() bool { return t.reconcile.isNeeded() }

// Reconcile asks the next question if its time has come, and returns when to call it again.
func (t *Tracker) Reconcile(pace Pace) time.Duration {
	rc := &t.reconcile
	now := t.clock.Now()
	switch {
	case !t.dialect.HasStatusRequests():
		t.reconcile = reconciliation{}
		return clock.Never
	case rc.isAsking() && now < rc.question.Origin().Born+reconcilePatience:
		return rc.question.Origin().Born + reconcilePatience
	case rc.isAsking():
		t.book.End(rc.question)
	}
	if now < rc.nextAt {
		return rc.nextAt
	}
	o := t.nextToReconcile()
	if o == nil {
		rc.nextAt = now + reconcileFastest
		if !rc.isNeeded() {
			return clock.Never
		}
		return rc.nextAt
	}
	interval, spare := pace(o)
	switch {
	case spare:
		rc.pass[0].next = 0
		rc.question = t.book.QueueOwnStatusRequest(o, o.ID())
	case len(rc.pass) > 1: // a busy strategy must not hold up the others
		rc.pass = append(rc.pass[1:], rc.pass[0])
		interval = min(interval, time.Second)
	}
	rc.nextAt = now + max(interval, reconcileFastest)
	return rc.nextAt
}

// nextToReconcile returns the next order that nothing else will bring news of. It returns nil as a pass ends,
// and after it has passed over so many that other events should have their turn.
func (t *Tracker) nextToReconcile() *orders.Order {
	const mostPassedOver = 1024
	rc := &t.reconcile
	if len(rc.pass) == 0 {
		rc.due = false
		for _, owner := range t.book.Owners() {
			rc.pass = append(rc.pass, part{owner: owner, cursor: owner.Cursor()})
		}
	}
	for n := 0; len(rc.pass) > 0 && n < mostPassedOver; n++ {
		p := &rc.pass[0]
		o := p.owner.Peek(p.next)
		if o != nil && o.IsOpen() && o.Opening() == nil && !o.IsUnknown() && !o.NeedsCancel() && t.dialect.CanAsk(o.OrderID()) {
			return p.owner.Order(p.next)
		}
		var more bool
		p.next, more = p.cursor.Next()
		if !more {
			rc.pass = rc.pass[1:]
		}
	}
	return nil
}

// IsNoNews reports whether a report answers a reconciliation with nothing that the strategy should
// hear, and if so ends the question.
func (t *Tracker) IsNoNews(o *orders.Order, report *dialect.Report) bool {
	r := t.reconcile.question
	isAnswer := r != nil && r.Order() == o && r.Stage() == orders.Sent && report.Exec == dialect.StatusAnswer && report.ClOrdID == r.OrigID()
	if !isAnswer || o.IsAskedByOwner() {
		return false
	}
	switch {
	case report.IsRefusal && o.IsOpenAfter(report):
		t.log.Warn("the venue gives no status for an open order", "strategy", o.Owner().Name, "cl_ord_id", o.ID(), "text", report.Text())
	case report.Status != o.Status(), !o.IsAsReported(report):
		return false
	}
	t.book.End(r)
	return true
}
