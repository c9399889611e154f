package journal

import (
	"maps"
	"math"
	"math/rand/v2"
	"testing"
)

// The updates, laid over a snapshot, must give what the same changes give in a map.
func TestUpdatesKeepTheLastChangeOfEachRecord(t *testing.T) {
	const inSnapshot = 50
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		us := updates{inSnapshot: inSnapshot}
		got := map[uint64]int64{}
		for id := range uint64(inSnapshot) {
			got[id] = -1
		}
		want := maps.Clone(got)
		newest := random.Uint64N(2 * inSnapshot)
		for step := range int64(1500) {
			newest += random.Uint64N(3)
			u := update{id: newest - random.Uint64N(min(newest+1, 1<<random.IntN(10))), offset: step}
			want[u.id] = step
			if random.IntN(2) == 0 {
				u.length = -1
				delete(want, u.id)
			}
			us.add(u)
			if seed%2 == 1 && step%100 == 0 {
				us.trim(newest / 2)
			}
		}

		cursor, next := us.cursor(), uint64(0)
		for u := cursor.takeUpTo(math.MaxUint64); u != nil; u = cursor.takeUpTo(math.MaxUint64) {
			if u.id < next {
				t.Fatalf("seed %d: record %d is out of order", seed, u.id)
			}
			next = u.id + 1
			got[u.id] = u.offset
			if u.deletes() {
				delete(got, u.id)
			}
		}
		for _, records := range []map[uint64]int64{got, want} {
			maps.DeleteFunc(records, func(id uint64, _ int64) bool { return id < us.floor })
		}
		if !maps.Equal(got, want) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}
