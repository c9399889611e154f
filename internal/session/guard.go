package session

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/framing"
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
	spool    *spool
	frames   *framing.Reader
	session  *Session

	// Only the goroutine that reads for the engine uses these.
	blank            *arrival
	ready, buf, bare fix.Builder
	greeted, leaving bool
	justReset        bool // the last frame reset a running session that dials

	// The session's mutex protects these.
	pending, afterReplay []outgoing
	staged               int // how many of pending may leave
	queued, deferred     int // bytes in pending and in afterReplay
	replayEnd            int
	postponed            [][]byte // bare Heartbeats
	batch                []byte
	inbox                inbox
	changed              chan struct{} // made by a waiter, closed when there may be room

	paused           atomic.Bool
	loggedOn         chan struct{}
	done, detached   chan struct{}
	logonOnce, close sync.Once
}

func newGuard(conn net.Conn, sp *spool, limit int) *guard {
	frames := framing.NewReader(conn)
	frames.Limit = limit
	return &guard{
		Conn: conn, spool: sp, frames: frames, blank: new(arrival),
		loggedOn: make(chan struct{}), done: make(chan struct{}), detached: make(chan struct{}),
	}
}

// attach makes g the session's connection, unless it has one.
func (g *guard) attach(s *Session) (other *guard) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.guard != nil {
		return s.guard
	}
	s.guard, g.session, g.frames.Limit = g, s, MaxMessage
	drained := func() {
		g.signal()
		s.wake()
	}
	g.spool.drained.Store(&drained)
	return nil
}

// Read gives the engine whole stand-ins.
func (g *guard) Read(p []byte) (int, error) {
	for len(g.ready) == 0 {
		if err := g.fill(); err != nil {
			switch cause := g.spool.broken.Load(); {
			case g.leaving || g.isDone():
			case cause != nil:
				g.session.fail((*cause).Error())
			default:
				g.session.fail("connection lost: " + err.Error())
			}
			return 0, err
		}
	}
	n := copy(p, g.ready)
	g.ready = g.ready[n:]
	return n, nil
}

// fill waits for a frame, and takes along those that came with it. None follows a Logout, or a
// Logon until it is accepted.
func (g *guard) fill() error {
	if g.leaving {
		return io.EOF
	}
	if g.greeted {
		select {
		case <-g.loggedOn:
		case <-g.done:
		}
	}
	g.await(nil, func() bool { return !g.paused.Load() && g.backlog() < flooded && g.inbox.bytes < congested })
	g.buf = g.buf[:0]
	frame, err := g.frames.Next()
	for frame != nil && !g.isDone() {
		first := !g.greeted
		if err = g.pass(frame); err != nil || first || g.leaving {
			break
		}
		frame, _ = g.frames.Buffered() // Next meets the same error
	}
	if g.isDone() {
		return net.ErrClosed
	}
	if g.ready = g.buf; len(g.ready) > 0 && err != nil {
		g.abort(err)
		return nil
	}
	return err
}

// pass puts one frame in the inbox, and its stand-in among what the engine will read.
func (g *guard) pass(frame []byte) error {
	s, a := g.session, g.blank
	s.cfg.Trace(false, frame)
	a.malformed = a.Parse(append(a.Bytes()[:0], frame...))
	var numbered bool
	if a.seq, numbered = a.Int(fix.MsgSeqNum); !numbered {
		return errors.New("a message has no valid MsgSeqNum(34)")
	}
	repeated := g.justReset
	g.justReset = g.greeted && !s.acceptor && a.Type() == fix.Logon && a.Char(fix.ResetSeqNumFlag) == 'Y'
	if g.justReset && repeated {
		return nil // some acceptors answer our answer to their reset, and the two would never stop
	}
	g.bare = s.standIn(g.bare, &a.Message)
	g.buf = g.buf.Frame(fix.Version(a.Get(fix.BeginString)), g.bare)
	g.greeted, g.leaving = true, a.Type() == fix.Logout

	s.mu.Lock()
	defer s.mu.Unlock()
	if g.leaving {
		// The engine tells nobody of a Logout that answers our Logon, and the operator needs its text.
		s.info.LastLogout = strings.ToValidUTF8(fmt.Sprintf("%.500s", a.Get(fix.Text)), "?")
		s.cfg.Logger.Info("peer sent Logout", "text", s.info.LastLogout)
	}
	g.inbox.add(a)
	g.blank = g.inbox.reuse()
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

func (g *guard) isDone() bool {
	select {
	case <-g.done:
		return true
	default:
		return false
	}
}

// abort cuts the connection, which the engine learns from its next Read.
func (g *guard) abort(cause error) {
	if !g.spool.isBroken() {
		g.session.fail(cause.Error())
	}
	g.spool.reset(cause)
}

// finish lets the last frames leave once the engine is done, and closes the connection.
func (g *guard) finish() {
	<-g.done
	g.await(time.After(farewell), func() bool { return g.backlog() == 0 })
	g.session.mu.Lock()
	g.session.guard = nil
	g.pending, g.afterReplay, g.postponed = nil, nil, nil
	g.session.mu.Unlock()
	close(g.detached)

	// Closing with bytes unread would reset the connection, and could cost the peer our last words.
	if tcp, ok := g.spool.Conn.(*net.TCPConn); ok && tcp.CloseWrite() == nil {
		_ = tcp.SetReadDeadline(time.Now().Add(farewell))
		_, _ = io.Copy(io.Discard, tcp)
	}
	_ = g.spool.Close()
}

// backlog returns the bytes that wait for the peer. It needs the session's mutex.
func (g *guard) backlog() int { return g.queued + int(g.spool.size.Load()) }

// await waits until ready holds under the session's mutex. It gives up when the connection breaks,
// and on the timeout, or if there is none, when the engine is done.
func (g *guard) await(timeout <-chan time.Time, ready func() bool) {
	var done <-chan struct{}
	if timeout == nil {
		done = g.done
	}
	for s := g.session; ; {
		s.mu.Lock()
		if ready() || g.spool.isBroken() {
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
