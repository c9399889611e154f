package risk

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
)

// check returns why an order must not leave, or nil. The order is counted already.
type check func(c *Checker, o *order) error

// ErrNotReducing is wrapped by the refusals of a reduce-only halt.
var ErrNotReducing = errors.New("only orders that reduce a position may leave")

// chooseChecks lists the checks that are set, so that the others cost nothing.
func (c *Checker) chooseChecks() {
	c.checks = nil
	add := func(isSet bool, rule check) {
		if isSet {
			c.checks = append(c.checks, rule)
		}
	}
	cfg := c.cfg
	add(c.reduceOnly, (*Checker).checkReduces)
	add(cmp.Or(cfg.MaxOrderQty, cfg.MaxOrderNotional, cfg.MaxPosition, cfg.MaxExposure) != nil, (*Checker).checkUnits)
	add(cfg.MaxOrderQty != nil, (*Checker).checkOrderQty)
	add(cfg.MaxOrderNotional != nil, (*Checker).checkOrderNotional)
	add(cfg.PriceBand != nil, (*Checker).checkPriceBand)
	add(cfg.MaxPosition != nil, (*Checker).checkPosition)
	add(cfg.MaxExposure != nil, (*Checker).checkExposure)
}

func cannotValue(t fix.Type) error { return fmt.Errorf("a message of type %s cannot be valued", t) }

func noValue(key string) error {
	return fmt.Errorf("%s is set, and the order has neither a quantity with a limit price nor a cash amount alone", key)
}

func noQuantity(key string) error {
	return fmt.Errorf("%s is set, and the order has no OrderQty(38)", key)
}

func (c *Checker) checkOpenOrders(r *orders.Request) error {
	most := c.cfg.MaxOpenOrders
	if most == nil || r.Kind() == dialect.Replace && !r.Order().MayReopen() || !isOrder(r) {
		return nil
	}
	open := c.owner.Open()
	if r.Kind() != dialect.NewOrder { // the book has yet to count it
		open++
	}
	if open > *most {
		return fmt.Errorf("%d open orders would be over max_open_orders %d", open, *most)
	}
	return nil
}

var errOtherUnits = errors.New("the order's quantity is in other units than the venue's reports, so it cannot be measured")

func (*Checker) checkUnits(o *order) error {
	if o.hasOtherUnits {
		return errOtherUnits
	}
	return nil
}

func (c *Checker) checkOrderQty(o *order) error {
	switch most := c.cfg.MaxOrderQty.Decimal; {
	case !o.qty.isGiven():
		return noQuantity("max_order_qty")
	case o.qty.amount().GreaterThan(most):
		return fmt.Errorf("quantity %s is over max_order_qty %s", o.qty.amount(), most)
	default:
		return nil
	}
}

func (c *Checker) checkOrderNotional(o *order) error {
	limit := o.limit()
	switch {
	case o.isMultileg():
		return cannotValue(o.request.Type())
	case o.qty.isGiven() && limit == nil, !o.qty.isGiven() && !o.cash.isGiven():
		return noValue("max_order_notional")
	}
	notional := o.cash.amount()
	valuedAt := ""
	if o.qty.isGiven() {
		price := c.valuePrice(o.symbol, o.direction, limit.value())
		notional = larger(notional, multiplied(o.qty.amount().Mul(price), o.multiplier.amount()))
		if !price.Equal(limit.amount()) {
			valuedAt = ", at the reference price " + price.String() + ","
		}
	}
	if most := c.cfg.MaxOrderNotional.Decimal; notional.GreaterThan(most) {
		return fmt.Errorf("notional %s%s is over max_order_notional %s", notional, valuedAt, most)
	}
	return nil
}

func (c *Checker) checkPriceBand(o *order) error {
	switch {
	case !o.price.isGiven(), o.isMarket(): // some venues want a price even on that
		return nil
	case o.changesWhatItTrades():
		return errChangesWhatItTrades
	}
	r := c.market.prices.of(o.symbol)
	if !r.isFresh(c.market.clock.Now()) {
		c.unbanded.add(o.symbol)
		return nil
	}
	// A stop limit trades only once the market has reached its stop.
	high, low := r.price(), r.price()
	if o.isStopLimit() && o.stop.isGiven() {
		high = decimal.Max(high, o.stop.value())
		low = decimal.Min(low, o.stop.value())
	}
	band := c.cfg.PriceBand
	price := o.price.value()
	isWithin := func(through, from decimal.Decimal) bool {
		return !through.IsPositive() || through.Shift(2).LessThanOrEqual(from.Abs().Mul(band.Decimal))
	}
	switch {
	case o.direction != dialect.Sell && !isWithin(price.Sub(high), high):
		return fmt.Errorf("price %s is more than price_band %s above %s", price, band.String(), high)
	case o.direction != dialect.Buy && !isWithin(low.Sub(price), low):
		return fmt.Errorf("price %s is more than price_band %s below %s", price, band.String(), low)
	default:
		return nil
	}
}

var errChangesWhatItTrades = errors.New("a replace may not change the symbol, or turn a buy into a sell or back")

// holdingOf returns the holding in which an order is counted, or why it cannot be counted rightly.
func (c *Checker) holdingOf(o *order) (*holding, error) {
	s, isCounted := c.stakes[o.request.Order().Key()]
	switch {
	case o.isMultileg():
		return nil, cannotValue(o.request.Type())
	case o.symbol == "":
		return nil, errors.New("the order has neither a Symbol(55) nor a SecurityID(48)")
	case o.direction == dialect.NoDirection:
		return nil, errors.New("the order's Side(54) is neither a buy nor a sell")
	case o.changesWhatItTrades():
		return nil, errChangesWhatItTrades
	case !isCounted: // a replace of an order that is over, for the venue to refuse
		return new(holding), nil
	case len(c.holdings.bySymbol) > mostSymbols && s.holding.orders == 1 && s.holding.position.IsZero():
		return nil, errTooManySymbols
	default:
		return s.holding, nil
	}
}

var errTooManySymbols = fmt.Errorf("a strategy may have positions and orders in at most %d symbols", mostSymbols)

// adds returns what a request adds to the worst case of its order. What is only queued covers nothing,
// since it may never leave.
func (c *Checker) adds(r *orders.Request) (qty, notional bool) {
	if r.Kind() != dialect.Replace {
		return true, true
	}
	without, _ := c.worstCase(r.Order(), func(other *orders.Request) bool { return other.Stage() >= orders.Sent })
	with, _ := c.worstCase(r.Order(), func(other *orders.Request) bool { return other == r })
	return with.qty.GreaterThan(without.qty), with.notional.GreaterThan(without.notional)
}

func (c *Checker) checkReduces(o *order) error {
	h, err := c.holdingOf(o)
	switch {
	case err != nil:
		return fmt.Errorf("%w: %w", ErrNotReducing, err)
	case o.hasOtherUnits:
		return fmt.Errorf("%w: %w", ErrNotReducing, errOtherUnits)
	case !o.hasQuantity():
		return fmt.Errorf("%w, and this has no OrderQty(38)", ErrNotReducing)
	case !h.onlyReduces(o.direction):
		return fmt.Errorf("%w, and that in %s could reach %s", ErrNotReducing, o.symbol, signed(h.worst(o.direction), o.direction))
	default:
		return nil
	}
}

func signed(qty decimal.Decimal, d dialect.Direction) decimal.Decimal {
	if d == dialect.Sell {
		return qty.Neg()
	}
	return qty
}

func (c *Checker) checkPosition(o *order) error {
	h, err := c.holdingOf(o)
	if err != nil {
		return err
	}
	if !o.hasQuantity() {
		return noQuantity("max_position")
	}
	worst := h.worst(o.direction)
	most := c.cfg.MaxPosition.Decimal
	if worst.LessThanOrEqual(most) {
		return nil
	}
	if addsQty, _ := c.adds(o.request); !addsQty {
		return nil
	}
	return fmt.Errorf("the position in %s could reach %s, over max_position %s", o.symbol, signed(worst, o.direction), most)
}

func (c *Checker) checkExposure(o *order) error {
	h, err := c.holdingOf(o)
	most := c.cfg.MaxExposure.Decimal
	switch {
	case err != nil:
		return err
	case o.hasQuantity() && h.onlyReduces(o.direction):
		return nil
	case !o.hasValue():
		return noValue("max_exposure")
	case len(c.holdings.unpriced) == 0 && c.holdings.exposure.LessThanOrEqual(most):
		return nil
	}
	switch _, addsNotional := c.adds(o.request); {
	case !addsNotional:
		return nil
	case len(c.holdings.unpriced) > 0:
		return fmt.Errorf("max_exposure is set, and what is held or open in %s has no reference price: an operator must give one", c.holdings.unpriced[0].symbol)
	default:
		return fmt.Errorf("exposure could reach %s, over max_exposure %s", c.holdings.exposure, most)
	}
}
