// Package session runs FIX sessions on quickfixgo, and holds every workaround that the engine needs.
//
// The engine speaks the session protocol: logon, numbering, heartbeats, gaps, resends and
// schedules. It never touches a peer's socket. A guard reads that socket, and hands the engine only
// the session's fields of the frames that it must act on. What the engine sends is taken from it as it is
// stored, and goes straight to the socket once the session's owner has made it durable.
package session

import (
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/quickfixgo/quickfix"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/framing"
	"github.com/sluice/sluice/internal/secrets"
)

// MaxMessage is the size in bytes of the largest message that a session accepts.
const MaxMessage = framing.MaxSize

// Config describes one session. Sender is this side.
type Config struct {
	Version                      fix.Version
	ApplVerID                    string // DefaultApplVerID(1137), for FIXT.1.1
	Sender, SenderSub, SenderLoc string
	Target, TargetSub, TargetLoc string
	Settings                     map[string]string // engine settings under their usual names

	Handler Handler
	// Store makes the session durable. Without one, messages leave as they are sent, and the
	// latest are kept in memory for resends.
	Store Store
	// Hold, if set, is shown each application message from a venue that must wait behind a gap, so that the owner
	// can save it. Held gives back those that the last run had yet to deliver.
	Hold func(epoch int64, m *fix.Message)
	Held []Held
	// Sign returns fields to add to each outgoing Logon. It runs under the engine's send lock.
	Sign func(logon *fix.Message) (fix.Builder, error)
	// Trace sees every frame that crosses the socket, secrets included. It must not block for long.
	Trace func(outgoing bool, frame []byte)
	// BeforeWrite, if set, runs when Trace has seen the frames that are about to leave.
	BeforeWrite func()
	Logger      *slog.Logger
	// Turns, if set, is shared by sessions whose bursts are to be handled one after another.
	Turns *Turns

	// Secrets are masked in what the peer sends, before anything else sees it. The session adds
	// what Sign returns. Sessions may share a set; nil gives this one its own.
	Secrets *secrets.Set
	// LogonFields are the configured fields, by tag, among those that Sign returns. They are no
	// credentials, so reports may carry them.
	LogonFields map[string]string
}

// Handler receives a session's events, one at a time. It may call Send.
type Handler interface {
	// LoggedOn follows each Logon, also one that resets the numbers of a running session.
	LoggedOn(s *Session)
	LoggedOut(s *Session)
	// Received gets every message but Logon: application messages once and in sequence. m is
	// valid until it returns. A venue's NextExpectedMsgSeqNum(789) that shows a gap comes as a
	// ResendRequest with MsgSeqNum 0, straight after LoggedOn.
	Received(s *Session, m *fix.Message)
}

// Store is the owner of a durable session. Nothing leaves until the owner has called Stage, saved
// the Numbers that it returns, and called Release.
//
// The engine calls Wake and Sent under locks that Send may need. So neither may wait for a lock
// that the owner holds around Send.
type Store interface {
	// Numbers returns what was last saved, or the zero value.
	Numbers() Numbers
	// Wake asks for Stage and Release soon. It must only signal.
	Wake()
	// Sent returns the messages in a range of numbers that may be resent. The rest is gap-filled.
	Sent(from, to int) []Stored
}

// Numbers is what a session must remember across a restart.
type Numbers struct {
	NextOut, NextIn int
	// Epoch is when numbering began, in Unix nanoseconds. A new Epoch means a reset.
	Epoch int64
}

// Stored is a message kept for resends.
type Stored struct {
	Seq  int
	At   time.Time
	Bare []byte
}

// Info is a session's state for an operator.
type Info struct {
	Numbers
	LoggedOn   bool
	LastLogout string // Text(58) of the peer's last Logout
	LastError  string // why the last logon failed, or the last connection ended
}

// Session is one FIX session, across all its connections. It is safe for concurrent use.
type Session struct {
	cfg        Config
	id         quickfix.SessionID
	acceptor   bool
	maxLatency time.Duration
	sender     sender
	backoff    backoff
	garbleLog  logLimit

	// delivering keeps the handler's events apart when the engine raises one while a message is being
	// delivered directly. The engine's own deliveries need no lock, since the reader waits for them.
	delivering sync.Mutex
	handling   *arrival // what the handler is being given
	more       bool     // further frames are at hand

	// mu is taken under the engine's locks, so nothing that waits for the engine may hold it.
	mu       sync.Mutex
	info     Info
	refusals Refusals
	up       bool // between the handler's LoggedOn and LoggedOut
	consumed int  // the inbound number after the message that the owner last took
	guard    *guard
	history  history
	held     heldMessages
}

// New prepares a session, which Listen or Dial then runs.
func New(cfg Config) *Session {
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.DiscardHandler)
	}
	if cfg.Trace == nil {
		cfg.Trace = func(bool, []byte) {}
	}
	if cfg.Secrets == nil {
		cfg.Secrets = new(secrets.Set)
	}
	s := &Session{cfg: cfg, maxLatency: cfg.maxLatency()}
	s.sender.reused = quickfix.NewMessage()
	if cfg.Store != nil {
		s.info.Numbers = cfg.Store.Numbers()
	}
	if s.info.Epoch == 0 {
		s.info.Numbers = firstNumbers()
	}
	s.held.restore(cfg.Held, s.info.Epoch)
	return s
}

func firstNumbers() Numbers { return Numbers{NextOut: 1, NextIn: 1, Epoch: time.Now().UnixNano()} }

// Peer returns the other side's CompID.
func (s *Session) Peer() string { return s.cfg.Target }

// Info returns the session's state.
func (s *Session) Info() Info {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.info
}

// Consume tells a durable session that its owner has acted on the message being handled, so that the
// next Stage counts it as received. It would be counted only after Received returns, which is too late to
// save together with its effects. Only Handler.Received may call it.
func (s *Session) Consume() {
	a := s.handling
	if t := a.Type(); t.IsSession() && t != fix.Reject {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if a.epoch == s.info.Epoch {
		s.consumed = a.seq + 1
	}
}

// SetNumbers changes the next sequence numbers of a session that is not connected. 0 keeps one.
func (s *Session) SetNumbers(nextOut, nextIn int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.info.LoggedOn {
		return errors.New("the session is logged on")
	}
	if nextOut > 0 && nextOut < s.info.NextOut || nextIn > 0 && nextIn < s.info.NextIn {
		s.info.Epoch = time.Now().UnixNano() // one side has reset, so old numbers will name new messages
		s.held.reset(s.info.NextIn)
		s.history = slices.DeleteFunc(s.history, func(f sentFrame) bool { return nextOut > 0 && f.seq >= nextOut })
	}
	if nextOut > 0 {
		s.info.NextOut = nextOut
	}
	if nextIn > 0 {
		s.info.NextIn = nextIn
		s.consumed = 0
	}
	if s.guard != nil {
		s.guard.handshake.before = s.numbers()
	}
	s.backoff.clear() // wrong numbers may be why logons were refused
	return nil
}

// TakeNumbers has a session that has never connected carry on from another's numbers, Epoch included.
func (s *Session) TakeNumbers(from *Session) error {
	from.mu.Lock()
	numbers := from.numbers()
	from.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.guard != nil {
		return errors.New("the session is connected")
	}
	s.info.Numbers = numbers
	s.consumed = 0
	return nil
}

// numbers returns what the owner must save. It needs the mutex.
func (s *Session) numbers() Numbers {
	n := s.info.Numbers
	n.NextIn = max(n.NextIn, s.consumed)
	return n
}

// Disconnect cuts the connection, if there is one, and discards what it has not yet delivered.
func (s *Session) Disconnect(why string) {
	if g := s.connection(); g != nil {
		g.abort(errors.New(why))
	}
}

// More reports whether frames that were already read follow the one being handled, so that an
// owner can put off its writes. Only Handler.Received may call it.
func (s *Session) More() bool { return s.more }

// Waited returns how long ago the message or Logon being handled reached this machine. It may have
// waited in the socket, or behind a gap in the peer's numbers. Only the handler may call it.
func (s *Session) Waited() time.Duration { return max(time.Since(s.handling.arrivedAt), 0) }

// WasSkipped reports whether the message being handled came behind a gap, and the peer has since passed
// over it by a gap fill or a reset. Only Handler.Received may call it.
func (s *Session) WasSkipped() bool { return s.handling.skipped }

// Pause stops reading from the peer, or resumes. A new connection starts unpaused.
func (s *Session) Pause(paused bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if g := s.guard; g != nil && g.paused != paused {
		g.paused = paused
		g.signalLocked()
	}
}

func (s *Session) connection() *guard {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.guard
}

// fail records why a connection failed or ended. A repeated cause is logged once.
func (s *Session) fail(cause string) {
	cause = s.cfg.Secrets.MaskText(cause)
	if s.setLastError(cause) {
		s.cfg.Logger.Warn("session trouble", "cause", cause)
	}
}

func (s *Session) setLastError(cause string) (changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed = s.info.LastError != cause
	s.info.LastError = cause
	return changed
}

func (s *Session) wake() {
	if s.cfg.Store != nil {
		s.cfg.Store.Wake()
	}
}
