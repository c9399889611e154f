package session

import (
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/socket"
)

const (
	// congested is the backlog at which Release reports that the peer is not keeping up.
	congested = 256 << 10
	// flooded is the backlog at which the guard stops reading, since reading brings more replies.
	flooded = 4 << 20
	// farewell bounds each step of closing a connection.
	farewell = time.Second
)

// guard stands between one peer's connection and the engine, on either leg. To the engine it is a
// net.Conn that yields stand-ins for the peer's frames, and swallows what is written to it.
type guard struct {
	net.Conn // the peer, through TLS if there is any
	socket   *socket.Conn
	session  *Session
	reader   reader

	// The session's mutex protects these.
	inbox     inbox
	outbox    outbox
	handshake handshake
	paused    bool
	changed   chan struct{} // made by a waiter, closed when there may be room

	failed   atomic.Bool   // the cause of the connection's end is recorded
	accepted chan struct{} // closed once the engine has accepted the peer's Logon
	done     chan struct{} // closed once the engine is done with the connection
	detached chan struct{} // closed once the session is free for another connection
	close    sync.Once
}

func newGuard(conn net.Conn, raw *socket.Conn) *guard {
	g := &guard{
		Conn: conn, socket: raw,
		accepted: make(chan struct{}), done: make(chan struct{}), detached: make(chan struct{}),
	}
	g.reader.start(conn, g.garbled)
	return g
}

// attach makes g the session's connection, unless it has one.
func (g *guard) attach(s *Session) (other *guard) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.guard != nil {
		return s.guard
	}
	s.guard = g
	g.session = s
	g.handshake.before = s.numbers()
	drained := func() {
		g.signal()
		s.wake()
	}
	g.socket.OnDrain(drained)
	return nil
}

// takeOver attaches g to the session of a client, which may be back before its last connection
// is seen to end.
func (g *guard) takeOver(s *Session) error {
	other := g.attach(s)
	if other == nil {
		return nil
	}
	select {
	case <-other.detached:
	case <-time.After(2 * farewell):
	}
	if g.attach(s) != nil {
		return errors.New("it is already connected")
	}
	return nil
}

// LocalAddr is of the type that the engine insists on, whatever the connection's own.
func (g *guard) LocalAddr() net.Addr { return new(net.TCPAddr) }

// Write swallows the engine's output, which the session has already taken.
func (g *guard) Write(p []byte) (int, error) { return len(p), nil }

// Close tells the guard that the engine is done with the connection.
func (g *guard) Close() error {
	g.close.Do(func() { close(g.done) })
	return nil
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// fail records why the connection ends. Only the first cause counts: the others follow from it.
func (g *guard) fail(cause string) {
	if g.failed.Swap(true) {
		return
	}
	if sample := g.reader.garbage.Load(); sample != nil && !isClosed(g.accepted) {
		cause += "; " + *sample
	}
	g.session.fail(cause)
}

// abort cuts the connection, which the engine learns from its next Read.
func (g *guard) abort(cause error) {
	if g.socket.Err() == nil {
		g.fail(cause.Error())
	}
	g.socket.Reset(cause)
}

// finish lets the last frames leave once the engine is done, and closes the connection.
func (g *guard) finish() {
	<-g.done
	g.await(time.After(farewell), func() bool { return g.backlog() == 0 })
	g.detach()
	g.socket.Finish(farewell)
}

func (g *guard) detach() {
	s := g.session
	s.mu.Lock()
	defer s.mu.Unlock()
	s.undoRefusedReset()
	s.guard = nil
	g.handshake.neverLeft = g.isLogonHeld()
	g.outbox = outbox{}
	close(g.detached)
}

// backlog returns the bytes that wait for the peer. It needs the session's mutex.
func (g *guard) backlog() int { return g.outbox.pending.bytes + g.socket.Backlog() }

// await waits until ready holds under the session's mutex. It gives up when the connection breaks,
// and on the timeout, or if there is none, when the engine is done.
//
// The backlog shrinks only as the owner calls Release, which it cannot while it is inside Send. So
// nothing may await it under a lock of the engine: not the store, the log, ToApp or ToAdmin.
func (g *guard) await(timeout <-chan time.Time, ready func() bool) {
	var done <-chan struct{}
	if timeout == nil {
		done = g.done
	}
	s := g.session
	for {
		s.mu.Lock()
		if ready() || g.socket.Err() != nil {
			s.mu.Unlock()
			return
		}
		if g.changed == nil {
			g.changed = make(chan struct{})
		}
		changed := g.changed
		s.mu.Unlock()
		select {
		case <-changed:
		case <-timeout:
			return
		case <-done:
			return
		}
	}
}

// signal wakes every await.
func (g *guard) signal() {
	g.session.mu.Lock()
	defer g.session.mu.Unlock()
	g.signalLocked()
}

func (g *guard) signalLocked() {
	if g.changed != nil {
		close(g.changed)
		g.changed = nil
	}
}
