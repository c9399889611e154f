package deribit

import (
	"cmp"
	"unicode/utf8"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim/internal/dialect"
)

const (
	currency            fix.Tag = 15
	execInst            fix.Tag = 18
	securityType        fix.Tag = 167
	totalAffectedOrders fix.Tag = 533
	noAffectedOrders    fix.Tag = 534
	massStatusReqID     fix.Tag = 584
	massStatusReqType   fix.Tag = 585
	totNumReports       fix.Tag = 911
	noFills             fix.Tag = 1362
	fillExecID          fix.Tag = 1363
	fillPx              fix.Tag = 1364
	fillQty             fix.Tag = 1365
	fillLiquidityInd    fix.Tag = 1443
	cancelOnDisconnect  fix.Tag = 9001
	dontCancel          fix.Tag = 9003
	unsubscribeReports  fix.Tag = 9009
	connectionOnly      fix.Tag = 9010
	massStatusReqIDType fix.Tag = 9014
	fillsAsReports      fix.Tag = 9015
	label               fix.Tag = 100010
)

// Values of MassCancelRequestType(530).
const (
	bySymbol       = "1"
	bySecurityType = "5"
	byLabel        = "10"
)

// Values of MassStatusReqIDType(9014).
const (
	findByClOrdID = "1"
	findByLabel   = "2"
)

var (
	required = dialect.Required
	optional = dialect.Optional
)

// isID counts code points, where Deribit counts grapheme clusters.
func isID(value []byte) bool { return utf8.RuneCount(value) <= 64 }

// The grammar is open: the text says nothing of other tags.
var grammar = dialect.Grammar{Messages: map[fix.Type]dialect.Layout{
	fix.Logon: {Fields: []dialect.Field{
		required(fix.HeartBtInt),
		required(fix.RawData),
		required(fix.Username),
		required(fix.Password),
	}},
	fix.NewOrderSingle: {Fields: []dialect.Field{
		required(fix.ClOrdID).Form(isID),
		required(fix.Side).OneOf("1 2"),
		required(fix.OrderQty).Form(fix.IsDecimal),
		required(fix.Price).Form(fix.IsDecimal),
		required(fix.Symbol),
		optional(fix.OrdType).OneOf("1 2 K 4 J S"),
		optional(fix.TimeInForce).OneOf("0 1 3 4"),
		optional(label).Form(isID),
	}},
	fix.OrderCancelRequest: {},
	fix.OrderReplaceRequest: {Fields: []dialect.Field{
		required(fix.Symbol),
		required(fix.Side).OneOf("1 2"),
		required(fix.OrderQty).Form(fix.IsDecimal),
		optional(fix.OrdType).OneOf("2"),
		optional(fix.Price).Form(fix.IsDecimal),
	}},
	fix.OrderMassCancelRequest: {Fields: []dialect.Field{
		required(fix.ClOrdID).Form(isID),
		required(fix.MassCancelRequestType).OneOf("7 5 1 10"),
		optional(securityType).OneOf("FUT OPT FUTCO OPTCO"),
	}},
	fix.OrderMassStatusRequest: {Fields: []dialect.Field{
		required(massStatusReqID),
		required(massStatusReqType).OneOf("1 7"),
		optional(massStatusReqIDType).OneOf("0 1 2"),
	}},
}}

// check adds to the grammar the fields that are required on a condition.
func check(m *fix.Message) *dialect.Fault {
	if _, fault := grammar.Check(m); fault != nil {
		return fault
	}
	switch m.Type() {
	case fix.OrderCancelRequest, fix.OrderReplaceRequest:
		return cmp.Or(dialect.NeedOne(m, fix.OrigClOrdID, fix.ClOrdID, label), dialect.NeedOne(m, fix.Symbol, fix.OrigClOrdID))
	case fix.OrderMassCancelRequest:
		switch string(m.Get(fix.MassCancelRequestType)) {
		case bySymbol:
			return dialect.Need(m, fix.Symbol)
		case bySecurityType:
			return dialect.Need(m, securityType)
		case byLabel:
			return dialect.Need(m, label)
		}
	case fix.OrderMassStatusRequest:
		if m.Is(massStatusReqIDType, findByClOrdID) || m.Is(massStatusReqIDType, findByLabel) {
			return dialect.NeedOne(m, fix.Symbol, currency)
		}
	}
	return nil
}
