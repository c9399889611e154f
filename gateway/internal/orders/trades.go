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
	Key    Key
	IsHeld bool
	Filled decimal.Decimal // of an order that is held
	Since  time.Duration   // what was reported earlier, even under the same IDs, was of another order
}

// NoteTrade collects what a report says of trades. owner and o are whose it is, as far as that is known.
// mayBeOlder says that a power cut may have cut the order off from its past. It returns whether the
// report is the copy of a fill from before a bust or correction, and so says nothing of an open order.
func (b *Book) NoteTrade(owner *Owner, o *Order, report *dialect.Report, mayBeOlder bool) (isOutdated bool) {
	isHeld := o != nil && !o.IsStandIn()
	said, ok := report.Trade()
	if !ok && isHeld {
		said, ok = o.impliedTotal(report)
	}
	if !ok {
		return false
	}
	t := Trade{Trade: said, Owner: owner, OrderID: cmp.Or(report.OrderID, report.OrderClOrdID())}
	t.describe(report.Message.Body())
	if isHeld {
		t.describe(o.terms.fields)
		t.Key = o.key
		t.IsHeld = true
		t.Filled = dialect.Amount(o.CumQty()).Abs()
	} else if c := b.ids.claims.Get(b.ids.hash(fix.ClOrdID, report.ClOrdID)); owner != nil && c.owner() == owner.number {
		t.Key = c.order
	}
	if isHeld && !mayBeOlder {
		t.Since = o.born
	}
	b.changes.trades = append(b.changes.trades, t)
	return isHeld && o.IsOpen() && b.isOutdated != nil && b.isOutdated(t)
}

// JudgeFillsBy names who can tell an outdated fill from a new one. The book keeps no ExecIDs.
func (b *Book) JudgeFillsBy(isOutdated func(Trade) bool) { b.isOutdated = isOutdated }

// describe takes the symbol, the side and the multiplier from those fields that give them.
func (t *Trade) describe(fields []byte) {
	t.Symbol = cmp.Or(string(dialect.Instrument(fields)), t.Symbol)
	t.Direction = cmp.Or(dialect.DirectionOf(fix.Find(fields, fix.Side)), t.Direction)
	if multiplier := fix.Find(fields, fix.ContractMultiplier); multiplier != nil {
		t.Multiplier = dialect.Amount(multiplier).Abs()
	}
}

// impliedTotal reads a report that calls the order filled, but gives no quantity, as a cancel reject
// does. The fills themselves may come late, or never.
func (o *Order) impliedTotal(report *dialect.Report) (t dialect.Trade, ok bool) {
	if report.Status != dialect.Filled || !o.IsOpen() {
		return t, false
	}
	mayHaveShrunk := o.Find(func(r *Request) bool { return r.kind == dialect.Replace && r.stage >= Sent && r.id != report.ClOrdID }) != nil
	t.CumQty = decimal.NewNullDecimal(dialect.Amount(o.terms.Get(fix.OrderQty)).Abs())
	t.AvgPrice = dialect.Amount([]byte(o.price))
	return t, !mayHaveShrunk
}

// TakeTrades passes on, and forgets, what reports have said of trades.
func (b *Book) TakeTrades(take func(Trade)) { drain(&b.changes.trades, take) }
