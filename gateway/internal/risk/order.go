package risk

import (
	"fmt"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/fix"
)

// order holds what an order is valued by. Amounts are without their sign.
type order struct {
	msgType                      fix.Type
	ordType                      []byte
	qty, cash, price, multiplier decimal.NullDecimal
}

func (o *order) read(t fix.Type, fields []byte) error {
	*o = order{msgType: t}
	for tag, value := range fix.Fields(fields) {
		var amount *decimal.NullDecimal
		switch tag {
		case fix.OrderQty:
			amount = &o.qty
		case fix.CashOrderQty:
			amount = &o.cash
		case fix.Price:
			amount = &o.price
		case fix.ContractMultiplier:
			amount = &o.multiplier
		case fix.OrdType:
			if o.ordType != nil {
				return repeated(tag)
			}
			o.ordType = value
			continue
		default:
			continue
		}
		if amount.Valid {
			return repeated(tag)
		}
		number, err := fix.ParseDecimal(value)
		if err != nil {
			return fmt.Errorf("tag %d is %w", tag, err)
		}
		*amount = decimal.NewNullDecimal(number.Abs())
	}
	return nil
}

// repeated refuses a field that appears twice: the venue might read the other one.
func repeated(tag fix.Tag) error { return fmt.Errorf("tag %d appears twice", tag) }

func (o *order) isMultileg() bool {
	return o.msgType == fix.NewOrderMultileg || o.msgType == fix.MultilegReplaceRequest
}

// hasLimitPrice reports whether the order is a limit, a stop limit or a limit on close.
func (o *order) hasLimitPrice() bool {
	return o.price.Valid && (string(o.ordType) == "2" || string(o.ordType) == "4" || string(o.ordType) == "B")
}

func (o *order) notional() (notional decimal.Decimal, ok bool) {
	if !o.qty.Valid {
		return o.cash.Decimal, o.cash.Valid
	}
	if !o.hasLimitPrice() {
		return notional, false
	}
	notional = o.qty.Decimal.Mul(o.price.Decimal)
	if o.multiplier.Valid {
		notional = decimal.Max(notional, notional.Mul(o.multiplier.Decimal))
	}
	if o.cash.Valid {
		notional = decimal.Max(notional, o.cash.Decimal)
	}
	return notional, true
}
