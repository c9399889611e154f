// Package deque holds a first-in, first-out queue whose items keep their numbers. It grows in
// blocks, so that a queue of millions is never copied and gives its memory back as it shrinks.
package deque

const blockSize = 512

// Deque numbers its items from First up to End. The zero value is empty and starts at 0.
type Deque[T any] struct {
	blocks     []*[blockSize]T
	spare      *[blockSize]T
	first, end uint64
}

// StartAt makes n the number of the next item of an empty queue.
func (d *Deque[T]) StartAt(n uint64) { d.blocks, d.first, d.end = nil, n, n }

// First returns the number of the oldest item.
func (d *Deque[T]) First() uint64 { return d.first }

// End returns the number that the next item will get.
func (d *Deque[T]) End() uint64 { return d.end }

// Len returns how many items there are.
func (d *Deque[T]) Len() int { return int(d.end - d.first) }

// At returns the item numbered n, which must be in the queue.
func (d *Deque[T]) At(n uint64) *T { return &d.blocks[n/blockSize-d.first/blockSize][n%blockSize] }

// Push adds an item at the end.
func (d *Deque[T]) Push(item T) {
	if len(d.blocks) == 0 || d.end%blockSize == 0 {
		if d.spare == nil {
			d.spare = new([blockSize]T)
		}
		d.blocks, d.spare = append(d.blocks, d.spare), nil
	}
	*d.At(d.end) = item
	d.end++
}

// Pop removes and returns the oldest item.
func (d *Deque[T]) Pop() T {
	var zero T
	slot := d.At(d.first)
	item := *slot
	*slot = zero
	if d.first++; d.first%blockSize == 0 {
		d.spare, d.blocks[0] = d.blocks[0], nil
		d.blocks = d.blocks[1:]
	}
	return item
}
