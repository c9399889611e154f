package orders

import (
	"iter"
	"slices"
	"strings"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/internal/deque"
)

// Owner is one strategy's part of a book.
type Owner struct {
	// Index is the strategy's place in the configuration.
	Index int
	Name  string
	// Notify says that it wants News about its venue, halts and unknown orders.
	Notify bool
	// CancelsForgotten says that an order is to be cancelled if the gateway had lost it, or never had it: a halt or a
	// disconnect has cancelled the others since.
	CancelsForgotten bool
	// IsRecording says that it takes no reports, so that none need be written.
	IsRecording bool

	dialect *dialect.Dialect
	prefix  string
	number  uint16 // its place in the book, plus one

	store  store
	past   deque.Deque[hashedID] // its IDs that are done with, oldest first
	ended  int                   // how many of them were the last of an order
	tables tables

	open, unknown int
	unknownBytes  int
	exposed       Count
	cancelAlls    []cancelAll

	queuedBulk   []*Request // its queued bulk cancels, oldest first
	queuedQuotes []*Request // and those of its queued messages that can trade, but are no orders
}

// AddOwner adds a strategy, whose IDs get a prefix at the venue.
func (b *Book) AddOwner(index int, name, prefix string) *Owner {
	owner := &Owner{Index: index, Name: name, dialect: b.dialect, prefix: prefix, number: uint16(len(b.owners) + 1)}
	owner.store = newStore(func(key Key, record []byte) *Order { return b.unpack(owner, key, record) })
	b.owners = append(b.owners, owner)
	b.memory.owners = append(b.memory.owners, remembering{b, owner})
	return owner
}

// Open returns how many of the strategy's orders are open, or may reopen.
func (owner *Owner) Open() int { return owner.open }

// Unknown returns how many are unknown.
func (owner *Owner) Unknown() int { return owner.unknown }

// UnknownBytes returns about how much memory its unknown requests take.
func (owner *Owner) UnknownBytes() int { return owner.unknownBytes }

// Exposure returns how many of its orders the venue may hold.
func (owner *Owner) Exposure() Count { return owner.exposed }

// Exposed yields the numbers of orders that the venue may hold: order by order, or else their sum, at no place.
func (owner *Owner) Exposed(byPlace bool) iter.Seq2[Place, Count] {
	return func(yield func(Place, Count) bool) {
		if !byPlace {
			yield(Place{}, owner.exposed)
			return
		}
		for o := range owner.OpenOrders() {
			if !yield(o.terms.Place, o.exposure()) {
				return
			}
		}
	}
}

// tally adds an order to the counts, or with -1 takes it off.
func (owner *Owner) tally(o *Order, by int) {
	if o.IsOpen() || o.reopening {
		owner.open += by
	}
	if o.IsUnknown() {
		owner.unknown += by
	}
	count := o.exposure()
	owner.exposed.Open += by * count.Open
	owner.exposed.Untried += by * count.Untried
}

// VenueID returns one of the strategy's IDs as the venue sees it.
func (owner *Owner) VenueID(own []byte) string {
	if len(own) == 0 {
		return ""
	}
	if owner.prefix == "" {
		return string(own)
	}
	return owner.prefix + string(own)
}

// OwnID returns an ID as the strategy chose it.
func (owner *Owner) OwnID(id string) string { return strings.TrimPrefix(id, owner.prefix) }

// HasPrefix reports whether the strategy has an id_prefix.
func (owner *Owner) HasPrefix() bool { return owner.prefix != "" }

// MayHaveSent reports whether an ID starts with the strategy's id_prefix.
func (owner *Owner) MayHaveSent(id string) bool { return strings.HasPrefix(id, owner.prefix) }

// OwnerByPrefix returns the one strategy whose id_prefix an ID starts with, or nil.
func (b *Book) OwnerByPrefix(id string) (found *Owner) {
	for _, owner := range b.owners {
		if !owner.HasPrefix() || !owner.MayHaveSent(id) {
			continue
		}
		if found != nil {
			return nil
		}
		found = owner
	}
	return found
}

// ForVenue returns a copy of a bare message from the strategy, with the IDs that the venue will see.
func (owner *Owner) ForVenue(bare []byte) []byte {
	if owner.prefix == "" {
		return slices.Clone(bare)
	}
	b := make(fix.Builder, 0, len(bare)+2*len(owner.prefix))
	return dialect.Rewrite(b, bare, func(b fix.Builder, tag fix.Tag, value []byte) fix.Builder {
		if owner.dialect.IsPrefixed(tag) && len(value) > 0 {
			return b.String(tag, owner.VenueID(value))
		}
		return b.Bytes(tag, value)
	})
}

// appendOwn appends a bare message for the strategy, with its IDs as it chose them.
func (owner *Owner) appendOwn(b fix.Builder, bare []byte) fix.Builder {
	if owner.prefix == "" {
		return append(b, bare...)
	}
	return dialect.Rewrite(b, bare, func(b fix.Builder, tag fix.Tag, value []byte) fix.Builder {
		holdsID := owner.dialect.IsPrefixed(tag) || tag == fix.BusinessRejectRefID
		if holdsID && len(value) > len(owner.prefix) && owner.MayHaveSent(string(value)) {
			value = value[len(owner.prefix):]
		}
		return b.Bytes(tag, value)
	})
}

// Order returns the order with a key, if it is still held.
func (owner *Owner) Order(key Key) *Order { return owner.store.get(key) }

// OpenOrders yields the open orders, oldest first. They are only to be read: Order returns one that
// can be passed to the Book.
func (owner *Owner) OpenOrders() iter.Seq[*Order] {
	return func(yield func(*Order) bool) {
		cursor := owner.Cursor()
		for key, ok := cursor.Next(); ok; key, ok = cursor.Next() {
			if o := owner.store.peek(key); o != nil && o.IsOpen() && !yield(o) {
				return
			}
		}
	}
}

// BusyOrders returns, oldest first, the orders that match among those that have requests or are being
// cancelled. Unlike OpenOrders it costs nothing for orders that only rest.
func (owner *Owner) BusyOrders(matches func(*Order) bool) []*Order {
	var found []*Order
	for o := range owner.store.active.Values() {
		if o.isBusy() && matches(o) {
			found = append(found, o)
		}
	}
	slices.SortFunc(found, func(a, b *Order) int { return int(a.key) - int(b.key) })
	return found
}

// QueuedMessages returns the strategy's queued messages, oldest first.
func (owner *Owner) QueuedMessages() []*Request {
	var queued []*Request
	for o := range owner.store.active.Values() {
		for _, r := range o.requests {
			if r.stage == Waiting && r.lead == r {
				queued = append(queued, r)
			}
		}
	}
	slices.SortFunc(queued, byArrival)
	return queued
}
