package deque_test

import (
	"math/rand/v2"
	"testing"

	"github.com/sluice/sluice/internal/deque"
)

func TestItemsKeepTheirNumbers(t *testing.T) {
	for _, start := range []uint64{0, 1, 511, 512, 1 << 40} {
		random := rand.New(rand.NewPCG(start, 0))
		var d deque.Deque[uint64]
		d.StartAt(start)
		first, end := start, start
		for range 200 {
			for range random.IntN(1200) {
				d.Push(end)
				end++
			}
			for range min(random.Uint64N(1400), end-first) {
				if got := d.Pop(); got != first {
					t.Fatalf("popped %d, want %d", got, first)
				}
				first++
			}
			if d.First() != first || d.End() != end || d.Len() != int(end-first) {
				t.Fatalf("holds %d from %d to %d, want %d to %d", d.Len(), d.First(), d.End(), first, end)
			}
			for n := first; n < end; n++ {
				if got := *d.At(n); got != n {
					t.Fatalf("item %d is %d", n, got)
				}
			}
		}
	}
}
