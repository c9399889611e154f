package orders

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sluice/sluice/gateway/internal/record"
	"github.com/sluice/sluice/internal/intmap"
)

// store holds one strategy's orders. Those that only rest are packed into pages of bytes, so that a
// million of them take little room and give the garbage collector nothing to scan. An order is unpacked
// when anything names it.
type store struct {
	active  intmap.Map[Key, *Order]
	pages   map[Key]record.Writer // by key / pageKeys: pairs of key and record
	used    []Key                 // in rising order, the number of each page that has a key in use, and of some that had
	unpack  func(Key, []byte) *Order
	lastKey Key
	packAt  int // how many orders may be active before the next packing

	buf, addition record.Writer // an order, and all that a page is to get
}

const (
	pageKeys   = 32
	keptActive = 128 // the newest orders, which are the likeliest to be named again
)

func newStore(unpack func(Key, []byte) *Order) store {
	return store{pages: map[Key]record.Writer{}, unpack: unpack}
}

func (o *Order) isBusy() bool { return len(o.requests) > 0 || o.has(forceCancel) }

// newKey returns a key that is not in use, also after the keys have wrapped around.
func (s *store) newKey() Key {
	s.lastKey++
	for s.lastKey == 0 || s.get(s.lastKey) != nil {
		s.lastKey++
	}
	return s.lastKey
}

func (s *store) add(o *Order) {
	s.active.Put(o.key, o)
	page := o.key / pageKeys
	if i, isListed := slices.BinarySearch(s.used, page); !isListed {
		s.used = slices.Insert(s.used, i, page)
	}
}

// trimUsed forgets the pages that are no longer used, once they are many.
func (s *store) trimUsed() {
	const spare = 16
	if len(s.used) < 2*(len(s.pages)+s.active.Len())+spare {
		return
	}
	s.used = slices.AppendSeq(s.used[:0], maps.Keys(s.pages))
	for key := range s.active.All() {
		s.used = append(s.used, key/pageKeys)
	}
	slices.Sort(s.used)
	s.used = slices.Compact(s.used)
}

func (s *store) holds(o *Order) bool { return s.active.Get(o.key) == o }

// remove reports whether the store held the order.
func (s *store) remove(o *Order) bool {
	held := s.holds(o)
	if held {
		s.active.Delete(o.key)
	}
	return held
}

// get returns the order with a key, or nil.
func (s *store) get(key Key) *Order {
	if o := s.active.Get(key); o != nil {
		return o
	}
	page := s.pages[key/pageKeys]
	packed, from, to := find(page, key)
	if packed == nil {
		return nil
	}
	o := s.unpack(key, packed)
	s.add(o)
	if to-from == len(page) {
		delete(s.pages, key/pageKeys)
	} else {
		s.pages[key/pageKeys] = slices.Delete(page, from, to)
	}
	return o
}

// peek is get for a reader: a packed order stays packed, and a copy is returned.
func (s *store) peek(key Key) *Order {
	if o := s.active.Get(key); o != nil {
		return o
	}
	if packed, _, _ := find(s.pages[key/pageKeys], key); packed != nil {
		return s.unpack(key, packed)
	}
	return nil
}

// find returns an order's record in a page, and the bounds of its entry there.
func find(page []byte, key Key) (packed []byte, from, to int) {
	var in record.Reader
	in.Start(page)
	for in.More() {
		from = len(page) - in.Len()
		found := Key(in.Int())
		packed = in.Bytes()
		if found == key {
			return packed, from, len(page) - in.Len()
		}
	}
	return nil, 0, 0
}

// pack packs the resting orders once many are active. Nobody may be holding one.
func (s *store) pack() {
	s.trimUsed()
	if s.active.Len() < s.packAt {
		return
	}
	resting := make([]*Order, 0, s.active.Len())
	for key, o := range s.active.All() {
		isSettled := o.tracking&(changed|unsaved) == 0
		if s.lastKey-key >= keptActive && o.IsOpen() && !o.isBusy() && isSettled {
			resting = append(resting, o)
		}
	}
	slices.SortFunc(resting, func(a, b *Order) int { return cmp.Compare(a.key, b.key) })
	for i, o := range resting {
		s.buf = o.encode(s.buf[:0])
		s.addition = s.addition.Int(int64(o.key)).Bytes(s.buf)
		s.active.Delete(o.key)
		if page := o.key / pageKeys; i+1 == len(resting) || resting[i+1].key/pageKeys != page {
			s.pages[page] = slices.Concat(s.pages[page], s.addition) // with no room to spare
			s.addition = s.addition[:0]
		}
	}
	s.packAt = 2*s.active.Len() + keptActive
}

// Cursor walks the keys that a strategy's orders had when it was made, oldest first. It also yields
// some keys that no order has.
type Cursor struct {
	pages      []Key
	next, last Key
}

// Cursor returns a cursor at the oldest order.
func (owner *Owner) Cursor() *Cursor {
	s := &owner.store
	return &Cursor{pages: slices.Clone(s.used), last: s.lastKey}
}

// Next returns the next key, if there is one.
func (c *Cursor) Next() (Key, bool) {
	if len(c.pages) == 0 {
		return 0, false
	}
	key := c.pages[0]*pageKeys + c.next
	c.next++
	if c.next == pageKeys || key == c.last {
		c.pages = c.pages[1:]
		c.next = 0
	}
	return key, true
}
