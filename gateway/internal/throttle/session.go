package throttle

import (
	"slices"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/clock"
)

// Session is one venue session, as the throttle sees it.
type Session struct {
	index   int
	clock   *clock.Clock
	limits  []*Limit // the venue's
	senders []*Sender

	anchorsAtSend bool
	countsAdmin   bool // some limit counts session messages
	connected     bool
	lastAttempt   time.Duration // when a Logon last left, or a connection ended
	holdsUntil    time.Duration // see hold

	history history
	pause   pause
	sharing sharing
	remote  asking
	tables  tables
}

func newSession(index int, c *clock.Clock, remote Remote) *Session {
	return &Session{index: index, clock: c, lastAttempt: c.Now(), remote: asking{remote: remote}}
}

// allLimits returns the venue's limits and those of its strategies.
func (s *Session) allLimits() []*Limit {
	all := slices.Clone(s.limits)
	for _, sender := range s.senders {
		all = append(all, sender.own...)
	}
	return all
}

func (s *Session) configure(venue *config.Venue, lease config.Duration) {
	s.anchorsAtSend = venue.Anchor == config.AnchorSend
	s.countsAdmin = slices.ContainsFunc(s.limits, func(l *Limit) bool { return l.Admin > 0 })
	if s.countsAdmin {
		s.countUnproved()
	}
	s.history.configure(s.allLimits())
	s.sharing.configure(s.limits, time.Duration(lease), s.history.proved)
	s.remote.configure(s.limits)
}

// Connected notes a logon on a new connection. Whatever the last one held has arrived by now, or never will.
func (s *Session) Connected() {
	s.holdsUntil = 0 // that was the Logon's second, and cancels have their own
	s.ProveUpTo(s.Mark())
	s.connected = true
}

// Disconnected notes the end of a connection.
func (s *Session) Disconnected() {
	s.connected = false
	s.lastAttempt = s.clock.Now()
	s.sharing.closedAt = s.clock.Now()
}

// AdminOpens returns when the limits that count session messages will have so many slots free.
func (s *Session) AdminOpens(slots int) time.Duration {
	at := s.clock.Now()
	for _, l := range s.limits {
		if l.Admin > 0 {
			at = max(at, l.pool.window("").opens(slots, s, sessionMessage, s.clock.Now()))
		}
	}
	return at
}

// LogonOpens returns when a Logon may leave. Only a logon proves what a dead connection held, so it
// cannot wait for that proof: it waits at most for a window of silence.
func (s *Session) LogonOpens() time.Duration {
	now := s.clock.Now()
	at := now
	for _, l := range s.limits {
		if l.Admin > 0 {
			opens := l.pool.window("").opens(1, s, sessionMessage, now)
			at = max(at, min(opens, s.lastAttempt+l.pool.span))
		}
	}
	return at
}

// AdminAwaitsProof reports whether so many slots for session messages can be freed only by a proof.
func (s *Session) AdminAwaitsProof(slots int) bool {
	return s.countsAdmin && slices.ContainsFunc(s.limits, func(l *Limit) bool {
		return l.Admin > 0 && l.pool.window("").unproved+slots > l.Max
	})
}

// TakeAdmin charges a session message to the limits that count it. If there are none, it is kept in mind
// for one that may be added.
func (s *Session) TakeAdmin(t fix.Type) {
	if t == fix.Logon {
		s.lastAttempt = s.clock.Now()
		s.anchorRefusedLogons()
	}
	if !s.countsAdmin {
		s.history.uncounted.add(t, s.End(), s.clock.Now())
		if s.anchorsAtSend {
			s.ProveUpTo(s.Mark())
		}
		return
	}
	for _, l := range s.limits {
		if l.Admin > 0 {
			l.pool.window("").take(1, s.clock.Now())
		}
	}
	s.record(entry{msgType: t})
}

// anchorRefusedLogons begins the windows of the Logons of attempts that were given up a while ago.
// Left to the next logon, those of a long outage would all count from then, and fill the window.
func (s *Session) anchorRefusedLogons() {
	const surelyArrived = 5 * time.Second
	h := &s.history
	for n := h.entries.End(); n > h.proved; n-- {
		e := h.entries.At(n - 1)
		if e.msgType != fix.Logon || e.anchored {
			return
		}
		if e.at+surelyArrived <= s.clock.Now() {
			s.anchor(n - 1)
			e.anchored = true
			s.tables.rewrite(n - 1)
		}
	}
}

// Wake returns when Advance next has work.
func (s *Session) Wake() time.Duration { return min(s.sharingDue(), s.settlementDue()) }

// Advance does what the passing of time calls for.
func (s *Session) Advance() {
	s.watchSharing()
	s.settleLapsed()
}
