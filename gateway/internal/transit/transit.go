// Package transit tells how long ago a strategy sent a message, wherever that was held up since: in the
// strategy's engine, on the network, or in the socket of a gateway that was frozen.
//
// It goes by SendingTime(52), on a clock that may be off, coarse, or stepped. So it measures how the two
// clocks differ: no message can arrive before it was sent, and no Heartbeat can be sent before the
// TestRequest that it answers.
package transit

import "time"

const (
	// slack is taken off each age, for clocks that tick more coarsely than their digits show.
	slack = 20 * time.Millisecond
	// suspicious is the age from which the clocks are compared again.
	suspicious = slack / 2
)

// Meter follows one strategy's clock, for one connection. The zero value knows nothing of it yet.
type Meter struct {
	origin time.Time     // the strategy's time when the gateway's was 0, as late as any message has shown
	grain  time.Duration // all its times are multiples of this

	// What came before doubtUntil is aged as if the clocks agreed, so that the origin were wallOrigin.
	doubtUntil time.Duration
	wallOrigin time.Time
}

// Start begins a connection with its Logon, which reached the machine so long before now. It reports whether the clocks
// should be compared: a Logon that seems old is from a slow clock, or else was long under way. Until the strategy has
// had its answer nothing can tell which, so what it has sent without waiting for that is aged by the gateway's clock too.
func Start(sent time.Time, held, now time.Duration, wall time.Time) (m Meter, recheck bool) {
	m.Age(sent, now-held)
	m.doubtUntil = now
	m.wallOrigin = wall.Add(-now)
	return m, wall.Sub(sent)-held > time.Second+slack
}

// Age returns how long before now a message was sent, and whether the clocks should be compared again.
func (m *Meter) Age(sent time.Time, now time.Duration) (age time.Duration, recheck bool) {
	origin := sent.Add(-now)
	if m.grain == 0 {
		m.grain = time.Second
		m.origin = origin
	}
	m.grain = gcd(m.grain, time.Duration(sent.Nanosecond()))
	if origin.After(m.origin) {
		m.origin = origin
	}
	age = m.origin.Sub(origin) - m.grain
	if now < m.doubtUntil {
		age = max(age, m.wallOrigin.Sub(origin)-m.grain)
	}
	const longest = 365 * 24 * time.Hour // so that no sum of times can overflow
	return min(max(age-slack, 0), longest), age > suspicious
}

// Answered takes the time of a Heartbeat that answers a TestRequest which left at asked. If it seems to
// precede that, the strategy's clock has stepped back or is slow.
func (m *Meter) Answered(sent time.Time, asked, now time.Duration) {
	if m.origin.Add(asked).Sub(sent) > m.grain+time.Millisecond {
		m.origin = sent.Add(-now)
	}
}

func gcd(a, b time.Duration) time.Duration {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
