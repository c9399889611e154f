package session

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/fix"
)

// errTaken stops the engine from queueing a message that the session has taken over. That spares
// three hand-overs between goroutines, and the engine's spin on a busy writer never starts.
var errTaken = errors.New("taken by the guard")

var errLoggedOut = errors.New("logged out")

// keptMessages is how many messages a session without a Store can resend.
const keptMessages = 200_000

// outgoing is a frame that waits for Release.
type outgoing struct {
	frame   []byte
	unasked bool // a session message that the engine made
}

// take receives each message as the engine numbers it, which is under the engine's send lock and
// therefore in order.
func (s *Session) take(seq int, frame []byte) error {
	msgType := fix.Type(fix.Find(frame, fix.MsgType))
	own := !msgType.IsSession() || s.ownAdmin
	s.ownAdmin = false
	if msgType == fix.Logon && s.cfg.Sign != nil {
		var err error
		if frame, err = s.signed(frame); err != nil {
			s.Disconnect("cannot sign the Logon: " + err.Error())
			return nil
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if own && !s.info.LoggedOn && s.cfg.Store != nil {
		return errLoggedOut
	}
	if !own && msgType == fix.Heartbeat && s.cfg.Store != nil && !s.acceptor {
		s.postpone(frame)
		return nil // the engine writes it to the guard, which swallows it
	}
	s.info.NextOut = seq + 1
	if s.cfg.Store == nil && !msgType.IsSession() {
		s.keep(seq, frame)
	}
	if g := s.guard; g != nil && (s.info.LoggedOn || !own) {
		if out := (outgoing{frame, !own}); g.replayEnd > 0 {
			g.afterReplay = append(g.afterReplay, out) // a peer would take it for a new gap
			g.deferred += len(frame)
		} else {
			s.queue(out)
		}
	}
	if msgType == fix.Logout {
		s.info.LoggedOn = false
	}
	if !own {
		return nil
	}
	s.lastOwn = seq
	return errTaken
}

func (s *Session) signed(frame []byte) ([]byte, error) {
	var logon fix.Message
	if err := logon.Parse(frame); err != nil {
		return nil, err
	}
	extra, err := s.cfg.Sign(&logon)
	if err != nil {
		return nil, err
	}
	signed := fix.Builder(nil).Frame(s.cfg.Version, append(fix.Builder(nil).Copy(frame, isInner), extra...))
	if err := logon.Parse(signed); err != nil {
		return nil, fmt.Errorf("with the added fields: %w", err)
	}
	return signed, nil
}

// isInner selects the fields between BodyLength and CheckSum.
func isInner(t fix.Tag) bool { return t != fix.BeginString && t != fix.BodyLength && t != fix.CheckSum }

// takeResent receives the frames of a replay, which the engine does not store again.
func (s *Session) takeResent(frame []byte) {
	var m fix.Message
	if m.Parse(frame) != nil || m.Char(fix.PossDupFlag) != 'Y' {
		return
	}
	last, _ := m.Int(fix.MsgSeqNum)
	out := outgoing{frame: frame, unasked: m.Type().IsSession()}
	if next, ok := m.Int(fix.NewSeqNo); ok {
		last = next - 1
	} else if stored := unseal(m.Get(sealTag)); stored != nil {
		header := fix.Builder(nil).Copy(frame, func(t fix.Tag) bool { return isInner(t) && t != sealTag })
		out.frame = fix.Builder(nil).Frame(s.cfg.Version, append(header, stored[bytes.IndexByte(stored, fix.SOH)+1:]...))
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.guard
	if g == nil {
		return
	}
	s.queue(out)
	if last >= g.replayEnd {
		for _, held := range g.afterReplay {
			s.queue(held)
		}
		g.replayEnd, g.afterReplay, g.deferred = 0, nil, 0
	}
	s.wake()
}

func (s *Session) queue(out outgoing) {
	g := s.guard
	g.pending = append(g.pending, out)
	g.queued += len(out.frame)
	if s.cfg.Store == nil {
		g.staged = len(g.pending)
		s.release()
	} else if out.unasked {
		s.wake()
	}
}

func (s *Session) wake() {
	if s.cfg.Store != nil {
		s.cfg.Store.Wake()
	}
}

func (s *Session) keep(seq int, frame []byte) {
	if s.scratch.Parse(frame) != nil {
		return
	}
	if len(s.kept) == keptMessages {
		s.kept = s.kept[1:]
	}
	at, _ := fix.ParseTime(s.scratch.Get(fix.SendingTime))
	s.kept = append(s.kept, Stored{seq, at, s.scratch.AppendBare(make(fix.Builder, 0, len(frame)))})
}

// sent returns what may be resent of a range.
func (s *Session) sent(from, to int) []Stored {
	if s.cfg.Store != nil {
		return s.cfg.Store.Sent(from, to)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	bySeq := func(m Stored, seq int) int { return m.Seq - seq }
	first, _ := slices.BinarySearchFunc(s.kept, from, bySeq)
	end, _ := slices.BinarySearchFunc(s.kept, to+1, bySeq)
	return slices.Clone(s.kept[first:max(first, end)])
}

// Stage marks what was sent so far as ready to leave, and returns the numbers to save first. admit,
// if not nil, sees each session message that the engine made, and may hold it back, with all behind
// it, until a later Stage. On a session that dials, a Heartbeat comes bare and holds up nothing.
// admit must not call the session.
func (s *Session) Stage(admit func(*fix.Message) bool) Numbers {
	for {
		numbers, heartbeat := s.stage(admit)
		if heartbeat == nil {
			return numbers
		}
		s.Send(heartbeat)
	}
}

// stage also returns the oldest postponed Heartbeat, if it may leave.
func (s *Session) stage(admit func(*fix.Message) bool) (numbers Numbers, heartbeat []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	numbers = s.info.Numbers
	numbers.NextIn = max(numbers.NextIn, s.consumed)
	g := s.guard
	if g == nil {
		return numbers, nil
	}
	holds := func(message []byte) bool {
		return admit != nil && s.scratch.Parse(message) == nil && !admit(&s.scratch)
	}
	for ; g.staged < len(g.pending); g.staged++ {
		if out := g.pending[g.staged]; out.unasked && holds(out.frame) {
			return numbers, nil
		}
	}
	if len(g.postponed) > 0 && s.info.LoggedOn && !holds(g.postponed[0]) {
		heartbeat, g.postponed = g.postponed[0], g.postponed[1:]
	}
	return numbers, heartbeat
}

// postpone keeps a Heartbeat without a number until Stage admits it. With a number it would hold up
// the TestRequest whose answer frees the slot that it waits for.
func (s *Session) postpone(frame []byte) {
	const most, longest = 1000, 4 << 10
	if g := s.guard; g != nil && len(frame) <= longest {
		heartbeat := fix.Builder(nil).Start(fix.Heartbeat).String(fix.TestReqID, string(fix.Find(frame, fix.TestReqID)))
		g.postponed = append(g.postponed[max(len(g.postponed)-most+1, 0):], heartbeat)
		s.wake()
	}
}

// Release writes what Stage marked, without waiting, and reports whether the peer is keeping up.
func (s *Session) Release() (flowing bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.guard == nil {
		return true
	}
	s.release()
	return s.guard.backlog()+s.guard.deferred < congested && !s.guard.spool.isBroken()
}

func (s *Session) release() {
	g, n := s.guard, s.guard.staged
	if n == 0 {
		return
	}
	g.batch = g.batch[:0]
	for _, out := range g.pending[:n] {
		g.batch = append(g.batch, out.frame...)
	}
	_, _ = g.Conn.Write(g.batch) // the spool closes the connection on an error, which the reader reports
	for _, out := range g.pending[:n] {
		s.cfg.Trace(true, out.frame)
	}
	g.pending = slices.Delete(g.pending, 0, n)
	g.staged = 0
	g.queued -= len(g.batch)
	if cap(g.batch) > congested {
		g.batch = nil
	}
	g.signalLocked()
}
