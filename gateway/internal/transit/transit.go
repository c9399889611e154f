// Package transit tells how long ago a strategy sent a message, wherever that was held up since: in the
// strategy's engine, on the network, or in the socket of a gateway that was frozen.
//
// It goes by SendingTime(52), on a clock that may be off, coarse, or stepped. So it measures how the two
// clocks differ: no message can arrive before it was sent, and no Heartbeat can be sent before the
// TestRequest that it answers.
//
// A measure that was taken from messages that were all held up makes them seem fresh. So whatever hints at
// a backlog puts the measure in doubt, until a TestRequest is answered.
package transit

import (
	"time"

	"github.com/sluice/sluice/gateway/internal/clock"
)

const (
	// slack is taken off each age, for clocks that tick more coarsely than their digits show.
	slack = 20 * time.Millisecond
	// suspicious is the age from which the clocks are compared again.
	suspicious = slack / 2
	// patience is how long a doubt outlasts the last hint of a backlog, for a strategy that has never answered.
	patience = 500 * time.Millisecond
	// slowestLink is the longest steady delay over which a session could live.
	slowestLink = 10 * time.Second
	// longest keeps any sum of times from overflowing.
	longest = 365 * 24 * time.Hour
)

// Meter follows one strategy's clock, for one connection. It keeps that clock as an origin: the strategy's
// time when the gateway's was 0. The later the origin, the older its messages.
type Meter struct {
	clock *clock.Clock

	earliest time.Time     // the origin that the quickest message has shown
	latest   time.Time     // the one that the quickest answer allows; without one, what earliest was
	grain    time.Duration // all its times are multiples of this; 0 before the first

	isUntested  bool // only the Logon has come, and it did not bear the time of day
	seemsLate   bool // a message has, since the last answer
	hasAnswered bool

	doubt    doubt
	giveUpAt time.Duration // on a first answer
}

type doubt uint8

const (
	none doubt = iota
	asking
	askingAgain // the first answer took too long to tell much
)

// Stamp is a message's SendingTime(52), and how long ago it reached this machine.
type Stamp struct {
	Sent time.Time
	Held time.Duration
}

// New returns the meter of a new connection.
func New(c *clock.Clock) Meter { return Meter{clock: c} }

// Age returns how old a message is. One that is older than maxWait shows that there is a backlog.
func (m *Meter) Age(s Stamp, maxWait time.Duration) time.Duration {
	if m.grain == 0 {
		m.start(s)
		return s.Held
	}
	origin := m.originShownBy(s)
	m.grain = gcd(m.grain, time.Duration(s.Sent.Nanosecond()))
	m.earliest = later(m.earliest, origin)
	lateness := m.earliest.Sub(origin) - m.grain
	m.seemsLate = m.seemsLate || lateness > suspicious

	hasJumped := m.isUntested || m.earliest.Sub(m.latest) > m.grain+slack
	m.isUntested = false
	isTrickling := m.doubt != none && lateness > slack
	switch {
	case hasJumped && m.doubt == none && m.isTimeOfDay(origin):
		m.latest = m.earliest
	case hasJumped || isTrickling || m.age(s) > maxWait:
		m.raiseDoubt(maxWait)
	}
	return m.age(s)
}

func (m *Meter) start(logon Stamp) {
	m.grain = gcd(time.Second, time.Duration(logon.Sent.Nanosecond()))
	m.earliest = m.originShownBy(logon)
	m.latest = m.earliest
	m.isUntested = !m.isTimeOfDay(m.earliest)
}

func (m *Meter) age(s Stamp) time.Duration {
	lateness := min(m.Origin().Sub(m.originShownBy(s)), longest)
	return s.Held + max(lateness-m.grain-slack, 0)
}

// Origin returns the origin from which ages count. Those given in a doubt are short by as much as it has moved since.
func (m *Meter) Origin() time.Time { return later(m.earliest, m.latest) }

// originShownBy returns what the origin is if a message took no time on its way.
func (m *Meter) originShownBy(s Stamp) time.Time { return s.Sent.Add(s.Held - m.clock.Now()) }

// rightOrigin returns the origin of a clock that agrees with the gateway's.
func (m *Meter) rightOrigin() time.Time { return m.clock.Wall().Add(-m.clock.Now()) }

func (m *Meter) isTimeOfDay(origin time.Time) bool {
	behind := m.rightOrigin().Sub(origin)
	return -slack <= behind && behind <= m.grain+slack
}

func (m *Meter) raiseDoubt(maxWait time.Duration) {
	m.doubt = max(m.doubt, asking)
	m.latest = m.earliest
	m.giveUpAt = m.clock.Now() + min(patience, maxWait/2) + m.grain
	// A clock that seems slow may be right, and behind a link over which the answer takes twice that long.
	if behind := m.rightOrigin().Sub(m.earliest); behind > m.grain && behind <= slowestLink {
		m.giveUpAt += 2 * behind
	}
}

// InDoubt reports whether messages may be older than Age says.
func (m *Meter) InDoubt() bool { return m.doubt != none }

// Review ends a doubt for which no answer is to be expected. It returns when to call it again.
func (m *Meter) Review() time.Duration {
	switch {
	case m.doubt == none || m.hasAnswered:
		return clock.Never
	case m.clock.Now() < m.giveUpAt:
		return m.giveUpAt
	default:
		m.doubt = none
		return clock.Never
	}
}

// WantsAnswer reports whether the clocks should be compared by a TestRequest.
func (m *Meter) WantsAnswer() bool { return m.isUntested || m.seemsLate || m.doubt != none }

// Answered follows Age, for a Heartbeat that answers a TestRequest which left at asked.
func (m *Meter) Answered(s Stamp, asked, maxWait time.Duration) {
	m.hasAnswered = true
	m.seemsLate = false
	allowed := s.Sent.Add(-asked)
	utmost := allowed.Add(m.grain + time.Millisecond)
	if m.earliest.After(utmost) { // the clock has stepped back, or runs slow
		m.earliest = m.originShownBy(s)
	}
	right := m.rightOrigin()
	mayBeRight := m.earliest.Sub(right) <= slack && !right.After(utmost)
	if mayBeRight {
		allowed = earlier(allowed, right)
	}
	allowed = later(allowed, m.earliest)
	switch {
	case m.doubt == none:
		m.latest = later(earlier(m.latest, allowed), m.earliest)
	case m.doubt == asking && !mayBeRight && allowed.Sub(m.earliest) > maxWait/3:
		m.doubt = askingAgain
	default:
		m.doubt = none
		m.latest = allowed
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func gcd(a, b time.Duration) time.Duration {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
