package intmap_test

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/sluice/sluice/internal/intmap"
)

// Each run fills the map until it has split, and empties it until it has joined, twice.
func TestAgreesWithGoMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var count uint64
	for name, newKey := range map[string]func() uint64{
		"hashes":      random.Uint64,
		"counting up": func() uint64 { count++; return count },
		"one shard":   func() uint64 { count++; return count << 8 },
		"repeated":    func() uint64 { return 1 + random.Uint64N(30_000) },
	} {
		var m intmap.Map[uint64, int]
		want := map[uint64]int{}
		var keys []uint64
		for _, goal := range []int{20_000, 100, 20_000, 0} {
			m.Reserve(goal * random.IntN(2))
			for step := 1; len(keys) != goal; step++ {
				key := newKey()
				if grows := (len(keys) < goal) == (random.IntN(4) > 0); grows || len(keys) == 0 {
					keys = append(keys, key)
					m.Put(key, step)
					want[key] = step
				} else {
					i := random.IntN(len(keys))
					key = keys[i]
					keys[i] = keys[len(keys)-1]
					keys = keys[:len(keys)-1]
					m.Delete(key)
					delete(want, key)
				}
				if m.Get(key) != want[key] || m.Len() != len(want) {
					t.Fatalf("%s: key %d has %d of %d, want %d of %d", name, key, m.Get(key), m.Len(), want[key], len(want))
				}
			}
			for key, value := range want {
				if m.Get(key) != value {
					t.Fatalf("%s: key %d is lost", name, key)
				}
			}
			if !maps.Equal(maps.Collect(m.All()), want) {
				t.Fatalf("%s: All differs at %d keys", name, goal)
			}
		}
	}
}

func TestZeroIsNeverStored(t *testing.T) {
	var m intmap.Map[int, string]
	m.Put(1, "one")
	m.Put(0, "zero")
	m.Delete(0)
	if m.Get(0) != "" || m.Len() != 1 {
		t.Errorf("key 0 has %q, of %d keys", m.Get(0), m.Len())
	}
}

func TestSteadyFlowAllocatesNothing(t *testing.T) {
	const held = 1000
	var m intmap.Map[int, int]
	key := 0
	flow := func() {
		for range 10 * held {
			key++
			m.Put(key, key)
			m.Delete(key - held)
		}
	}
	if n := testing.AllocsPerRun(3, flow); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
