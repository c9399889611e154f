package orders

import (
	"bytes"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
)

// An order's size and price are what the venue says, which need not be what was asked for. The report
// that changed them may have been lost, so every report counts. Numbers stay text here, so that a report
// which repeats what is known costs no arithmetic.

// statement is what a report tells of an order's size and price. nil leaves a value as it is.
type statement struct {
	qty, price []byte
	leaves     []byte // of an order that has traded
}

// Size returns the order's whole quantity, or zero if it is for a cash amount. Where OrderQty(38) is not
// the sum of CumQty(14) and LeavesQty(151), the sum holds: it tells what may yet trade.
func (o *Order) Size() decimal.Decimal {
	return statement{leaves: fix.Find(o.fill, fix.LeavesQty)}.size(o, o.CumQty())
}

func (s statement) size(o *Order, filled []byte) decimal.Decimal {
	switch {
	case s.leaves != nil:
		return dialect.Amount(s.leaves).Add(dialect.Amount(filled).Abs())
	case s.qty != nil:
		return dialect.Amount(s.qty)
	default:
		return dialect.Amount(o.terms.Get(fix.OrderQty)).Abs()
	}
}

// IsAsReported reports whether the order already has the size, price and CumQty(14) that a report gives it.
func (o *Order) IsAsReported(report *dialect.Report) bool {
	s, filled := o.statedIn(report.Message), o.filledBy(report.Message)
	keepsSize := s.qty == nil && s.leaves == nil || s.size(o, filled).Equal(o.Size())
	return keepsSize && s.price == nil && dialect.SameNumber(filled, o.CumQty())
}

// filledBy returns a report's CumQty(14), or failing that the order's.
func (o *Order) filledBy(m *fix.Message) []byte {
	if filled := m.Get(fix.CumQty); filled != nil {
		return filled
	}
	return o.CumQty()
}

// statedIn reads a report. It leaves out a price that the order has already.
func (o *Order) statedIn(m *fix.Message) (s statement) {
	if price := m.Get(fix.Price); string(price) != o.price && dialect.IsNonZero(price) && !dialect.SameNumber(price, []byte(o.price)) {
		s.price = price
	}
	if o.terms.Get(fix.OrderQty) == nil { // it is for a cash amount, and so may its LeavesQty be
		return s
	}
	qty, leaves := quantity(m.Get(fix.OrderQty)), quantity(m.Get(fix.LeavesQty))
	switch {
	case leaves == nil, qty != nil && m.Get(fix.CumQty) == nil:
		s.qty = qty
	case dialect.IsNonZero(o.filledBy(m)):
		s.qty = qty
		s.leaves = leaves
	default:
		s.qty = leaves
	}
	return s
}

// quantity returns a number without its sign, or nil if it is zero or malformed.
func quantity(value []byte) []byte {
	if !dialect.IsNonZero(value) {
		return nil
	}
	return bytes.TrimPrefix(value, []byte("-"))
}

// believed returns as much of a report's statement as can be trusted. A report that may be older than
// what is known only raises the size and the price.
func (b *Book) believed(o *Order, report *dialect.Report, confirmsReplace bool) statement {
	m := report.Message
	isUnderEarlierID := report.ClOrdID != o.id && !confirmsReplace && b.Lookup(fix.ClOrdID, report.ClOrdID).has(retired)
	if !report.Status.IsLive() || report.IsPending || report.IsRefusal || isUnderEarlierID {
		return statement{}
	}
	s := o.statedIn(m)
	isNews := confirmsReplace || o.state != Working || report.Exec != dialect.Routine || !dialect.SameNumber(o.filledBy(m), o.CumQty())
	if isNews && m.Char(fix.PossResend) != 'Y' {
		return s
	}
	if s.price != nil && dialect.Amount(s.price).Abs().LessThan(dialect.Amount([]byte(o.price)).Abs()) {
		s.price = nil
	}
	if o.repeats(s) && dialect.SameNumber(o.filledBy(m), o.CumQty()) || s.size(o, o.filledBy(m)).LessThan(o.Size()) {
		return statement{price: s.price}
	}
	return s
}

// repeats reports whether a statement has no other quantities than those that are known.
func (o *Order) repeats(s statement) bool {
	return (s.qty == nil || dialect.SameNumber(s.qty, o.terms.Get(fix.OrderQty))) &&
		(s.leaves == nil || dialect.SameNumber(s.leaves, fix.Find(o.fill, fix.LeavesQty)))
}

// followVenue gives an order the size and price of a statement. noteFill has seen to its CumQty(14).
func (b *Book) followVenue(o *Order, s statement) {
	if s.qty != nil && !dialect.SameNumber(s.qty, o.terms.Get(fix.OrderQty)) {
		b.amend(o, b.resized(o.terms, s.qty))
	}
	if s.leaves != nil && o.fill != nil {
		b.edit(o, func() { o.fill = withoutLeaves(o.fill).Bytes(fix.LeavesQty, s.leaves) })
	}
	if s.price != nil {
		b.edit(o, func() { o.price = string(s.price) })
	}
}

// amend gives an order new terms, under which its last LeavesQty(151) no longer holds.
func (b *Book) amend(o *Order, terms *Terms) {
	b.edit(o, func() {
		o.terms = terms
		if o.fill != nil {
			o.fill = withoutLeaves(o.fill)
			o.flags |= mayRecount
		}
	})
}

// withoutLeaves cuts LeavesQty(151), which comes last, off an order's fill.
func withoutLeaves(fill fix.Builder) fix.Builder {
	if i := bytes.Index(fill, []byte("\x01151=")); i >= 0 {
		return fill[:i+1]
	}
	return fill
}

// noteFill takes CumQty(14) and AvgPx(6) from a report. A correction may change the second alone.
func (b *Book) noteFill(o *Order, report *dialect.Report) {
	const roomForLeaves = 48
	m := report.Message
	if o.fill != nil && report.Exec != dialect.Correction && dialect.SameNumber(m.Get(fix.CumQty), o.CumQty()) {
		return
	}
	b.edit(o, func() {
		if o.fill == nil {
			o.fill = make([]byte, 0, roomForLeaves)
		}
		o.fill = fix.Builder(o.fill[:0]).Echo(m, fix.CumQty, fix.AvgPx)
	})
}

// isAudited reports whether a report's CumQty(14) holds even if it is lower than what is known, so that
// a bust must have been lost. It must answer a question that no fill can have overtaken. And the order must
// be as it was when it first traded, since some venues count an amended one's fills from zero.
func (o *Order) isAudited(report *dialect.Report) bool {
	m := report.Message
	if report.Exec != dialect.StatusAnswer || report.IsRefusal || m.IsResent() || o.fill == nil || o.has(mayRecount) {
		return false
	}
	isAsked := false
	for r := range o.sentSoFar {
		if r.kind == dialect.Replace || r.has(outdated) {
			return false
		}
		isAsked = isAsked || r.kind == dialect.StatusRequest
	}
	return isAsked && fix.IsDecimal(m.Get(fix.CumQty)) && dialect.SameNumber(m.Get(fix.OrderQty), o.terms.Get(fix.OrderQty))
}

// outdateQuestions notes that a trade has come in while the answers to some status requests were under way.
func (b *Book) outdateQuestions(o *Order) {
	for r := range o.sentSoFar {
		if r.kind == dialect.StatusRequest {
			r.flags |= outdated
			b.requestChanged(r)
		}
	}
}
