package recording

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/sluice/sluice/fix"
)

// class says what a MsgType(35) tells of its message and its sender.
type class uint8

const (
	orderRequest   class = iota // an order message that only a client sends
	orderIfClient               // an order message if a client sends it: a quote, or a venue's own type
	otherRequest                // no order message, but one that a limit counts if a client sends it
	report                      // only a venue sends it
	sessionMessage              // no limit counts it by default
)

func (c class) isOrder() bool { return c <= orderIfClient }

var (
	orderRequests = []fix.Type{
		fix.NewOrderSingle, fix.OrderReplaceRequest, fix.OrderCancelRequest, fix.OrderStatusRequest,
		fix.NewOrderList, fix.ListCancelRequest, fix.NewOrderMultileg, fix.MultilegReplaceRequest,
		fix.OrderMassCancelRequest, fix.OrderMassActionRequest,
		"AF",     // OrderMassStatusRequest
		"L", "M", // ListExecute, ListStatusRequest
		"s", "t", "u", // a cross, its replace and its cancel
	}
	quotes = []fix.Type{
		"S", "i", "Z", // Quote, MassQuote, QuoteCancel
		"R", "AJ", // QuoteRequest, QuoteResponse
	}
	reports = []fix.Type{
		fix.ExecutionReport, fix.OrderCancelReject, fix.OrderMassCancelReport, fix.ListStatus,
		"W", "X", // market data
	}

	plausibleType = regexp.MustCompile(`^[0-9A-Za-z]{1,8}$`)
)

func classOf(t fix.Type) class {
	// The standard's types have one or two characters, and it leaves those that start with U to users.
	isVenuesOwn := len(t) > 2 || t[0] == 'U'
	switch {
	case t.IsSession():
		return sessionMessage
	case slices.Contains(orderRequests, t):
		return orderRequest
	case slices.Contains(reports, t):
		return report
	case isVenuesOwn || slices.Contains(quotes, t):
		return orderIfClient
	default:
		return otherRequest
	}
}

// messageType is a MsgType(35) that the inputs hold.
type messageType struct {
	name  fix.Type
	class class
	index uint16 // in Recording.types
	label string // as the notes show it

	mayAnnounce bool // some configured venue tells its limits in it
}

// The types that rows of tables and generators become. Every recording has them, at these indexes.
var (
	newOrder = newMessageType(fix.NewOrderSingle, 0)
	replace  = newMessageType(fix.OrderReplaceRequest, 1)
	cancel   = newMessageType(fix.OrderCancelRequest, 2)
)

func newMessageType(name fix.Type, index int) *messageType {
	return &messageType{name: name, class: classOf(name), index: uint16(index), label: fmt.Sprintf("35=%s", name)}
}

// messageType returns nil for a value that is damaged, and so is not fit to be shown.
func (l *loader) messageType(value []byte) *messageType {
	const maxTypes = 1000
	t := l.typeByName[string(value)]
	if t == nil && len(l.types) < maxTypes && plausibleType.Match(value) {
		t = newMessageType(fix.Type(value), len(l.types))
		t.mayAnnounce = l.Options.anyVenue(announcesIn(t.name))
		l.addType(t)
	}
	return t
}

func (l *loader) addType(t *messageType) {
	l.types = append(l.types, t)
	l.typeByName[string(t.name)] = t
}
