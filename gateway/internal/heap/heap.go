// Package heap holds a priority queue. It stands in for container/heap, which allocates for each
// item that it is given.
package heap

// Heap yields the item with the least key first, and equal keys in the order that they came. Nothing
// can be removed from the middle: its users skip outdated items as they reach the top.
type Heap[K ~int64 | ~uint64, V any] struct {
	nodes  []node[K, V]
	pushed uint64
}

type node[K ~int64 | ~uint64, V any] struct {
	key    K
	serial uint64
	value  V
}

// Len returns how many items there are.
func (h *Heap[K, V]) Len() int { return len(h.nodes) }

// Top returns the first item, which must exist.
func (h *Heap[K, V]) Top() (K, V) { return h.nodes[0].key, h.nodes[0].value }

// Clear removes all items.
func (h *Heap[K, V]) Clear() {
	clear(h.nodes)
	h.nodes = h.nodes[:0]
}

// Push adds an item.
func (h *Heap[K, V]) Push(key K, value V) {
	h.pushed++
	h.nodes = append(h.nodes, node[K, V]{key, h.pushed, value})
	for i := len(h.nodes) - 1; i > 0 && h.before(i, (i-1)/2); i = (i - 1) / 2 {
		h.swap(i, (i-1)/2)
	}
}

// Pop removes and returns the first item, which must exist.
func (h *Heap[K, V]) Pop() (K, V) {
	key, value := h.Top()
	last := len(h.nodes) - 1
	h.nodes[0] = h.nodes[last]
	h.nodes[last] = node[K, V]{}
	h.nodes = h.nodes[:last]
	for i := 0; 2*i+1 < last; {
		child := 2*i + 1
		if child+1 < last && h.before(child+1, child) {
			child++
		}
		if h.before(i, child) {
			break
		}
		h.swap(i, child)
		i = child
	}
	return key, value
}

func (h *Heap[K, V]) before(i, j int) bool {
	a, b := &h.nodes[i], &h.nodes[j]
	return a.key < b.key || a.key == b.key && a.serial < b.serial
}

func (h *Heap[K, V]) swap(i, j int) { h.nodes[i], h.nodes[j] = h.nodes[j], h.nodes[i] }
