package session

import (
	"bytes"
	"math"
	"time"

	"github.com/sluice/sluice/fix"
)

// A marker is a stand-in for no message: a duplicate Heartbeat, which the engine passes over. It restarts
// the engine's wait for a silent peer, and when the engine comes to it, it is done with all before it.
type marker string

// No peer's message has these numbers.
const (
	plainMarker marker = "35=0\x0134=-1\x01"
	// While the engine reads an amnesia marker, the store tells it that every gap is closed. It then drops the
	// messages that it holds, and asks for a resend at the next gap that it sees. Left to itself it would never
	// ask twice, and would take messages from before a reset for new ones.
	amnesiaMarker marker = "35=0\x0134=-2\x01"
)

// beyondAllGaps is the expected number that the store gives meanwhile.
const beyondAllGaps = math.MaxInt32

func (m marker) is(standIn []byte) bool { return bytes.Contains(standIn, []byte("\x01"+m)) }

func (w *standIns) addMarker(s *Session, m marker) {
	now := time.Now()
	w.bare = append(w.bare[:0], m...).Char(fix.PossDupFlag, 'Y').Time(fix.OrigSendingTime, now).
		String(fix.SenderCompID, s.cfg.Target).String(fix.TargetCompID, s.cfg.Sender).Time(fix.SendingTime, now)
	w.Write(fix.Builder(w.AvailableBuffer()).Frame(s.cfg.Version, w.bare))
}

// mark ends the stand-ins of one read with a marker. Without stand-ins it makes one only now and then,
// to show the engine that the peer is alive.
func (g *guard) mark() {
	const every = 100 * time.Millisecond // the engine allows a fifth of the heartbeat interval, which is at least 1 s
	r := &g.reader
	isDue := r.standIns.Len() > 0 || r.engineBypassed && time.Since(r.markedAt) > every
	if !isDue || r.phase == offering || r.phase == closing {
		return
	}
	r.markedAt = time.Now()
	r.engineBypassed = false
	r.standIns.addMarker(g.session, plainMarker)
	g.session.mu.Lock()
	defer g.session.mu.Unlock()
	g.inbox.busy = true
}

// passAmnesia has the engine forget its gap if that is due, and reports whether it was.
func (g *guard) passAmnesia() (isDue bool) {
	g.session.mu.Lock()
	isDue = g.inbox.amnesiaDue
	g.inbox.amnesiaDue = false
	g.session.mu.Unlock()
	if isDue {
		g.reader.standIns.addMarker(g.session, amnesiaMarker)
		g.reader.standIns.addMarker(g.session, amnesiaMarker) // the first only ends a resend in chunks
	}
	return isDue
}

// reachMarker follows the engine to a marker.
func (g *guard) reachMarker(m marker) {
	g.session.mu.Lock()
	defer g.session.mu.Unlock()
	g.inbox.amnesia = m == amnesiaMarker
	g.inbox.busy = g.inbox.amnesia
	g.signalLocked()
}
