package sim

// queue is a first-in, first-out ring that grows as needed and reuses its cells.
type queue[T any] struct {
	cells     []T // the length is a power of two
	head, len int
}

// push adds a cell and returns it, still holding whatever it held last.
func (q *queue[T]) push() *T {
	if q.len == len(q.cells) {
		grown := make([]T, max(4, 2*q.len))
		copy(grown[copy(grown, q.cells[q.head:]):], q.cells[:q.head])
		q.cells, q.head = grown, 0
	}
	q.len++
	return &q.cells[(q.head+q.len-1)&(len(q.cells)-1)]
}

func (q *queue[T]) front() *T { return &q.cells[q.head] }

// pop removes the oldest cell, which stays valid until the next push.
func (q *queue[T]) pop() *T {
	cell := q.front()
	q.head = (q.head + 1) & (len(q.cells) - 1)
	q.len--
	return cell
}
