package sharedtest

import (
	"time"

	"github.com/sluice/sluice/gateway/internal/throttle"
)

// Sender stands in for a second gateway. It sends orders of weight 1 under one window, and its venue
// proves them at once, unless it has stalled.
type Sender struct {
	*Remote
	// Sent learns when orders reach the venue.
	Sent func(orders int)

	window  throttle.RemoteWindow
	queued  int
	asking  bool
	retryAt time.Duration

	stalled bool
	unread  int // orders in the venue's socket
}

// NewSender returns one that has sent nothing, and that only the window itself holds back.
func NewSender(remote *Remote, window throttle.RemoteWindow, sent func(orders int)) *Sender {
	limit := throttle.RemoteLimit{Window: window, Rate: throttle.Rate{Burst: window.Max, PerSecond: float64(window.Max) / window.Per.Seconds()}}
	limit.Window.Key = ""
	remote.SetLimits([]throttle.RemoteLimit{limit})
	return &Sender{Remote: remote, Sent: sent, window: window}
}

// Queue adds orders, which wait for ever. Follow it with Step.
func (s *Sender) Queue(orders int) { s.queued += orders }

// Stall has the venue stop reading.
func (s *Sender) Stall() { s.stalled = true }

// Resume has it read all that has gathered. Follow it with Step.
func (s *Sender) Resume() {
	s.stalled = false
	s.deliver()
}

func (s *Sender) deliver() {
	if !s.stalled && s.unread > 0 {
		s.Sent(s.unread)
		s.Settle(0, throttle.Settlement{Window: s.window, Proved: s.unread})
		s.unread = 0
	}
}

// Wake returns when Step is next due.
func (s *Sender) Wake() time.Duration {
	if s.queued > 0 && !s.asking {
		return min(s.retryAt, s.Remote.Wake())
	}
	return s.Remote.Wake()
}

// Step does what is due.
func (s *Sender) Step() {
	const leastRetry = 20 * time.Millisecond
	if s.queued > 0 && !s.asking && s.now() >= s.retryAt {
		s.asking = true
		s.Ask(0, []throttle.Ask{{Window: s.window, Want: min(s.queued, s.window.Max), Least: 1}})
	}
	s.Remote.Step(func(_ int, grants []throttle.Grant) {
		g := grants[0]
		s.asking = false
		s.retryAt = s.now() + max(g.RetryAfter, leastRetry)
		s.queued -= g.N
		s.unread += g.N
		s.deliver()
	})
}
