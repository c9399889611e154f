package dialect

import (
	"slices"

	"github.com/sluice/sluice/fix"
)

// Kind is what a request does to the order that it names.
type Kind uint8

// Other is any request that concerns no single order, such as a quote or a mass cancel.
const (
	Other Kind = iota
	NewOrder
	Replace
	Cancel
	StatusRequest
)

// Message types and tags that package fix has no name for.
const (
	quoteCancel fix.Type = "Z"
	crossCancel fix.Type = "u"
	listExecute fix.Type = "L"

	quoteID     fix.Tag = 117
	crossID     fix.Tag = 548
	origCrossID fix.Tag = 551
)

// Kind returns what requests of a type do.
func (*Dialect) Kind(t fix.Type) Kind {
	switch t {
	case fix.NewOrderSingle, fix.NewOrderList, fix.NewOrderMultileg:
		return NewOrder
	case fix.OrderReplaceRequest, fix.MultilegReplaceRequest:
		return Replace
	case fix.OrderCancelRequest:
		return Cancel
	case fix.OrderStatusRequest:
		return StatusRequest
	default:
		return Other
	}
}

// IsQuote reports whether t is a Quote(S), MassQuote(i) or QuoteResponse(AJ).
func IsQuote(t fix.Type) bool { return t == "S" || t == "i" || t == "AJ" }

// IsCross reports whether t is a NewOrderCross(s) or its replace (t).
func IsCross(t fix.Type) bool { return t == "s" || t == "t" }

// harmless lists the types that cannot trade though they may hold a quantity or a price: cancels,
// queries, requests for quotes, and answers to an execution.
var harmless = []fix.Type{
	fix.OrderCancelRequest, fix.OrderMassCancelRequest, fix.ListCancelRequest, quoteCancel, crossCancel,
	fix.OrderStatusRequest, "AF", "M", "a", "V", "c", "e", "R", "AH", "Q", "BN",
}

// amounts lists the tags of quantities and prices: of an order, a trade, a quote and a leg.
var amounts = []fix.Tag{
	fix.OrderQty, fix.CashOrderQty, fix.Price, fix.StopPx, fix.LastQty, fix.LastPx, 53, 132, 133, 134, 135, 566, 685, 687,
}

// MayTrade reports whether a request can lead to a trade. One of a type that the gateway does not know
// is taken to, if it has a quantity or a price.
func (d *Dialect) MayTrade(m *fix.Message) bool {
	t := m.Type()
	if kind := d.Kind(t); kind != Other {
		return kind == NewOrder || kind == Replace
	}
	if IsQuote(t) || IsCross(t) || t == listExecute {
		return true
	}
	return !slices.Contains(harmless, t) && slices.ContainsFunc(amounts, func(tag fix.Tag) bool { return m.Get(tag) != nil })
}

// Correlating lists the tags by which answers to requests other than orders find their way back:
// QuoteID, QuoteReqID, MDReqID, SecurityReqID, SecurityStatusReqID, TradSesReqID, CrossID,
// TradeRequestID, MassStatusReqID, QuoteStatusReqID, PosReqID, CollInquiryID and UserRequestID.
var Correlating = []fix.Tag{117, 131, 262, 320, 324, 335, 548, 568, 584, 649, 710, 909, 923}

// IsCorrelating reports whether tag is one of Correlating.
func IsCorrelating(tag fix.Tag) bool { return slices.Contains(Correlating, tag) }

// IsPrefixed reports whether a field holds an ID that a strategy chooses, so that id_prefix applies.
func IsPrefixed(tag fix.Tag) bool {
	return tag == fix.ClOrdID || tag == fix.OrigClOrdID || tag == fix.ListID || tag == notAffectedClOrdID || tag == affectedClOrdID
}

// IsGTC reports whether a TimeInForce(59) keeps an order beyond the day: good till cancel or date.
func IsGTC(timeInForce []byte) bool { return string(timeInForce) == "1" || string(timeInForce) == "6" }

// Rewrite appends a message to b, with each field as the given function writes it.
func Rewrite(b fix.Builder, message []byte, field func(fix.Builder, fix.Tag, []byte) fix.Builder) fix.Builder {
	for tag, value := range fix.Fields(message) {
		b = field(b, tag, value)
	}
	return b
}
