package sim

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/profile"
	"github.com/sluice/sluice/internal/tariff"
	"github.com/sluice/sluice/internal/window"
)

// ThrottleText is the Text(58) of a reject or Logout for exceeding a limit.
const ThrottleText = "Rate limit exceeded"

// Throttle says how a venue limits a session. The zero value limits nothing.
type Throttle struct {
	// Limits apply with their types, weights, by and shared. One with admin set counts session
	// messages too. A reserve is the gateway's own affair, and is ignored.
	Limits   []config.Limit
	Style    Style
	RejectBy RejectBy
	// LogoutAfter is the number of refusals within one window that ends the connection; 0 is never.
	LogoutAfter int
	// Requests lets a replay add a profile's own types, which are then counted and carried out as the
	// standard ones of their kind. They must have the standard's ID fields.
	Requests profile.Requests
}

// Style is a way of counting a limit that has a window. One that has a refill is always a bucket.
type Style string

// The ways in which venues count. The default is Sliding.
const (
	Sliding Style = "sliding" // any stretch of the window's length
	Clock   Style = "clock"   // windows that start at multiples of their length
	First   Style = "first"   // a window opens with the first message after the last one closed
	Bucket  Style = "bucket"  // a token bucket that refills evenly over the window
)

// RejectBy is the message that refuses a request over the limit.
type RejectBy string

// The ways in which venues refuse. The default is ByReport.
const (
	ByReport       RejectBy = "8"  // ExecutionReport, or OrderCancelReject for a cancel or replace
	ByBusiness     RejectBy = "j"  // BusinessMessageReject
	ByThrottleCode RejectBy = "j8" // the same with 380=8, which stock dictionaries lack
	BySession      RejectBy = "3"  // Reject
)

// Validate checks the settings that a user chooses by name or number.
func (t Throttle) Validate() error {
	switch {
	case !slices.Contains([]Style{"", Sliding, Clock, First, Bucket}, t.Style):
		return fmt.Errorf("throttle %q: want sliding, clock, first or bucket", t.Style)
	case !slices.Contains([]RejectBy{"", ByReport, ByBusiness, ByThrottleCode, BySession}, t.RejectBy):
		return fmt.Errorf("reject by %q: want 8, j, j8 or 3", t.RejectBy)
	case t.LogoutAfter < 0:
		return fmt.Errorf("logout after %d refusals: want 0 (never) or more", t.LogoutAfter)
	}
	return nil
}

// Verdict is what the throttle makes of a message.
type Verdict uint8

// A message that is not Accepted is a breach, and takes up no room in any window. The one exception
// is the LoggedOut with which a real venue's dialect ends its day.
const (
	Accepted Verdict = iota
	Refused
	LoggedOut // refused, and one refusal too many
)

// Counts is what a throttle has seen.
type Counts struct {
	Messages int   `json:"messages"` // application messages
	Breaches int   `json:"breaches"`
	Limits   []Use `json:"limits"`
}

// Use is how much of one limit accepted messages took, by their weights.
type Use struct {
	Total int `json:"total"`
	Peak  int `json:"peak"` // in one window
}

// Meter is a throttle by itself, with no book behind it and no answers.
type Meter struct {
	gauges      []gauge
	tariff      *tariff.Tariff
	logoutAfter int
	messages    int
	breaches    int
}

// gauge is one limit, and what one session has taken of it.
type gauge struct {
	config.Limit
	windows  *windows
	refusals window.Sliding
	use      Use
	recent   int             // the peak since the last sample
	prices   []tariff.Charge // of the message being counted
	charges  []charge        // likewise
}

type charge struct {
	window  window.Window
	held, n int
}

// Meter returns a throttle whose shared limits are those of this venue.
func (v *Venue) Meter(t Throttle) *Meter {
	m := &Meter{logoutAfter: t.LogoutAfter, tariff: tariff.New(t.Limits, t.Requests)}
	for _, l := range t.Limits {
		w := v.shared[l.Shared]
		if w == nil {
			w = newWindows(t.Style, l)
		}
		if l.Shared != "" {
			v.shared[l.Shared] = w
		}
		m.gauges = append(m.gauges, gauge{Limit: l, windows: w, refusals: window.Sliding{Per: l.Period()}})
	}
	return m
}

// Counts returns the totals so far.
func (m *Meter) Counts() Counts {
	counts := Counts{Messages: m.messages, Breaches: m.breaches}
	for _, g := range m.gauges {
		counts.Limits = append(counts.Limits, g.use)
	}
	return counts
}

// Sample returns the most that a window of the given limit has held since the last sample.
func (m *Meter) Sample(limit int, at time.Duration) (peak int) {
	g := &m.gauges[limit]
	peak = g.recent
	g.recent = g.windows.fullest(at)
	return peak
}

// Count charges a message to all of its limits or to none. Times must not decrease.
func (m *Meter) Count(msg *fix.Message, at time.Duration) Verdict {
	if !msg.Type().IsSession() {
		m.messages++
	}
	for i := range m.gauges {
		g := &m.gauges[i]
		g.price(msg, at, m.tariff)
		for _, c := range g.charges {
			if c.held+c.n > g.Max {
				return m.refuse(g, at)
			}
		}
	}
	for i := range m.gauges {
		g := &m.gauges[i]
		for _, c := range g.charges {
			c.window.Add(c.n, at)
			g.use.Total += c.n
			g.use.Peak = max(g.use.Peak, c.held+c.n)
			g.recent = max(g.recent, c.held+c.n)
		}
	}
	m.tariff.Accept(msg, at)
	return Accepted
}

func (m *Meter) refuse(g *gauge, at time.Duration) Verdict {
	m.breaches++
	if m.logoutAfter == 0 {
		return Refused
	}
	g.refusals.Add(1, at)
	if g.refusals.Held(at) < m.logoutAfter {
		return Refused
	}
	return LoggedOut
}

// price works out how much msg would take from each of the limit's windows.
func (g *gauge) price(msg *fix.Message, at time.Duration, t *tariff.Tariff) {
	g.windows.prune(at)
	g.prices = t.Price(g.prices[:0], &g.Limit, msg, at)
	g.charges = g.charges[:0]
	for _, price := range g.prices {
		w := g.windows.of(price.Key)
		g.charges = append(g.charges, charge{w, w.Held(at), price.Slots})
	}
}

// windows holds a limit's one window, or its window for each symbol or account.
type windows struct {
	open    func() window.Window
	only    window.Window
	byValue map[string]window.Window
	pruneAt int
}

func newWindow(style Style, l config.Limit) window.Window {
	rate := l.Rate()
	switch per := time.Duration(rate.Per); {
	case style == Bucket || l.IsBucket():
		return &window.Bucket{Refill: rate.Count, Per: per}
	case style == Clock || style == First:
		return &window.Fixed{Per: per, Aligned: style == Clock}
	default:
		return &window.Sliding{Per: per}
	}
}

func newWindows(style Style, l config.Limit) *windows {
	w := &windows{open: func() window.Window { return newWindow(style, l) }}
	if l.By == "" {
		w.only = w.open()
	} else {
		w.byValue = map[string]window.Window{}
	}
	return w
}

func (w *windows) of(key []byte) window.Window {
	if w.only != nil {
		return w.only
	}
	found := w.byValue[string(key)]
	if found == nil {
		found = w.open()
		w.byValue[string(key)] = found
	}
	return found
}

func (w *windows) fullest(at time.Duration) (held int) {
	if w.only != nil {
		return w.only.Held(at)
	}
	// Forgetting the empty windows keeps frequent samples cheap.
	maps.DeleteFunc(w.byValue, func(_ string, each window.Window) bool {
		n := each.Held(at)
		held = max(held, n)
		return n == 0
	})
	return held
}

// prune forgets the empty windows whenever the number of windows has doubled.
func (w *windows) prune(at time.Duration) {
	if len(w.byValue) > w.pruneAt {
		maps.DeleteFunc(w.byValue, func(_ string, each window.Window) bool { return each.Held(at) == 0 })
		w.pruneAt = max(1024, 2*len(w.byValue))
	}
}
