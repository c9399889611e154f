package book

import (
	"cmp"
	"hash/maphash"
	"slices"

	"github.com/sluice/sluice/internal/deque"
	"github.com/sluice/sluice/internal/intmap"
)

// Account finds the orders of one or more traders by their IDs. It knows all open orders, and
// remembers a number of ClOrdIDs that were replaced or whose order has ended.
type Account struct {
	exchange  *Exchange
	open      intmap.Map[int, *Order]
	byClOrdID intmap.Map[uint64, named] // by its hash
	retired   deque.Deque[retiredID]    // oldest first
	remember  int
}

var seed = maphash.MakeSeed()

// named is the order that was last given a ClOrdID.
type named struct {
	order     *Order
	isRetired bool
}

type retiredID struct {
	hash  uint64 // of the ClOrdID
	order *Order
}

// NewAccount returns an account that remembers this many old ClOrdIDs.
func (e *Exchange) NewAccount(remember int) *Account {
	return &Account{exchange: e, remember: remember}
}

// Find returns the order that was last given this ClOrdID, or nil. It may have another by now.
func (a *Account) Find(clOrdID []byte) *Order {
	return a.byClOrdID.Get(maphash.Bytes(seed, clOrdID)).order
}

// FindOpen returns the open order whose latest ClOrdID this is, or nil.
func (a *Account) FindOpen(clOrdID []byte) *Order {
	if o := a.Find(clOrdID); o != nil && o.IsOpen() && o.ClOrdID == string(clOrdID) {
		return o
	}
	return nil
}

// FindID returns the order with this OrderID, or nil.
func (a *Account) FindID(id int) *Order {
	if o := a.open.Get(id); o != nil {
		return o
	}
	// Clients ask for an ended order soon after its end, if at all: too seldom to keep an index.
	for n := a.retired.End(); n > a.retired.First(); n-- {
		if o := a.retired.At(n - 1).order; o.ID == id {
			return o
		}
	}
	return nil
}

// Open returns the open orders that match, oldest first.
func (a *Account) Open(match func(*Order) bool) []*Order {
	var found []*Order
	for o := range a.open.Values() {
		if match(o) {
			found = append(found, o)
		}
	}
	slices.SortFunc(found, func(a, b *Order) int { return cmp.Compare(a.ID, b.ID) })
	return found
}

func (a *Account) add(o *Order) {
	a.open.Put(o.ID, o)
	a.name(o)
}

// name has an order found by its present ClOrdID.
func (a *Account) name(o *Order) {
	o.hash = maphash.String(seed, o.ClOrdID)
	a.byClOrdID.Put(o.hash, named{order: o})
}

func (a *Account) rename(o *Order, clOrdID string) {
	old := retiredID{o.hash, o}
	o.ClOrdID = clOrdID
	a.name(o)
	a.retire(old)
}

func (a *Account) close(o *Order) {
	a.open.Delete(o.ID)
	a.retire(retiredID{o.hash, o})
}

func (a *Account) retire(id retiredID) {
	// Some venues let a ClOrdID be used again, by another order or by the same one.
	if a.byClOrdID.Get(id.hash).order == id.order {
		a.byClOrdID.Put(id.hash, named{id.order, true})
	}
	a.retired.Push(id)
	if a.retired.Len() <= a.remember {
		return
	}
	oldest := a.retired.Pop()
	if a.byClOrdID.Get(oldest.hash) == (named{oldest.order, true}) {
		a.byClOrdID.Delete(oldest.hash)
	}
}
