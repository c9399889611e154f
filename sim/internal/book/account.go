package book

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/internal/deque"
)

// Account finds the orders of one or more traders by their IDs. It knows all open orders, and
// remembers a number of ClOrdIDs that were replaced or whose order has ended.
type Account struct {
	exchange  *Exchange
	open      map[int]*Order
	byClOrdID map[string]*Order
	retired   deque.Deque[retiredID] // oldest first
	remember  int
}

type retiredID struct {
	clOrdID string
	order   *Order
}

// NewAccount returns an account that remembers this many old ClOrdIDs.
func (e *Exchange) NewAccount(remember int) *Account {
	return &Account{exchange: e, open: map[int]*Order{}, byClOrdID: map[string]*Order{}, remember: remember}
}

// Find returns the order that was last given this ClOrdID, or nil. It may have another by now.
func (a *Account) Find(clOrdID []byte) *Order { return a.byClOrdID[string(clOrdID)] }

// FindOpen returns the open order whose latest ClOrdID this is, or nil.
func (a *Account) FindOpen(clOrdID []byte) *Order {
	if o := a.Find(clOrdID); o != nil && o.IsOpen() && o.ClOrdID == string(clOrdID) {
		return o
	}
	return nil
}

// FindID returns the order with this OrderID, or nil.
func (a *Account) FindID(id int) *Order {
	if o := a.open[id]; o != nil {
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
	for _, o := range a.open {
		if match(o) {
			found = append(found, o)
		}
	}
	slices.SortFunc(found, func(a, b *Order) int { return cmp.Compare(a.ID, b.ID) })
	return found
}

func (a *Account) add(o *Order) {
	a.open[o.ID] = o
	a.byClOrdID[o.ClOrdID] = o
}

func (a *Account) rename(o *Order, clOrdID string) {
	old := retiredID{o.ClOrdID, o}
	o.ClOrdID = clOrdID
	a.byClOrdID[clOrdID] = o
	a.retire(old)
}

func (a *Account) close(o *Order) {
	delete(a.open, o.ID)
	a.retire(retiredID{o.ClOrdID, o})
}

func (a *Account) retire(id retiredID) {
	a.retired.Push(id)
	if a.retired.Len() <= a.remember {
		return
	}
	oldest := a.retired.Pop()
	o := oldest.order
	// Some venues let a ClOrdID be used again, by another order or by the same one.
	usedAgain := a.byClOrdID[oldest.clOrdID] != o || o.IsOpen() && o.ClOrdID == oldest.clOrdID
	if !usedAgain {
		delete(a.byClOrdID, oldest.clOrdID)
	}
}
