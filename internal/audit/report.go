package audit

import "github.com/sluice/sluice/internal/recording"

// Report is the result of an audit.
type Report struct {
	Sessions []Session       `json:"sessions"`
	Input    recording.Stats `json:"input"`
	Inputs   []string        `json:"inputs"`
	Settings Settings        `json:"settings"`
	TimeZone string          `json:"time_zone"`
	LeftOut  map[string]int  `json:"left_out"` // by type
	Notes    []string        `json:"notes"`
}

// Settings are the flags that decide the result.
type Settings struct {
	Limits    []string `json:"limits"`
	Config    string   `json:"config,omitempty"`
	Worst     int      `json:"worst"`
	Combine   bool     `json:"combine"`
	LogTime   bool     `json:"log_time"`
	DateOrder string   `json:"date_order"`
	Seed      uint64   `json:"seed"`
}

// Session is one direction that holds order messages.
type Session struct {
	Sender        string         `json:"sender"`
	Target        string         `json:"target"`
	Venue         string         `json:"venue,omitempty"` // in the configuration
	Messages      int            `json:"messages"`        // order messages
	Peak          int            `json:"peak"`            // under the first limit
	Breaches      int            `json:"breaches"`        // messages that found any limit's window full
	Resends       int            `json:"resends"`         // among the order messages
	OtherRequests int            `json:"other_requests"`  // no order messages, but counted as the gateway would
	Types         map[string]int `json:"types"`           // of all that is counted
	First         recording.Time `json:"first"`
	Last          recording.Time `json:"last"`
	Limits        []Limit        `json:"limits"`
}

// counted returns the number of messages that took a slot.
func (s *Session) counted() int { return s.Messages + s.OtherRequests }

// Limit is what the windows of one limit held in one session.
type Limit struct {
	Limit       string          `json:"limit"`
	Announced   bool            `json:"announced,omitempty"` // by the venue, in the recording
	Peak        int             `json:"peak"`                // the most slots in any window
	Breaches    int             `json:"breaches"`            // messages that found the window already full
	FirstBreach *recording.Time `json:"first_breach,omitempty"`
	Worst       []Window        `json:"worst"` // the fullest first; no two share a message
}

// Window is the messages from one time to another, both included, that lay in one window.
type Window struct {
	From     recording.Time `json:"from"`
	To       recording.Time `json:"to"`
	Messages int            `json:"messages"`      // by their weights
	Over     int            `json:"over"`          // how many more than the limit allows
	Key      string         `json:"key,omitempty"` // the symbol or account, if the limit is split
}

// Breaches returns the number of messages, in all sessions, that found a window full.
func (r *Report) Breaches() (n int) {
	for _, s := range r.Sessions {
		n += s.Breaches
	}
	return n
}
