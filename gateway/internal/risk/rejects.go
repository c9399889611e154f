package risk

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/deque"
)

// runEndsAfter is how long a strategy must go without a risk reject for the next to start a new run.
const runEndsAfter = 10 * time.Second

// rejects follows a strategy's risk rejects.
type rejects struct {
	times   deque.Deque[time.Duration] // of those that count towards halt_after
	runEnds time.Duration
}

// Rejected notes that a request has failed a check on arrival. It reports whether that is the first of a
// run, and if halt_after now halts the strategy, why.
func (c *Checker) Rejected(cause error) (isFirst bool, haltFor string) {
	r := &c.rejects
	now := c.market.clock.Now()
	isFirst = now >= r.runEnds
	r.runEnds = now + runEndsAfter

	most := c.cfg.HaltAfter
	if most == nil {
		return isFirst, ""
	}
	for r.times.Len() > 0 && *r.times.Oldest() <= now-time.Duration(most.Within) {
		r.times.Pop()
	}
	r.times.Push(now)
	if r.times.Len() < most.Count {
		return isFirst, ""
	}
	*r = rejects{} // so that a resume starts afresh
	return isFirst, fmt.Sprintf("%s %s was reached; the last risk reject: %v", status.HaltAfter, most, cause)
}

// recent counts the rejects within a time.
func (r *rejects) recent(now, within time.Duration) (count int) {
	for n := r.times.End(); n > r.times.First() && *r.times.At(n - 1) > now-within; n-- {
		count++
	}
	return count
}
