// Package reports takes a venue's application messages. It finds whose each is, passes it on, and
// brings the order up to date. What has no owner is kept for the operator.
package reports

import (
	"log/slog"
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/cancels"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/recovery"
)

// Router takes the reports of one venue session. It is not safe for concurrent use.
type Router struct {
	book     *orders.Book
	cancels  *cancels.Canceller
	recovery *recovery.Tracker
	dialect  *dialect.Dialect
	log      *slog.Logger
	// Elsewhere holds the books of the gateway's other sessions.
	Elsewhere []*orders.Book
	Verdicts  Verdicts

	orphans   orphans
	external  external
	refusals  map[*orders.Owner]Refusals
	announced string // the ClOrdID whose next report answers a status request
	proved    uint64 // the position that the present report proves
	buf       fix.Builder
}

// New returns a router for a book.
func New(book *orders.Book, canceller *cancels.Canceller, tracker *recovery.Tracker, d *dialect.Dialect, log *slog.Logger) *Router {
	return &Router{book: book, cancels: canceller, recovery: tracker, dialect: d, log: log, refusals: map[*orders.Owner]Refusals{}}
}

// Take handles a report. It returns the position in the session's history that the report proves the
// venue to have reached, or 0.
func (rt *Router) Take(report *dialect.Report) (proved uint64) {
	rt.proved = rt.recovery.AnswersNeedless(report.ClOrdID)
	if rt.recovery.IsCatchingUp() && report.Message.Char(fix.PossDupFlag) == 'Y' {
		rt.recovery.ReportResent()
	}
	if rt.announced != "" {
		rt.markAnnounced(report)
	}
	switch {
	case report.Reason == dialect.OutcomeUnknown && report.IsRefusal && rt.timedOut(report):
	case report.Form == dialect.Reject:
		rt.rejected(report)
	case report.Form == dialect.StatusHeader:
		rt.statusHeader(report)
	case report.Form == dialect.Execution && report.Exec == dialect.StatusAnswer && rt.recovery.TakeStatusAnswer(report):
	default:
		rt.route(report)
	}
	return rt.proved
}

// answers notes that a report can have been caused only by r.
func (rt *Router) answers(r *orders.Request) { rt.proved = max(rt.proved, rt.recovery.Answers(r)) }

func (rt *Router) route(report *dialect.Report) {
	if rt.refusesForgottenCancel(report) || rt.dialect.IsAnswerToOwn(report) || rt.refusesCancelInOrder(report) || rt.deliverListing(report) {
		return
	}
	owner, o := rt.find(report)
	if owner != nil {
		rt.endEarlierRecord(owner, o, report)
	}
	if o != nil {
		rt.recoverFrom(o, report)
		rt.countRefusal(o, report)
	}
	isOutdated := owner != nil && rt.book.NoteTrade(owner, o, report, rt.recovery.MayHaveForgotten())
	if owner != nil && !isOutdated {
		o = rt.reopen(owner, o, report)
	}
	rt.external.note(report, o)
	switch {
	case owner == nil:
		rt.unowned(report)
	case report.Form == dialect.ListReject && (o == nil || !o.IsStandIn()): // or it refuses a later request about the list
		rt.deliver(owner, report)
		rt.endRejectedList(owner, string(report.Message.Get(rt.dialect.ListTag())))
	case o == nil || o.State() == orders.Queued || isOutdated:
		rt.deliver(owner, report)
	case report.Form == dialect.Execution:
		rt.executed(o, report)
	case report.Form == dialect.CancelReject:
		rt.cancelRejected(o, report)
	default:
		rt.deliver(owner, report)
		rt.endOther(o, report)
	}
}

// endOther ends the request, such as a mass cancel or a quote, that a report of another type answers.
func (rt *Router) endOther(o *orders.Order, report *dialect.Report) {
	r := o.Find(func(r *orders.Request) bool { return r.Kind() == dialect.Other && r.Stage() == orders.Sent })
	if r == nil {
		return
	}
	if r.ID() != "" && r.ID() == report.ClOrdID {
		rt.answers(r)
	}
	rt.book.End(r)
}

// find returns whose a report is, and its order if that is held.
func (rt *Router) find(report *dialect.Report) (*orders.Owner, *orders.Order) {
	if owner, o := rt.findByOrder(report); owner != nil {
		return owner, o
	}
	for tag, value := range report.Message.Fields() {
		kind := rt.dialect.IDKind(tag)
		if kind != fix.ListID && !rt.dialect.IsCorrelating(tag) {
			continue
		}
		e := rt.book.Lookup(kind, string(value))
		if e.Order != nil && e.Order.IsStandIn() {
			return e.Owner, e.Order
		}
		if e.Owner != nil {
			return e.Owner, nil // a ListID leads to the list's first order, which this report need not concern
		}
	}
	return rt.findForgotten(report)
}

// findByOrder goes by the first ID that is known. A venue may put the ID of a mass cancel on the
// report of an order that it ended, so it goes on to look for an order of the same owner.
func (rt *Router) findByOrder(report *dialect.Report) (owner *orders.Owner, o *orders.Order) {
	for i := range 3 {
		var e orders.Entry
		switch i {
		case 0:
			e = rt.book.Lookup(fix.ClOrdID, report.ClOrdID)
		case 1:
			e = rt.book.Lookup(fix.ClOrdID, report.OrigClOrdID)
		default:
			e = rt.book.LookupOrderID(report.OrderID, report.Message.Get(fix.Symbol))
		}
		if e.Order != nil && !e.Order.IsStandIn() && (owner == nil || owner == e.Owner) {
			return e.Owner, e.Order
		}
		if owner == nil {
			owner, o = e.Owner, e.Order
		}
		if e.EndedOrder() && o == nil {
			break // its OrderID may have gone to another order since
		}
	}
	return owner, o
}

// reopen returns a record for an order that the book has let go of, if the report brings it back to life.
func (rt *Router) reopen(owner *orders.Owner, o *orders.Order, report *dialect.Report) *orders.Order {
	if o != nil || report.Form != dialect.Execution {
		return o
	}
	e := rt.book.Lookup(fix.ClOrdID, report.ClOrdID)
	last := e.LastState()
	if !e.IsUsedBy(owner) || !last.IsFinished() || !last.After(orders.EventOf(report, last, false)).IsOpen() {
		return nil
	}
	return rt.book.NewStandIn(owner, report.ClOrdID, rt.book.TermsOf(nil))
}

// unowned takes a report none of whose IDs is known.
func (rt *Router) unowned(report *dialect.Report) {
	if report.Form == dialect.Notice {
		for _, owner := range rt.book.Owners() {
			rt.deliver(owner, report)
		}
		return
	}
	owner := rt.presumedOwner(report)
	rt.book.NoteTrade(owner, nil, report, false)
	if owner != nil {
		rt.deliver(owner, report)
	}
	if !rt.isKnownElsewhere(report) {
		rt.external.shown(report, owner)
	}
	if owner == nil || rt.recovery.MayHaveForgotten() { // a resend of its order may yet claim it
		rt.keepOrphan(report)
	}
}

// presumedOwner returns the strategy that must have entered an order before it traded through the
// gateway: the session's only one, or the one whose id_prefix fits.
func (rt *Router) presumedOwner(report *dialect.Report) *orders.Owner {
	isOfSession := report.Form == dialect.CancelReject || report.Form == dialect.Execution && !rt.dialect.ReportsWholeAccount()
	if !isOfSession || rt.isKnownElsewhere(report) || rt.book.IsOfDeparted(report) {
		return nil
	}
	if owners := rt.book.Owners(); len(owners) == 1 {
		return owners[0]
	}
	return rt.book.OwnerByPrefix(report.OrderClOrdID())
}

func (rt *Router) isKnownElsewhere(report *dialect.Report) bool {
	return slices.ContainsFunc(rt.Elsewhere, func(b *orders.Book) bool {
		return b.Lookup(fix.ClOrdID, report.ClOrdID).Owner != nil || b.Lookup(fix.ClOrdID, report.OrigClOrdID).Owner != nil ||
			report.ClOrdID == "" && b.Lookup(fix.OrderID, report.OrderID).Owner != nil
	})
}

// deliver forwards a venue's message.
func (rt *Router) deliver(owner *orders.Owner, report *dialect.Report) {
	if owner.IsRecording {
		return
	}
	rt.buf = report.Message.AppendBare(rt.buf[:0])
	rt.pass(owner, report, rt.buf)
}

// pass forwards a bare copy of a venue's message. After a power cut the strategy may have had it already.
func (rt *Router) pass(owner *orders.Owner, report *dialect.Report, bare []byte) {
	m := report.Message
	if m.Char(fix.PossResend) == 'Y' || rt.recovery.IsCatchingUp() && m.IsResent() {
		bare = fix.MarkResent(bare)
	}
	rt.book.Tell(owner, bare)
}
