// Package book is the order model that all dialects of the simulated venue share: orders, the
// accounts that hold them, and matching by price and time. It sends no message. A dialect decides
// what is allowed, calls this package, and reports the result in its venue's own way.
package book

import (
	"time"

	"github.com/sluice/sluice/fix"
)

// Values of OrdStatus(39). All but PartiallyFilled and Filled serve as values of ExecType(150) too.
const (
	New             = '0'
	PartiallyFilled = '1'
	Filled          = '2'
	Canceled        = '4'
	Rejected        = '8'
	PendingNew      = 'A'
	Expired         = 'C'
)

// Values of OrdType(40) and TimeInForce(59).
const (
	Market            = '1'
	Limit             = '2'
	ImmediateOrCancel = '3'
	FillOrKill        = '4'
)

// Terms are what a replace can change.
type Terms struct {
	Qty         *Number
	Price       *Number // nil for a market order
	OrdType     byte
	TimeInForce byte
}

// Order is one order through all its replaces. Dialects read it, and change it through its methods.
type Order struct {
	Trader  *Trader
	ID      int    // OrderID(37), before the dialect has spelled it
	ClOrdID string // the latest
	Symbol  string
	Label   string // whatever else the dialect must keep, such as the order's list
	Side    byte
	Status  byte
	Dormant bool // it waits for a trigger, which is not simulated, and so never trades
	Terms
	CumQty, LeavesQty, AvgPx *Number

	Changed    time.Duration // when it was entered or last replaced
	Connection int           // the trader's connection at that time
	Replaces   int

	hash       uint64 // of ClOrdID
	book       *book
	level      *level // nil unless it rests in the book
	prev, next *Order
}

// Fill is one side of a trade.
type Fill struct {
	Qty, Price *Number
	TradeID    int
	Taker      bool
}

// Listener hears what the book does to a trader's orders.
type Listener interface {
	Filled(o *Order, fill Fill)
	// Unfilled follows the cancel of what a market, IOC or FOK order could not trade at once.
	Unfilled(o *Order)
}

// Trader is one session as the book sees it.
type Trader struct {
	Account    *Account
	Listener   Listener
	Connection int // rises with each Logon
	Fills      int
	Open       int
}

// Enter accepts the order that m describes. It does not trade before Work, so that the dialect can
// acknowledge it first.
func (t *Trader) Enter(m *fix.Message, terms Terms) *Order {
	exchange := t.Account.exchange
	b := exchange.book(m.Get(fix.Symbol))
	o := &Order{
		Trader:     t,
		ID:         exchange.NextOrderID(),
		ClOrdID:    string(m.Get(fix.ClOrdID)),
		Symbol:     b.symbol,
		Side:       m.Get(fix.Side)[0],
		Status:     New,
		Terms:      terms,
		CumQty:     zero,
		LeavesQty:  terms.Qty,
		AvgPx:      zero,
		Changed:    exchange.Now,
		Connection: t.Connection,
		book:       b,
	}
	t.Account.add(o)
	t.Open++
	return o
}

// IsOpen reports whether o can still trade.
func (o *Order) IsOpen() bool {
	return o.Status == New || o.Status == PartiallyFilled || o.Status == PendingNew
}

// Rename gives an open order a new ClOrdID, and returns the one that it had.
func (o *Order) Rename(clOrdID []byte) (was string) {
	was = o.ClOrdID
	if was != string(clOrdID) {
		o.Trader.Account.rename(o, string(clOrdID))
	}
	return was
}

// Replace gives an open order new terms, whose quantity must exceed what is filled. Work must
// follow. The order keeps its place unless its price changes or its quantity grows.
func (o *Order) Replace(t Terms) {
	keepsPlace := o.level != nil && t.OrdType == o.OrdType && t.Price.Equal(o.Price.Decimal) && !t.Qty.GreaterThan(o.Qty.Decimal)
	if !keepsPlace {
		o.lift()
	}
	o.Terms = t
	o.LeavesQty = t.Qty.minus(o.CumQty)
	o.Changed = o.Trader.Account.exchange.Now
	o.Connection = o.Trader.Connection
	o.Replaces++
}

// Cancel ends an open order.
func (o *Order) Cancel() {
	o.LeavesQty = zero
	o.end(Canceled)
}

func (o *Order) end(status byte) {
	o.Status = status
	o.lift()
	o.Trader.Account.close(o)
	o.Trader.Open--
}

func (o *Order) fill(f Fill) {
	cumQty := o.CumQty.plus(f.Qty)
	if o.CumQty == zero || o.AvgPx.Equal(f.Price.Decimal) {
		o.AvgPx = f.Price
	} else {
		cost := o.AvgPx.Mul(o.CumQty.Decimal).Add(f.Price.Mul(f.Qty.Decimal))
		o.AvgPx = spell(cost.DivRound(cumQty.Decimal, max(places, -f.Price.Exponent())))
	}
	o.CumQty = cumQty
	o.LeavesQty = o.LeavesQty.minus(f.Qty)
	o.Status = PartiallyFilled
	if o.LeavesQty == zero {
		o.end(Filled)
	}
	o.Trader.Fills++
	o.Trader.Listener.Filled(o, f)
}

// AppendState adds the fields that the ExecutionReports of every venue have: Symbol, Side,
// OrderQty, Price, LeavesQty and CumQty.
func (o *Order) AppendState(b fix.Builder) fix.Builder {
	b = b.String(fix.Symbol, o.Symbol).Char(fix.Side, o.Side).Bytes(fix.OrderQty, o.Qty.Text)
	if o.Price != nil {
		b = b.Bytes(fix.Price, o.Price.Text)
	}
	return b.Bytes(fix.LeavesQty, o.LeavesQty.Text).Bytes(fix.CumQty, o.CumQty.Text)
}

// Append adds LastQty and LastPx.
func (f Fill) Append(b fix.Builder) fix.Builder {
	return b.Bytes(fix.LastQty, f.Qty.Text).Bytes(fix.LastPx, f.Price.Text)
}

// AppendType adds OrdType and, if the order has one, TimeInForce.
func (o *Order) AppendType(b fix.Builder) fix.Builder {
	b = b.Char(fix.OrdType, o.OrdType)
	if o.TimeInForce != 0 {
		b = b.Char(fix.TimeInForce, o.TimeInForce)
	}
	return b
}
