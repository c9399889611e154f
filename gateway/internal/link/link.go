// Package link follows the connection to a venue: whether orders can go over it, and which of the
// session's messages the venue has proved. It asks for proofs with TestRequests, and holds the engine's
// own session messages to the limits that count them.
package link

import (
	"log/slog"
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/throttle"
	"github.com/sluice/sluice/gateway/status"
)

const (
	askAfter             = 250 * time.Millisecond // how long a message may stay unproved before a TestRequest
	repeatUnsynchronised = time.Second
	repeatSynchronised   = 5 * time.Second
	asksBeforeWarning    = 3
	// deadlockPatience leaves time for the reports that are already on their way.
	deadlockPatience = time.Second
)

// Link is one venue session's connection. It is not safe for concurrent use.
type Link struct {
	clock    *clock.Clock
	throttle *throttle.Session
	log      *slog.Logger

	connected bool
	// synchronised says that the venue has answered a TestRequest that followed every gap and reset, so
	// every report that was missed has come.
	synchronised bool
	recovering   bool // it has not been synchronised since the logon
	congested    bool

	tests    []Test // unanswered, oldest first
	repeatAt time.Duration
	silence  silence

	heldUntil time.Duration // when a session message that waits for a slot may go
	heldNeeds int           // the slots that it needs, if it has its number, so that nothing can pass it
	logonAt   time.Duration // when the last Logon that was offered could go
	cutAt     time.Duration // when to give up on a deadlock
}

// Test is a TestRequest, whose answer proves all that was sent before it.
type Test struct {
	ID     string
	Seq    int
	mark   throttle.Mark
	sentAt time.Duration
}

// New returns a link that is down.
func New(c *clock.Clock, t *throttle.Session, log *slog.Logger) *Link {
	return &Link{clock: c, throttle: t, log: log, heldUntil: clock.Never, cutAt: clock.Never}
}

// State says whether orders can leave.
func (l *Link) State() status.State {
	switch pausedUntil, _ := l.throttle.PausedUntil(); {
	case !l.connected:
		return status.Down
	case !l.synchronised:
		return status.Recovering
	case l.isBlocked():
		return status.Congested
	case pausedUntil > l.clock.Now():
		return status.Paused
	case l.silentAt() <= l.clock.Now():
		return status.Silent
	default:
		return status.Up
	}
}

func (l *Link) isBlocked() bool { return l.congested || l.heldUntil != clock.Never }

// TakesCancels reports whether cancels can leave, which they can in some states that hold orders back.
func (l *Link) TakesCancels() bool {
	_, pausedUntil := l.throttle.PausedUntil()
	return l.synchronised && !l.isBlocked() && pausedUntil <= l.clock.Now()
}

// IsConnected reports whether the session is logged on.
func (l *Link) IsConnected() bool { return l.connected }

// IsSynchronised reports whether every report that was missed has come.
func (l *Link) IsSynchronised() bool { return l.synchronised }

// IsRecovering reports whether the session is logged on, and has not been synchronised since.
func (l *Link) IsRecovering() bool { return l.connected && l.recovering }

// LoggedOn notes a Logon. One that resets a running session proves nothing: messages may still be on their way.
func (l *Link) LoggedOn() {
	if !l.connected {
		l.throttle.Connected()
	}
	l.connected = true
	l.recovering = true
	l.Desynchronise()
}

// Down notes the end of the connection.
func (l *Link) Down() {
	l.throttle.Disconnected()
	l.connected = false
	l.Desynchronise()
}

// Desynchronise holds everything back until a new TestRequest is answered.
func (l *Link) Desynchronise() {
	l.synchronised = false
	l.tests = nil
}

// SetCongested says whether the connection takes no more. Orders then stay in the queue, where they can
// still expire or be cancelled.
func (l *Link) SetCongested(congested bool) (changed bool) {
	changed = l.congested != congested
	l.congested = congested
	return changed
}

// RepeatTest has the last TestRequest repeated at once, since a gap fill may have swallowed its answer.
// Those that are repeated for that reason raise no warning.
func (l *Link) RepeatTest() {
	l.repeatAt = l.clock.Now()
	l.silence.unanswered = 0
}

// TestDue returns when a TestRequest is to be sent.
func (l *Link) TestDue() time.Duration {
	allProved := l.throttle.Proved() == l.throttle.End()
	due := l.repeatAt
	switch {
	case !l.connected || l.heldNeeds > 0 || l.congested || l.synchronised && allProved:
		return clock.Never
	case len(l.tests) > 0:
	case l.synchronised:
		due = l.throttle.OldestUnproved() + askAfter
	default:
		due = l.clock.Now()
	}
	if due > l.clock.Now() {
		return due
	}
	return l.throttle.AdminOpens(1)
}

// Tested notes that a TestRequest has left.
func (l *Link) Tested(id string, seq int) {
	const remembered = 16
	now := l.clock.Now()
	if len(l.tests) == 0 {
		l.silence.asked(now)
	}
	l.silence.unanswered++
	if !l.synchronised && l.silence.unanswered == asksBeforeWarning+1 {
		l.log.Warn("the venue does not answer TestRequests, and no order can leave until it does")
	}
	l.throttle.TakeAdmin(fix.TestRequest)
	l.tests = append(l.tests[max(len(l.tests)-remembered, 0):], Test{id, seq, l.throttle.Mark(), now})
	l.repeatAt = now + repeatUnsynchronised
	if l.synchronised {
		l.repeatAt = now + repeatSynchronised
	}
}

// Answered takes the TestReqID of a Heartbeat. If that answers a TestRequest, it proves what came
// before, synchronises the link, and returns the request and how many later ones are unanswered.
func (l *Link) Answered(id []byte) (answered Test, later int, ok bool) {
	i := slices.IndexFunc(l.tests, func(t Test) bool { return t.ID == string(id) })
	if i < 0 {
		return Test{}, 0, false
	}
	answered = l.tests[i]
	l.tests = l.tests[i+1:]
	l.silence.answered(l.clock.Now() - answered.sentAt)
	l.synchronised = true
	l.recovering = false
	l.throttle.ProveUpTo(answered.mark)
	return answered, len(l.tests), true
}

// Wake returns when the link's state can next change by itself.
func (l *Link) Wake() time.Duration {
	at := min(l.TestDue(), l.heldUntil, l.deadlockDeadline())
	orders, cancels := l.throttle.PausedUntil()
	for _, change := range [...]time.Duration{orders, cancels, l.silentAt()} {
		if change > l.clock.Now() {
			at = min(at, change)
		}
	}
	return at
}
