package heap_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice/sluice/gateway/internal/heap"
)

func TestItYieldsAsAStableSortWould(t *testing.T) {
	type item struct {
		key    int64
		serial int
	}
	var h heap.Heap[int64, int]
	var model []item
	random := rand.New(rand.NewPCG(1, 2))
	for serial := range 5000 {
		if len(model) == 0 || random.IntN(5) < 3 {
			key := random.Int64N(20)
			h.Push(key, serial)
			model = append(model, item{key, serial})
			slices.SortStableFunc(model, func(a, b item) int { return cmp.Compare(a.key, b.key) })
			continue
		}
		if key, value := h.Pop(); (item{key, value}) != model[0] {
			t.Fatalf("got %d, %d, want %v", key, value, model[0])
		}
		model = model[1:]
	}
}
