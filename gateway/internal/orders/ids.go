package orders

import (
	"hash/maphash"
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/internal/deque"
	"github.com/sluice/sluice/internal/intmap"
)

// index knows whose every ID on a venue session is. It holds a keyed 64-bit hash of each, so that
// millions take little room and the collector need not scan them; two collide about once in 10^12 look-ups.
type index struct {
	seed     maphash.Seed
	claims   intmap.Map[uint64, claim]
	departed intmap.Map[uint64, bool] // see RestoreDeparted
}

func newIndex() index { return index{seed: maphash.MakeSeed()} }

// hash gives each kind of ID, named by its tag, a space of its own.
func (x *index) hash(kind fix.Tag, id string) uint64 {
	const scatter = 0x9e3779b97f4a7c15 // odd, so no two spaces coincide
	return maphash.String(x.seed, id) + uint64(kind)*scatter
}

// prefetch speeds up a walk through a list of IDs, which has come to the one numbered n.
func (x *index) prefetch(ids *deque.Deque[hashedID], n uint64) {
	const run = 32
	if n%run != 0 {
		return
	}
	for end := min(n+run, ids.End()); n < end; n++ {
		x.claims.Prefetch(ids.At(n).hash)
	}
}

// Three kinds of entry are notes rather than IDs, and borrow tags that are no kind of their own.
const (
	forceCancelNote = fix.OrigClOrdID  // the ClOrdID of an order that ended while the gateway was cancelling it
	cancelInOrder   = fix.CxlRejReason // an ID by which a new order also cancels another; only mentioned, if it is entered either way
	Fingerprint     = fix.MsgType      // the hash of a forwarded message that has no ClOrdID
)

// claim is what an ID stands for. It fits in eight bytes.
type claim struct {
	order Key
	whose uint16 // the owner's number, and below it how the order ended
	bits  uint16 // marks, and above them the hour at which the ID was claimed or retired
}

// marks describe an ID. Their values are stored.
type marks uint16

const (
	unsent     marks = 1  // the gateway answered its request, so the venue never saw it
	mentioned  marks = 2  // a request has named it, but none that the gateway knows has used it
	retired    marks = 4  // it is done with, and will be forgotten in its turn
	endsOrder  marks = 8  // it was the last ID of an order
	unreported marks = 16 // no report has ended what it stood for
	freed      marks = 32 // it may be used again at once

	markBits = 6
	hours    = 1 << (16 - markBits) // after which the hour wraps around
)

// reuseHours is how long an ID stays taken. FIX asks IDs to be unique only within a day.
const reuseHours = 12

// rememberedHours is how long an ID is kept at most, so that it is gone before its hour comes round again.
const rememberedHours = 31 * 24

func hourOf(t time.Duration) int { return int(t / time.Hour) }

func newClaim(o *Order, m marks, hour int) claim {
	ending := max(slices.Index(endings[:], o.status), 0)
	return claim{o.key, o.owner.number<<endingBits | uint16(ending), uint16(m) | uint16(hour&(hours-1))<<markBits}
}

const endingBits = 2

// endings are the statuses that are remembered of a finished order. The first stands for all others too,
// as it does in FIX for an unknown order.
var endings = [1 << endingBits]dialect.OrdStatus{dialect.Rejected, dialect.Filled, dialect.Canceled, dialect.Expired}

func (c claim) exists() bool              { return c.whose != 0 }
func (c claim) owner() uint16             { return c.whose >> endingBits }
func (c claim) ending() dialect.OrdStatus { return endings[c.whose&(1<<endingBits-1)] }

func (c claim) marks() marks { return marks(c.bits) & (1<<markBits - 1) }
func (c claim) hour() int    { return int(c.bits >> markBits) }

// marks returns those of the order's own ClOrdID.
func (o *Order) marks() (m marks) {
	switch {
	case o.has(external):
		m = mentioned
	case o.state == NeverSent:
		m = unsent
	}
	if o.state == Placeholder || o.state == Gone {
		m |= unreported
	}
	if o.has(freesID) {
		m |= freed
	}
	return m
}

// Entry is what is known of an ID. The zero value is one that was never seen.
type Entry struct {
	Owner  *Owner
	Order  *Order // while that is held
	marks  marks
	age    int // in hours, by the clock's hour
	ending dialect.OrdStatus
}

// Lookup returns what is known of an ID. kind is the tag that brings such IDs into use.
func (b *Book) Lookup(kind fix.Tag, id string) Entry {
	if id == "" {
		return Entry{}
	}
	c := b.ids.claims.Get(b.ids.hash(kind, id))
	if !c.exists() {
		return Entry{}
	}
	owner := b.owners[c.owner()-1]
	return Entry{owner, owner.store.get(c.order), c.marks(), b.ageOf(c), c.ending()}
}

func (b *Book) ageOf(c claim) int { return (hourOf(b.clock.Now()) + hours - c.hour()) % hours }

// LookupOrderID looks up an OrderID(37). It does not count for an order of another symbol.
func (b *Book) LookupOrderID(id string, symbol []byte) Entry {
	e := b.Lookup(fix.OrderID, id)
	if e.Order != nil && !e.Order.MayBeFor(symbol) {
		return Entry{}
	}
	return e
}

func (e Entry) has(m marks) bool { return e.marks&m != 0 }

// IsFree reports whether a new request may take the ID.
func (e Entry) IsFree() bool {
	return e.Owner == nil || e.Order == nil && (e.has(mentioned|freed) || e.age >= reuseHours)
}

// IsUsedBy reports whether a strategy has brought the ID into use, and not merely mentioned it.
func (e Entry) IsUsedBy(owner *Owner) bool { return e.Owner == owner && !e.has(mentioned) }

// IsRecentOf reports whether the ID is a strategy's, and too young to be from an earlier day.
func (e Entry) IsRecentOf(owner *Owner) bool { return e.IsUsedBy(owner) && e.age < reuseHours }

// IsOnlyMentioned reports whether the ID was only ever named by requests that are done with.
func (e Entry) IsOnlyMentioned() bool { return e.has(mentioned) && e.Order == nil }

// EndedOrder reports whether the ID was the last of an order that is no longer held.
func (e Entry) EndedOrder() bool { return e.has(endsOrder) && e.Order == nil }

// NeverLeft reports whether the ID is of an order, or of a request about no open order, that the
// venue never got.
func (e Entry) NeverLeft() bool {
	return e.has(unsent) && (e.Order == nil || e.Order.IsStandIn() || e.Order.state == NeverSent)
}

// LastState returns the state in which the ID's order was when the Book let go of it.
func (e Entry) LastState() State {
	switch {
	case e.Owner == nil, e.has(mentioned), e.has(unreported) && !e.has(endsOrder):
		return Placeholder
	case e.has(unsent):
		return NeverSent
	case e.has(unreported):
		return Gone
	default:
		return Over
	}
}

// Predates reports whether the ID was already in use before something that happened so long ago.
// Times are kept to the hour, so it says so only when that is sure.
func (b *Book) Predates(e Entry, ago time.Duration) bool {
	now := b.clock.Now()
	hoursAgo := hourOf(now) - hourOf(now-ago)
	// A freed ID's order was sent long before the gateway learned of its end.
	return ago <= now && (e.age > hoursAgo || e.has(freed) && e.age == hoursAgo)
}

func (b *Book) claimIDs(o *Order) {
	b.claim(o, fix.ClOrdID, o.id, o.marks())
	b.claim(o, fix.OrderID, o.orderID, 0)
}

// claim makes an ID stand for an order.
func (b *Book) claim(o *Order, kind fix.Tag, id string, m marks) {
	if id != "" {
		b.ids.claims.Put(b.ids.hash(kind, id), newClaim(o, m, hourOf(b.clock.Now())))
	}
}

// Remember has an ID that no request of the order holds lead to the order, and to its owner after it.
func (b *Book) Remember(o *Order, kind fix.Tag, id string) { b.retire(o, kind, id, unreported) }

// RememberMention is Remember for an ID that a request has only named, which stays free.
func (b *Book) RememberMention(o *Order, kind fix.Tag, id string) { b.retire(o, kind, id, mentioned) }

// retire keeps an ID for late reports and duplicate checks, until enough others have followed it.
// It leaves alone an ID that another open order has claimed since.
func (b *Book) retire(o *Order, kind fix.Tag, id string, m marks) {
	if id == "" {
		return
	}
	hash := b.ids.hash(kind, id)
	c := newClaim(o, m|retired, hourOf(b.clock.Now()))
	if held := b.ids.claims.Get(hash); held.exists() && held.marks()&retired == 0 && (held.order != c.order || held.owner() != c.owner()) {
		if other := b.owners[held.owner()-1].store.get(held.order); other != nil && other.IsOpen() {
			return
		}
	}
	o.owner.savePastID(kind, id, c, hourOf(b.clock.Now()))
	b.ids.claims.Put(hash, c)
	b.keepPast(o.owner, hashedID{hash, c})
}
