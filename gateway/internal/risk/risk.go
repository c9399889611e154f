// Package risk holds a strategy's requests to its pre-trade checks, in exact decimals.
package risk

import (
	"errors"
	"fmt"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
)

// check returns why an order must not leave, or nil.
type check func(o *order) error

// Checker checks one strategy's requests.
type Checker struct {
	checks []check
	order  order // the one that is being checked
}

// Configure takes the strategy's present settings. A check that is not set costs nothing.
func (c *Checker) Configure(cfg *config.Strategy) {
	c.checks = nil
	if cfg.MaxOrderQty != nil {
		c.checks = append(c.checks, maxOrderQty(*cfg.MaxOrderQty))
	}
	if cfg.MaxOrderNotional != nil {
		c.checks = append(c.checks, maxOrderNotional(*cfg.MaxOrderNotional))
	}
}

// Check returns why a message must not leave, or nil. orders holds the fields of each order that it
// enters or changes.
func (c *Checker) Check(t fix.Type, orders [][]byte) error {
	if len(c.checks) == 0 {
		return nil
	}
	if dialect.IsQuote(t) || dialect.IsCross(t) { // they can trade, but have no single size
		return cannotValue(t)
	}
	for i, fields := range orders {
		err := c.checkOrder(t, fields)
		if err != nil && len(orders) > 1 {
			return fmt.Errorf("order %d of the list: %w", i+1, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Checker) checkOrder(t fix.Type, fields []byte) error {
	if err := c.order.read(t, fields); err != nil {
		return err
	}
	for _, check := range c.checks {
		if err := check(&c.order); err != nil {
			return err
		}
	}
	return nil
}

func cannotValue(t fix.Type) error { return fmt.Errorf("a message of type %s cannot be valued", t) }

func maxOrderQty(most config.Decimal) check {
	return func(o *order) error {
		switch {
		case !o.qty.Valid:
			return errors.New("max_order_qty is set, and the order has no OrderQty(38)")
		case o.qty.Decimal.GreaterThan(most.Decimal):
			return fmt.Errorf("quantity %s is over max_order_qty %s", o.qty.Decimal, most.Decimal)
		default:
			return nil
		}
	}
}

func maxOrderNotional(most config.Decimal) check {
	return func(o *order) error {
		switch notional, ok := o.notional(); {
		case o.isMultileg():
			return cannotValue(o.msgType)
		case !ok:
			return errors.New("max_order_notional is set, and the order has neither a quantity with a limit price nor a cash amount alone")
		case notional.GreaterThan(most.Decimal):
			return fmt.Errorf("notional %s is over max_order_notional %s", notional, most.Decimal)
		default:
			return nil
		}
	}
}
