package bisect_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/sluice/sluice/internal/replay/bisect"
)

var wide = bisect.Range{Enough: 1_000_000_000, Likely: 300}

func noStep(_, _, _ int) {}

func TestOneAnswerWhateverTheWorkers(t *testing.T) {
	for seed := range uint64(100) {
		// Around the answer, a larger size is not always better.
		isEnough := func(size int) bool { return size > rand.New(rand.NewPCG(seed, uint64(size))).IntN(50)+10*int(seed) }
		var first int
		for _, workers := range []int{1, 2, 3, 16} {
			try := func(_ context.Context, size int) (bool, error) { return isEnough(size), nil }
			size, err := bisect.Search{Workers: workers, Try: try, Step: noStep}.Smallest(t.Context(), wide)
			if workers == 1 {
				first = size
			}
			if err != nil || size != first || !isEnough(size) || isEnough(size-1) {
				t.Fatalf("seed %d, %d workers: %d, %v; one worker found %d", seed, workers, size, err, first)
			}
		}
	}
}

func TestAllWorkersTryAtOnce(t *testing.T) {
	const workers = 4
	var started sync.WaitGroup
	started.Add(workers)
	stop := errors.New("stop")
	try := func(ctx context.Context, size int) (bool, error) {
		started.Done()
		started.Wait()
		if size != wide.Likely {
			<-ctx.Done()
		}
		return false, stop
	}
	if _, err := (bisect.Search{Workers: workers, Try: try, Step: noStep}).Smallest(t.Context(), wide); !errors.Is(err, stop) {
		t.Error(err)
	}
}
