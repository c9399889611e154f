package session

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/quickfixgo/quickfix"
	"github.com/quickfixgo/quickfix/config"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/framing"
)

// handshake is what a connection to a venue remembers of its first exchange of Logons.
type handshake struct {
	before     Numbers // the session's, as the connection opened
	logonSeq   int     // the number of our Logon
	askedReset bool    // our Logon had ResetSeqNumFlag(141)
	answered   bool    // the venue's own Logon has come
	refused    bool    // the venue said no, if only after that Logon
	neverLeft  bool    // the connection ended while the owner kept our Logon back

	resendFrom, resendTo int  // the range of our messages that the venue has shown that it lacks, or 0
	venueResends         bool // both Logons had NextExpectedMsgSeqNum(789), so the venue resends unasked
}

func isReset(m *fix.Message) bool {
	return m.Type() == fix.Logon && m.Char(fix.ResetSeqNumFlag) == 'Y'
}

// completeLogon adds to our Logon what the engine cannot: NextExpectedMsgSeqNum(789), and then the
// signer's fields.
func (s *Session) completeLogon(frame []byte, answersReset bool) ([]byte, error) {
	if s.cfg.sendsNextExpected() {
		next := s.Info().NextIn
		if answersReset {
			next++ // the engine has yet to count the venue's Logon
		}
		frame = s.extend(frame, fix.Builder(nil).Int(fix.NextExpectedMsgSeqNum, next))
	}
	if s.cfg.Sign == nil {
		return frame, nil
	}
	var logon fix.Message
	if err := logon.Parse(frame); err != nil {
		return nil, err
	}
	added, err := s.cfg.Sign(&logon)
	if err != nil {
		return nil, err
	}
	s.cfg.Secrets.AddLogon(s.id.String(), added, s.cfg.LogonFields)
	frame = s.extend(frame, added)
	if err := logon.Parse(frame); err != nil {
		return nil, fmt.Errorf("with the added fields: %w", err)
	}
	return frame, nil
}

func (s *Session) extend(frame, fields []byte) []byte {
	_, bare := framing.Cut(frame)
	return fix.Builder(nil).Frame(s.cfg.Version, slices.Concat(bare, fields))
}

// checkHeader makes the engine's checks of a header, ahead of it. For a Logon the engine gives no cause,
// and obeys a ResetSeqNumFlag(141) before it checks. An error quotes nothing that the peer wrote.
func (s *Session) checkHeader(m *fix.Message) error {
	for _, want := range []struct {
		name  string
		tag   fix.Tag
		value string
	}{
		{"BeginString", fix.BeginString, string(s.cfg.Version)},
		{"SenderCompID", fix.SenderCompID, s.cfg.Target},
		{"TargetCompID", fix.TargetCompID, s.cfg.Sender},
	} {
		if !m.Is(want.tag, want.value) {
			return fmt.Errorf("%s(%d) must be %s", want.name, want.tag, want.value)
		}
	}
	if seq, _ := m.Int(fix.MsgSeqNum); seq < 1 {
		return errors.New("MsgSeqNum(34) must be 1 or more")
	}
	if s.maxLatency == 0 {
		return nil
	}
	sent, err := fix.ParseTime(m.Get(fix.SendingTime))
	if err != nil {
		return errors.New("SendingTime(52) is missing, or is no timestamp")
	}
	if time.Since(sent).Abs() >= s.maxLatency {
		return fmt.Errorf("SendingTime(52) is over %v from the gateway's clock, which is in UTC", s.maxLatency)
	}
	return nil
}

// vetLogon sees the peer's Logon before the engine acts on it.
func (s *Session) vetLogon() quickfix.MessageRejectError {
	g := s.connection()
	if g == nil {
		return rejection(errLoggedOut)
	}
	s.mu.Lock()
	logon := &g.inbox.current.Message
	wanted, _ := nextExpected(logon)
	next := s.info.NextOut
	first := !s.acceptor && !s.up
	s.mu.Unlock()

	if err := s.checkHeader(logon); err != nil {
		g.fail("the venue's Logon is not valid: " + err.Error())
		return rejection(err)
	}
	if first && wanted > next {
		// Something else has used this session's numbers, or the journal is an old copy.
		g.fail(fmt.Sprintf("the venue expects our message %d, which is beyond those sent: if it is right, set the number with `sluice seq`", wanted))
		s.mu.Lock()
		g.inbox.uncounted = true
		s.mu.Unlock()
		return quickfix.RejectLogon{Text: fmt.Sprintf("NextExpectedMsgSeqNum too high, expecting at most %d but received %d", next, wanted)}
	}
	return nil
}

// nextExpected returns the first of our numbers that a venue's first message asks for, and the
// last. Either is 0 if it does not say.
func nextExpected(first *fix.Message) (from, to int) {
	if first.Type() == fix.ResendRequest {
		from, _ = first.Int(fix.BeginSeqNo)
		to, _ = first.Int(fix.EndSeqNo)
		return from, to
	}
	from, _ = first.Int(fix.NextExpectedMsgSeqNum)
	return from, 0
}

// loggedOn follows each Logon that the engine has accepted.
func (s *Session) loggedOn() {
	s.delivering.Lock()
	defer s.delivering.Unlock()
	s.answerReset()
	s.mu.Lock()
	if g := s.guard; g != nil && !isClosed(g.accepted) {
		if !s.acceptor {
			s.synchronise(g)
		}
		close(g.accepted)
	}
	if g := s.guard; g != nil {
		s.handling = g.inbox.current
		if s.up && isReset(&s.handling.Message) {
			g.forgetOldNumbers()
		}
	}
	s.info.LoggedOn = true
	s.info.LastError = ""
	s.up = true
	s.mu.Unlock()
	s.cfg.Logger.Info("logged on")
	s.cfg.Handler.LoggedOn(s)
	s.deliverFromBeforeReset()
}

// forgetOldNumbers follows the peer's Logon that resets a running session. If we began the reset, the peer's
// last messages under the old numbers have seemed to lie behind a gap. It needs the mutex.
func (g *guard) forgetOldNumbers() {
	g.session.held.reset(1)
	g.inbox.gap = gap{}
	g.inbox.amnesiaDue = true
}

// Logon returns the peer's Logon. Only Handler.LoggedOn may call it.
func (s *Session) Logon() *fix.Message { return &s.handling.Message }

// synchronise acts on what a venue's first message says of the numbers. It needs the mutex.
func (s *Session) synchronise(g *guard) {
	h := &g.handshake
	first := g.inbox.current
	from, to := nextExpected(&first.Message)
	if s.info.NextOut == 1 {
		// The venue reset unasked, and the engine started again from 1. But our Logon has been sent,
		// and counts as number 1, unless the venue says otherwise.
		s.info.NextOut = max(2, from)
		h.logonSeq = s.info.NextOut - 1
	}
	if from >= 1 && from <= h.logonSeq {
		h.resendFrom = from
		h.resendTo = h.logonSeq
		if to >= from {
			h.resendTo = min(to, h.logonSeq)
		}
		g.outbox.replayEnd = h.resendTo // so that nothing new overtakes the gap fill
	}
	if first.Type() == fix.Logon {
		h.venueResends = from > 0 && s.cfg.sendsNextExpected() && first.seq > s.info.NextIn
		return
	}
	g.outbox.awaitsLogon = true
	time.AfterFunc(s.cfg.logonTimeout(), func() {
		s.mu.Lock()
		late := g.outbox.awaitsLogon
		s.mu.Unlock()
		if late {
			g.abort(errors.New("the venue sent a ResendRequest, but no Logon"))
		}
	})
}

// passImpliedRequest turns a gap that the venue's first message has shown into a ResendRequest, for
// the engine to answer and the owner to learn from. Its MsgSeqNum is 0, so that it uses up none.
func (g *guard) passImpliedRequest() {
	s := g.session
	s.mu.Lock()
	h := g.handshake
	s.mu.Unlock()
	if h.resendFrom == 0 {
		return
	}
	request := fix.Builder(nil).Start(fix.ResendRequest).Int(fix.MsgSeqNum, 0).
		Int(fix.BeginSeqNo, h.resendFrom).Int(fix.EndSeqNo, h.resendTo)
	a := g.reader.blank
	a.load(fix.Builder(nil).Frame(s.cfg.Version, request), g.socket.ArrivedAt())
	g.enqueue(a, fix.ResendRequest)
}

// askIfNotResent stands in for the engine's ResendRequest to a venue that should resend unasked.
// FIX forbids that request, but a venue that only echoes 789 would never resend without it.
func (s *Session) askIfNotResent(g *guard, missing int) {
	const patience = 3 * time.Second
	time.AfterFunc(patience, func() {
		request := fix.Builder(nil).Start(fix.ResendRequest).Int(fix.BeginSeqNo, missing).Int(fix.EndSeqNo, 0)
		s.mu.Lock()
		due := s.guard == g && s.info.LoggedOn && s.info.NextIn == missing
		if due && s.cfg.Store != nil {
			g.outbox.postpone(request)
			s.wake()
		}
		s.mu.Unlock()
		if due && s.cfg.Store == nil {
			s.Send(request)
		}
	})
}

// answerReset replies to a Logon that reset a running session, which the engine does only as an
// acceptor. Send hides the flag from it, or it would take the peer's next reset for an answer.
func (s *Session) answerReset() {
	s.mu.Lock()
	unanswered := s.up && s.info.NextOut == 1
	s.mu.Unlock()
	if !unanswered {
		return
	}
	heartbeat := s.cfg.duration(config.HeartBtInt, usualHeartbeat*time.Second)
	s.Send(fix.Builder(nil).Start(fix.Logon).Int(fix.EncryptMethod, 0).Int(fix.HeartBtInt, int(heartbeat.Seconds())).
		Char(fix.ResetSeqNumFlag, 'Y').String(fix.DefaultApplVerID, s.cfg.ApplVerID))
}

func (s *Session) loggedOut() {
	s.delivering.Lock()
	defer s.delivering.Unlock()
	s.mu.Lock()
	wasUp := s.up // the engine also reports a logon that failed
	s.up = false
	s.info.LoggedOn = false
	s.mu.Unlock()
	if wasUp {
		s.cfg.Logger.Info("logged out")
		s.cfg.Handler.LoggedOut(s)
	}
}

// undoRefusedReset restores the numbers, as a connection ends, if the venue never agreed to the
// reset that our Logon asked for. It needs the mutex.
func (s *Session) undoRefusedReset() {
	if g := s.guard; g.handshake.askedReset && !isClosed(g.accepted) {
		s.info.Numbers = g.handshake.before
		s.wake()
	}
}

// noteLogout keeps the text of the peer's Logout. The engine tells nobody of one that answers a Logon.
func (s *Session) noteLogout(logout *fix.Message) {
	text := textOf(logout)
	s.mu.Lock()
	s.info.LastLogout = text
	s.mu.Unlock()
	s.cfg.Logger.Info("peer sent Logout", "text", text)
}

// watchForRefusal records the cause if a venue's message means that the logon has failed.
func (g *guard) watchForRefusal(m *fix.Message) {
	s := g.session
	r := &g.reader
	var cause string
	switch t := m.Type(); {
	case t == fix.Logout && r.previous == fix.Logon && s.Info().LoggedOn:
		cause = "the venue logged out straight after its Logon"
	case r.sawLogon || t == fix.Logon || t == fix.ResendRequest:
		return
	case t == fix.Logout:
		cause = "the venue refused the Logon"
	case t == fix.Reject:
		cause = "the venue refused the Logon with a Reject(3)"
	case r.phase == opening:
		cause = fmt.Sprintf("the venue answered the Logon with MsgType %.8q", t)
	default:
		return
	}
	s.mu.Lock()
	g.handshake.refused = true
	s.mu.Unlock()
	g.fail(cause + ": " + reasonOf(m))
}

// isLogonHeld reports whether the owner is keeping the Logon back. It needs the mutex.
func (g *guard) isLogonHeld() bool { return g.outbox.isHeld && !g.handshake.answered }

// timeOut records that the engine has given up waiting.
func (g *guard) timeOut(event string) {
	g.session.mu.Lock()
	isHeld := g.isLogonHeld()
	g.session.mu.Unlock()
	if isHeld {
		event = "the Logon has not left, since a limit holds it back"
	}
	g.fail(event)
}

// wasRefused reports, of a connection that has ended, whether it gave no session.
func (g *guard) wasRefused() bool {
	g.session.mu.Lock()
	defer g.session.mu.Unlock()
	if g.handshake.neverLeft {
		return false
	}
	return g.handshake.refused || !g.handshake.answered || !isClosed(g.accepted)
}

// reasonOf returns the text of a refusal, with the codes that some venues give in its place.
func reasonOf(m *fix.Message) string {
	reason := cmp.Or(textOf(m), "it gave no text")
	for _, tag := range []fix.Tag{fix.RefTagID, fix.SessionRejectReason, fix.SessionStatus, fix.NextExpectedMsgSeqNum} {
		if n, ok := m.Int(tag); ok {
			reason += fmt.Sprintf(" (%d=%d)", tag, n)
		}
	}
	return reason
}

func textOf(m *fix.Message) string {
	text := m.Get(fix.Text)
	if len(text) == 0 {
		text = m.Get(fix.EncodedText)
	}
	return strings.ToValidUTF8(fmt.Sprintf("%.500s", text), "?")
}
