package prime

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim/internal/dialect"
)

const (
	execInst          fix.Tag = 18
	expireTime        fix.Tag = 126
	effectiveTime     fix.Tag = 168
	pegOffsetValue    fix.Tag = 211
	pegOffsetType     fix.Tag = 836
	targetStrategy    fix.Tag = 847
	participationRate fix.Tag = 849
	dropCopyFlag      fix.Tag = 9406
	accessKey         fix.Tag = 9407
)

var (
	required = dialect.Required
	optional = dialect.Optional
)

var orderFields = []dialect.Field{
	required(fix.ClOrdID),
	required(fix.Side).OneOf("1 2"),
	required(fix.Symbol),
	optional(fix.OrderQty).Form(fix.IsDecimal),
	optional(fix.Price).Form(fix.IsDecimal),
}

// The grammar is open, since the text only adds to FIX 4.2.
var grammar = dialect.Grammar{Messages: map[fix.Type]dialect.Layout{
	fix.Logon: {Fields: []dialect.Field{
		required(fix.SendingTime),
		required(fix.RawData),
		required(fix.Password),
		required(accessKey),
		optional(dropCopyFlag).OneOf("Y N"),
	}},
	fix.NewOrderSingle: {Fields: slices.Concat(orderFields, []dialect.Field{
		required(fix.Account),
		required(fix.OrdType).OneOf("1 2 P"),
		required(fix.TimeInForce).OneOf("1 3 4 6"),
		required(targetStrategy).OneOf("L M P T V SL"),
		optional(execInst).OneOf("A"),
	})},
	fix.OrderCancelRequest: {Fields: slices.Concat(orderFields, []dialect.Field{
		required(fix.Account),
		required(fix.OrderID),
		required(fix.OrigClOrdID),
	})},
	fix.OrderReplaceRequest: {Fields: slices.Concat(orderFields, []dialect.Field{
		required(fix.OrderID),
		required(fix.OrigClOrdID),
		required(fix.OrdType),
		required(fix.TransactTime).Form(dialect.IsTime),
		required(fix.HandlInst).OneOf("1"),
		required(fix.Price),
	})},
	fix.OrderStatusRequest: {Fields: slices.Concat(orderFields, []dialect.Field{required(fix.OrderID)})},
}}

// strategies says what goes with each TargetStrategy(847).
var strategies = map[string]struct {
	ordType      string
	timesInForce string
	needs        []fix.Tag
}{
	"L":  {"2", "1346", []fix.Tag{fix.Price}},
	"M":  {"1", "3", nil},
	"P":  {"P", "16", []fix.Tag{fix.Price, pegOffsetType, pegOffsetValue}},
	"T":  {"2", "6", []fix.Tag{fix.Price, effectiveTime}},
	"V":  {"2", "6", []fix.Tag{fix.Price, effectiveTime}},
	"SL": {"2", "16", []fix.Tag{fix.Price, fix.StopPx}},
}

// check adds to the grammar the rules that tie one field to another.
func check(m *fix.Message) *dialect.Fault {
	if _, fault := grammar.Check(m); fault != nil || m.Type() == fix.OrderStatusRequest {
		return fault
	}
	if fault := dialect.NeedOne(m, fix.OrderQty, fix.CashOrderQty); fault != nil || m.Type() != fix.NewOrderSingle {
		return fault
	}
	const goodTillCancel, goodTillDate = "1", "6"
	strategy := strategies[string(m.Get(targetStrategy))]
	timeInForce := string(m.Get(fix.TimeInForce))
	rests := timeInForce == goodTillCancel || timeInForce == goodTillDate
	switch {
	case !m.Is(fix.OrdType, strategy.ordType):
		return &dialect.Fault{Tag: fix.OrdType, Reason: dialect.BadValue}
	case !strings.Contains(strategy.timesInForce, timeInForce), m.Is(execInst, "A") && !rests:
		return &dialect.Fault{Tag: fix.TimeInForce, Reason: dialect.BadValue}
	case timeInForce == goodTillDate:
		return cmp.Or(dialect.Need(m, strategy.needs...), dialect.NeedOne(m, expireTime, participationRate))
	}
	return dialect.Need(m, strategy.needs...)
}
