package timeline_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/replay/timeline"
)

func TestPeaksStayInPlaceInBoundedMemory(t *testing.T) {
	const fine, cells = 10 * time.Millisecond, 100
	detailed := []timeline.Stretch{{From: 500 * time.Second, To: 505 * time.Second}}
	var peak int
	r := timeline.New(0, timeline.Options{
		Tracks: 1, Fine: fine, Cells: cells,
		Detailed: func() []timeline.Stretch { return detailed },
		Sample: func(_ time.Duration, peaks []int) {
			peaks[0] = peak
			peak = 0
		},
	})
	random := rand.New(rand.NewPCG(1, 2))
	var times []time.Duration
	var values []int
	for now := time.Duration(0); now < time.Hour; now += time.Duration(random.Int64N(int64(5 * fine))) {
		if now > 20*time.Minute {
			now = max(now, 40*time.Minute)
		}
		value := 1 + random.IntN(1_000_000)
		r.Advance(now)
		peak = max(peak, value)
		times = append(times, now)
		values = append(values, value)
	}
	steps := r.Finish(detailed)

	if len(steps.Edges) > 2*cells+500 {
		t.Errorf("%d steps", len(steps.Edges))
	}
	for i, got := range steps.Tracks[0] {
		from, to := steps.Edges[i], steps.Edges[i+1]
		first, _ := slices.BinarySearch(times, from)
		end, _ := slices.BinarySearch(times, to)
		want := slices.Max(append([]int{0}, values[first:end]...))
		longest := steps.Coarse
		if from < detailed[0].To && to > detailed[0].From {
			longest = fine
		}
		if got != want || got > 0 && to-from > longest {
			t.Fatalf("from %v to %v: got %d, want %d", from, to, got, want)
		}
	}
}
