package member

import (
	"time"

	"github.com/sluice/sluice/gateway/internal/throttle"
	"github.com/sluice/sluice/internal/deque"
	"github.com/sluice/sluice/ratelimit/redis"
)

// grid is how many steps a tally has in one window. Slots within a step count from the last of them.
const grid = 256

// tally is a coarse log of the slots in one window, oldest first.
type tally struct {
	stamps deque.Deque[throttle.Stamp]
	sum    int
}

func (t *tally) add(s throttle.Stamp, span time.Duration) {
	if t.stamps.Len() > 0 {
		last := t.stamps.At(t.stamps.End() - 1)
		step := span/grid + 1
		if s.At/step <= last.At/step {
			last.At = max(last.At, s.At)
			last.Slots += s.Slots
			t.sum += s.Slots
			return
		}
	}
	t.stamps.Push(s)
	t.sum += s.Slots
}

// count drops the slots that have left the window, and returns how many remain.
func (t *tally) count(span, now time.Duration) int {
	for t.stamps.Len() > 0 && t.stamps.Oldest().At+span <= now {
		t.sum -= t.stamps.Pop().Slots
	}
	return t.sum
}

// steadyFor returns how long it is until the count first falls.
func (t *tally) steadyFor(span, now time.Duration) time.Duration {
	if t.count(span, now) == 0 {
		return span
	}
	return t.stamps.Oldest().At + span - now
}

func (t *tally) all(yield func(throttle.Stamp) bool) {
	for n := t.stamps.First(); n < t.stamps.End(); n++ {
		if !yield(*t.stamps.At(n)) {
			return
		}
	}
}

func (t *tally) batches(now time.Duration) (batches []redis.Batch) {
	for s := range t.all {
		batches = append(batches, redis.Batch{Slots: s.Slots, Age: max(now-s.At, 0)})
	}
	return batches
}
