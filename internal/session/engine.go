package session

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/quickfixgo/quickfix"
	"github.com/quickfixgo/quickfix/config"

	"github.com/sluice/sluice/fix"
)

// engine is everything that quickfixgo asks of an application, for a set of sessions.
type engine struct {
	settings *quickfix.Settings
	sessions map[quickfix.SessionID]*Session
	runner   reflect.Value // its Acceptor or Initiator, for drainInbox
}

func newEngine(global map[string]string, sessions ...*Session) (*engine, error) {
	e := &engine{settings: quickfix.NewSettings(), sessions: map[quickfix.SessionID]*Session{}}
	for key, value := range global {
		e.settings.GlobalSettings().Set(key, value)
	}
	for _, s := range sessions {
		all := map[string]string{
			config.BeginString:      string(s.cfg.Version),
			config.DefaultApplVerID: s.cfg.ApplVerID,
			config.SenderCompID:     s.cfg.Sender,
			config.SenderSubID:      s.cfg.SenderSub,
			config.SenderLocationID: s.cfg.SenderLoc,
			config.TargetCompID:     s.cfg.Target,
			config.TargetSubID:      s.cfg.TargetSub,
			config.TargetLocationID: s.cfg.TargetLoc,
			config.SessionQualifier: strconv.FormatInt(qualifiers.Add(1), 10),
		}
		maps.Copy(all, s.cfg.Settings)
		settings := quickfix.NewSessionSettings()
		for key, value := range all {
			if value != "" {
				settings.Set(key, value)
			}
		}
		id, err := e.settings.AddSession(settings)
		if err != nil {
			return nil, fmt.Errorf("session with %s: %w", s.cfg.Target, err)
		}
		s.id, e.sessions[id] = id, s
	}
	return e, nil
}

// unregister cleans the engine's global registry, which a failed start leaves dirty.
func (e *engine) unregister() {
	for id := range e.sessions {
		_ = quickfix.UnregisterSession(id)
	}
}

func (e *engine) OnCreate(quickfix.SessionID)                       {}
func (e *engine) ToApp(*quickfix.Message, quickfix.SessionID) error { return nil }

// ToAdmin tells a session message that came through Send from those that the engine makes. A Logon
// is never the owner's.
func (e *engine) ToAdmin(msg *quickfix.Message, id quickfix.SessionID) {
	if s := e.sessions[id]; msg == s.composed.Load() && !msg.IsMsgTypeOf(string(fix.Logon)) {
		s.ownAdmin = true
	}
}

func (e *engine) OnLogon(id quickfix.SessionID) {
	s := e.sessions[id]
	s.answerReset()
	s.mu.Lock()
	s.info.LoggedOn, s.info.LastError, s.up = true, "", true
	if g := s.guard; g != nil {
		g.logonOnce.Do(func() { close(g.loggedOn) })
	}
	s.mu.Unlock()
	s.cfg.Logger.Info("logged on")
	s.cfg.Handler.LoggedOn(s)
}

// answerReset replies to a Logon that reset a running session, which the engine does only as an
// acceptor. Send hides the flag from it, or it would take the peer's next reset for an answer.
func (s *Session) answerReset() {
	s.mu.Lock()
	unanswered := s.up && s.info.NextOut == 1
	s.mu.Unlock()
	if unanswered {
		s.Send(fix.Builder(nil).Start(fix.Logon).Int(fix.EncryptMethod, 0).
			String(fix.HeartBtInt, cmp.Or(s.cfg.Settings[config.HeartBtInt], usualHeartbeat)).
			Char(fix.ResetSeqNumFlag, 'Y').String(fix.DefaultApplVerID, s.cfg.ApplVerID))
	}
}

func (e *engine) OnLogout(id quickfix.SessionID) {
	s := e.sessions[id]
	s.mu.Lock()
	wasUp := s.up // the engine also reports a logon that failed
	s.info.LoggedOn, s.up = false, false
	s.mu.Unlock()
	if wasUp {
		s.cfg.Logger.Info("logged out")
		s.cfg.Handler.LoggedOut(s)
	}
}

func (e *engine) FromAdmin(msg *quickfix.Message, id quickfix.SessionID) quickfix.MessageRejectError {
	if msg.IsMsgTypeOf(string(fix.Logon)) {
		return nil
	}
	return e.FromApp(msg, id)
}

// FromApp hands on the message whose stand-in the engine has accepted.
func (e *engine) FromApp(standIn *quickfix.Message, id quickfix.SessionID) quickfix.MessageRejectError {
	const incorrectDataFormat = 6
	s := e.sessions[id]
	seq, _ := standIn.Header.GetInt(quickfix.Tag(fix.MsgSeqNum))
	var a *arrival
	s.mu.Lock()
	if s.guard != nil {
		a = s.guard.inbox.take(seq)
	}
	s.mu.Unlock()
	switch {
	case a == nil: // the engine held it from before a reset
		return quickfix.NewMessageRejectError("the message is from before the sequence reset", incorrectDataFormat, nil)
	case a.Type() == "" || a.malformed != nil && s.acceptor && !a.Type().IsSession():
		// A client can mend its message and send it again. A venue's report is never dropped, so it
		// passes with the fields that can be read, unless it does not even say what it is.
		return quickfix.NewMessageRejectError(a.malformed.Error(), incorrectDataFormat, nil)
	}
	if s.waited = 0; !a.heldAt.IsZero() {
		s.waited = time.Since(a.heldAt)
	}
	s.cfg.Handler.Received(s, &a.Message)
	return nil
}

// logs gives the engine a log for each session.
type logs struct{ *engine }

func (logs) Create() (quickfix.Log, error) { return quickfix.NewNullLogFactory().Create() }

func (l logs) CreateSessionLog(id quickfix.SessionID) (quickfix.Log, error) {
	return sessionLog{l.sessions[id], l.engine}, nil
}

type sessionLog struct {
	*Session
	engine *engine
}

func (l sessionLog) OnIncoming([]byte) {
	l.mu.Lock()
	g := l.guard
	var err error
	if g != nil {
		err = g.inbox.advance(l.info.NextIn)
		g.signalLocked()
	}
	l.mu.Unlock()
	if err != nil {
		g.abort(err)
	}
}

func (l sessionLog) OnOutgoing(frame []byte) { l.takeResent(frame) }

// OnEvent keeps what an operator must know. Other events may quote whole messages.
func (l sessionLog) OnEvent(event string) {
	if event == "Disconnected" { // the one sign of every connection's end, logged on or not
		drainInbox(l.engine.runner, l.id)
	}
	for _, trouble := range []string{"MsgSeqNum too low", "Session Timeout", "Timed out waiting for logon", "SendingTime accuracy", "CompID problem", "Incorrect BeginString"} {
		if strings.HasPrefix(event, trouble) {
			l.fail(event)
		}
	}
}

func (l sessionLog) OnEventf(string, ...any) {} // the engine's interface asks for any
