package pacer

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// isUnvalued reports whether t can trade but has no single size: a cross, its replace, a quote, a
// mass quote or a quote response.
func isUnvalued(t fix.Type) bool { return t == "s" || t == "t" || t == "S" || t == "i" || t == "AJ" }

func (s *strategy) rejectIfRisky(r *request, orders [][]byte) bool {
	if s.cfg.MaxOrderQty == nil && s.cfg.MaxOrderNotional == nil {
		return false
	}
	var err error
	multileg := r.msgType == fix.NewOrderMultileg || r.msgType == fix.MultilegReplaceRequest
	if isUnvalued(r.msgType) || multileg && s.cfg.MaxOrderNotional != nil {
		err = fmt.Errorf("a message of type %s cannot be valued", r.msgType)
	}
	for i := 0; i < len(orders) && err == nil; i++ {
		if err = s.checkRisk(orders[i]); err != nil && len(orders) > 1 {
			err = fmt.Errorf("order %d of the list: %w", i+1, err)
		}
	}
	if err != nil {
		s.reject(r, status.Risk, err.Error())
	}
	return err != nil
}

// valuation holds the fields by which an order is valued.
type valuation struct{ ordType, qty, cash, price, multiplier []byte }

func (v *valuation) read(fields []byte) error {
	for tag, value := range fix.Fields(fields) {
		var field *[]byte
		switch tag {
		case fix.OrdType:
			field = &v.ordType
		case fix.OrderQty:
			field = &v.qty
		case fix.CashOrderQty:
			field = &v.cash
		case fix.Price:
			field = &v.price
		case fix.ContractMultiplier:
			field = &v.multiplier
		default:
			continue
		}
		if *field != nil {
			return fmt.Errorf("tag %d appears twice", tag)
		}
		if *field = value; tag != fix.OrdType && !fix.IsDecimal(value) {
			return fmt.Errorf("tag %d is not a plain decimal number of at most 40 characters", tag)
		}
	}
	return nil
}

// boundsPrice reports whether the order is a limit, a stop limit or a limit on close.
func (v *valuation) boundsPrice() bool {
	return v.price != nil && (string(v.ordType) == "2" || string(v.ordType) == "4" || string(v.ordType) == "B")
}

// magnitude returns the absolute value of a number that read has accepted.
func magnitude(value []byte) decimal.Decimal {
	number, err := decimal.NewFromString(string(bytes.TrimPrefix(value, []byte("-"))))
	must(err)
	return number
}

// checkRisk holds one order to max_order_qty and max_order_notional.
func (s *strategy) checkRisk(fields []byte) error {
	var v valuation
	if err := v.read(fields); err != nil {
		return err
	}
	var qty decimal.Decimal
	if v.qty != nil {
		qty = magnitude(v.qty)
	}
	switch most := s.cfg.MaxOrderQty; {
	case most == nil:
	case v.qty == nil:
		return errors.New("max_order_qty is set, and the order has no OrderQty(38)")
	case qty.GreaterThan(most.Decimal):
		return fmt.Errorf("quantity %s is over max_order_qty %s", qty, most.Decimal)
	}
	most := s.cfg.MaxOrderNotional
	if most == nil {
		return nil
	}
	notional, ok := v.notional(qty)
	if !ok {
		return errors.New("max_order_notional is set, and the order has neither a quantity with a limit price nor a cash amount alone")
	}
	if notional.GreaterThan(most.Decimal) {
		return fmt.Errorf("notional %s is over max_order_notional %s", notional, most.Decimal)
	}
	return nil
}

func (v *valuation) notional(qty decimal.Decimal) (notional decimal.Decimal, ok bool) {
	if v.qty == nil && v.cash != nil {
		return magnitude(v.cash), true
	}
	if v.qty == nil || !v.boundsPrice() {
		return notional, false
	}
	notional = qty.Mul(magnitude(v.price))
	if v.multiplier != nil {
		notional = decimal.Max(notional, notional.Mul(magnitude(v.multiplier)))
	}
	if v.cash != nil {
		notional = decimal.Max(notional, magnitude(v.cash))
	}
	return notional, true
}
