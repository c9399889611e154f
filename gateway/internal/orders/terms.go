package orders

import (
	"bytes"
	"hash/maphash"
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
)

// Terms are the fields that name an order's instrument, owner, side and size. They never change, so
// orders that have the same ones share them.
type Terms struct {
	fields []byte
	Place
}

// Place is where an order trades, as limits that are split see it.
type Place struct {
	Symbol  string // or failing that, the SecurityID(48)
	Account string
}

// Fields returns the terms as FIX fields.
func (t *Terms) Fields() []byte { return t.fields }

// Get returns the value of one of the terms, or nil.
func (t *Terms) Get(tag fix.Tag) []byte { return fix.Find(t.fields, tag) }

// termsCache holds recent terms by their hash.
type termsCache struct {
	seed   maphash.Seed
	recent [4096]*Terms
	buf    fix.Builder
}

// TermsOf returns the terms among some fields.
func (b *Book) TermsOf(fields []byte) *Terms {
	c := b.terms
	c.buf = c.buf[:0].Copy(fields, b.dialect.IsTerm)
	slot := &c.recent[maphash.Bytes(c.seed, c.buf)%uint64(len(c.recent))]
	if *slot == nil || !bytes.Equal((*slot).fields, c.buf) {
		place := Place{string(dialect.Instrument(c.buf)), string(fix.Find(c.buf, fix.Account))}
		*slot = &Terms{slices.Clip(bytes.Clone(c.buf)), place}
	}
	return *slot
}

// replacedBy returns the terms after a replace, with those that a replace need not repeat.
func (b *Book) replacedBy(old, next *Terms) *Terms {
	if next == old {
		return old
	}
	if next.Get(fix.Side) == nil { // without a Side it does not restate the order
		return b.resized(old, next.Get(fix.OrderQty))
	}
	keepsSize := next.Get(fix.CashOrderQty) == nil
	return b.TermsOf(fix.Builder(next.fields).Copy(old.fields, func(t fix.Tag) bool {
		stays := t == fix.Account || t == fix.ListID || t == fix.ContractMultiplier || t.IsRouting() || b.dialect.IsVenuesTerm(t) ||
			t == fix.OrderQty && keepsSize || (t == fix.Symbol || t == fix.SecurityID) && next.Symbol == ""
		return stays && next.Get(t) == nil
	}))
}

// resized returns terms with another OrderQty(38), if one is given.
func (b *Book) resized(old *Terms, qty []byte) *Terms {
	if qty == nil || bytes.Equal(qty, old.Get(fix.OrderQty)) {
		return old
	}
	return b.TermsOf(fix.Builder(nil).Copy(old.fields, func(t fix.Tag) bool { return t != fix.OrderQty }).Bytes(fix.OrderQty, qty))
}
