package binance

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim/internal/book"
	"github.com/sluice/sluice/sim/internal/dialect"
)

// Binance's own message types.
const (
	cancelAndNew  fix.Type = "XCN"
	amend         fix.Type = "XAK"
	amendReject   fix.Type = "XAR"
	limitQuery    fix.Type = "XLQ"
	limitResponse fix.Type = "XLR"
)

const (
	execInst            fix.Tag = 18
	listStatusType      fix.Tag = 429
	listOrderStatus     fix.Tag = 431
	totalAffectedOrders fix.Tag = 533
	tradeID             fix.Tag = 1003
	aggressorIndicator  fix.Tag = 1057
	triggerPrice        fix.Tag = 1102
	contingencyType     fix.Tag = 1385
	reqID               fix.Tag = 6136
	dropCopyFlag        fix.Tag = 9406
	recvWindow          fix.Tag = 25000
	cancelRestrictions  fix.Tag = 25002
	noLimitIndicators   fix.Tag = 25003
	limitType           fix.Tag = 25004
	limitCount          fix.Tag = 25005
	limitMax            fix.Tag = 25006
	limitInterval       fix.Tag = 25007
	limitIntervalUnit   fix.Tag = 25008
	trailingDelta       fix.Tag = 25009
	clListID            fix.Tag = 25014
	origClListID        fix.Tag = 25015
	errorCode           fix.Tag = 25016
	smartOrderRouting   fix.Tag = 25032
	cancelFailureMode   fix.Tag = 25033
	cancelClOrdID       fix.Tag = 25034
	messageHandling     fix.Tag = 25035
	responseMode        fix.Tag = 25036
	serverUUID          fix.Tag = 25037
	rateExceededMode    fix.Tag = 25038
	onePaysTheOther     fix.Tag = 25046
)

var (
	required = dialect.Required
	optional = dialect.Optional

	isID     = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,36}$`).Match
	isCompID = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,8}$`).Match
	isInt    = regexp.MustCompile(`^-?\d{1,18}$`).Match
)

var orderFields = []dialect.Field{
	required(fix.ClOrdID).Form(isID),
	required(fix.OrdType).OneOf("1 2 3 4 P"),
	required(fix.Side).OneOf("1 2"),
	required(fix.Symbol),
	optional(fix.OrderQty).Form(fix.IsDecimal),
	optional(fix.Price).Form(fix.IsDecimal),
	optional(fix.TimeInForce).OneOf("1 3 4"),
	optional(execInst).OneOf("6"),
}

// Icebergs, strategy labels, self-trade prevention, pegs and triggers.
var orderOthers = []fix.Tag{111, 152, 847, 7940, 25001, 211, 835, 836, 1094, 1100, 1101, 1102, 1107, 1109, 25009}

// The fields that name the order to be cancelled or amended.
var subjectFields = []dialect.Field{optional(fix.OrigClOrdID).Form(isID), optional(fix.OrderID).Form(isInt)}

var grammar = dialect.Grammar{
	Closed: true,
	Header: []fix.Tag{
		fix.BeginString, fix.BodyLength, fix.MsgType, fix.SenderCompID, fix.TargetCompID, fix.MsgSeqNum,
		fix.SendingTime, recvWindow, fix.CheckSum,
	},
	Messages: map[fix.Type]dialect.Layout{
		fix.Heartbeat:   {Others: []fix.Tag{fix.TestReqID}},
		fix.TestRequest: {Fields: []dialect.Field{required(fix.TestReqID)}},
		fix.Logout:      {Others: []fix.Tag{fix.Text}},
		fix.Logon: {Fields: []dialect.Field{
			required(fix.SenderCompID).Form(isCompID),
			required(fix.SendingTime).Form(dialect.IsTime),
			required(fix.EncryptMethod).OneOf("0"),
			required(fix.HeartBtInt).Form(isInt),
			required(fix.RawDataLength),
			required(fix.RawData),
			optional(fix.ResetSeqNumFlag), // required, but with an error code of its own
			required(fix.Username),
			required(messageHandling).OneOf("1 2"),
			optional(responseMode).OneOf("1 2"),
			optional(dropCopyFlag).OneOf("N"),
		}},
		fix.NewOrderSingle: {Fields: orderFields, Others: slices.Concat(orderOthers, []fix.Tag{smartOrderRouting})},
		fix.NewOrderList: {
			Fields: []dialect.Field{
				required(clListID).Form(isID),
				required(contingencyType).OneOf("1 2"),
				required(fix.NoOrders).OneOf("2 3"),
				optional(onePaysTheOther),
			},
			Group: &dialect.Group{
				Count: fix.NoOrders,
				// The inner group is the ListTriggeringInstructions.
				Entry: dialect.Layout{Fields: orderFields, Others: orderOthers, Nested: []fix.Tag{25010, 25011, 25012, 25013}},
			},
		},
		fix.OrderCancelRequest: {Fields: slices.Concat(subjectFields, []dialect.Field{
			required(fix.ClOrdID).Form(isID),
			required(fix.Symbol),
			optional(origClListID).Form(isID),
			optional(fix.ListID),
			optional(cancelRestrictions).OneOf("1 2"),
		})},
		cancelAndNew: {
			Fields: slices.Concat(orderFields, subjectFields, []dialect.Field{
				required(cancelFailureMode).OneOf("1 2"),
				optional(rateExceededMode).OneOf("1 2"),
				optional(cancelClOrdID).Form(isID),
				optional(cancelRestrictions).OneOf("1 2"),
			}),
			Others: orderOthers,
		},
		amend: {Fields: slices.Concat(subjectFields, []dialect.Field{
			required(fix.ClOrdID).Form(isID),
			required(fix.Symbol),
			required(fix.OrderQty).Form(fix.IsDecimal),
		})},
		fix.OrderMassCancelRequest: {Fields: []dialect.Field{
			required(fix.ClOrdID).Form(isID),
			required(fix.Symbol),
			required(fix.MassCancelRequestType).OneOf("1"),
		}},
		limitQuery: {Fields: []dialect.Field{required(reqID)}},
	},
}

// check adds to the grammar the fields that are required on a condition.
func check(m *fix.Message) (members []*fix.Message, fault *dialect.Fault) {
	members, fault = grammar.Check(m)
	if fault != nil {
		return nil, fault
	}
	switch m.Type() {
	case fix.NewOrderSingle:
		fault = checkOrder(m)
	case fix.NewOrderList:
		for _, member := range members {
			fault = cmp.Or(fault, checkOrder(member))
		}
	case fix.OrderCancelRequest:
		fault = dialect.NeedOne(m, fix.OrigClOrdID, fix.OrderID, origClListID, fix.ListID)
	case cancelAndNew:
		fault = cmp.Or(dialect.NeedOne(m, fix.OrigClOrdID, fix.OrderID), checkOrder(m))
	case amend:
		fault = dialect.NeedOne(m, fix.OrigClOrdID, fix.OrderID)
	}
	return members, fault
}

func checkOrder(m *fix.Message) *dialect.Fault {
	const stop, stopLimit = '3', '4'
	switch ordType := m.Char(fix.OrdType); {
	case ordType == book.Market:
		return dialect.NeedOne(m, fix.OrderQty, fix.CashOrderQty)
	case ordType == book.Limit && isPostOnly(m):
		return dialect.Need(m, fix.OrderQty, fix.Price)
	case ordType == book.Limit:
		return dialect.Need(m, fix.OrderQty, fix.Price, fix.TimeInForce)
	case ordType == stop:
		return cmp.Or(dialect.Need(m, fix.OrderQty), dialect.NeedOne(m, triggerPrice, trailingDelta))
	case ordType == stopLimit:
		return cmp.Or(dialect.Need(m, fix.OrderQty, fix.Price, fix.TimeInForce), dialect.NeedOne(m, triggerPrice, trailingDelta))
	}
	return nil
}

func isPostOnly(m *fix.Message) bool { return m.Is(execInst, "6") }
