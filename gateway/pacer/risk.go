package pacer

import (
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

// checkRisk holds one order to max_order_qty and max_order_notional.
func (s *strategy) checkRisk(fields []byte) error {
	values := map[fix.Tag]decimal.Decimal{}
	limited := false
	for tag, value := range fix.Fields(fields) {
		switch tag {
		case fix.OrdType, fix.OrderQty, fix.CashOrderQty, fix.Price, fix.ContractMultiplier:
			if _, twice := values[tag]; twice {
				return fmt.Errorf("tag %d appears twice", tag)
			}
			number, err := fix.ParseDecimal(value)
			if tag == fix.OrdType { // limit, stop limit, limit on close: only these bound the price
				limited = string(value) == "2" || string(value) == "4" || string(value) == "B"
			} else if err != nil {
				return fmt.Errorf("tag %d is %w", tag, err)
			}
			values[tag] = number.Abs()
		default:
		}
	}
	qty, hasQty := values[fix.OrderQty]
	if most := s.cfg.MaxOrderQty; most != nil && !hasQty {
		return errors.New("max_order_qty is set, and the order has no OrderQty(38)")
	} else if most != nil && qty.GreaterThan(most.Decimal) {
		return fmt.Errorf("quantity %s is over max_order_qty %s", qty, most.Decimal)
	}
	most := s.cfg.MaxOrderNotional
	if most == nil {
		return nil
	}
	notional, hasCash := values[fix.CashOrderQty]
	if price, hasPrice := values[fix.Price]; hasQty && hasPrice && limited {
		multiplier := decimal.Max(values[fix.ContractMultiplier], decimal.NewFromInt(1))
		notional = decimal.Max(notional, qty.Mul(price).Mul(multiplier))
	} else if hasQty || !hasCash {
		return errors.New("max_order_notional is set, and the order has neither a quantity with a limit price nor a cash amount alone")
	}
	if notional.GreaterThan(most.Decimal) {
		return fmt.Errorf("notional %s is over max_order_notional %s", notional, most.Decimal)
	}
	return nil
}
