package sim

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// name is a ClOrdID that the venue accepted for an order.
type name struct {
	id    []byte
	hash  uint64
	order *order
	next  *name // in its bucket
}

// names finds a session's orders by ClOrdID. It is a chained hash table rather than a map so that
// entries can be recycled, where a map would need a new string for each key.
type names struct {
	buckets  []*name // the length is a power of two
	count    int
	retired  queue[*name] // those that do not stand for an open order, oldest first
	remember int
	spare    pool[name]
}

func newNames(remember int) names { return names{buckets: make([]*name, 64), remember: remember} }

func (t *names) bucket(hash uint64) **name { return &t.buckets[hash&uint64(len(t.buckets)-1)] }

func (t *names) find(id []byte) *name {
	hash := xxhash.Sum64(id)
	n := *t.bucket(hash)
	for n != nil && (n.hash != hash || !bytes.Equal(n.id, id)) {
		n = n.next
	}
	return n
}

// give makes id the current name of o.
func (t *names) give(o *order, id []byte) {
	if t.count++; 2*t.count > len(t.buckets) {
		old := t.buckets
		t.buckets = make([]*name, 2*len(old))
		for _, n := range old {
			for n != nil {
				moved := n
				n = n.next
				t.link(moved)
			}
		}
	}
	n := t.spare.get()
	n.id, n.hash, n.order = append(n.id[:0], id...), xxhash.Sum64(id), o
	t.link(n)
	o.name = n
}

func (t *names) link(n *name) {
	head := t.bucket(n.hash)
	n.next, *head = *head, n
}

// retire notes that n has been superseded or that its order has ended, and forgets the oldest such
// name if there are too many. It returns an order that has thereby lost its last name.
func (t *names) retire(n *name) (forgotten *order) {
	*t.retired.push() = n
	if t.retired.len <= t.remember {
		return nil
	}
	n = *t.retired.pop()
	at := t.bucket(n.hash)
	for *at != n {
		at = &(*at).next
	}
	*at = n.next
	t.count--
	t.spare.put(n)
	if n.order.name == n { // an order's last name is the last to retire
		return n.order
	}
	return nil
}

func (t *names) open() int { return t.count - t.retired.len }

// orders returns the remembered orders that match, oldest first.
func (t *names) orders(match func(*order) bool) (found []*order) {
	for _, n := range t.buckets {
		for ; n != nil; n = n.next {
			if n.order.name == n && match(n.order) {
				found = append(found, n.order)
			}
		}
	}
	slices.SortFunc(found, func(a, b *order) int { return cmp.Compare(a.id, b.id) })
	return found
}
