package orders

import (
	"cmp"
	"time"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
)

// Trade is what a report says of trades, with what the book knew of their order before it.
type Trade struct {
	dialect.Trade
	Owner *Owner // nil if it is nobody's

	Symbol     string
	Direction  dialect.Direction
	Multiplier decimal.Decimal // zero if none is given
	OrderID    string          // or failing that, the ClOrdID

	// Key is the order's, or 0. Unless IsHeld, it is only where one of the report's IDs leads.
	Key       Key
	IsHeld    bool
	Filled    string        // of an order that is held
	MayLag    bool          // Filled is from an adoption, perhaps by an old log
	IsImplied bool          // CumQty is the order's size, since the report calls it filled and gives none
	Since     time.Duration // what was reported earlier, even under the same IDs, was of another order
}

// NoteTrade collects what a report says of trades. owner and o are whose it is, as far as that is known.
// mayBeOlder says that a power cut may have cut the order off from its past. It returns whether the
// report is a copy that later reports have made untrue, and so says nothing of the order's state.
func (b *Book) NoteTrade(owner *Owner, o *Order, report *dialect.Report, mayBeOlder bool) (isOutdated bool) {
	if o != nil && o.IsStandIn() {
		o = nil
	}
	mayLag := o != nil && b.confirmAdoption(o, report)
	kind, ok := o.newsOfTrades(report)
	if !ok {
		return false
	}
	t := Trade{Trade: report.Trade(kind), Owner: owner, MayLag: mayLag, OrderID: cmp.Or(report.OrderID, report.OrderClOrdID())}
	if o != nil {
		o.describeTrade(&t, report)
		if !mayBeOlder {
			t.Since = o.born
		}
		if report.Exec != dialect.StatusAnswer {
			b.outdateQuestions(o)
		}
	} else if c := b.ids.claims.Get(b.ids.hash(fix.ClOrdID, report.ClOrdID)); owner != nil && c.owner() == owner.number {
		t.Key = c.order
	}
	t.describe(report.Message)
	b.changes.trades = append(b.changes.trades, t)
	canMislead := kind != dialect.Fill || o != nil && o.IsOpen()
	return canMislead && b.isOutdated != nil && b.isOutdated(&b.changes.trades[len(b.changes.trades)-1])
}

// confirmAdoption reports whether a report is the first to give an order's CumQty since it was adopted.
func (b *Book) confirmAdoption(o *Order, report *dialect.Report) bool {
	isFirst := o.has(adopted) && report.Message.Get(fix.CumQty) != nil
	if isFirst {
		b.edit(o, func() { o.flags &^= adopted })
	}
	return isFirst
}

// newsOfTrades returns what a report says of the trades of an order, which may be nil. Most reports only
// repeat how much has been filled, and that is found out without reading a number.
func (o *Order) newsOfTrades(report *dialect.Report) (kind dialect.TradeKind, ok bool) {
	kind, ok = report.TradeKind()
	filled := report.Message.Get(fix.CumQty)
	switch {
	case ok && kind != dialect.Total:
		return kind, true
	case ok && o != nil && o.isAudited(report):
		return dialect.Audit, true
	case ok && dialect.IsNonZero(filled):
		return dialect.Total, o == nil || !dialect.SameNumber(filled, o.CumQty())
	default:
		return dialect.Total, o != nil && o.isImpliedFilled(report)
	}
}

// isImpliedFilled reports whether a report calls the order filled, but gives no quantity, as a cancel
// reject does. The fills themselves may come late, or never.
func (o *Order) isImpliedFilled(report *dialect.Report) bool {
	mayShrink := func(r *Request) bool { return r.kind == dialect.Replace && r.stage >= Sent && r.id != report.ClOrdID }
	return report.Status == dialect.Filled && o.IsOpen() && o.Find(mayShrink) == nil
}

// JudgeTradesBy names who can tell an outdated copy from a new execution. The book keeps no ExecIDs.
func (b *Book) JudgeTradesBy(isOutdated func(*Trade) bool) { b.isOutdated = isOutdated }

// describeTrade adds what the book knows of a trade's order.
func (o *Order) describeTrade(t *Trade, report *dialect.Report) {
	t.Key = o.key
	t.IsHeld = true
	t.Filled = string(o.CumQty())
	t.Symbol = o.terms.Symbol
	t.Direction = dialect.DirectionOf(o.terms.Get(fix.Side))
	t.Multiplier = dialect.Amount(o.terms.Get(fix.ContractMultiplier)).Abs()
	if t.Kind == dialect.Total && (t.CumQty.Decimal.IsZero() || report.Form != dialect.Execution) {
		t.CumQty = decimal.NewNullDecimal(o.Size())
		t.IsImplied = true
		if dialect.IsNonZero([]byte(o.price)) {
			t.AvgPrice = o.price
		}
	}
}

// describe takes from a report what is not yet known of the symbol, the side and the multiplier.
func (t *Trade) describe(m *fix.Message) {
	if t.Symbol == "" {
		t.Symbol = string(dialect.Instrument(m.Body()))
	}
	if t.Direction == dialect.NoDirection {
		t.Direction = dialect.DirectionOf(m.Get(fix.Side))
	}
	if t.Multiplier.IsZero() {
		t.Multiplier = dialect.Amount(m.Get(fix.ContractMultiplier)).Abs()
	}
}

// TakeTrades passes on, and forgets, what reports have said of trades.
func (b *Book) TakeTrades(take func(Trade)) { drain(&b.changes.trades, take) }
