package risk

import (
	"cmp"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/record"
)

// holding is a strategy's position in one symbol, and what its orders may add to it.
type holding struct {
	symbol     string
	id         uint64          // of its record, or 0
	position   decimal.Decimal // negative if short
	multiplier decimal.Decimal // of the position; zero if none was given
	reference  *reference      // or nil. It stays here if it has to give way to others at the venue

	buys, sells size
	orders      int

	// reach is the largest position, long or short, that the orders of one side could bring. It is kept
	// only for max_position, and exposure and unpricedAs only for max_exposure.
	reach      decimal.Decimal
	exposure   decimal.Decimal
	unpricedAs int // its place among the unpriced, from 1
}

// size is how much some orders may yet trade. Only qty is kept unless max_exposure is set.
type size struct {
	qty      decimal.Decimal
	units    decimal.Decimal // of sells: qty times the multiplier
	notional decimal.Decimal
	// unvalued is the units that notional leaves out, for want of both a limit and a reference price.
	unvalued decimal.Decimal
}

func (s size) plus(t size) size {
	return size{sum(s.qty, t.qty), sum(s.units, t.units), sum(s.notional, t.notional), sum(s.unvalued, t.unvalued)}
}

func (s size) minus(t size) size {
	return size{difference(s.qty, t.qty), difference(s.units, t.units), difference(s.notional, t.notional), difference(s.unvalued, t.unvalued)}
}

// sum and difference spare the allocations of adding zero, which most terms are.
func sum(a, b decimal.Decimal) decimal.Decimal {
	switch {
	case b.IsZero():
		return a
	case a.IsZero():
		return b
	default:
		return a.Add(b)
	}
}

func difference(a, b decimal.Decimal) decimal.Decimal {
	if b.IsZero() {
		return a
	}
	return a.Sub(b)
}

// larger is decimal.Max for numbers that are not negative. It too spares the work for a zero.
func larger(a, b decimal.Decimal) decimal.Decimal {
	if a.IsZero() || !b.IsZero() && b.GreaterThan(a) {
		return b
	}
	return a
}

// multiplied applies a ContractMultiplier(231). One below 1 would let a strategy shrink its own orders.
func multiplied(amount, multiplier decimal.Decimal) decimal.Decimal {
	if multiplier.IsZero() {
		return amount
	}
	return larger(amount, amount.Mul(multiplier))
}

func (h *holding) side(d dialect.Direction) *size {
	if d == dialect.Sell {
		return &h.sells
	}
	return &h.buys // an order from before the checks may have no direction
}

// worst returns how far the position would lie in a direction, if all the orders of that side filled.
func (h *holding) worst(d dialect.Direction) decimal.Decimal {
	if d == dialect.Sell {
		return difference(h.sells.qty, h.position)
	}
	return sum(h.buys.qty, h.position)
}

// onlyReduces reports whether all the orders of a side together cannot take the position past zero.
func (h *holding) onlyReduces(d dialect.Direction) bool { return !h.worst(d).IsPositive() }

// value returns the notional of the orders and the position. Sells follow a price that rises after them.
func (h *holding) value() decimal.Decimal {
	price := h.reference.price().Abs()
	if price.IsZero() {
		return sum(h.buys.notional, h.sells.notional)
	}
	sells := larger(h.sells.notional, h.sells.units.Mul(price))
	position := multiplied(h.position.Abs().Mul(price), h.multiplier)
	buys := h.buys.notional
	if !h.buys.unvalued.IsZero() {
		buys = sum(buys, h.buys.unvalued.Mul(price))
	}
	return sum(sum(buys, sells), position)
}

// needsPrice reports whether the holding has anything that only a reference price can value.
func (h *holding) needsPrice() bool {
	return !h.position.IsZero() || !h.buys.unvalued.IsZero() || !h.sells.unvalued.IsZero()
}

// holdings are a strategy's, with their total kept up to date, so that no check walks them.
type holdings struct {
	bySymbol map[string]*holding
	prices   *prices

	isLimited bool // max_position is set
	isValued  bool // max_exposure is set
	exposure  decimal.Decimal
	unpriced  []*holding // those that need a reference price and have none

	lastID uint64
	table  record.Table
	buf    record.Writer
}

// of returns a symbol's holding, for edit.
func (hs *holdings) of(symbol string) *holding {
	h := hs.bySymbol[symbol]
	if h == nil {
		h = &holding{symbol: symbol}
		hs.bySymbol[symbol] = h
	}
	return h
}

// edit makes a change to a holding, keeps the totals in step, and forgets one that holds nothing.
func (hs *holdings) edit(h *holding, change func()) {
	change()
	if hs.isLimited {
		h.reach = decimal.Max(h.worst(dialect.Buy), h.worst(dialect.Sell))
	}
	if hs.isValued {
		hs.revalue(h)
	}
	if h.orders == 0 && h.position.IsZero() {
		delete(hs.bySymbol, h.symbol)
	}
}

// priceOf returns a holding's reference price, or nil.
func (hs *holdings) priceOf(h *holding) *reference {
	h.reference = cmp.Or(hs.prices.of(h.symbol), h.reference)
	return h.reference
}

func (hs *holdings) revalue(h *holding) {
	hs.setUnpriced(h, hs.priceOf(h) == nil && h.needsPrice())
	before := h.exposure
	h.exposure = h.value()
	hs.exposure = sum(difference(hs.exposure, before), h.exposure)
}

func (hs *holdings) setUnpriced(h *holding, isUnpriced bool) {
	switch {
	case isUnpriced && h.unpricedAs == 0:
		hs.unpriced = append(hs.unpriced, h)
		h.unpricedAs = len(hs.unpriced)
	case !isUnpriced && h.unpricedAs > 0:
		last := hs.unpriced[len(hs.unpriced)-1]
		last.unpricedAs = h.unpricedAs
		hs.unpriced[h.unpricedAs-1] = last
		hs.unpriced = hs.unpriced[:len(hs.unpriced)-1]
		h.unpricedAs = 0
	}
}

// clearOrders forgets all orders, so that they can be counted afresh.
func (hs *holdings) clearOrders() {
	hs.unpriced = nil
	hs.exposure = decimal.Zero
	for _, h := range hs.bySymbol {
		hs.edit(h, func() {
			*h = holding{symbol: h.symbol, id: h.id, position: h.position, multiplier: h.multiplier, reference: h.reference}
		})
	}
}

func (hs *holdings) setPosition(h *holding, position, multiplier decimal.Decimal) {
	hs.edit(h, func() {
		h.position = position
		if !multiplier.IsZero() {
			h.multiplier = multiplier
		}
	})
	r := hs.priceOf(h)
	switch {
	case !record.Keeps(hs.table):
	case !position.IsZero():
		if h.id == 0 {
			hs.lastID++
			h.id = hs.lastID
		}
		price := "0"
		if r != nil {
			price = r.text
		}
		hs.buf = hs.buf[:0].String(h.symbol).String(position.String()).String(h.multiplier.String()).String(price)
		hs.table.Put(h.id, hs.buf)
	case h.id != 0:
		hs.table.Delete(h.id)
		h.id = 0
	}
}

func (hs *holdings) reprice(symbol string) {
	if h := hs.bySymbol[symbol]; h != nil {
		hs.revalue(h)
	}
}

func (hs *holdings) restore(table record.Table, in *record.Decoder) {
	hs.table = table
	for id := range in.All(table) {
		h := hs.of(in.Text())
		hs.lastID = id
		hs.edit(h, func() {
			h.id = id
			h.position = readDecimal(in)
			h.multiplier = readDecimal(in)
			if price := readDecimal(in); hs.priceOf(h) == nil && !price.IsZero() { // the venue's has given way to others
				h.reference = &reference{quote: quote{text: price.String(), isWeak: true}}
			}
		})
	}
}
