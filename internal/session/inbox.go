package session

import (
	"cmp"
	"fmt"
	"time"

	"github.com/quickfixgo/quickfix"

	"github.com/sluice/sluice/fix"
)

// The engine never sees a peer's bytes. It cannot parse data fields that hold SOH, wedges on a
// malformed field, panics on an empty number, and spends most of its time on a body that nobody asks
// it about. So it gets a stand-in with only the session's fields, while the message waits in an
// inbox until the engine accepts that.

// arrival is one frame from the peer.
type arrival struct {
	fix.Message
	malformed error
	seq       int
	heldAt    time.Time // zero unless it came behind a gap
}

// inbox holds the frames whose stand-ins the engine has not finished with. The session's mutex
// protects it.
type inbox struct {
	unseen  []*arrival // in order; the engine has not begun on those from next on
	next    int
	bytes   int
	current *arrival // the one that the engine is reading
	fresh   bool     // current has not been handed to the application
	spare   []*arrival
	gap     gap
}

// gap watches the messages that the engine holds behind a missing number, which it would pile up
// without bound and wait on for ever.
type gap struct {
	ahead                            map[int]*arrival
	frames, bytes, highest, expected int
	since                            time.Time
}

// reuse returns storage for an arrival.
func (in *inbox) reuse() *arrival {
	last := len(in.spare) - 1
	if last < 0 {
		return new(arrival)
	}
	a := in.spare[last]
	in.spare = in.spare[:last]
	return a
}

func (in *inbox) add(a *arrival) {
	if in.next > len(in.unseen)/2 {
		kept := copy(in.unseen, in.unseen[in.next:])
		clear(in.unseen[kept:])
		in.unseen, in.next = in.unseen[:kept], 0
	}
	in.unseen, in.bytes = append(in.unseen, a), in.bytes+len(a.Bytes())
}

// advance moves on to the next frame, as the engine does. expected is the number that it waits for.
func (in *inbox) advance(expected int) error {
	const mostSpare, largestSpare = 128, 1 << 10
	if a := in.current; a != nil && in.gap.ahead[a.seq] != a && len(in.spare) < mostSpare && cap(a.Bytes()) <= largestSpare {
		in.spare = append(in.spare, a)
	}
	in.current, in.fresh = in.unseen[in.next], true
	in.unseen[in.next] = nil
	in.next++
	in.bytes -= len(in.current.Bytes())
	return in.gap.note(in.current, expected)
}

// take returns the frame whose stand-in the engine has accepted.
func (in *inbox) take(seq int) *arrival {
	if in.fresh && in.current.seq == seq {
		in.fresh = false
		return in.current
	}
	return in.gap.ahead[seq]
}

func (p *gap) note(a *arrival, expected int) error {
	const mostFrames, mostBytes, patience = 10_000, 4 << 20, 10 * time.Second
	if expected > p.highest && p.ahead != nil {
		*p = gap{}
	}
	if a.heldAt = (time.Time{}); a.seq <= expected {
		return nil
	}
	if p.ahead == nil {
		p.ahead = map[int]*arrival{}
	}
	if p.ahead[a.seq], a.heldAt = a, time.Now(); p.expected != expected {
		p.expected, p.since = expected, a.heldAt
	}
	p.frames, p.bytes, p.highest = p.frames+1, p.bytes+len(a.Bytes()), max(p.highest, a.seq)
	if p.frames > mostFrames || p.bytes > mostBytes || a.heldAt.Sub(p.since) > patience {
		return fmt.Errorf("the peer does not resend message %d", expected)
	}
	return nil
}

// standIn starts the bare message that the engine gets for m. A Logon's has no secrets, and no sub
// IDs, which would make the engine look for another session.
func (s *Session) standIn(b fix.Builder, m *fix.Message) fix.Builder {
	msgType := cmp.Or(m.Type(), "?") // FromApp rejects it; ignored, it would be resent for ever
	b = b.Start(msgType).Echo(m, fix.MsgSeqNum, fix.PossDupFlag, fix.OrigSendingTime)
	if s.acceptor || msgType == fix.Logon || hasHeader(m) {
		b = b.Echo(m, fix.SenderCompID, fix.TargetCompID, fix.SendingTime)
	} else {
		b = b.String(fix.SenderCompID, cmp.Or(string(m.Get(fix.SenderCompID)), s.cfg.Target)).
			String(fix.TargetCompID, cmp.Or(string(m.Get(fix.TargetCompID)), s.cfg.Sender)).Time(fix.SendingTime, time.Now())
	}
	if !msgType.IsSession() {
		return b
	}
	b = b.Echo(m, fix.ResetSeqNumFlag, fix.DefaultApplVerID, fix.GapFillFlag, fix.TestReqID)
	for _, tag := range []fix.Tag{fix.BeginSeqNo, fix.EndSeqNo, fix.NewSeqNo} {
		if n, ok := m.Int(tag); ok { // the engine's integers wrap
			b = b.Int(tag, n)
		}
	}
	if msgType == fix.Logon {
		b = b.Int(fix.HeartBtInt, heartbeatSeconds(m))
	}
	return b
}

// hasHeader reports whether the engine can read the header. If not it would reject the message and
// move on, which must not happen to a venue's report.
func hasHeader(m *fix.Message) bool {
	var sent quickfix.FIXUTCTimestamp
	return len(m.Get(fix.SenderCompID)) > 0 && len(m.Get(fix.TargetCompID)) > 0 && sent.Read(m.Get(fix.SendingTime)) == nil
}

// heartbeatSeconds stands in for an interval of 0, on which the engine disconnects at once.
func heartbeatSeconds(logon *fix.Message) int {
	const usual, longest = 30, 3600
	if n, _ := logon.Int(fix.HeartBtInt); n > 0 {
		return min(n, longest)
	}
	return usual
}
