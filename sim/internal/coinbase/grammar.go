package coinbase

import (
	"cmp"
	"regexp"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim/internal/book"
	"github.com/sluice/sluice/sim/internal/dialect"
)

// Coinbase's own message types.
const (
	cancelBatch       fix.Type = "U4"
	cancelBatchReject fix.Type = "U5"
	orderBatch        fix.Type = "U6"
	orderBatchReject  fix.Type = "U7"
)

const (
	execInst           fix.Tag = 18
	expireTime         fix.Tag = 126
	tradeID            fix.Tag = 1003
	aggressorIndicator fix.Tag = 1057
	triggerDirection   fix.Tag = 1109
	displayQty         fix.Tag = 1138
	selfTradeType      fix.Tag = 7928
	defaultSelfTrade   fix.Tag = 8001
	cancelOnDisconnect fix.Tag = 8013
	batchID            fix.Tag = 8014
	dropCopyFlag       fix.Tag = 9406
)

var (
	required = dialect.Required
	optional = dialect.Optional

	// A version 4 UUID of variant 1, in lowercase.
	isUUID = regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`).Match
)

func orderFields(ordTypes string) []dialect.Field {
	return []dialect.Field{
		required(fix.ClOrdID).Form(isUUID),
		required(fix.OrdType).OneOf(ordTypes),
		required(fix.Side).OneOf("1 2"),
		required(fix.Symbol),
		required(fix.TimeInForce).OneOf("1 3 4 6"),
		optional(fix.OrderQty).Form(fix.IsDecimal),
		optional(fix.CashOrderQty).Form(fix.IsDecimal),
		optional(fix.Price).Form(fix.IsDecimal),
		optional(fix.StopPx).Form(fix.IsDecimal),
		optional(expireTime).Form(dialect.IsTime),
		optional(execInst).OneOf("A"),
		optional(selfTradeType).OneOf("D O N B"),
	}
}

var cancelLayout = dialect.Layout{Fields: []dialect.Field{
	required(fix.ClOrdID).Form(isUUID),
	required(fix.Symbol),
	optional(fix.OrderID).Form(isUUID),
	optional(fix.OrigClOrdID).Form(isUUID),
}}

func batchOf(entry dialect.Layout) dialect.Layout {
	return dialect.Layout{
		Fields: []dialect.Field{required(batchID).Form(isUUID), required(fix.NoOrders)},
		Group:  &dialect.Group{Count: fix.NoOrders, Entry: entry},
	}
}

var grammar = dialect.Grammar{
	Closed: true,
	Messages: map[fix.Type]dialect.Layout{
		fix.Logon: {Fields: []dialect.Field{
			required(fix.MsgSeqNum).OneOf("1"),
			optional(fix.EncryptMethod).OneOf("0"),
			optional(fix.HeartBtInt),
			optional(fix.ResetSeqNumFlag).OneOf("Y N"),
			required(fix.Username),
			required(fix.Password),
			required(fix.RawDataLength),
			required(fix.RawData),
			required(fix.DefaultApplVerID).OneOf("9"),
			optional(defaultSelfTrade).OneOf("N Q"),
			optional(cancelOnDisconnect).OneOf("S Y"),
			optional(dropCopyFlag).OneOf("N"),
		}},
		fix.NewOrderSingle:     {Fields: orderFields("1 2 4 O"), Others: []fix.Tag{displayQty, triggerDirection}},
		orderBatch:             batchOf(dialect.Layout{Fields: orderFields("1 2 4")}),
		fix.OrderCancelRequest: cancelLayout,
		cancelBatch:            batchOf(cancelLayout),
		fix.OrderReplaceRequest: {Fields: []dialect.Field{
			required(fix.ClOrdID).Form(isUUID),
			required(fix.OrderID).Form(isUUID),
			required(fix.OrigClOrdID),
			required(fix.OrderQty).Form(fix.IsDecimal),
			required(fix.Price).Form(fix.IsDecimal),
			required(fix.Symbol),
			required(fix.OrdType).OneOf("2"),
		}},
		// The FIX 5.0 page lists this type without a table, so this is the one of the FIX 4.2 page.
		fix.OrderStatusRequest: {Fields: []dialect.Field{required(fix.Symbol), optional(fix.OrderID), optional(fix.ClOrdID)}},
		fix.OrderMassCancelRequest: {Fields: []dialect.Field{
			required(fix.ClOrdID).Form(isUUID),
			required(fix.MassCancelRequestType),
			required(fix.TransactTime).Form(dialect.IsTime),
		}},
	},
}

// check adds to the grammar the fields that are required on a condition.
func check(m *fix.Message) (entries []*fix.Message, fault *dialect.Fault) {
	entries, fault = grammar.Check(m)
	if fault != nil {
		return nil, fault
	}
	each := entries
	if m.Type() != orderBatch && m.Type() != cancelBatch {
		each = []*fix.Message{m}
	}
	for _, request := range each {
		switch m.Type() {
		case fix.NewOrderSingle, orderBatch:
			fault = cmp.Or(fault, checkOrder(request))
		case fix.OrderCancelRequest, cancelBatch:
			fault = cmp.Or(fault, dialect.NeedOne(request, fix.OrigClOrdID, fix.OrderID))
		case fix.OrderStatusRequest:
			fault = dialect.NeedOne(request, fix.ClOrdID, fix.OrderID)
		}
	}
	return entries, fault
}

func checkOrder(m *fix.Message) *dialect.Fault {
	const stopLimit, goodTillDate = '4', '6'
	var needed []fix.Tag
	switch m.Char(fix.OrdType) {
	case book.Limit:
		needed = append(needed, fix.Price)
	case stopLimit:
		needed = append(needed, fix.Price, fix.StopPx)
	}
	if m.Char(fix.TimeInForce) == goodTillDate {
		needed = append(needed, expireTime)
	}
	return cmp.Or(dialect.NeedOne(m, fix.OrderQty, fix.CashOrderQty), dialect.Need(m, needed...))
}
