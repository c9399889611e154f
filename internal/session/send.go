package session

import (
	"bytes"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/quickfixgo/quickfix"

	"github.com/sluice/sluice/fix"
)

// errTaken stops the engine from queueing a message that the session has taken over. That spares
// three hand-overs between goroutines, and the engine's spin on a busy writer never starts.
var errTaken = errors.New("taken by the guard")

var errLoggedOut = errors.New("logged out")

// sender passes the owner's messages to the engine, one at a time.
type sender struct {
	mu       sync.Mutex
	reused   *quickfix.Message
	composed atomic.Pointer[quickfix.Message] // what Send last passed to the engine
	seq      int                              // the number that it got

	engineLock *sync.Mutex // the engine's send lock, or nil if the engine is to frame every message
	bare       fix.Builder

	inAdmin bool // under the engine's send lock: it is numbering a session message from Send
}

// Send numbers a bare message and returns its MsgSeqNum. Of the session messages it is for
// TestRequest, Reject and Logout. While logged out, a session with a Store sends nothing and returns
// 0; one without keeps an application message for a resend.
func (s *Session) Send(bare []byte) int {
	w := &s.sender
	w.mu.Lock()
	defer w.mu.Unlock()
	if msgType, body, isPlain := plainBody(bare); isPlain && w.engineLock != nil {
		w.engineLock.Lock()
		defer w.engineLock.Unlock()
		return s.sendPlain(msgType, body)
	}
	msg := w.compose(bare)
	w.composed.Store(msg)
	if err := quickfix.SendToTarget(msg, s.id); !errors.Is(err, errTaken) {
		return 0
	}
	return w.seq // take has set it, on this goroutine
}

// compose gives the engine the whole body as one field, because it would sort separate fields and
// so scramble repeating groups.
func (w *sender) compose(bare []byte) *quickfix.Message {
	msg := w.reused
	msg.Body.Clear()
	rest := bare
	for tag, value := range fix.Fields(bare) {
		rest = rest[bytes.IndexByte(rest, '=')+1:]
		if !tag.IsHeader() {
			msg.Body.SetBytes(quickfix.Tag(tag), rest[:len(rest)-1])
			break
		}
		if tag != fix.MsgType && msg == w.reused {
			// A reused message would keep these header fields for ever.
			msgType, _ := msg.Header.GetBytes(quickfix.Tag(fix.MsgType))
			msg = quickfix.NewMessage()
			msg.Header.SetBytes(quickfix.Tag(fix.MsgType), msgType)
		}
		msg.Header.SetBytes(quickfix.Tag(tag), value)
		rest = rest[len(value)+1:]
	}
	return msg
}

// noteAdmin sees each session message that the engine is about to send, or to resend. Only those
// from Send are sure to be under its send lock.
func (w *sender) noteAdmin(msg *quickfix.Message) {
	if msg == w.composed.Load() {
		w.inAdmin = true
	}
}

// take receives each message as the engine numbers it, which is under the engine's send lock and
// therefore in order. If take returns nil the engine writes the message too, and the guard swallows it.
func (s *Session) take(seq int, frame []byte) error {
	msgType := fix.Type(fix.Find(frame, fix.MsgType))
	fromSend := !msgType.IsSession() || s.sender.inAdmin
	s.sender.inAdmin = false
	switch {
	case msgType == fix.Logon:
		s.takeLogon(seq, frame, fromSend)
		return nil
	case fromSend:
		return s.takeOwners(seq, msgType, frame)
	default:
		s.takeEngines(seq, msgType, frame)
		return nil
	}
}

func (s *Session) takeLogon(seq int, frame []byte, answersReset bool) {
	frame, err := s.completeLogon(frame, answersReset)
	if err != nil {
		s.Disconnect("cannot sign the Logon: " + err.Error())
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if g := s.guard; g != nil && !s.acceptor && !s.up {
		g.handshake.logonSeq = seq
		g.handshake.askedReset = string(fix.Find(frame, fix.ResetSeqNumFlag)) == "Y"
	}
	s.number(seq, fix.Logon, outgoing{frame: frame, unasked: true})
}

// takeOwners takes a message that came through Send.
func (s *Session) takeOwners(seq int, msgType fix.Type, frame []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.info.LoggedOn && s.cfg.Store != nil {
		return errLoggedOut
	}
	if !msgType.IsSession() {
		s.remember(seq, frame)
	}
	s.number(seq, msgType, outgoing{frame: frame})
	s.sender.seq = seq
	return errTaken
}

// takeEngines takes a session message that the engine made.
func (s *Session) takeEngines(seq int, msgType fix.Type, frame []byte) {
	g := s.connection()
	if cause := causeOfLogout(msgType, frame); cause != "" && g != nil {
		g.fail(cause)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case g == nil:
	case msgType == fix.Heartbeat && s.cfg.Store != nil && !s.acceptor:
		s.postponeHeartbeat(g, frame)
		return
	case msgType == fix.ResendRequest && g.inbox.amnesia:
		return
	case msgType == fix.ResendRequest && g.handshake.venueResends:
		g.handshake.venueResends = false
		s.askIfNotResent(g, s.info.NextIn)
		return
	case msgType == fix.Reject:
		g.inbox.uncounted = string(fix.Find(frame, fix.RefSeqNum)) != strconv.Itoa(s.info.NextIn)
	}
	s.number(seq, msgType, outgoing{frame: frame, unasked: true})
}

// causeOfLogout returns the engine's reason, if its message ends the session.
func causeOfLogout(msgType fix.Type, frame []byte) string {
	const compIDProblem, sendingTimeProblem = "9", "10" // a Logout without a text follows these
	reason := string(fix.Find(frame, fix.SessionRejectReason))
	if msgType == fix.Logout || reason == compIDProblem || reason == sendingTimeProblem {
		return string(fix.Find(frame, fix.Text))
	}
	return ""
}

// postponeHeartbeat keeps a Heartbeat without a number until Stage admits it. With a number it would
// hold up the TestRequest whose answer frees the slot that it waits for.
func (s *Session) postponeHeartbeat(g *guard, frame []byte) {
	const longest = 4 << 10
	if len(frame) <= longest {
		g.outbox.postpone(fix.Builder(nil).Start(fix.Heartbeat).String(fix.TestReqID, string(fix.Find(frame, fix.TestReqID))))
		s.wake()
	}
}

// number uses up a sequence number, and puts its message on the way. It needs the mutex.
func (s *Session) number(seq int, msgType fix.Type, out outgoing) {
	s.info.NextOut = seq + 1
	if g := s.guard; g != nil && (s.info.LoggedOn || out.unasked) {
		g.outbox.add(out)
		if msgType == fix.Logout && g.outbox.awaitsLogon {
			g.outbox.endWaitForLogon()
		}
		s.dispatch(out.unasked)
	}
	if msgType == fix.Logout {
		s.info.LoggedOn = false
	}
}
