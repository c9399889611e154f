package dialect

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/profile"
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

// Layout is what requests of one type do, and where they carry which ID. A tag is 0 if there is no such field.
type Layout struct {
	Kind    Kind
	ID      fix.Tag // the request's own ClOrdID
	OrigID  fix.Tag // names its order by the client's ID
	OrderID fix.Tag // and by the venue's

	IsList      bool // it enters several orders
	CountsOnce  bool // and costs as much as one
	AlsoCancels bool // it enters an order, but cancels another first
	KeepsID     bool // its ClOrdID may be that of its order
	OnlyReduces bool // the venue refuses it if it would add risk

	isBatchCancel   bool
	failsWithCancel profile.Match
	otherUnits      profile.Match
	reject          profile.Template
}

// layouts holds the types of one character in a table, since every request is looked up several times.
type layouts struct {
	short [256]*Layout
	long  map[fix.Type]*Layout
}

var (
	otherLayout = &Layout{Kind: Other, ID: fix.ClOrdID, OrigID: fix.OrigClOrdID, OrderID: fix.OrderID}
	kinds       = map[profile.Action]Kind{
		profile.Order: NewOrder, profile.Orders: NewOrder, profile.Replace: Replace, profile.Cancel: Cancel, profile.Status: StatusRequest,
	}
)

func newLayouts(p *profile.Profile) layouts {
	all := layouts{long: map[fix.Type]*Layout{}}
	for i := range all.short {
		all.short[i] = otherLayout
	}
	for t, r := range p.Requests {
		l := &Layout{
			Kind: kinds[r.Does], ID: fix.ClOrdID, OrigID: cmp.Or(r.ClOrdID, fix.OrigClOrdID), OrderID: cmp.Or(r.OrderID, fix.OrderID),
			IsList: r.Does == profile.Orders, CountsOnce: r.CountsOnce, KeepsID: r.KeepsID, OnlyReduces: r.OnlyReduces,
			AlsoCancels:   !r.FailsWithCancel.IsEmpty(),
			isBatchCancel: r.Does == profile.Cancels, failsWithCancel: r.FailsWithCancel, otherUnits: r.OtherUnits, reject: r.Reject,
		}
		if r.NoID {
			l.ID = 0
		}
		if len(t) == 1 {
			all.short[t[0]] = l
		} else {
			all.long[t] = l
		}
	}
	return all
}

// Layout returns the layout of a type of request.
func (d *Dialect) Layout(t fix.Type) *Layout {
	if len(t) == 1 {
		return d.layouts.short[t[0]]
	}
	return cmp.Or(d.layouts.long[t], otherLayout)
}

// Kind returns what requests of a type do.
func (d *Dialect) Kind(t fix.Type) Kind { return d.Layout(t).Kind }

// FailsWithCancel reports whether an order that also cancels another is entered only if that succeeds.
func (l *Layout) FailsWithCancel(m *fix.Message) bool {
	return l.failsWithCancel.Holds(m.Get)
}

// HasOtherUnits reports whether an order gives its quantity in other units than the venue's reports will.
func (l *Layout) HasOtherUnits(fields []byte) bool {
	return l.otherUnits.Holds(func(tag fix.Tag) []byte { return fix.Find(fields, tag) })
}

// IsListExecute reports whether t starts a list that the venue holds already.
func IsListExecute(t fix.Type) bool { return t == listExecute }

// IsQuote reports whether t is a Quote(S), MassQuote(i) or QuoteResponse(AJ).
func IsQuote(t fix.Type) bool { return RestsAsQuote(t) || t == "AJ" }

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
	if l := d.Layout(t); l != otherLayout {
		return l.Kind == NewOrder || l.Kind == Replace
	}
	if IsQuote(t) || IsCross(t) || t == listExecute {
		return true
	}
	return !slices.Contains(harmless, t) && slices.ContainsFunc(amounts, func(tag fix.Tag) bool { return m.Get(tag) != nil })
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
