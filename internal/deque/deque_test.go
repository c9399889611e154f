package deque_test

import (
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/sluice/sluice/internal/deque"
)

func TestItemsKeepTheirNumbers(t *testing.T) {
	for _, start := range []uint64{0, 1, 200, 511, 512, 1<<40 - 3} {
		random := rand.New(rand.NewPCG(start, 0))
		var d deque.Deque[uint64]
		d.StartAt(start)
		first, end := start, start
		for round := range 300 {
			burst := 2 << (round / 20) // from a short queue to one of many blocks
			for range random.IntN(burst) {
				if round%2 == 0 || !d.TryPush(end) {
					d.Push(end)
				}
				end++
			}
			for front := d.Front(); round%3 == 0 && len(front) > 0 && random.IntN(4) > 0; front = d.Front() {
				n := min(random.IntN(2*len(front)), len(front))
				for _, got := range front[:n] {
					if got != first {
						t.Fatalf("the front has %d, want %d", got, first)
					}
					first++
				}
				d.Drop(n)
			}
			for range min(random.Uint64N(uint64(burst+burst/4)), end-first) {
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

// memory returns the bytes that are in use, and all that were ever allocated.
func memory() (held, allocated int) {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc), int(m.TotalAlloc)
}

func TestAShortQueueStaysSmallHoweverManyPassThrough(t *testing.T) {
	queues := make([]deque.Deque[uint64], 1000)
	_, before := memory()
	for i := range queues {
		for n := range uint64(2000) {
			queues[i].Push(n)
			if n >= 3 {
				queues[i].Pop()
			}
		}
	}
	if _, after := memory(); (after-before)/len(queues) > 64 {
		t.Errorf("each queue of four items allocated %d bytes", (after-before)/len(queues))
	}
}

func TestALongQueueIsNeverCopiedAndGivesItsMemoryBack(t *testing.T) {
	const items, itemSize = 3_000_000, 8
	var d deque.Deque[uint64]
	heldBefore, before := memory()
	for n := range uint64(items) {
		d.Push(n)
	}
	if _, after := memory(); after-before > items*itemSize*105/100 {
		t.Errorf("%d bytes of items allocated %d", items*itemSize, after-before)
	}
	for d.Len() > 1 {
		d.Pop()
	}
	if held, _ := memory(); held-heldBefore > 64<<10 {
		t.Errorf("one item holds %d bytes", held-heldBefore)
	}
	if last := d.Pop(); last != items-1 {
		t.Errorf("the last item is %d", last)
	}
}
