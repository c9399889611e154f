package throttle

import (
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/deque"
)

// uncounted is the session messages that left while no limit counted them, kept in mind for one that may
// be added. They are not entries, since each of those calls for a proof.
type uncounted struct {
	unproved deque.Deque[uint64] // for each, how many entries had left before it
	beats    [2]uint64           // the numbers in unproved of the last two Heartbeats or Logons, older first
	proved   summary
}

// add notes a message. Nothing proves the Heartbeats of an idle session, but a venue hangs up on one that it
// does not hear, as the gateway does on a Logon. So what is three of those old has arrived, or never will.
func (u *uncounted) add(t fix.Type, position uint64, now time.Duration) {
	if t == fix.Heartbeat || t == fix.Logon {
		u.prove(u.beats[0], now)
		u.beats = [2]uint64{u.beats[1], u.unproved.End()}
	}
	u.unproved.Push(position)
}

// prove counts the messages below a number from now.
func (u *uncounted) prove(number uint64, now time.Duration) {
	for u.unproved.First() < number {
		u.unproved.Pop()
		u.proved.add(entry{at: now, msgType: fix.Heartbeat}, now) // limits count all session messages alike
		u.proved.coarsen(now)
	}
}

// proveAhead does that for those which left before an entry that is proved.
func (u *uncounted) proveAhead(ofEntry uint64, now time.Duration) {
	for u.unproved.Len() > 0 && *u.unproved.Oldest() <= ofEntry {
		u.prove(u.unproved.First()+1, now)
	}
}

// countUnproved makes entries of the messages that may still be on their way, once a limit counts them.
func (s *Session) countUnproved() {
	for u := &s.history.uncounted; u.unproved.Len() > 0; u.unproved.Pop() {
		s.history.entries.Push(entry{at: s.clock.Now(), msgType: fix.Heartbeat})
	}
}

// Mark is a point in all that a session has sent.
type Mark struct{ entries, uncounted uint64 }

// Mark returns the present point.
func (s *Session) Mark() Mark { return Mark{s.End(), s.history.uncounted.unproved.End()} }

// ProveUpTo is Prove for all that had left by a mark.
func (s *Session) ProveUpTo(m Mark) {
	s.Prove(m.entries)
	s.history.uncounted.prove(m.uncounted, s.clock.Now())
}
