package session

import (
	"fmt"
	"reflect"
	"sync/atomic"

	"github.com/quickfixgo/quickfix"

	"github.com/sluice/sluice/fix"
)

// engine is everything that quickfixgo asks of an application, for a set of sessions.
type engine struct {
	settings *quickfix.Settings
	sessions map[quickfix.SessionID]*Session
	runner   reflect.Value // its Acceptor or Initiator, for drainInbox
}

// qualifiers keeps sessions apart in the engine's registry, which spans the process.
var qualifiers atomic.Int64

func newEngine(global map[string]string, sessions ...*Session) (*engine, error) {
	e := &engine{settings: quickfix.NewSettings(), sessions: map[quickfix.SessionID]*Session{}}
	for key, value := range global {
		e.settings.GlobalSettings().Set(key, value)
	}
	for _, s := range sessions {
		id, err := e.settings.AddSession(s.cfg.engineSettings(qualifiers.Add(1)))
		if err != nil {
			return nil, fmt.Errorf("session with %s: %w", s.cfg.Target, err)
		}
		s.id = id
		e.sessions[id] = s
	}
	return e, nil
}

// runBy notes the engine's Acceptor or Initiator, before that starts.
func (e *engine) runBy(runner reflect.Value) {
	e.runner = runner
	for id, s := range e.sessions {
		if s.cfg.hasPlainHeader() {
			s.sender.mu.Lock()
			s.sender.engineLock = sendLock(runner, id)
			s.sender.mu.Unlock()
		}
	}
}

// unregister cleans the engine's global registry, which a failed start leaves dirty.
func (e *engine) unregister() {
	for id := range e.sessions {
		_ = quickfix.UnregisterSession(id)
	}
}

func (e *engine) OnCreate(quickfix.SessionID)                       {}
func (e *engine) ToApp(*quickfix.Message, quickfix.SessionID) error { return nil }

func (e *engine) ToAdmin(msg *quickfix.Message, id quickfix.SessionID) {
	e.sessions[id].sender.noteAdmin(msg)
}

func (e *engine) OnLogon(id quickfix.SessionID)  { e.sessions[id].loggedOn() }
func (e *engine) OnLogout(id quickfix.SessionID) { e.sessions[id].loggedOut() }

func (e *engine) FromAdmin(standIn *quickfix.Message, id quickfix.SessionID) quickfix.MessageRejectError {
	if standIn.IsMsgTypeOf(string(fix.Logon)) {
		return e.sessions[id].vetLogon()
	}
	return e.FromApp(standIn, id)
}

func (e *engine) FromApp(standIn *quickfix.Message, id quickfix.SessionID) quickfix.MessageRejectError {
	seq, _ := standIn.Header.GetInt(quickfix.Tag(fix.MsgSeqNum))
	if err := e.sessions[id].accept(seq); err != nil {
		return rejection(err)
	}
	return nil
}

// rejection makes the engine answer a message with a Reject(3), and a Logon by disconnecting.
func rejection(cause error) quickfix.MessageRejectError {
	const incorrectDataFormat = 6
	return quickfix.NewMessageRejectError(cause.Error(), incorrectDataFormat, nil)
}

// logs gives the engine a log for each session.
type logs struct{ *engine }

func (logs) Create() (quickfix.Log, error) { return quickfix.NewNullLogFactory().Create() }

func (l logs) CreateSessionLog(id quickfix.SessionID) (quickfix.Log, error) {
	return sessionLog{l.sessions[id], l.engine}, nil
}

// sessionLog writes nothing. It is how the session follows the engine's progress.
type sessionLog struct {
	session *Session
	engine  *engine
}

func (l sessionLog) OnIncoming(standIn []byte) {
	switch g := l.session.connection(); {
	case g == nil:
	case plainMarker.is(standIn):
		g.reachMarker(plainMarker)
	case amnesiaMarker.is(standIn):
		g.reachMarker(amnesiaMarker)
	default:
		g.advance()
	}
}

func (l sessionLog) OnOutgoing(frame []byte) { l.session.takeResent(frame) }
func (l sessionLog) OnEventf(string, ...any) {}

func (l sessionLog) OnEvent(event string) {
	switch event {
	case "Disconnected": // the one sign of every connection's end, logged on or not
		drainInbox(l.engine.runner, l.session.id)
	case "Session Timeout", "Timed out waiting for logon response":
		if g := l.session.connection(); g != nil {
			g.timeOut(event)
		}
	case "Not in session":
		l.session.setLastError("outside the hours of its schedule")
	}
}
