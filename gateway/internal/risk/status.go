package risk

import (
	"maps"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/gateway/status"
)

// Usage describes the checks that are set.
func (c *Checker) Usage() []status.Check {
	cfg := c.cfg
	checks := []status.Check{}
	whole := func(n int) decimal.Decimal { return decimal.NewFromInt(int64(n)) }
	used := decimal.NewNullDecimal
	if cfg.MaxOrderQty != nil {
		checks = append(checks, status.Check{Key: "max_order_qty", Allowed: cfg.MaxOrderQty.Decimal})
	}
	if cfg.MaxOrderNotional != nil {
		checks = append(checks, status.Check{Key: "max_order_notional", Allowed: cfg.MaxOrderNotional.Decimal})
	}
	if cfg.PriceBand != nil {
		checks = append(checks, status.Check{Key: "price_band", Allowed: cfg.PriceBand.Decimal, Unit: "%"})
	}
	if cfg.MaxOpenOrders != nil {
		checks = append(checks, status.Check{Key: "max_open_orders", Allowed: whole(*cfg.MaxOpenOrders), Used: used(whole(c.owner.Open()))})
	}
	if cfg.MaxPosition != nil {
		h := c.holdings.fullest()
		checks = append(checks, status.Check{Key: "max_position", Allowed: cfg.MaxPosition.Decimal, Used: used(h.reach), Symbol: h.symbol})
	}
	if cfg.MaxExposure != nil {
		checks = append(checks, status.Check{Key: "max_exposure", Allowed: cfg.MaxExposure.Decimal, Used: used(c.holdings.exposure)})
	}
	if most := cfg.HaltAfter; most != nil {
		recent := c.rejects.recent(c.market.clock.Now(), time.Duration(most.Within))
		checks = append(checks, status.Check{Key: "halt_after", Allowed: whole(most.Count), Unit: "/" + most.Within.String(), Used: used(whole(recent))})
	}
	return checks
}

func (hs *holdings) fullest() *holding {
	fullest := new(holding)
	for _, h := range hs.bySymbol {
		if order := h.reach.Cmp(fullest.reach); order > 0 || order == 0 && h.symbol < fullest.symbol {
			fullest = h
		}
	}
	return fullest
}

// unbanded holds the latest symbols in which price_band let an order pass for want of a reference price.
type unbanded struct {
	latest [100]string
	next   int
	listed map[string]bool
}

func (u *unbanded) add(symbol string) {
	if u.listed[symbol] || symbol == "" {
		return
	}
	if u.listed == nil {
		u.listed = map[string]bool{}
	}
	delete(u.listed, u.latest[u.next])
	u.listed[symbol] = true
	u.latest[u.next] = symbol
	u.next = (u.next + 1) % len(u.latest)
}

// Unbanded returns those of the strategy's latest symbols in which price_band does not apply at present.
func (c *Checker) Unbanded() []string {
	if c.cfg.PriceBand == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.unbanded.listed)), func(symbol string) bool {
		return c.market.prices.of(symbol).isFresh(c.market.clock.Now())
	})
}

// Positions appends the positions that are not flat, in no order.
func (c *Checker) Positions(list []status.Position, venue string) []status.Position {
	now := c.market.clock.Now()
	for _, h := range c.holdings.bySymbol {
		if h.position.IsZero() {
			continue
		}
		r := c.holdings.priceOf(h)
		list = append(list, status.Position{
			Strategy: c.owner.Name, Venue: venue, Symbol: h.symbol, Quantity: h.position, Multiplier: larger(h.multiplier, one),
			Price: decimal.NullDecimal{Decimal: r.price(), Valid: r != nil}, Lapsed: !c.market.prices.of(h.symbol).isFresh(now),
		})
	}
	return list
}

var one = decimal.NewFromInt(1)
