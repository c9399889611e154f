package pacer

import "time"

// heap yields the item with the least key first. Items are never removed from the middle: its
// users skip stale ones as they surface.
type heap[T any] []keyed[T]

type keyed[T any] struct {
	key  int64
	item T
}

func (h *heap[T]) push(key int64, item T) {
	*h = append(*h, keyed[T]{key, item})
	for s, i := *h, len(*h)-1; i > 0 && s[i].key < s[(i-1)/2].key; i = (i - 1) / 2 {
		s[i], s[(i-1)/2] = s[(i-1)/2], s[i]
	}
}

func (h *heap[T]) pop() keyed[T] {
	s, last := *h, len(*h)-1
	top := s[0]
	s[0], s[last] = s[last], keyed[T]{}
	s = s[:last]
	for i, child := 0, 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && s[child+1].key < s[child].key {
			child++
		}
		if s[i].key <= s[child].key {
			break
		}
		s[i], s[child] = s[child], s[i]
	}
	*h = s
	return top
}

// soonest returns the least key of a heap that is keyed by time.
func (h *heap[T]) soonest() time.Duration {
	if len(*h) == 0 {
		return never
	}
	return time.Duration((*h)[0].key)
}

// A request stands in up to three chains at once, each through links of its own.
type strand int

const (
	inLane  strand = iota // those that wait for the same windows
	byAge                 // those of one strategy that can expire
	ofOrder               // those that concern one order
	strands
)

type links struct{ prev, next *request }

// chain is a doubly linked list of requests, so that any of them can leave in constant time.
type chain struct{ first, last *request }

// insert puts r after another request, or first if that is nil.
func (c *chain) insert(s strand, after, r *request) {
	next := &c.first
	if after != nil {
		next = &after.links[s].next
	}
	r.links[s] = links{after, *next}
	if *next == nil {
		c.last = r
	} else {
		(*next).links[s].prev = r
	}
	*next = r
}

func (c *chain) remove(s strand, r *request) {
	l := r.links[s]
	if l.prev == nil {
		c.first = l.next
	} else {
		l.prev.links[s].next = l.next
	}
	if l.next == nil {
		c.last = l.prev
	} else {
		l.next.links[s].prev = l.prev
	}
	r.links[s] = links{}
}
