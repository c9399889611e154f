package ratelimit

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
)

// key stands for a client's ID: the ID itself with its length, or if that does not fit, 127 bits of
// a keyed hash. So a look-up follows no pointer, and the limiter keeps none of the caller's memory.
// No key is zero.
type key struct{ a, b uint64 }

var (
	seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}
	salt  = key{rand.Uint64(), rand.Uint64()}
)

func keyOf(id string) (k key) {
	switch n := len(id); {
	case n >= 16:
		return key{maphash.String(seeds[0], id), maphash.String(seeds[1], id) | 1<<63}
	case n >= 8:
		k.a = binary.LittleEndian.Uint64([]byte(id))
		k.b = binary.LittleEndian.Uint64([]byte(id[n-8:])) >> (8 * (16 - n))
	default:
		for i := range n {
			k.a = k.a<<8 | uint64(id[i])
		}
	}
	k.b |= uint64(len(id)+1) << 56
	return k
}

// scatter mixes the key's bits. The salt keeps clients from choosing IDs that probe long.
func (k key) scatter() uint64 {
	high, low := bits.Mul64(k.a^salt.a, k.b^salt.b)
	high, low = bits.Mul64(high^low, 0x9e3779b97f4a7c15)
	return high ^ low
}

// row is one client's count.
type row struct {
	key  key
	used int
}

// table counts requests by client, with linear probing. Unlike in a map, a row never moves: the log
// can name it by its place, so an expiry needs no look-up and a decision touches one cache line.
// A Go map in its place takes 1.6 times as long with a million clients, and never shrinks.
type table struct {
	rows   []row // a power of two
	filled int
	most   int // filled rows, before probing gets long
	active int // rows with a positive count
}

// smallTable is a number of rows whose memory does not matter.
const smallTable = 8192

// newTable returns a table that so many clients fill by half at most. A small one is kept four times as
// empty: it is in the cache, so the processor's wrong guess at a second probe is most of a look-up's cost.
func newTable(clients int) table {
	size := 2 << bits.Len(uint(clients-1))
	size = max(size, min(4*size, smallTable))
	t := table{rows: make([]row, size), most: size / 4 * 3}
	if size < smallTable {
		t.most /= 4
	}
	preferHugePages(t.rows)
	return t
}

// tooLargeFor reports whether memory should be given back when there are so few clients. Small tables
// stay, so that ordinary bursts allocate nothing.
func (t *table) tooLargeFor(clients int) bool {
	return len(t.rows) > smallTable && clients < len(t.rows)/8
}

// place returns the index of a client's row, which it fills if there was none. hash is k.scatter().
func (t *table) place(k key, hash uint64) int {
	for i := hash; ; i++ {
		place := int(i & uint64(len(t.rows)-1))
		switch r := &t.rows[place]; {
		case r.key == k:
			return place
		case r.key.b == 0:
			r.key = k
			t.filled++
			return place
		}
	}
}

// charge and refund do not branch on the count: it is often a cache miss away, and the processor
// can wait for several of those at once only while it need not guess.
func (t *table) charge(place int) {
	r := &t.rows[place]
	t.active += 1 - min(r.used, 1)
	r.used++
}

func (t *table) refund(place int) {
	r := &t.rows[place]
	r.used--
	t.active -= 1 - min(r.used, 1)
}

// crowded reports whether probing is getting long, so that the table should be replaced.
func (t *table) crowded() bool {
	return t.filled > t.most
}
