// Package audit tells what the windows of a rate limit held in recorded flow, by the recording's
// own times and with no gateway in between.
package audit

import (
	"context"
	"errors"
	"io"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/recording"
)

// Options say what to count.
type Options struct {
	// Limits holds at least one limit. Only Max and Per count: every order message weighs 1.
	Limits []config.Limit
	// Worst is how many of the fullest windows to name for each session and limit.
	Worst int
	// Combine counts all senders to one target as one session, whose sender is "*".
	Combine bool
}

// Report is the result of an audit.
type Report struct {
	Sessions []Session       `json:"sessions"`
	Input    recording.Stats `json:"input"`
}

// Session is one direction that holds order messages.
type Session struct {
	Sender   string         `json:"sender"`
	Target   string         `json:"target"`
	Messages int            `json:"messages"`
	Peak     int            `json:"peak"`     // under the first limit
	Breaches int            `json:"breaches"` // messages that found any limit's window full
	Resends  int            `json:"resends"`
	First    recording.Time `json:"first"`
	Last     recording.Time `json:"last"`
	Limits   []Limit        `json:"limits"`
}

// Limit is what the windows of one limit held in one session.
type Limit struct {
	Limit       string          `json:"limit"`
	Peak        int             `json:"peak"`     // the most messages in any window
	Breaches    int             `json:"breaches"` // messages that found the window already full
	FirstBreach *recording.Time `json:"first_breach,omitempty"`
	Worst       []Window        `json:"worst"` // the fullest first; no two share a message
}

// Window is the messages from one time to another, both included, that lay in one window.
type Window struct {
	From     recording.Time `json:"from"`
	To       recording.Time `json:"to"`
	Messages int            `json:"messages"`
	Over     int            `json:"over"` // how many more than the limit allows
}

// Breaches returns the number of messages, in all sessions, that found a window full.
func (r *Report) Breaches() (n int) {
	for _, s := range r.Sessions {
		n += s.Breaches
	}
	return n
}

// Run audits a recording.
func Run(ctx context.Context, rec *recording.Recording, opts Options) (*Report, error) {
	if len(opts.Limits) == 0 {
		return nil, errors.New("an audit needs a limit, such as --limit 50/1s")
	}
	tallies, bySession := newTallies(rec.Sessions, opts)
	events := rec.Read()
	defer events.Close()
	for n := 0; ; n++ {
		e, err := events.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil && n%(1<<16) == 0 {
			err = ctx.Err()
		}
		if err != nil {
			return nil, err
		}
		bySession[e.Session].add(e)
	}
	report := &Report{Sessions: []Session{}, Input: rec.Stats}
	for _, t := range tallies {
		if t.Messages > 0 {
			report.Sessions = append(report.Sessions, t.finish())
		}
	}
	return report, nil
}

// tally is a Session being counted.
type tally struct {
	Session
	windows []window
}

// newTallies returns each tally once, and the tally of each recorded session.
func newTallies(sessions []recording.Session, opts Options) (tallies, bySession []*tally) {
	byTarget := map[string]*tally{}
	for _, s := range sessions {
		t := byTarget[s.Target]
		if t == nil {
			t = &tally{Session: Session{Sender: s.Sender, Target: s.Target}}
			for _, l := range opts.Limits {
				t.windows = append(t.windows, newWindow(l, opts.Worst))
			}
			tallies = append(tallies, t)
		}
		if opts.Combine {
			t.Sender, byTarget[s.Target] = "*", t
		}
		bySession = append(bySession, t)
	}
	return tallies, bySession
}

func (t *tally) add(e *recording.Event) {
	if t.Messages == 0 {
		t.First = e.Time
	}
	t.Last = e.Time
	t.Messages++
	if e.Resend {
		t.Resends++
	}
	breach := false
	for i := range t.windows {
		breach = t.windows[i].add(e.Time) || breach
	}
	if breach {
		t.Breaches++
	}
}

func (t *tally) finish() Session {
	for i := range t.windows {
		t.Limits = append(t.Limits, t.windows[i].finish())
	}
	t.Peak = t.Limits[0].Peak
	return t.Session
}
