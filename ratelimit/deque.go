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

// entry is something that was accepted at ts: a number of slots, or a client's place.
type entry struct {
	ts    time.Duration
	value int
}

// expired reports whether e lies outside (now-window, now]. The age is unsigned because two
// timestamps can be further apart than a Duration holds.
func (e *entry) expired(r *rule) bool {
	return uint64(r.now-e.ts) >= uint64(r.window)
}

// deque holds the entries of one window, oldest first. Its ring is a power of two that doubles when
// full, so pushing and popping are amortised O(1). The zero value is empty and holds no memory.
type deque struct {
	ring       []entry
	head, size int
}

// at returns the i-th oldest entry.
func (d *deque) at(i int) *entry {
	return &d.ring[(d.head+i)&(len(d.ring)-1)]
}

// push adds the newest entry to a deque that fits.
func (d *deque) push(e entry) {
	*d.at(d.size) = e
	d.size++
}

// expired reports whether there are n entries that r no longer counts.
func (d *deque) expired(n int, r *rule) bool {
	return d.size >= n && d.at(n-1).expired(r)
}

func (d *deque) pop() int {
	value := d.ring[d.head&(len(d.ring)-1)].value // d.at(0) would keep evict from being inlined
	d.head++
	d.size--
	return value
}

// fits reports whether the ring has room for a push, and not far too much. If not, refit is due.
// The caller does that, which keeps every common step small enough to be inlined.
func (d *deque) fits() bool {
	return d.size < len(d.ring) && !worthShrinking(len(d.ring), d.size)
}

// refit moves the entries to a ring that suits their number.
func (d *deque) refit() {
	ring := make([]entry, roomFor(d.size))
	for i := range d.size {
		ring[i] = *d.at(i)
	}
	d.ring, d.head = ring, 0
}
