package throttle

import (
	"time"

	"github.com/sluice/sluice/gateway/internal/clock"
)

const (
	longestPause = time.Minute
	// A throttle this soon after a pause has ended doubles the next one.
	repeatsWithin = 10 * time.Second
)

// pause stops the flow after the venue has throttled us in spite of the limits. Nobody knows which of
// its windows is full, so the pause starts short, and grows if that was not enough.
type pause struct {
	length              time.Duration
	ordersAt, cancelsAt time.Duration
}

// Throttled notes that the venue has refused a message for its rate, and reports whether that begins a pause.
func (s *Session) Throttled() bool {
	p := &s.pause
	now := s.clock.Now()
	shortest := clock.Never
	for _, l := range s.limits {
		shortest = min(shortest, l.pool.span)
	}
	// Cancels wait out a window of about a second. If there is none, they only let a burst pass.
	hold := min(shortest, longestHold)
	if shortest > 2*longestHold {
		hold = longestHold / 2
	}
	p.cancelsAt = s.hold(now, hold)
	if p.ordersAt > now {
		return false // the answers to one burst are one throttle
	}
	if p.length > 0 && now < p.ordersAt+repeatsWithin {
		p.length = min(2*p.length, longestPause)
	} else {
		p.length = min(shortest, 2*longestHold)
	}
	p.ordersAt = now + p.length
	return true
}

// PausedUntil returns when orders, and when cancels, may go again.
func (s *Session) PausedUntil() (orders, cancels time.Duration) {
	return s.pause.ordersAt, s.pause.cancelsAt
}

// Resume lifts a pause, on an operator's word.
func (s *Session) Resume() { s.pause = pause{} }
