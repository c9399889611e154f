package pacer

import (
	"bytes"
	"maps"
	"slices"

	"github.com/sluice/sluice/gateway/internal/record"
)

// shelf holds a strategy's resting orders, those that nothing is happening to, as packed records.
// A million of them then take far less room, and cost the collector little. An order comes
// off the shelf when anything names it.
type shelf struct {
	pages  map[uint32]record.Writer // by key / pageKeys: pairs of key and record
	tidyAt int                      // how many orders may be at hand before the next tidy
}

const (
	pageKeys   = 32
	keptAtHand = 128 // the newest orders, which are the likeliest to be named again
)

func (o *order) isResting() bool {
	return o.isOpen() && o.requests.first == nil && !o.is(doomed|orderDirty)
}

// encode adds the order's record, for the shelf or the journal.
func (o *order) encode(w record.Writer) record.Writer {
	return w.Int(int64(o.flags &^ (unknown | orderSaved | lapsed))).Int(int64(o.status)).String(o.id).String(o.orderID).Bytes(o.terms)
}

func (s *strategy) decode(key uint32, in *record.Reader) *order {
	return &order{
		owner: s, key: key, flags: orderFlags(in.Int())&^(unknown|orderDirty) | orderSaved, status: byte(in.Int()),
		id: in.Text(), orderID: in.Text(), terms: bytes.Clone(in.Bytes()),
	}
}

// tidy shelves resting orders once many are at hand. No caller may be holding one.
func (s *strategy) tidy() {
	if len(s.orders) < s.shelf.tidyAt {
		return
	}
	l := &s.venue.p.ledger
	for key, o := range s.orders {
		if o.isResting() && s.lastKey-key >= keptAtHand {
			l.w = o.encode(l.w)
			s.shelf.pages[key/pageKeys] = s.shelf.pages[key/pageKeys].Int(int64(key)).Bytes(l.w)
			l.w = l.w[:0]
			delete(s.orders, key)
		}
	}
	if 4*len(s.orders) < s.shelf.tidyAt { // a map never shrinks, and the next tidy would walk all of it
		s.orders = maps.Collect(maps.All(s.orders))
	}
	s.shelf.tidyAt = 2*len(s.orders) + keptAtHand
}

// order returns the order with a key, if it lasts.
func (s *strategy) order(key uint32) *order {
	if o := s.orders[key]; o != nil {
		return o
	}
	page := s.shelf.pages[key/pageKeys]
	var in, one record.Reader
	for in.Start(page); in.More(); {
		from := len(page) - in.Len()
		if found, value := uint32(in.Int()), in.Bytes(); found == key {
			s.orders[key] = s.decode(key, one.Start(value))
			if page = slices.Delete(page, from, len(page)-in.Len()); len(page) == 0 {
				delete(s.shelf.pages, key/pageKeys)
			} else {
				s.shelf.pages[key/pageKeys] = page
			}
			return s.orders[key]
		}
	}
	return nil
}

// fetch takes at least the given number of the oldest wanted orders off the shelf.
func (s *strategy) fetch(most int, wanted func(*order) bool) {
	var in, one record.Reader
	for _, n := range slices.Sorted(maps.Keys(s.shelf.pages)) {
		for in.Start(slices.Clone(s.shelf.pages[n])); in.More(); {
			if key := uint32(in.Int()); wanted(s.decode(key, one.Start(in.Bytes()))) {
				s.order(key)
				most--
			}
		}
		if most <= 0 {
			return
		}
	}
}
