// Package intmap holds a hash table whose keys are numbers, or hashes that stand for IDs.
//
// It serves the maps that every order passes through. Beside a Go map it needs two thirds of the room, a
// look-up touches one cache line, and a steady flow of keys that come and go never makes it grow.
package intmap

import "iter"

// Key is a number other than 0, which is never stored.
type Key interface{ ~int | ~uint32 | ~uint64 }

// Map maps keys to values, by linear probing. The zero value is empty.
type Map[K Key, V any] struct {
	whole shard[K, V]
	parts *[shards]shard[K, V] // in place of whole once that is large, so that no growth takes long
	len   int

	fetched K // keeps the compiler from dropping Prefetch
}

const (
	shards     = 256
	splitAt    = 1 << 13
	alwaysKept = 512 // slots
)

type shard[K Key, V any] struct {
	slots []slot[K, V]
	used  int
	most  int // keys that it has room for
}

type slot[K Key, V any] struct {
	key   K // 0 if it is free
	value V
}

func (m *Map[K, V]) shardOf(key K) *shard[K, V] {
	if m.parts == nil {
		return &m.whole
	}
	return &m.parts[uint8(key)]
}

// Len returns how many keys there are.
func (m *Map[K, V]) Len() int { return m.len }

// Get returns a key's value, or the zero value.
func (m *Map[K, V]) Get(key K) (value V) {
	if s := m.shardOf(key); s.used > 0 {
		value = s.slots[s.seek(key)].value
	}
	return value
}

// Put sets a key's value.
func (m *Map[K, V]) Put(key K, value V) {
	if key == 0 {
		return
	}
	s := m.shardOf(key)
	if s.used >= s.most {
		s = m.grow(key)
	}
	place := &s.slots[s.seek(key)]
	if place.key == 0 {
		s.used++
		m.len++
	}
	*place = slot[K, V]{key, value}
}

// Delete removes a key, if it is there.
func (m *Map[K, V]) Delete(key K) {
	s := m.shardOf(key)
	if s.used == 0 {
		return
	}
	if i := s.seek(key); s.slots[i].key != 0 {
		s.vacate(i)
		m.len--
		if len(s.slots) > alwaysKept || m.parts != nil {
			m.shrink(s)
		}
	}
}

// Reserve makes room for so many keys in all, which is far quicker than growing to that size.
func (m *Map[K, V]) Reserve(keys int) {
	if keys < max(splitAt, 2*m.len) {
		return
	}
	next := Map[K, V]{parts: new([shards]shard[K, V])}
	for i := range next.parts {
		const unevenness = 16 // a shard may get this fraction more than its share
		next.parts[i].resize(keys/shards + keys/shards/unevenness)
	}
	m.moveTo(next)
}

// Prefetch starts to load a key's slot into the processor's cache. Look-ups in a large map wait for
// memory one after another, but a run of these waits only once.
func (m *Map[K, V]) Prefetch(key K) {
	if s := m.shardOf(key); len(s.slots) > 0 {
		m.fetched = s.slots[s.home(key)].key
	}
}

// All yields the keys and values in no order. The map must not change meanwhile.
func (m *Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		all := []shard[K, V]{m.whole}
		if m.parts != nil {
			all = m.parts[:]
		}
		for _, s := range all {
			for i := range s.slots {
				if place := &s.slots[i]; place.key != 0 && !yield(place.key, place.value) {
					return
				}
			}
		}
	}
}

// Values yields the values, as All does.
func (m *Map[K, V]) Values() iter.Seq[V] {
	return func(yield func(V) bool) {
		for _, value := range m.All() {
			if !yield(value) {
				return
			}
		}
	}
}

// slotsFor returns how many slots so many keys need. A small shard stays half empty, for speed, and a large
// one only a fifth, for room.
func slotsFor(keys int) int { return keys + max(keys/4, min(keys, 128)) + 2 }

// grow makes room for a key, and returns its shard.
func (m *Map[K, V]) grow(key K) *shard[K, V] {
	if m.parts == nil && m.len >= splitAt {
		m.moveTo(Map[K, V]{parts: new([shards]shard[K, V])})
	}
	s := m.shardOf(key)
	s.resize(withSpare(s.used))
	return s
}

// shrink gives back the room that a burst needed.
func (m *Map[K, V]) shrink(s *shard[K, V]) {
	switch {
	case m.parts != nil && m.len < splitAt/4:
		var joined Map[K, V]
		joined.whole.resize(withSpare(m.len))
		m.moveTo(joined)
	case len(s.slots) > alwaysKept && s.used < len(s.slots)/16:
		s.resize(withSpare(s.used))
	}
}

func (m *Map[K, V]) moveTo(next Map[K, V]) {
	for key, value := range m.All() {
		next.Put(key, value)
	}
	*m = next
}

// withSpare returns how many keys to make room for, when there are so many.
func withSpare(keys int) int { return keys + keys/4 + 4 }

// resize makes room for so many keys.
func (s *shard[K, V]) resize(keys int) {
	old := s.slots
	s.most = keys
	s.slots = make([]slot[K, V], slotsFor(keys))
	for i := range old {
		if key := old[i].key; key != 0 {
			s.slots[s.seek(key)] = old[i]
		}
	}
}

// home returns the slot at which the search for a key starts.
func (s *shard[K, V]) home(key K) int {
	const goldenRatio = 0x9e3779b97f4a7c15 // spreads keys that count up evenly
	return int(uint64(key) * goldenRatio >> 32 * uint64(len(s.slots)) >> 32)
}

// seek returns the slot that holds a key, or the free one where it belongs.
func (s *shard[K, V]) seek(key K) int {
	i := s.home(key)
	for s.slots[i].key != key && s.slots[i].key != 0 {
		i = s.after(i)
	}
	return i
}

// vacate frees a slot. The keys that had to probe past it move up, so that no search ends too soon.
func (s *shard[K, V]) vacate(hole int) {
	for i := s.after(hole); s.slots[i].key != 0; i = s.after(i) {
		if s.distance(s.home(s.slots[i].key), i) >= s.distance(hole, i) {
			s.slots[hole] = s.slots[i]
			hole = i
		}
	}
	s.slots[hole] = slot[K, V]{}
	s.used--
}

func (s *shard[K, V]) after(i int) int {
	if i+1 == len(s.slots) {
		return 0
	}
	return i + 1
}

func (s *shard[K, V]) distance(from, to int) int {
	if to < from {
		return to + len(s.slots) - from
	}
	return to - from
}
