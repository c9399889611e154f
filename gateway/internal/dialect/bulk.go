package dialect

import (
	"bytes"
	"slices"

	"github.com/sluice/sluice/fix"
)

// BulkCancel is a request that cancels anything but one single order.
type BulkCancel struct {
	Target Target
	// IDTag and ID name the list, quote or cross, by the tag that brought the ID into use.
	IDTag fix.Tag
	ID    string

	// Named holds the orders of a batch.
	Named []Subject

	scope  []fix.Tag // the order must agree in one of these, if there are any
	judged bool      // the gateway can tell which orders the scope covers
	terms  []byte
	quotes QuoteScope
}

// Target is what a bulk cancel cancels.
type Target uint8

// The targets, of OrderMassCancelRequest(q) or OrderMassActionRequest(CA), ListCancelRequest(K),
// QuoteCancel(Z), CrossOrderCancelRequest(u), and a venue's own batch of cancels.
const (
	Orders Target = iota
	List
	Quotes
	Cross
	Batch
)

// scopes gives the fields that name the orders for each MassCancelRequestType(530) that the gateway
// can judge: by security, product, CFI code, security type, or all. MassActionScope(1374) has the same values.
var scopes = map[byte][]fix.Tag{'1': {fix.Symbol, fix.SecurityID}, '3': {460}, '4': {461}, '5': {167}, '7': {}}

// narrowing lists what a mass cancel by security may add: suffix, maturity, right, strike and exchange.
var narrowing = []fix.Tag{65, 200, 541, 201, 202, 207}

// BulkCancel reads a bare message, and returns nil if it is no bulk cancel.
func (d *Dialect) BulkCancel(t fix.Type, message []byte) *BulkCancel {
	const (
		massActionType  = 1373
		massActionScope = 1374
		cancelOrders    = "3"
	)
	if l := d.Layout(t); l.isBatchCancel {
		return d.batchCancel(l, message)
	}
	switch t {
	case fix.OrderMassCancelRequest:
		return d.massCancel(message, fix.MassCancelRequestType)
	case fix.OrderMassActionRequest:
		if string(fix.Find(message, massActionType)) != cancelOrders {
			return nil
		}
		return d.massCancel(message, massActionScope)
	case fix.ListCancelRequest:
		return &BulkCancel{Target: List, IDTag: fix.ListID, ID: string(fix.Find(message, fix.ListID))}
	case quoteCancel:
		return &BulkCancel{Target: Quotes, IDTag: quoteID, ID: string(fix.Find(message, quoteID)), quotes: QuoteScopeOf(t, message)}
	case crossCancel:
		return &BulkCancel{Target: Cross, IDTag: crossID, ID: string(fix.Find(message, origCrossID))}
	default:
		return nil
	}
}

func (d *Dialect) massCancel(message []byte, scopeTag fix.Tag) *BulkCancel {
	b := &BulkCancel{Target: Orders, terms: fix.Builder(nil).Copy(message, isTerm)}
	switch value := fix.Find(message, scopeTag); {
	case len(value) != 1:
	case string(value) == d.profile.Own.MassCancel.Value(scopeTag): // the venue's way to say "all of this session"
		b.judged = true
	default:
		b.scope, b.judged = scopes[value[0]]
	}
	return b
}

func (d *Dialect) batchCancel(l *Layout, message []byte) *BulkCancel {
	b := &BulkCancel{Target: Batch, IDTag: fix.ListID, ID: string(fix.Find(message, d.ListTag()))}
	_, entries := fix.Split(message, fix.ClOrdID)
	for _, entry := range entries {
		b.Named = append(b.Named, Subject{ClOrdID: string(fix.Find(entry, l.OrigID)), OrderID: string(fix.Find(entry, l.OrderID)), Terms: entry})
	}
	return b
}

// GoesByScope reports whether the request picks what it cancels by a scope, such as a symbol, and not by an ID.
func (b *BulkCancel) GoesByScope() bool {
	return b.Target == Orders || b.Target == Quotes && b.quotes != NamedQuote
}

// IsJudged reports whether the gateway can tell which orders a mass cancel covers. If not, it is
// taken to cover all.
func (b *BulkCancel) IsJudged() bool { return b.judged }

// LacksScope reports whether a mass cancel has none of the fields that its scope calls for.
func (b *BulkCancel) LacksScope() bool {
	return len(b.scope) > 0 && !slices.ContainsFunc(b.scope, func(tag fix.Tag) bool { return fix.Find(b.terms, tag) != nil })
}

// Covers reports whether the request would cancel what a message of type t, with the given terms, leaves
// at the venue. t must be a type that may trade.
func (b *BulkCancel) Covers(t fix.Type, terms []byte) bool {
	switch b.Target {
	case List:
		return b.ID != "" && string(fix.Find(terms, fix.ListID)) == b.ID
	case Quotes:
		return IsQuote(t)
	case Cross:
		return IsCross(t)
	case Batch: // it names only orders that came before it
		return false
	default:
		return b.coversOrder(terms)
	}
}

// CoversAll reports whether the request covers every order, whatever its terms.
func (b *BulkCancel) CoversAll() bool {
	return b.Target == Orders && len(b.scope) == 0 && fix.Find(b.terms, fix.Side) == nil
}

// MayCoverAnyIn is a quick test of bytes that hold the terms of many orders. It is false only if a mass cancel covers none.
func (b *BulkCancel) MayCoverAnyIn(orders []byte) bool {
	return len(b.scope) == 0 || slices.ContainsFunc(b.scope, func(tag fix.Tag) bool {
		want := fix.Find(b.terms, tag)
		return want != nil && bytes.Contains(orders, want)
	})
}

// coversOrder holds if the order agrees with the request in a field of the scope, and differs in none
// that both have.
func (b *BulkCancel) coversOrder(terms []byte) bool {
	named := len(b.scope) == 0
	bySecurity := slices.Contains(b.scope, fix.Symbol)
	for tag, want := range fix.Fields(b.terms) {
		inScope := slices.Contains(b.scope, tag)
		narrows := tag == fix.Side || bySecurity && slices.Contains(narrowing, tag)
		if !inScope && !narrows {
			continue
		}
		have := fix.Find(terms, tag)
		if Contradicts(want, have) {
			return false
		}
		named = named || inScope && bytes.Equal(want, have) && string(want) != noSymbol
	}
	return named
}

// Key is the same for two requests that cancel the same things.
func (b *BulkCancel) Key() string {
	return string(rune(b.Target)) + string(rune(b.quotes)) + b.ID + string(b.terms)
}
