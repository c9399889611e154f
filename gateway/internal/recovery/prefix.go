package recovery

import (
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
)

// What a strategy resends, it may first have sent straight to the venue, and so without its id_prefix. A denial under
// the prefix then proves nothing, until the venue has been asked without it too.

// TakeStatusAnswer reports whether it has taken such a denial. It has the answer to the second question lead to its order.
func (t *Tracker) TakeStatusAnswer(report *dialect.Report) (isTaken bool) {
	if question := t.askedWithoutPrefix(report.ClOrdID); question != nil {
		t.answeredWithoutPrefix(question, report)
		return false
	}
	id := report.ClOrdID
	o := t.book.Lookup(fix.ClOrdID, id).Order
	if o == nil || report.Reason != dialect.UnknownOrder || !o.IsUnknown() || !o.IsHearsayID(id) || t.MayHaveForgotten() {
		return false
	}
	bare := o.Owner().OwnID(id)
	if !t.book.Lookup(fix.ClOrdID, bare).IsFree() { // as when there is no prefix
		return false
	}
	t.book.EndStatusRequests(o, report)
	t.inquire(o, bare)
	return true
}

func (t *Tracker) askedWithoutPrefix(id string) *orders.Request {
	for _, owner := range t.book.Owners() {
		if !owner.HasPrefix() {
			continue
		}
		o := t.book.Lookup(fix.ClOrdID, owner.VenueID([]byte(id))).Order
		if o == nil || o.Owner() != owner || t.book.Lookup(fix.ClOrdID, id).Order == o {
			continue
		}
		if question := OwnQuestion(o, id, orders.Sent); question != nil {
			return question
		}
	}
	return nil
}

// answeredWithoutPrefix leaves the order unknown if the venue shows one that could be another strategy's.
func (t *Tracker) answeredWithoutPrefix(question *orders.Request, report *dialect.Report) {
	o, bare := question.Order(), report.ClOrdID
	owner := o.Owner()
	prefixed := owner.VenueID([]byte(bare))
	t.book.End(question)
	switch {
	case report.IsRefusal:
		report.ClOrdID = prefixed
	case !slices.ContainsFunc(t.book.Owners(), func(other *orders.Owner) bool { return other != owner && other.MayHaveSent(bare) }):
		t.book.Rename(o, prefixed, bare)
	}
}
