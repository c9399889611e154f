// Package deque holds a first-in, first-out queue whose items keep their numbers.
//
// A short queue is one small ring, so that thousands of them cost little. A long one is a ring of
// blocks, so that millions of items are never copied, and memory goes back as they leave.
package deque

const blockSize = 512

// block holds each of its items at the item's number modulo its length, which is a power of two.
type block[T any] []T

// Deque numbers its items from First up to End. The zero value is empty and starts at 0.
type Deque[T any] struct {
	first, end  uint64
	room        uint64     // End can rise to this without a call of makeRoom
	front, back block[T]   // those of the oldest item and of the newest; the same in a short queue
	blocks      []block[T] // nil in a short queue
	spare       block[T]   // the last one emptied, so that a steady flow allocates nothing
}

// StartAt makes n the number of the next item of an empty queue.
func (d *Deque[T]) StartAt(n uint64) { *d = Deque[T]{first: n, end: n, room: n} }

// First returns the number of the oldest item.
func (d *Deque[T]) First() uint64 { return d.first }

// End returns the number that the next item will get.
func (d *Deque[T]) End() uint64 { return d.end }

// Len returns how many items there are.
func (d *Deque[T]) Len() int { return int(d.end - d.first) }

// At returns the item numbered n, which must be in the queue. The next Push may move it.
func (d *Deque[T]) At(n uint64) *T {
	if d.blocks == nil {
		return &d.front[n&uint64(len(d.front)-1)]
	}
	return &d.blocks[n/blockSize&uint64(len(d.blocks)-1)][n%blockSize]
}

// Oldest is At(First()), but quicker.
func (d *Deque[T]) Oldest() *T { return &d.front[d.first&uint64(len(d.front)-1)] }

// Push adds an item at the end.
func (d *Deque[T]) Push(item T) {
	if d.end == d.room {
		d.makeRoom()
	}
	d.back[d.end&uint64(len(d.back)-1)] = item
	d.end++
}

// TryPush is Push if there is room without further work, as there mostly is. Unlike Push, it is inlined.
func (d *Deque[T]) TryPush(item T) (pushed bool) {
	if d.end == d.room {
		return false
	}
	d.back[d.end&uint64(len(d.back)-1)] = item
	d.end++
	return true
}

// Front returns some of the oldest items, in order: at least one, unless there is none. It is good until the
// queue changes.
func (d *Deque[T]) Front() []T {
	if d.first == d.end {
		return nil
	}
	run := d.front[d.first&uint64(len(d.front)-1):]
	return run[:min(len(run), d.Len())]
}

// Drop removes the first n items of Front.
func (d *Deque[T]) Drop(n int) {
	clear(d.Front()[:n])
	d.first += uint64(n)
	if n > 0 && d.first%blockSize == 0 && d.blocks != nil {
		d.dropBlock()
	}
}

// Pop removes and returns the oldest item.
func (d *Deque[T]) Pop() T {
	var zero T
	slot := d.Oldest()
	item := *slot
	*slot = zero
	d.first++
	if d.first%blockSize == 0 && d.blocks != nil {
		d.dropBlock()
	}
	return item
}

func (d *Deque[T]) makeRoom() {
	switch {
	case d.blocks != nil:
		d.addBlock()
	case d.Len() < len(d.back):
		d.room = d.first + uint64(len(d.back))
	default:
		d.grow()
	}
}

// grow copies a short queue that is full to a ring of twice the size, or to blocks.
func (d *Deque[T]) grow() {
	old := *d
	d.StartAt(old.first)
	if old.Len() < blockSize {
		d.back = make(block[T], max(2*old.Len(), 2))
		d.front = d.back
	} else {
		d.blocks = make([]block[T], 2)
	}
	for n := old.first; n < old.end; n++ {
		d.Push(*old.At(n))
	}
	if d.end == d.room {
		d.makeRoom()
	}
}

// blockOf returns where the block of the item numbered n belongs.
func (d *Deque[T]) blockOf(n uint64) *block[T] {
	return &d.blocks[n/blockSize&uint64(len(d.blocks)-1)]
}

func (d *Deque[T]) addBlock() {
	if *d.blockOf(d.end) != nil {
		d.resizeRing(2 * len(d.blocks))
	}
	d.back = d.spare
	d.spare = nil
	if d.back == nil {
		d.back = make(block[T], blockSize)
	}
	*d.blockOf(d.end) = d.back
	d.front = *d.blockOf(d.first)
	d.room = (d.end/blockSize + 1) * blockSize
}

func (d *Deque[T]) dropBlock() {
	d.spare = d.front
	*d.blockOf(d.first - 1) = nil
	d.front = *d.blockOf(d.first)
	if inUse := d.Len()/blockSize + 1; inUse < len(d.blocks)/8 {
		d.resizeRing(len(d.blocks) / 2)
	}
}

// resizeRing moves the blocks, but not their items.
func (d *Deque[T]) resizeRing(size int) {
	old := *d
	d.blocks = make([]block[T], size)
	for n := d.first / blockSize * blockSize; n < d.end; n += blockSize {
		*d.blockOf(n) = *old.blockOf(n)
	}
}
