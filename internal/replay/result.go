package replay

import (
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway/status"
)

// Result is what one set of limits did to the flow.
type Result struct {
	Limit string `json:"limit"` // the gateway's limits on the first venue session
	Outcomes
	RejectedFor map[status.Cause]int `json:"rejected_for,omitempty"`
	Breaches    int                  `json:"breaches"` // messages that the venue refused for its limit
	Logouts     int                  `json:"logouts"`
	// WithoutGateway is how many messages the venue would have refused had they gone straight to it.
	WithoutGateway int `json:"breaches_without_gateway"`

	OrderWaits  Waits `json:"order_waits"` // of everything sent but cancels
	CancelWaits Waits `json:"cancel_waits"`
	MostQueued  int   `json:"most_queued"`

	Span       time.Duration    `json:"span_ns"` // from the first request to the last
	Strategies []StrategyResult `json:"strategies"`
	Venues     []VenueResult    `json:"venues"`

	punctual, withdrawn int // sent, and netted, within Options.FindLimit
	timeline            *timeline
}

// Outcomes counts requests by what became of them. The last four add up to the first.
type Outcomes struct {
	Messages int `json:"messages"`
	Sent     int `json:"sent"`
	Rejected int `json:"rejected"`
	Expired  int `json:"expired"`
	Netted   int `json:"netted"` // an order that was cancelled while it waited, and its cancel
}

// Waits describes the time from submission to sending, to three significant digits.
type Waits struct {
	Count int           `json:"count"`
	P50   time.Duration `json:"p50_ns"`
	P99   time.Duration `json:"p99_ns"`
	Most  time.Duration `json:"max_ns"`
}

// StrategyResult is one strategy's share.
type StrategyResult struct {
	Name string `json:"name"`
	Outcomes
	MostWait time.Duration `json:"max_wait_ns"`
}

// VenueResult is what one venue session saw.
type VenueResult struct {
	Name           string        `json:"name"`
	Messages       int           `json:"messages"`
	Breaches       int           `json:"breaches"`
	WithoutGateway int           `json:"breaches_without_gateway"`
	Fills          int           `json:"fills"`
	Limits         []LimitResult `json:"limits"`
}

// LimitResult is the use of one limit that the venue enforces.
type LimitResult struct {
	Limit       string `json:"limit"`
	OfferedPeak int    `json:"offered_peak"` // the most that strategies submitted in one window
	Peak        int    `json:"peak"`         // the most that the venue accepted in one window
	// Used is the share of the whole run's budget that was spent. A limit by symbol or account has none.
	Used *float64 `json:"budget_used,omitempty"`
}

// budgetUsed divides what was taken by the most that a limit lets through in a span of time.
func budgetUsed(l config.Limit, taken int, span time.Duration) *float64 {
	if l.By != "" {
		return nil
	}
	return new(float64(taken) / float64(l.Max) / float64(span/time.Duration(l.Per)+1))
}
