package pacer

import (
	"math"
	"strings"
	"time"

	"github.com/sluice/sluice/fix"
)

// Cancels are repeated ever more slowly, so that a venue that never takes them cannot use up the limit.
const (
	refusalDelay, refusalDoublings = 50 * time.Millisecond, 8
	patience, patienceDoublings    = time.Second, 6 // with a cancel that has no answer
	pendingPatience                = time.Minute    // with one that the venue says is pending
	triesBeforeWarning             = 3
)

func (s *strategy) cancelAll() {
	for _, o := range s.oldestOpen(s.open, anyOrder) {
		o.doom()
	}
}

// doom has the gateway cancel an order until it is finished.
func (o *order) doom() {
	switch {
	case !o.isOpen():
	case o.isQueued():
		o.withdraw(nil)
	default:
		o.flags |= doomed
		o.tries = 0
		o.save()
		o.dropQueuedReplaces()
		o.cancelIfDoomed()
	}
}

func (o *order) needsCancel() bool { return o.isOpen() && o.is(doomed) }

// cancelIfDoomed sees to it that a doomed order has a cancel that may yet be answered.
func (o *order) cancelIfDoomed() {
	v := o.owner.venue
	switch r, now := o.cancel, v.p.now; {
	case !o.needsCancel():
	case r == nil || r.state == lost:
		o.queueCancel()
	case r.made && r.state == queued: // watched from when it leaves
	case r.overdue > now:
		o.retry(r.overdue)
	case r.overdue == 0 || r.state == queued || !v.inStep || r.proves > v.proved, r.isPending() && now < r.born+pendingPatience:
		r.watch(patience)
	default:
		for older := range o.all() {
			if older != r && older.made && older.kind == cancels {
				older.end(0)
			}
		}
		o.countTry("no answer")
		o.queueCancel()
	}
}

func (o *order) queueCancel() {
	o.dropQueuedReplaces() // one may have come since the last try
	r := o.newRequest(fix.OrderCancelRequest, o.owner.venue.p.newID())
	r.made, r.urgent, r.patient = true, true, true
	o.owner.enqueue(r)
}

// watch has a doomed order's cancel looked at again after a while.
func (r *request) watch(after time.Duration) {
	r.overdue = r.order.owner.venue.p.now + after
	r.order.retry(r.overdue)
}

// retry sets when cancelIfDoomed next runs, in place of any earlier choice.
func (o *order) retry(at time.Duration) {
	if at != o.retryAt || at == 0 {
		o.retryAt = at
		o.owner.venue.p.retries.push(int64(at), o)
	}
}

// isPending reports whether the venue has said that it is working on a cancel.
func (r *request) isPending() bool { return r.fate == mentioned || r.order.status == pendingCancel }

// cancelAgain has a doomed order cancelled anew, at once if this is the first try.
func (o *order) cancelAgain() { o.cancelRefused("") }

// cancelRefused repeats a doomed order's cancel. text is the venue's reason.
func (o *order) cancelRefused(text string) {
	if !o.needsCancel() || o.hasTriedEveryID() {
		o.retryAt = never
		return
	}
	p, delay := o.owner.venue.p, time.Duration(0)
	if o.tries > 0 {
		delay = refusalDelay << min(o.tries, refusalDoublings)
	}
	o.countTry(text)
	o.retry(p.now + delay)
}

func (o *order) countTry(why string) {
	if o.tries < math.MaxUint8 {
		o.tries++
	}
	if s := o.owner; o.tries == triesBeforeWarning {
		s.venue.p.opts.Logger.Warn("the venue keeps refusing or ignoring the cancel of an order",
			"strategy", s.cfg.Name, "cl_ord_id", strings.TrimPrefix(o.id, s.cfg.IDPrefix), "why", why)
	}
}

// retryCancels also drops what no longer needs a retry, which would hold up a shutdown.
func (p *Pacer) retryCancels() {
	for len(p.retries) > 0 {
		o, at := p.retries[0].item, p.retries.soonest()
		switch r := o.cancel; {
		case o.retryAt != 0 && o.retryAt != at:
			p.retries.pop()
		case !o.needsCancel(), p.stopping && r != nil && r.state == flying && (r.isPending() || !o.owner.venue.connected):
			p.retries.pop().item.retryAt = never
		case at <= p.now:
			p.retries.pop().item.retryAt = never
			o.cancelIfDoomed()
		default:
			return
		}
	}
}

// compose writes one of the gateway's own requests, as late as possible, so that its IDs are fresh.
func (r *request) compose() []byte {
	o := r.order
	p := o.owner.venue.p
	b := p.buf.Start(r.msgType).Copy(o.terms, fix.Tag.IsRouting)
	if r.kind == cancels {
		r.origID = o.idToCancel()
		r.watch(patience << min(o.tries, patienceDoublings))
		b = b.String(fix.OrigClOrdID, r.origID).String(fix.OrderID, o.safeOrderID()).String(fix.ClOrdID, r.id).
			Time(fix.TransactTime, p.opts.Wall(p.now))
	} else if b = b.String(fix.ClOrdID, r.origID); r.origID == o.id {
		b = b.String(fix.OrderID, o.safeOrderID())
	}
	p.buf = b.Copy(o.terms, func(t fix.Tag) bool {
		sizeOrList := t == fix.OrderQty || t == fix.CashOrderQty || t == fix.ListID
		return isTerm(t) && !t.IsRouting() && (r.kind == cancels || !sizeOrList)
	})
	return p.buf
}

// safeOrderID returns the order's OrderID, unless the venue has given that to another order since.
func (o *order) safeOrderID() string {
	_, _, holder := o.owner.venue.lookup(fix.OrderID, o.orderID)
	if holder != nil && holder != o && holder.mayBeFor(fix.Find(o.terms, fix.Symbol)) {
		return ""
	}
	return o.orderID
}
