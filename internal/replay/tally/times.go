package tally

import (
	"slices"
	"time"

	"github.com/sluice/sluice/internal/replay/plan"
)

// times notes how finely the requests are timed.
type times struct {
	last         []time.Duration // by venue session
	hasFractions bool            // of a second, in any time
	hasTies      bool            // requests to one venue session with the same time
}

func newTimes(p *plan.Plan) times {
	return times{last: slices.Repeat([]time.Duration{p.Start() - 1}, len(p.Gateway.Venues))}
}

func (t *times) add(venue int, at time.Duration) {
	t.hasFractions = t.hasFractions || at%time.Second != 0
	t.hasTies = t.hasTies || at == t.last[venue]
	t.last[venue] = at
}

// areTooCoarse reports whether times without fractions have made bursts in a window of a second or less.
func (t *times) areTooCoarse(limits []plan.Limit) bool {
	isShort := func(l plan.Limit) bool { return l.Period() <= time.Second }
	return t.hasTies && !t.hasFractions && slices.ContainsFunc(limits, isShort)
}
