package risk

import (
	"cmp"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
)

// stake is the most that one order may yet trade, as it is counted in its holding.
type stake struct {
	holding   *holding
	direction dialect.Direction
	size
}

// Review counts an order anew, after it or one of its requests has changed.
func (c *Checker) Review(o *orders.Order) {
	if c.stakes == nil {
		return
	}
	old, wasCounted := c.stakes[o.Key()]
	worst, isLive := c.worstCase(o, func(*orders.Request) bool { return true })
	next := stake{c.holdings.bySymbol[o.Terms().Symbol], directionOf(o), worst}
	if wasCounted && isLive && old.equals(next) {
		return
	}
	if isLive {
		next.holding = c.holdings.of(o.Terms().Symbol)
		c.stakes[o.Key()] = next
		c.shift(next, size.plus, +1)
	} else {
		delete(c.stakes, o.Key())
	}
	if wasCounted {
		c.shift(old, size.minus, -1)
	}
}

func (s stake) equals(t stake) bool {
	same := func(a, b decimal.Decimal) bool { return a.IsZero() && b.IsZero() || a.Equal(b) }
	return s.holding == t.holding && s.direction == t.direction && same(s.qty, t.qty) && same(s.units, t.units) &&
		same(s.notional, t.notional) && same(s.unvalued, t.unvalued)
}

// shift adds a stake to its holding, or takes it off.
func (c *Checker) shift(s stake, apply func(size, size) size, orders int) {
	h := s.holding
	c.holdings.edit(h, func() {
		side := h.side(s.direction)
		*side = apply(*side, s.size)
		h.orders += orders
	})
}

func directionOf(o *orders.Order) dialect.Direction {
	return dialect.DirectionOf(o.Terms().Get(fix.Side))
}

// worstCase returns the most that an order may yet trade: as it stands, or after any of its unanswered
// requests that counts.
func (c *Checker) worstCase(o *orders.Order, counts func(*orders.Request) bool) (worst size, isLive bool) {
	if o.State() == orders.Over && !o.MayReopen() || o.State() == orders.NeverSent {
		return worst, false
	}
	consider := func(terms *orders.Terms, price string) {
		s := c.sizeOf(o, terms, price)
		worst = size{larger(worst.qty, s.qty), larger(worst.units, s.units), larger(worst.notional, s.notional), larger(worst.unvalued, s.unvalued)}
		isLive = true
	}
	if o.IsOpen() {
		consider(nil, o.Price())
	}
	for r := range o.Requests() {
		switch {
		case !counts(r):
		case r.Kind() == dialect.Replace:
			consider(r.Terms(), cmp.Or(r.Price(), o.Price()))
		case r.Kind() == dialect.Other && r.MayTrade(): // a venue's own type of order
			consider(nil, r.Price())
		}
	}
	return worst, isLive
}

// sizeOf returns what is left of an order under new terms, which may be nil. What they leave out stays as it is.
func (c *Checker) sizeOf(o *orders.Order, terms *orders.Terms, limit string) size {
	amount := func(tag fix.Tag) decimal.Decimal {
		value := o.Terms().Get(tag)
		if terms != nil && terms.Get(tag) != nil {
			value = terms.Get(tag)
		}
		return dialect.Amount(value).Abs()
	}
	var qty decimal.Decimal
	if terms == nil || terms.Get(fix.OrderQty) == nil {
		qty = o.Size()
	} else {
		qty = amount(fix.OrderQty)
	}
	s := size{qty: c.leftOf(o, qty)}
	cash := amount(fix.CashOrderQty)
	if !c.holdings.isValued && cash.IsZero() {
		return s
	}

	direction := directionOf(o)
	price := c.valuePrice(o.Terms().Symbol, direction, dialect.Amount([]byte(limit)))
	units := multiplied(s.qty, amount(fix.ContractMultiplier))
	s.notional = larger(units.Mul(price), cash)
	if direction == dialect.Sell {
		s.units = units
	}
	if limit == "" && s.notional.IsZero() { // it came before the check was set, or from a release that kept no prices
		s.unvalued = units
	}
	if s.qty.IsZero() && !price.IsZero() { // an order for a cash amount has no quantity but this estimate
		s.qty = cash.Div(price)
	}
	return s
}

// leftOf returns how much of a quantity an order has yet to fill. It takes off only what the position
// holds, which the order's own CumQty may pass: that follows a stale copy of a fill that was busted.
func (c *Checker) leftOf(o *orders.Order, qty decimal.Decimal) decimal.Decimal {
	if o.CumQty() == nil {
		return qty
	}
	filled := dialect.Amount(o.CumQty()).Abs()
	if counted, ok := c.ledger.filledOf(o.Key()); ok {
		filled = decimal.Min(filled, counted)
	}
	return decimal.Max(qty.Sub(filled), decimal.Zero)
}

// valuePrice returns the price at which an order is valued. A sell may fill far above its limit, so it
// counts at the reference price if that is higher, as does an order without a limit.
func (c *Checker) valuePrice(symbol string, d dialect.Direction, limit decimal.Decimal) decimal.Decimal {
	limit = limit.Abs()
	if d == dialect.Buy && !limit.IsZero() {
		return limit
	}
	return larger(limit, c.market.prices.of(symbol).price().Abs())
}

// recount counts all the strategy's orders, or forgets them if no check needs that.
func (c *Checker) recount() {
	hs := &c.holdings
	isLimited, isValued := c.cfg.MaxPosition != nil, c.cfg.MaxExposure != nil
	isNeeded := isLimited || isValued || c.reduceOnly
	if isNeeded == (c.stakes != nil) && isLimited == hs.isLimited && isValued == hs.isValued {
		return
	}
	hs.isLimited = isLimited
	hs.isValued = isValued
	hs.clearOrders()
	c.stakes = nil
	if !isNeeded {
		return
	}
	c.stakes = make(map[orders.Key]stake, c.owner.Open())
	for o := range c.owner.OpenOrders() {
		c.Review(o)
	}
	for _, o := range c.owner.BusyOrders(func(o *orders.Order) bool { return !o.IsOpen() }) {
		c.Review(o)
	}
}
