package replay

import (
	"context"
	"time"

	"github.com/sluice/sluice/config"
)

// Smallest is the answer to Options.FindLimit.
type Smallest struct {
	P99    time.Duration `json:"p99_ns"` // as asked
	Found  bool          `json:"found"`  // false if even a limit that never binds is too slow
	Max    int           `json:"max,omitempty"`
	Result *Result       `json:"result,omitempty"`
}

func playResized(ctx context.Context, p *plan, size int, per config.Duration) (*Result, error) {
	resized, err := p.resized(size, per)
	if err != nil {
		return nil, err
	}
	return playVirtual(ctx, resized)
}

// findSmallest bisects the size of the first limit: the size found keeps the p99, and one less
// does not.
//
// A small limit must not look quick because it never sends what would have waited longest. So a
// request that is rejected or expires counts as late, as does one that is netted after waiting too
// long, and one that is netted sooner does not count at all. Rejects that a limit which never binds
// would not have spared, such as those of a risk check, do not count either.
func findSmallest(ctx context.Context, p *plan) (*Smallest, error) {
	const unbounded = 1_000_000_000
	per, answer := p.cfg.Venues[0].Limits[0].Per, &Smallest{P99: p.FindLimit}
	best, err := playResized(ctx, p, unbounded, per)
	if err != nil {
		return nil, err
	}
	unavoidable := best.Rejected
	if !keepsP99(best, unavoidable) {
		return answer, nil
	}

	tooSmall, enough, peak := 0, unbounded, 1
	for v, venue := range p.cfg.Venues {
		tooSmall = max(tooSmall, venue.Limits[0].Reserve+venue.Limits[0].Admin)
		peak = max(peak, best.Venues[v].Limits[0].OfferedPeak)
	}
	for enough-tooSmall > 1 {
		size := min((tooSmall+enough)/2, max(peak, 2*tooSmall))
		result, err := playResized(ctx, p, size, per)
		if err != nil {
			return nil, err
		}
		if keepsP99(result, min(unavoidable, result.Rejected)) {
			enough, best = size, result
		} else {
			tooSmall = size
		}
	}
	answer.Found, answer.Max, answer.Result = true, enough, best
	return answer, nil
}

func keepsP99(r *Result, excused int) bool {
	return 100*r.punctual >= 99*(r.Messages-r.withdrawn-excused)
}
