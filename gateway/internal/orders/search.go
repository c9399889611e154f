package orders

import (
	"bytes"
	"slices"
	"strings"

	"github.com/sluice/sluice/gateway/internal/record"
)

// Filter selects among a strategy's open orders.
type Filter struct {
	Text string // a part of the ClOrdID as the strategy knows it or of the symbol, or the whole OrderID
	// Busy, unless nil, is a further test that no order passes if it only rests.
	Busy func(*Order) bool
}

// pagesPerSearch keeps a step of a search well under a millisecond.
const pagesPerSearch = 8

// Search takes one short step of a search. It appends to found, in rising order, the keys of the open
// orders that pass the filter, from a key on. If there is more to search, it returns the key to go on from.
// The book may change between steps.
func (owner *Owner) Search(found []Key, f Filter, from Key) (_ []Key, next Key, more bool) {
	s := &owner.store
	first, _ := slices.BinarySearch(s.used, from/pageKeys)
	end := min(first+pagesPerSearch, len(s.used))
	start := len(found)
	for _, page := range s.used[first:end] {
		found = owner.searchActive(found, f, page)
		if f.Busy == nil {
			found = owner.searchPacked(found, []byte(f.Text), s.pages[page])
		}
	}
	step := slices.DeleteFunc(found[start:], func(key Key) bool { return key < from })
	slices.Sort(step)
	found = found[:start+len(step)]
	if end == len(s.used) {
		return found, 0, false
	}
	return found, s.used[end] * pageKeys, true
}

func (owner *Owner) searchActive(found []Key, f Filter, page Key) []Key {
	for i := range Key(pageKeys) {
		o := owner.store.active.Get(page*pageKeys + i)
		if o == nil || !o.IsOpen() || f.Busy != nil && !f.Busy(o) {
			continue
		}
		if strings.Contains(owner.OwnID(o.id), f.Text) || o.orderID == f.Text || strings.Contains(o.terms.Symbol, f.Text) {
			found = append(found, o.key)
		}
	}
	return found
}

// searchPacked unpacks no order.
func (owner *Owner) searchPacked(found []Key, text, page []byte) []Key {
	if !bytes.Contains(page, text) {
		return found
	}
	prefix := []byte(owner.prefix)
	var in record.Reader
	in.Start(page)
	for in.More() {
		key := Key(in.Int())
		id, orderID, symbol := decodeNames(in.Bytes())
		if bytes.Contains(bytes.TrimPrefix(id, prefix), text) || bytes.Equal(orderID, text) || bytes.Contains(symbol, text) {
			found = append(found, key)
		}
	}
	return found
}

// Peek returns the order with a key, or nil. It is only to be read.
func (owner *Owner) Peek(key Key) *Order { return owner.store.peek(key) }
