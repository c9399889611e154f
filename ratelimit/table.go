package ratelimit

import "hash/maphash"

// row is one client's count. A zero hash marks a row that was never filled.
type row struct {
	id   string
	hash uint64
	used int
}

// table counts requests by client, with linear probing. Unlike in a map, a row never moves: the log
// can name it by its place, so an expiry needs no look-up and a decision touches one cache line.
// The seed keeps clients from choosing IDs that collide; no answer depends on it.
type table struct {
	rows   []row // a power of two
	seed   maphash.Seed
	filled int
	active int // rows with a positive count
}

func newTable(rows int) table {
	return table{rows: make([]row, rows), seed: maphash.MakeSeed()}
}

// place returns the index of id's row, which it fills if there was none.
func (t *table) place(id string) int {
	const filledBit = 1 << 63
	hash := maphash.Comparable(t.seed, id) | filledBit
	for i := hash; ; i++ {
		place := int(i & uint64(len(t.rows)-1))
		switch r := &t.rows[place]; {
		case r.hash == hash && r.id == id:
			return place
		case r.hash == 0:
			r.id, r.hash = id, hash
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
	return t.filled > len(t.rows)/4*3
}
