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
	qty, cash, multiplier number
	price, stop           number
	hasOtherUnits         bool
}

// number is a field that is parsed only if a check that is set wants it, and then once.
type number struct {
	text   []byte
	parsed decimal.NullDecimal
}

func (n *number) isGiven() bool { return n.text != nil }

// value returns zero if the field is not given.
func (n *number) value() decimal.Decimal {
	if !n.parsed.Valid {
		n.parsed = decimal.NewNullDecimal(dialect.Amount(n.text))
	}
	return n.parsed.Decimal
}

func (n *number) amount() decimal.Decimal { return n.value().Abs() }

func (n *number) read(tag fix.Tag, value []byte) error {
	if !fix.IsDecimal(value) {
		_, err := fix.ParseDecimal(value)
		return fmt.Errorf("tag %d is %w", tag, err)
	}
	return readText(&n.text, tag, value)
}

func (o *order) read(r *orders.Request, fields []byte) error {
	*o = order{request: r, symbol: r.Order().Terms().Symbol, direction: directionOf(r.Order()), hasOtherUnits: r.HasOtherUnits(fields)}
	for tag, value := range fix.Fields(fields) {
		var err error
		switch tag {
		case fix.OrderQty:
			err = o.qty.read(tag, value)
		case fix.CashOrderQty:
			err = o.cash.read(tag, value)
		case fix.ContractMultiplier:
			err = o.multiplier.read(tag, value)
		case fix.Price:
			err = o.price.read(tag, value)
		case fix.StopPx:
			err = o.stop.read(tag, value)
		case fix.OrdType:
			err = readText(&o.ordType, tag, value)
		case fix.Side:
			err = readText(&o.side, tag, value)
		}
		if err != nil {
			return err
		}
	}
	const triggerPrice = 1102 // FIX 5.0's form of a stop
	if o.isStopLimit() && !o.stop.isGiven() {
		o.stop.text = fix.Find(fields, triggerPrice)
	}
	if r.Kind() == dialect.Replace && !o.multiplier.isGiven() {
		o.multiplier.text = r.Order().Terms().Get(fix.ContractMultiplier)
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

// repeated refuses a field that appears twice: the venue might read the other one.
func repeated(tag fix.Tag) error { return fmt.Errorf("tag %d appears twice", tag) }

func (o *order) isMultileg() bool {
	t := o.request.Type()
	return t == fix.NewOrderMultileg || t == fix.MultilegReplaceRequest
}

func (o *order) isReplace() bool { return o.request.Kind() == dialect.Replace }

// hasLimitPrice reports whether the order is a limit, a stop limit or a limit on close. A venue that
// takes a price without an OrdType(40) takes it as a limit.
func (o *order) hasLimitPrice() bool {
	return o.price.isGiven() && (o.ordType == nil || string(o.ordType) == "2" || o.isStopLimit() || string(o.ordType) == "B")
}

func (o *order) isMarket() bool { return string(o.ordType) == "1" }

// limit returns the order's limit price, which a replace need not restate, or nil.
func (o *order) limit() *number {
	switch held := o.request.Order().Price(); {
	case o.hasLimitPrice():
		return &o.price
	case o.isReplace() && o.ordType == nil && held != "":
		return &number{text: []byte(held)}
	default:
		return nil
	}
}

func (o *order) isStopLimit() bool { return string(o.ordType) == "4" }

// hasQuantity reports whether the order has one, or is a replace that leaves it as it is.
func (o *order) hasQuantity() bool {
	return o.qty.isGiven() || o.isReplace() && !o.cash.isGiven() && o.request.Order().Terms().Get(fix.OrderQty) != nil
}

// hasValue reports whether the order's notional has a bound.
func (o *order) hasValue() bool {
	if !o.hasQuantity() {
		return o.cash.isGiven()
	}
	return o.limit() != nil
}

// changesWhatItTrades reports whether a replace gives its order another symbol or direction.
func (o *order) changesWhatItTrades() bool {
	if !o.isReplace() {
		return false
	}
	symbol := o.request.Terms().Symbol
	return symbol != "" && symbol != o.symbol || o.side != nil && dialect.DirectionOf(o.side) != o.direction
}
