package book

import (
	"errors"
	"time"

	"github.com/sluice/sluice/fix"
)

// Exchange holds the books of all symbols, and hands out the venue's IDs.
type Exchange struct {
	// Now is the time of the message being handled, since the Unix epoch.
	Now time.Duration

	books       map[string]*book
	numbers     numbers
	lastOrderID int
	lastExecID  int
	lastTradeID int
}

// NewExchange returns an exchange with empty books, whose IDs are all above lastID.
func NewExchange(lastID int) *Exchange {
	return &Exchange{
		books:       map[string]*book{},
		numbers:     numbers{},
		lastOrderID: lastID,
		lastExecID:  lastID,
		lastTradeID: lastID,
	}
}

// NextOrderID returns an unused OrderID(37).
func (e *Exchange) NextOrderID() int {
	e.lastOrderID++
	return e.lastOrderID
}

// NextExecID returns an unused ExecID(17).
func (e *Exchange) NextExecID() int {
	e.lastExecID++
	return e.lastExecID
}

// What can be wrong with an order's terms. The texts go to the client.
var (
	errQty     = errors.New("OrderQty(38) must be a positive number")
	errOrdType = errors.New("OrdType(40) is missing")
	errPrice   = errors.New("Price(44) must be a number")
	errFilled  = errors.New("OrderQty(38) must exceed what is filled")
)

// Terms reads the terms of a new order. A field that m lacks takes its value from defaults.
func (e *Exchange) Terms(m *fix.Message, defaults Terms) (Terms, error) {
	t := defaults
	if text := m.Get(fix.OrderQty); text != nil {
		t.Qty = e.numbers.parse(text)
	}
	if text := m.Get(fix.Price); text != nil {
		t.Price = e.numbers.parse(text)
	}
	if ordType := m.Char(fix.OrdType); ordType != 0 {
		t.OrdType = ordType
	}
	if timeInForce := m.Char(fix.TimeInForce); timeInForce != 0 {
		t.TimeInForce = timeInForce
	}
	if t.OrdType == Market {
		t.Price = nil
	}
	switch {
	case t.Qty == nil || !t.Qty.IsPositive():
		return t, errQty
	case t.OrdType == 0:
		return t, errOrdType
	case t.OrdType == Limit && t.Price == nil:
		return t, errPrice
	}
	return t, nil
}

// NewTerms reads the terms of a replace of o, as Terms does.
func (o *Order) NewTerms(m *fix.Message, defaults Terms) (Terms, error) {
	t, err := o.Trader.Account.exchange.Terms(m, defaults)
	if err == nil && !t.Qty.GreaterThan(o.CumQty.Decimal) {
		err = errFilled
	}
	return t, err
}

func (e *Exchange) book(symbol []byte) *book {
	b := e.books[string(symbol)]
	if b == nil {
		b = &book{symbol: string(symbol), bids: side{sign: 1}, asks: side{sign: -1}}
		e.books[b.symbol] = b
	}
	return b
}

// Crosses reports whether the order that m describes would trade at once on these terms.
func (e *Exchange) Crosses(m *fix.Message, t Terms) bool {
	_, other := e.book(m.Get(fix.Symbol)).sides(m.Char(fix.Side))
	return other.best(t.Price) != nil
}
