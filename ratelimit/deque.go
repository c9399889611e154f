package ratelimit

import (
	"math/bits"
	"time"
)

// worthShrinking reports whether room for that many items should be given back when so few are
// needed. Small rooms stay, so that ordinary bursts allocate nothing.
func worthShrinking(room, needed int) bool {
	return room > 4096 && needed < room/8
}

// roomFor returns a power of two that holds n items twice over.
func roomFor(n int) int {
	return 2 << bits.Len(uint(max(n, 1)-1))
}

// entry is something that was accepted at ts.
type entry[T any] struct {
	ts    time.Duration
	value T
}

// deque holds the entries of one window, oldest first. Its ring is a power of two that doubles when
// full, so pushing and popping are amortised O(1). The zero value is empty and holds no memory.
type deque[T any] struct {
	ring       []entry[T]
	head, size int
}

// at returns the i-th oldest entry.
func (d *deque[T]) at(i int) *entry[T] {
	return &d.ring[(d.head+i)&(len(d.ring)-1)]
}

func (d *deque[T]) push(ts time.Duration, value T) {
	if d.size == len(d.ring) {
		d.resize(roomFor(d.size))
	}
	*d.at(d.size) = entry[T]{ts, value}
	d.size++
}

// expired reports whether the oldest entry lies outside (now-window, now]. The age is unsigned
// because two timestamps can be further apart than a Duration holds.
func (d *deque[T]) expired(now, window time.Duration) bool {
	return d.size > 0 && uint64(now-d.ring[d.head].ts) >= uint64(window)
}

func (d *deque[T]) pop() T {
	value := d.ring[d.head].value
	d.head = (d.head + 1) & (len(d.ring) - 1)
	d.size--
	return value
}

// trim gives back the room that a past burst needed.
func (d *deque[T]) trim() {
	if worthShrinking(len(d.ring), d.size) {
		d.resize(roomFor(d.size))
	}
}

// resize moves the entries to a ring of n.
func (d *deque[T]) resize(n int) {
	ring := make([]entry[T], n)
	for i := range d.size {
		ring[i] = *d.at(i)
	}
	d.ring, d.head = ring, 0
}
