package kraken

import (
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/window"
	"github.com/sluice/sluice/sim/internal/book"
)

// tier is a client's level of limits, each of which holds for one pair.
type tier struct {
	threshold  int
	decay      int // in 100 seconds
	openOrders int
}

var (
	tierNames = []string{"starter", "intermediate", "pro"}
	tiers     = []tier{{60, 100, 60}, {125, 234, 80}, {180, 375, 225}}
)

// ageCosts is what a request adds to the counter, beyond its fixed count, if its order was entered
// or amended less than so long ago.
var ageCosts = []struct {
	under         time.Duration
	amend, cancel int
}{
	{5 * time.Second, 3, 8},
	{10 * time.Second, 2, 6},
	{15 * time.Second, 1, 5},
	{45 * time.Second, 0, 4},
	{90 * time.Second, 0, 2},
	{300 * time.Second, 0, 1},
}

// costs returns the two parts of a request's cost. Its order is nil if it is new or unknown.
func costs(t fix.Type, o *book.Order, now time.Duration) (fixed, byAge int) {
	if t != fix.OrderCancelRequest {
		fixed = 1
	}
	for _, row := range ageCosts {
		switch {
		case o == nil || now-o.Changed >= row.under:
		case t == fix.OrderCancelRequest:
			return fixed, row.cancel
		default:
			return fixed, row.amend
		}
	}
	return fixed, 0
}

// charge adds an order, amend or cancel to the counter of its pair, and reports whether it fits.
// The fixed count is added even if it does not: Kraken applies that on receipt.
func (s *session) charge(m *fix.Message, o *book.Order) bool {
	counter := s.account.counter(string(m.Get(fix.Symbol)))
	fixed, byAge := costs(m.Type(), o, s.Now())
	if counter.Admit(fixed+byAge, s.Now()) {
		return true
	}
	counter.Window.Add(fixed, s.Now())
	s.Breaches++
	s.reject(m, otherReason, "EOrder:Rate limit exceeded")
	return false
}

func (a *account) counter(pair string) *window.Limit {
	if a.counters[pair] == nil {
		a.counters[pair] = &window.Limit{Max: a.threshold, Window: &window.Bucket{Refill: a.decay, Per: 100 * time.Second}}
	}
	return a.counters[pair]
}

// Limits gives the counters of all pairs as one.
func (s *session) Limits() []window.Use {
	var all window.Use
	for _, counter := range s.account.counters {
		all.Total += counter.Use.Total
		all.Peak = max(all.Peak, counter.Use.Peak)
	}
	return []window.Use{all}
}
