package risk

import (
	"fmt"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
)

// order is one that a request enters or changes, as the request's own fields describe it.
type order struct {
	request *orders.Request
	// For a replace, symbol and direction are those of the order that it names.
	symbol    string
	direction dialect.Direction

	ordType, side         []byte
	qty, cash, multiplier decimal.NullDecimal
	price, stop           decimal.NullDecimal
}

func (o *order) read(r *orders.Request, fields []byte) error {
	*o = order{request: r, symbol: r.Order().Terms().Symbol, direction: directionOf(r.Order())}
	for tag, value := range fix.Fields(fields) {
		var err error
		switch tag {
		case fix.OrderQty:
			err = readAmount(&o.qty, tag, value)
		case fix.CashOrderQty:
			err = readAmount(&o.cash, tag, value)
		case fix.ContractMultiplier:
			err = readAmount(&o.multiplier, tag, value)
		case fix.Price:
			err = readNumber(&o.price, tag, value)
		case fix.StopPx:
			err = readNumber(&o.stop, tag, value)
		case fix.OrdType:
			err = readText(&o.ordType, tag, value)
		case fix.Side:
			err = readText(&o.side, tag, value)
		}
		if err != nil {
			return err
		}
	}
	if r.Kind() == dialect.Replace && !o.multiplier.Valid {
		o.multiplier.Decimal = dialect.Amount(r.Order().Terms().Get(fix.ContractMultiplier)).Abs()
	}
	return nil
}

func readText(into *[]byte, tag fix.Tag, value []byte) error {
	if *into != nil {
		return repeated(tag)
	}
	*into = value
	return nil
}

func readNumber(into *decimal.NullDecimal, tag fix.Tag, value []byte) error {
	if into.Valid {
		return repeated(tag)
	}
	number, err := fix.ParseDecimal(value)
	if err != nil {
		return fmt.Errorf("tag %d is %w", tag, err)
	}
	*into = decimal.NewNullDecimal(number)
	return nil
}

// readAmount drops the number's sign.
func readAmount(into *decimal.NullDecimal, tag fix.Tag, value []byte) error {
	err := readNumber(into, tag, value)
	into.Decimal = into.Decimal.Abs()
	return err
}

// repeated refuses a field that appears twice: the venue might read the other one.
func repeated(tag fix.Tag) error { return fmt.Errorf("tag %d appears twice", tag) }

func (o *order) isMultileg() bool {
	t := o.request.Type()
	return t == fix.NewOrderMultileg || t == fix.MultilegReplaceRequest
}

func (o *order) isReplace() bool { return o.request.Kind() == dialect.Replace }

// hasLimitPrice reports whether the order is a limit, a stop limit or a limit on close.
func (o *order) hasLimitPrice() bool {
	return o.price.Valid && (string(o.ordType) == "2" || o.isStopLimit() || string(o.ordType) == "B")
}

func (o *order) isStopLimit() bool { return string(o.ordType) == "4" }

// hasQuantity reports whether the order has one, or is a replace that leaves it as it is.
func (o *order) hasQuantity() bool {
	return o.qty.Valid || o.isReplace() && !o.cash.Valid && o.request.Order().Terms().Get(fix.OrderQty) != nil
}

// hasValue reports whether the order's notional has a bound. A replace need not restate the price.
func (o *order) hasValue() bool {
	if !o.hasQuantity() {
		return o.cash.Valid
	}
	keepsType := o.isReplace() && o.ordType == nil && (o.price.Valid || o.request.Order().Price() != "")
	return o.hasLimitPrice() || keepsType
}

// changesWhatItTrades reports whether a replace gives its order another symbol or direction.
func (o *order) changesWhatItTrades() bool {
	if !o.isReplace() {
		return false
	}
	symbol := o.request.Terms().Symbol
	return symbol != "" && symbol != o.symbol || o.side != nil && dialect.DirectionOf(o.side) != o.direction
}
