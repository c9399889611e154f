// Package transit tells how long ago a strategy sent a message, wherever that was held up since: in the
// strategy's engine, on the network, or in the socket of a gateway that was frozen.
//
// It goes by SendingTime(52), on a clock that may be off, coarse, or stepped. So it measures how the two
// clocks differ: no message can arrive before it was sent, and no Heartbeat can be sent before the
// TestRequest that it answers.
//
// A measure that was taken from messages that were all held up makes them seem fresh. So whatever hints at
// a backlog puts the measure in doubt, until there is proof.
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
	// steady is how long a measure must hold to prove itself. A backlog comes faster than it was sent.
	steady = time.Second
	// longest keeps any sum of times from overflowing.
	longest = 365 * 24 * time.Hour
)

// Meter follows one strategy's clock, for one connection.
type Meter struct {
	clock      *clock.Clock
	loggedOnAt time.Duration

	origin     time.Time     // the strategy's time when the gateway's was 0, as late as any message has shown
	trueOrigin time.Time     // what that is if its clock is right; zero once an answer has tested that
	grain      time.Duration // all its times are multiples of this; 0 before the first
	correction time.Duration
	seemsLate  bool // a message has, since the last answer

	mark     time.Time // the origin, when it was last doubted or proved
	markedAt time.Duration

	doubt     doubt
	doubtedAt time.Duration
}

type doubt uint8

const (
	none   doubt = iota
	slight       // each message since has shown the gateway's own time of day
	grave
)

// New returns the meter of a connection whose Logon is about to be answered.
func New(c *clock.Clock) Meter { return Meter{clock: c, loggedOnAt: c.Now()} }

// Age returns how old a message is that reached this machine so long ago. One that is older than maxWait
// shows that there is a backlog.
func (m *Meter) Age(sent time.Time, held, maxWait time.Duration) time.Duration {
	if m.grain == 0 {
		m.start(sent, held, maxWait)
		return held
	}
	arrivedAt := m.clock.Now() - held
	origin := sent.Add(-arrivedAt)
	m.grain = gcd(m.grain, time.Duration(sent.Nanosecond()))
	m.raiseOrigin(origin)
	lateness := m.origin.Sub(origin) - m.grain
	age := held + min(max(lateness-slack, 0), longest)
	m.seemsLate = m.seemsLate || lateness > suspicious

	m.markedAt = min(m.markedAt, arrivedAt)
	hasJumped := m.origin.Sub(m.mark) > m.grain+slack
	isPipelined := arrivedAt < m.loggedOnAt
	switch {
	case hasJumped || isPipelined || age > maxWait:
		m.raiseDoubt(slight)
		m.markAt(arrivedAt)
	case arrivedAt > m.markedAt+steady && lateness <= slack:
		m.doubt = none
		m.markAt(arrivedAt)
	}
	if m.doubt == slight && m.offTimeOfDay(sent, held).Abs() > slack {
		m.doubt = grave
	}
	return age
}

// start takes the Logon. If that seems old, it is from a slow clock or else came over a slow link.
func (m *Meter) start(sent time.Time, held, maxWait time.Duration) {
	arrivedAt := m.clock.Now() - held
	m.grain = gcd(time.Second, time.Duration(sent.Nanosecond()))
	m.origin = sent.Add(-arrivedAt)
	m.markAt(arrivedAt)
	behind := m.offTimeOfDay(sent, held)
	if behind > slack {
		m.trueOrigin = m.origin.Add(behind)
		m.seemsLate = true
	}
	if behind > maxWait {
		m.raiseDoubt(grave)
		m.markedAt = clock.Never // a slow link is steady too, so wait for the answer, which comes with the next message
	}
}

// offTimeOfDay returns how far a message's time lay behind the gateway's as it arrived, beyond what the grain explains.
func (m *Meter) offTimeOfDay(sent time.Time, held time.Duration) time.Duration {
	behind := m.clock.Wall().Sub(sent.Add(held))
	return behind - min(max(behind, 0), m.grain)
}

func (m *Meter) raiseOrigin(to time.Time) {
	if to.After(m.origin) {
		m.correct(to.Sub(m.origin))
		m.origin = to
	}
}

func (m *Meter) correct(by time.Duration) { m.correction += min(max(by, 0), longest-m.correction) }

func (m *Meter) markAt(at time.Duration) {
	m.mark = m.origin
	m.markedAt = at
}

func (m *Meter) raiseDoubt(to doubt) {
	if m.doubt == none {
		m.doubt = to
		m.doubtedAt = m.clock.Now()
	}
}

// InDoubt reports whether messages may be older than Age says.
func (m *Meter) InDoubt() bool { return m.doubt != none }

// Correction grows by as much as the messages so far turn out to be older than Age has said.
func (m *Meter) Correction() time.Duration { return m.correction }

// CaughtUp says that the messages at hand have all been aged. If they were all on time by the gateway's own
// clock, they were no backlog.
func (m *Meter) CaughtUp() {
	if m.doubt == slight {
		m.doubt = none
	}
}

// WantsAnswer reports whether the clocks should be compared by a TestRequest.
func (m *Meter) WantsAnswer() bool { return m.seemsLate || m.doubt == grave }

// Answered follows Age, for a Heartbeat that answers a TestRequest which left at asked.
func (m *Meter) Answered(sent time.Time, held, asked time.Duration) {
	arrivedAt := m.clock.Now() - held
	latestOrigin := sent.Add(m.grain + time.Millisecond - asked)
	switch {
	case m.origin.After(latestOrigin): // the clock has stepped back, or runs slow
		m.origin = sent.Add(-arrivedAt)
	case !m.trueOrigin.After(latestOrigin): // the round trip was long enough to explain the Logon
		m.raiseOrigin(m.trueOrigin)
	}
	if m.doubt != none && asked >= m.doubtedAt { // an earlier answer may be part of the backlog
		m.doubt = none
		m.correct(sent.Sub(m.origin.Add(asked + slack))) // the answer itself may have been held up so long
	}
	m.trueOrigin = time.Time{}
	m.seemsLate = false
	m.markAt(arrivedAt)
}

func gcd(a, b time.Duration) time.Duration {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
