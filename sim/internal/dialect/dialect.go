// Package dialect is what the venues' dialects have in common: the contract between a dialect and
// the simulator, and the means to check a message against the tables of a venue's text.
//
// A dialect is written from the venue's own text, never from the gateway's profile of that venue,
// so that it can judge the profile.
package dialect

import (
	"sync"
	"time"
	_ "time/tzdata" // rollovers work on hosts without a zone database

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/window"
	"github.com/sluice/sluice/sim/internal/book"
)

// Venue describes one dialect.
type Venue struct {
	Version fix.Version
	CompID  string
	// ClientCompID and Sample make a client that works without any setup.
	ClientCompID string
	Sample       Credentials
	// CheckSecret says what is wrong with the form of a secret. Nil takes any.
	CheckSecret func(secret string) error
	// Tiers names the venue's levels of limits, if it has any. The lowest comes first.
	Tiers  []string
	Missed Missed
	// Rollover, if not nil, returns the next time at which the venue logs everyone out.
	Rollover func(after time.Time) time.Time
	// NewAccount returns an account of the tier with the given index.
	NewAccount func(tier int) Account
}

// Credentials are what the venue has issued to a client.
type Credentials struct{ Key, Secret, Passphrase string }

// Missed is what becomes of a report that is made while its client is away.
type Missed int

// The ways in which venues treat missed reports.
const (
	Resent Missed = iota // numbered as usual, so that it comes by ResendRequest
	Lost
	Queued // sent as a new message after the next Logon
)

// Account is what the sessions of one customer share.
type Account interface {
	Open(c *Client) Session
}

// Session plays the venue to one client.
type Session interface {
	book.Listener
	// Logon vets a Logon. A session may also be used without one, with the venue's defaults.
	Logon(m *fix.Message) Admission
	// Receive counts a message and answers it. Heartbeats, resends and the answer to a Logout are
	// not its job.
	Receive(m *fix.Message, seq int)
	// TimedOut says that the outcome of a request is unknown, if the venue has a way to say so.
	TimedOut(m *fix.Message, seq int)
	Disconnected()
	Limits() []window.Use
}

// Admission is the answer to a Logon.
type Admission struct {
	Refusal fix.Builder // the bare message that refuses it, or nil
	Fields  fix.Builder // the venue's own fields on the Logon that accepts it
	Reset   bool        // both sides' numbers start again at 1, whatever ResetSeqNumFlag(141) says
}

// RefuseByLogout refuses a Logon as most venues do.
func RefuseByLogout(text string) Admission {
	return Admission{Refusal: fix.Builder{}.Start(fix.Logout).String(fix.Text, text)}
}

// Daily returns a Rollover at a full hour of the named time zone.
func Daily(hour int, zoneName string) func(time.Time) time.Time {
	load := sync.OnceValues(func() (*time.Location, error) { return time.LoadLocation(zoneName) })
	return func(after time.Time) time.Time {
		zone, _ := load() // the database is built in
		year, month, day := after.In(zone).Date()
		if today := time.Date(year, month, day, hour, 0, 0, 0, zone); today.After(after) {
			return today
		}
		return time.Date(year, month, day+1, hour, 0, 0, 0, zone)
	}
}
