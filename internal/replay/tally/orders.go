package tally

import (
	"cmp"
	"hash/maphash"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/intmap"
	"github.com/sluice/sluice/internal/replay/plan"
)

// order is one order through its replaces, or a list.
type order struct {
	lostTo *Reason // the culprit, if it or one of its replaces never left
	list   *order  // that it came in, if any

	rests     bool
	askedAt   time.Duration // when the strategy submitted the price that rests
	countedTo time.Duration
}

// book finds orders by the hash of their latest ID. The older map is dropped as the newer fills, to bound memory.
type book struct {
	seed         maphash.Seed
	newer, older intmap.Map[uint64, *order]
}

// isOrder reports whether a request is an order, a list or a replace.
func isOrder(t fix.Type) bool {
	return t == fix.NewOrderSingle || t == fix.OrderReplaceRequest || t == fix.NewOrderList || t == fix.NewOrderMultileg
}

// orderOf returns the order that a request opens or is about, or nil.
func (b *book) orderOf(r *plan.Request) *order {
	keyOf := func(id []byte) uint64 { return maphash.Bytes(b.seed, id) + uint64(r.Strategy) }
	key := func(tag fix.Tag) uint64 { return keyOf(r.Message.Get(tag)) }
	const ofList = 1 << 63 // keeps a ListID apart from an equal ClOrdID
	switch r.ActsAs {
	case fix.NewOrderSingle, fix.NewOrderMultileg:
		return b.put(key(fix.ClOrdID), new(order))
	case fix.NewOrderList:
		list := b.put(key(fix.ListID)^ofList, new(order))
		for tag, id := range r.Message.Fields() {
			if tag == fix.ClOrdID {
				b.put(keyOf(id), &order{list: list})
			}
		}
		return list
	case fix.OrderReplaceRequest:
		former := key(fix.OrigClOrdID)
		o := b.get(former)
		b.forget(former) // a recording names only an order's latest ID
		if o == nil {    // from before the recording
			o = new(order)
		}
		return b.put(key(fix.ClOrdID), o)
	case fix.OrderCancelRequest:
		id := key(fix.OrigClOrdID)
		o := b.get(id)
		if o != nil && o.rests { // one that never left may be cancelled again
			b.forget(id)
		}
		return o
	case fix.ListCancelRequest:
		return b.get(key(fix.ListID) ^ ofList)
	case fix.OrderStatusRequest:
		return b.get(key(fix.ClOrdID))
	default:
		return b.get(key(fix.OrigClOrdID))
	}
}

func (b *book) get(key uint64) *order { return cmp.Or(b.newer.Get(key), b.older.Get(key)) }

func (b *book) put(key uint64, o *order) *order {
	const remembered = 1 << 16 // orders that fill are never seen to end
	if b.newer.Len() == remembered {
		b.older = b.newer
		b.newer = intmap.Map[uint64, *order]{}
	}
	b.newer.Put(key, o)
	return o
}

func (b *book) forget(key uint64) {
	b.newer.Delete(key)
	b.older.Delete(key)
}

// lose notes why the order, or a replace that gave it a new ID, never left.
func (o *order) lose(culprit Reason) {
	if o.lostTo == nil || *o.lostTo != culprit {
		o.lostTo = new(culprit)
	}
}

// culprit returns why the gateway may not know the order by its latest ID, or nil.
func (o *order) culprit() *Reason {
	switch {
	case o == nil:
		return nil
	case o.list != nil:
		return cmp.Or(o.list.lostTo, o.lostTo)
	default:
		return o.lostTo
	}
}
