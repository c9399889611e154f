// Package report holds what a replay found, and writes it as text, JSON, HTML and SVG.
package report

import (
	"encoding/json"
	"io"
	"strings"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/recording"
	"github.com/sluice/sluice/internal/replay/timeline"
)

// Report is all that a replay found.
type Report struct {
	Result
	Compared []Result  `json:"compared,omitempty"` // in the order asked
	Smallest *Smallest `json:"smallest_limit,omitempty"`
	WhatIf   []WhatIf  `json:"what_if,omitempty"` // from the tightest limits to the loosest

	Inputs   []string        `json:"inputs"`
	First    recording.Time  `json:"first"` // the time of the first request
	TimeZone string          `json:"time_zone"`
	Live     bool            `json:"live"`
	Settings []Setting       `json:"settings"`
	Input    recording.Stats `json:"input"`
	Notes    []string        `json:"notes,omitempty"`

	IsPaced         bool     `json:"-"` // the flow has been through a limit already
	OpenOrderChecks []string `json:"-"` // the keys of the configured risk checks that go by what is open
}

// Setting is something that the result depends on, under the name of its flag or key.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Result is what one set of limits did to the flow.
type Result struct {
	Limit string `json:"limit"` // the gateway's limits on the venue sessions
	Outcomes
	RejectedFor map[status.Cause]int `json:"rejected_for,omitempty"`
	Breaches    int                  `json:"breaches"` // messages that the venue refused for its limit
	Logouts     int                  `json:"logouts"`
	// WithoutGateway is how many messages the venue would have refused had they gone straight to it.
	WithoutGateway int `json:"breaches_without_gateway"`

	OrderWaits  Waits `json:"order_waits"` // of everything sent but cancels
	CancelWaits Waits `json:"cancel_waits"`
	MostQueued  int   `json:"most_queued"`

	Span       time.Duration `json:"span_ns"` // from the first request to the last
	Strategies []Strategy    `json:"strategies"`
	Venues     []Venue       `json:"venues"`
	Limits     []Limit       `json:"limits"`        // the busiest first
	Moments    []Moment      `json:"worst_moments"` // in order of time

	OtherCauses []OtherCause `json:"other_causes,omitempty"` // the costliest first

	IsTooCoarse bool            `json:"-"` // the recording's times are, for these limits
	Steps       *timeline.Steps `json:"-"` // nil unless charts were asked for
}

// The tracks of Result.Steps. Each limit has two more.
const (
	QueueTrack = iota
	OrderWaitTrack
	CancelWaitTrack
	NettedTrack // within one second, as are the next two
	ExpiredTrack
	RejectedTrack
	FirstLimitTrack
)

// Outcomes counts requests by what became of them. The last four add up to the first.
type Outcomes struct {
	Messages int `json:"messages"`
	Sent     int `json:"sent"`
	Rejected int `json:"rejected"`
	Expired  int `json:"expired"`
	Netted   int `json:"netted"` // an order and its cancel that met in the queue, or a replace that was overtaken
}

// Add counts others too.
func (o *Outcomes) Add(others Outcomes) {
	o.Messages += others.Messages
	o.Sent += others.Sent
	o.Rejected += others.Rejected
	o.Expired += others.Expired
	o.Netted += others.Netted
}

// Lost is how many requests the gateway turned away.
func (o Outcomes) Lost() int { return o.Expired + o.Rejected }

// Waits describes the time from submission to sending, to three significant digits.
type Waits struct {
	Count int           `json:"count"`
	P50   time.Duration `json:"p50_ns"`
	P99   time.Duration `json:"p99_ns"`
	Most  time.Duration `json:"max_ns"`
}

// Strategy is one strategy's share.
type Strategy struct {
	Name string `json:"name"`
	Outcomes
	MostWait time.Duration `json:"max_wait_ns"`
	InTime   int           `json:"sent_in_time,omitempty"` // within the wait that a limit is sought for
	Prices   *Prices       `json:"price_ages,omitempty"`   // nil unless it replaced orders
}

// Prices says how long ago a strategy had submitted the prices of the orders that it replaced.
type Prices struct {
	Leaving Waits `json:"leaving"` // as each replace left
	Resting Waits `json:"resting"` // at the venue, by time, up to the outcome of each order's last replace
}

// Venue is what one venue session saw.
type Venue struct {
	Name           string `json:"name"`
	Messages       int    `json:"messages"`
	Breaches       int    `json:"breaches"`
	WithoutGateway int    `json:"breaches_without_gateway"`
	Fills          int    `json:"fills"`
	Limits         []Use  `json:"limits"` // those that it enforces
}

// Use is how full a limit was. A shared limit's figures are those of all its sessions together.
type Use struct {
	Limit       string `json:"limit"`
	OfferedPeak int    `json:"offered_peak"` // the most that strategies submitted in one window
	Peak        int    `json:"peak"`         // the most that went through in one window
	// Used is the share of the whole run's budget that was spent. A limit by symbol or account has none.
	Used *float64 `json:"budget_used,omitempty"`
}

// Keeper says who holds the flow to a limit.
type Keeper string

// Only the gateway keeps a strategy's own limit. Both keep a venue's, unless the venue was given other limits.
const (
	Both        Keeper = "both"
	GatewayOnly Keeper = "gateway"
	VenueOnly   Keeper = "venue"
)

// Limit is one limit in force, and what it did.
type Limit struct {
	Use
	Venues   []string        `json:"venues,omitempty"`   // the sessions that it counts
	Strategy string          `json:"strategy,omitempty"` // or the strategy whose own limit it is
	KeptBy   Keeper          `json:"kept_by"`
	Max      int             `json:"max"`
	Per      config.Duration `json:"-"`
	IsBucket bool            `json:"-"`
	Reserve  int             `json:"reserve"` // the most that it keeps for cancels
	Toll

	Index        int `json:"-"` // among the plan's limits in force
	OfferedTrack int `json:"-"`
	SentTrack    int `json:"-"`
}

// Title names the limit and its owner: "50/1s of venue east".
func (l *Limit) Title() string { return l.Limit + " of " + l.owner() }

func (l *Limit) owner() string {
	if l.Strategy != "" {
		return "strategy " + l.Strategy
	}
	owner := "venue "
	if len(l.Venues) > 1 {
		owner = "venues "
	}
	owner += list(l.Venues)
	switch l.KeptBy {
	case GatewayOnly:
		return owner + " (gateway only)"
	case VenueOnly:
		return owner + " (venue only)"
	default:
		return owner
	}
}

// Held counts the requests that did not leave at once, by what became of them.
type Held struct {
	Delayed  int `json:"delayed"` // sent after a wait
	Netted   int `json:"netted"`
	Expired  int `json:"expired"`
	Rejected int `json:"rejected"`
}

// Add counts others too.
func (h *Held) Add(others Held) {
	h.Delayed += others.Delayed
	h.Netted += others.Netted
	h.Expired += others.Expired
	h.Rejected += others.Rejected
}

// Lost is how many of them the gateway turned away.
func (h Held) Lost() int { return h.Expired + h.Rejected }

// Unsent is how many of them never reached the venue.
func (h Held) Unsent() int { return h.Lost() + h.Netted }

// Total is how many they are.
func (h Held) Total() int { return h.Unsent() + h.Delayed }

// Toll is what a limit or another cause held up, in all and by strategy.
type Toll struct {
	Held
	Strategies []HeldOf `json:"strategies,omitempty"`
}

// Charge adds one strategy's share.
func (t *Toll) Charge(share HeldOf) {
	t.Add(share.Held)
	t.Strategies = append(t.Strategies, share)
}

// OtherCause is something that kept requests from being sent, and is no limit.
type OtherCause struct {
	Cause status.Cause `json:"cause"`
	Toll
}

// The other causes that are not those of the gateway's rejects.
const (
	Outage    status.Cause = "outage"
	OtherWait status.Cause = "other wait"
	Needless  status.Cause = "needless"
)

// HeldOf is what a limit or another cause did to one strategy.
type HeldOf struct {
	Name string `json:"name"`
	Held
}

// Moment is a short stretch in which requests were held up or lost.
type Moment struct {
	Rank int            `json:"rank"` // 1 is the worst
	From recording.Time `json:"from"`
	To   recording.Time `json:"to"`
	Held
	MostWait time.Duration `json:"max_wait_ns"`     // of what was sent
	Limit    string        `json:"limit,omitempty"` // the title of the one that cost most
	Cause    status.Cause  `json:"cause,omitempty"` // in its place, if that was no limit
}

// Surroundings is the moment with a little of the time before and after it.
func (m Moment) Surroundings() timeline.Stretch {
	return timeline.Stretch{From: time.Duration(m.From) - time.Second, To: time.Duration(m.To) + 2*time.Second}
}

// WhatIf is one set of limits beside others.
type WhatIf struct {
	Label   string `json:"label"` // what differs from the present limits
	Present bool   `json:"present"`
	Advised bool   `json:"advised"`
	Outcomes
	Breaches    int   `json:"breaches"`
	OrderWaits  Waits `json:"order_waits"`
	CancelWaits Waits `json:"cancel_waits"`
}

// Smallest is the answer to the search for a limit.
type Smallest struct {
	P99   time.Duration `json:"p99_ns"` // as asked
	Found bool          `json:"found"`
	Max   int           `json:"max,omitempty"`
	Label string        `json:"label,omitempty"`  // as in WhatIf
	Why   string        `json:"reason,omitempty"` // if none was found
	// Margin, if set, is the wider margin without which the size could breach.
	Margin time.Duration `json:"margin_ns,omitempty"`
	// Venues are the sessions that were all given the one size, if they have separate limits.
	Venues   []string `json:"venues,omitempty"`
	NeededBy []string `json:"needed_by,omitempty"` // those of them that fail with one less
	// Excused is how many requests are not sent even with no limit at all, and so are left out.
	Excused int     `json:"excused"`
	Result  *Result `json:"result,omitempty"`
}

// WriteJSON writes the report as one line, with its conclusions in words too.
func (r *Report) WriteJSON(w io.Writer) error {
	return json.NewEncoder(w).Encode(struct {
		*Report
		Lost     int      `json:"lost"`
		Verdict  string   `json:"verdict"`
		Doubts   []string `json:"doubts,omitempty"`
		Findings []string `json:"findings"`
	}{r, r.Lost(), strings.Join(r.verdict(), " "), r.doubts(), append(r.findings(), r.advice()...)})
}
