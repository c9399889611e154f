package orders

import (
	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
)

// restates reports whether the venue changes an order of its own accord, or repeats that it has replaced it.
func (b *Book) restates(o *Order, report *dialect.Report) bool {
	const restated = 'D' // ExecType(150)
	if report.Exec != dialect.Replaced && report.Message.Char(fix.ExecType) != restated {
		return false
	}
	return report.ClOrdID == o.id || !b.Lookup(fix.ClOrdID, report.ClOrdID).has(retired)
}

// followVenue gives an order the size and price that the venue states, which need not be those that were
// asked for. A copy may be older than what is known, so it only raises them.
func (b *Book) followVenue(o *Order, report *dialect.Report) {
	if !report.Status.IsLive() || report.IsPending || report.IsRefusal {
		return
	}
	m := report.Message
	isCopy := m.Char(fix.PossResend) == 'Y'
	isNews := func(stated decimal.Decimal, held []byte) bool {
		known := dialect.Amount(held)
		return !stated.IsZero() && !stated.Equal(known) && (!isCopy || stated.Abs().GreaterThan(known.Abs()))
	}
	held := o.terms.Get(fix.OrderQty) // an order for a cash amount has none
	if size := o.statedSize(m); held != nil && isNews(size, held) {
		b.edit(o, func() { o.terms = b.resized(o.terms, []byte(size.String())) })
	}
	if price := m.Get(fix.Price); isNews(dialect.Amount(price), []byte(o.price)) {
		b.edit(o, func() { o.price = string(price) })
	}
}

// statedSize returns the order's whole quantity by a report, or zero. Where OrderQty(38) is not the sum
// of CumQty(14) and LeavesQty(151), the sum holds: it tells what may yet trade.
func (o *Order) statedSize(m *fix.Message) decimal.Decimal {
	left := dialect.Amount(m.Get(fix.LeavesQty)).Abs()
	switch {
	case !left.IsZero() && m.Get(fix.CumQty) != nil:
		return left.Add(dialect.Amount(m.Get(fix.CumQty)).Abs())
	case !left.IsZero() && m.Get(fix.OrderQty) == nil:
		return left.Add(dialect.Amount(o.CumQty()).Abs())
	default:
		return dialect.Amount(m.Get(fix.OrderQty)).Abs()
	}
}
