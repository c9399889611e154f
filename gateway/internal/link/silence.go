package link

import (
	"time"

	"github.com/sluice/sluice/gateway/internal/clock"
)

// overdueBy is how much later than usual the answer to a TestRequest may come.
const overdueBy = time.Second

// silence notices a venue that has stopped reading long before its socket is full. Orders written
// to it would go stale there, where they can neither expire nor be withdrawn.
type silence struct {
	roundTrip  time.Duration // the usual one
	since      time.Duration // the later of the first unanswered TestRequest, and the last proof
	unanswered int           // TestRequests in a row
}

func (s *silence) asked(now time.Duration) {
	s.since = now
	s.unanswered = 0
}

// answered follows a longer round trip slowly, so that one stall does not hide the next.
func (s *silence) answered(roundTrip time.Duration) {
	const smoothing = 8
	s.unanswered = 0
	if s.roundTrip == 0 || roundTrip < s.roundTrip {
		s.roundTrip = max(roundTrip, 1)
	} else {
		s.roundTrip += min(roundTrip-s.roundTrip, overdueBy) / smoothing
	}
}

// Prove takes a report as proof of the messages below a position. It shows that the venue is reading.
func (l *Link) Prove(position uint64) {
	if position > l.throttle.Proved() {
		l.silence.since = l.clock.Now()
		l.throttle.Prove(position)
	}
}

// silentAt returns from when the venue counts as silent, unless it answers first.
func (l *Link) silentAt() time.Duration {
	if len(l.tests) == 0 || l.throttle.Proved() == l.throttle.End() {
		return clock.Never
	}
	return max(l.silence.since, l.tests[0].sentAt) + l.silence.roundTrip + overdueBy
}
