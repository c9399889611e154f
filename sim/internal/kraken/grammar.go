package kraken

import (
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim/internal/book"
	"github.com/sluice/sluice/sim/internal/dialect"
)

const (
	execInst           fix.Tag = 18
	expireTime         fix.Tag = 126
	tradeID            fix.Tag = 1003
	nonce              fix.Tag = 5025
	forceResetClOrdID  fix.Tag = 5030
	liquidityInd       fix.Tag = 5050
	cancelOnDisconnect fix.Tag = 8674
)

var (
	required = dialect.Required
	optional = dialect.Optional
)

var cancelFields = []dialect.Field{
	required(fix.ClOrdID),
	required(fix.Side).OneOf("1 2"),
	required(fix.Symbol),
	required(fix.TransactTime).Form(dialect.IsTime),
}

var orderFields = slices.Concat(cancelFields, []dialect.Field{
	required(fix.OrdType).OneOf("1 2 3 4 R T U V"),
	required(fix.OrderQty).Form(fix.IsDecimal),
	optional(fix.Price).Form(fix.IsDecimal),
})

// The grammar is open: one of Kraken's own examples has fields that its table lacks.
var grammar = dialect.Grammar{Messages: map[fix.Type]dialect.Layout{
	fix.Logon: {Fields: []dialect.Field{
		required(fix.EncryptMethod).OneOf("0"),
		required(fix.HeartBtInt),
		required(fix.Username),
		required(fix.Password),
		required(nonce),
		optional(cancelOnDisconnect).OneOf("0 1"),
	}},
	fix.NewOrderSingle:     {Fields: slices.Concat(orderFields, []dialect.Field{required(fix.TimeInForce).OneOf("1 3 4 6")})},
	fix.OrderCancelRequest: {Fields: cancelFields},
	fix.OrderReplaceRequest: {Fields: slices.Concat(orderFields, []dialect.Field{
		required(fix.OrderID),
		required(fix.OrigClOrdID),
		required(fix.TimeInForce).OneOf("1 3 6"),
	})},
	fix.OrderStatusRequest: {Fields: []dialect.Field{required(fix.ClOrdID), required(fix.OrderID), required(fix.Symbol)}},
	fix.OrderMassCancelRequest: {Fields: []dialect.Field{
		required(fix.ClOrdID),
		required(fix.TransactTime).Form(dialect.IsTime),
		required(fix.MassCancelRequestType).OneOf("1 6 7"),
	}},
}}

// conditional returns a fault if m lacks a field that its other fields make necessary.
func conditional(m *fix.Message) *dialect.Fault {
	const stopLossLimit, takeProfitLimit, trailingStopLimit, goodTillDate = '4', 'T', 'V', '6'
	var needed []fix.Tag
	switch m.Type() {
	case fix.OrderCancelRequest:
		return dialect.NeedOne(m, fix.OrigClOrdID, fix.OrderID)
	case fix.OrderMassCancelRequest:
		if m.Char(fix.MassCancelRequestType) == bySymbol {
			needed = append(needed, fix.Symbol)
		}
	case fix.NewOrderSingle, fix.OrderReplaceRequest:
		switch m.Char(fix.OrdType) {
		case book.Market:
		case book.Limit:
			needed = append(needed, fix.Price)
		case stopLossLimit, takeProfitLimit, trailingStopLimit:
			needed = append(needed, fix.Price, fix.StopPx)
		default:
			needed = append(needed, fix.StopPx)
		}
		if m.Type() == fix.NewOrderSingle && m.Char(fix.TimeInForce) == goodTillDate {
			needed = append(needed, expireTime)
		}
	}
	return dialect.Need(m, needed...)
}
