package throttle

import (
	"time"

	"github.com/sluice/sluice/gateway/internal/clock"
)

const (
	// longestHold is how long anything but known use may hold up a cancel, or a session message.
	longestHold = time.Second
	// forRemote is the part of that which is left for a cancel to ask Redis for its slots.
	forRemote = longestHold / 10
	// ForAnswers is the part that is left, under a scarce limit, to see whether the venue takes the first few cancels.
	ForAnswers = longestHold / 2
)

// holdLength returns the rest, for which assumed use may bind.
func (s *Session) holdLength() time.Duration {
	length := longestHold
	if s.remote.remote != nil {
		length -= forRemote
	}
	if s.hasScarceLimit() {
		length -= ForAnswers
	}
	return length
}

// hold lets assumed use bind the session's cancels and session messages for some time, and returns until when.
// A cause that comes while they are held shares that hold, or else the seconds would add up.
func (s *Session) hold(from, length time.Duration) (until time.Duration) {
	ends := s.holdsUntil
	if s.remote.asked != nil {
		ends += forRemote // what was held has yet to get its slots
	}
	if now := s.clock.Now(); ends <= now && now < from+length {
		s.holdsUntil = from + min(length, s.holdLength())
	}
	return min(from+length, s.holdsUntil)
}

// holdFor begins the hold for use that is assumed in a pool from a time.
func (s *Session) holdFor(p *pool, from time.Duration) {
	if p.isWorthAHold() {
		s.hold(from, longestHold)
	}
}

// isWorthAHold reports whether the pool empties in about a second. To wait a second for a longer one would gain nothing.
func (p *pool) isWorthAHold() bool { return p.per <= longestHold }

// assumedBindsUntil returns until when a pool's assumed use binds a message of the session.
func (s *Session) assumedBindsUntil(p *pool, u Urgency) time.Duration {
	switch {
	case u == Ordinary:
		return clock.Never
	case p.isWorthAHold():
		return s.holdsUntil
	default:
		return 0
	}
}
