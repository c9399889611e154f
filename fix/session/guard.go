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
// net.Conn that yields safe frames and swallows what is written to it.
type guard struct {
	net.Conn // the peer, through TLS if there is any
	spool    *spool
	frames   *Reader
	session  *Session

	// Only the goroutine that reads for the engine uses these.
	message          fix.Message
	ready, buf       fix.Builder
	greeted, leaving bool

	// The session's mutex protects these.
	pending, afterReplay []outgoing
	staged               int // how many of pending may leave
	queued, deferred     int // bytes in pending and in afterReplay
	replayEnd            int
	postponed            [][]byte // bare Heartbeats
	batch                []byte
	gap                  gap
	changed              chan struct{} // made by a waiter, closed when there may be room

	unseen           atomic.Int32 // frames handed to the engine that it has not begun on
	paused           atomic.Bool
	loggedOn         chan struct{}
	done, detached   chan struct{}
	logonOnce, close sync.Once
}

func newGuard(conn net.Conn, sp *spool, limit int) *guard {
	return &guard{
		Conn: conn, spool: sp, frames: NewReader(conn, limit),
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
	s.guard, g.session, g.frames.limit = g, s, MaxMessage
	drained := func() {
		g.signal()
		s.wake()
	}
	g.spool.drained.Store(&drained)
	return nil
}

// Read gives the engine whole frames.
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
	g.await(nil, func() bool { return !g.paused.Load() && g.backlog() < flooded })
	g.buf = g.buf[:0]
	frame, err := g.frames.Next()
	for frame != nil && !g.isDone() {
		first := !g.greeted
		if err = g.pass(frame); err != nil || first || g.leaving {
			break
		}
		frame, _ = g.frames.buffered() // Next meets the same error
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

// pass adds one frame to what the engine will read.
func (g *guard) pass(frame []byte) error {
	s, m := g.session, &g.message
	s.cfg.Trace(false, frame)
	malformed := m.Parse(frame)
	if _, ok := m.Int(fix.MsgSeqNum); !ok {
		return errors.New("a message has no valid MsgSeqNum(34)")
	}
	if m.Type() == fix.Logout {
		// The engine tells nobody of a Logout that answers our Logon, and the operator needs its text.
		text := strings.ToValidUTF8(fmt.Sprintf("%.500s", m.Get(fix.Text)), "?")
		s.mu.Lock()
		s.info.LastLogout = text
		s.mu.Unlock()
		s.cfg.Logger.Info("peer sent Logout", "text", text)
		g.leaving = true
	}
	g.buf = s.forEngine(g.buf, m, malformed == nil && startsWithType(frame))
	g.greeted = true
	g.unseen.Add(1)
	return nil
}

// startsWithType reports whether MsgType is the third field, without which the engine drops a frame.
func startsWithType(frame []byte) bool {
	for tag := range fix.Fields(frame) {
		if isInner(tag) {
			return tag == fix.MsgType
		}
	}
	return false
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

// gap watches the messages that the engine holds behind a missing number, which it would pile up
// without bound and wait on for ever.
type gap struct {
	frames, bytes, highest, expected int
	since                            time.Time
}

func (p *gap) note(seq, expected, size int) error {
	const mostFrames, mostBytes, patience = 10_000, 4 << 20, 10 * time.Second
	if expected > p.highest {
		*p = gap{}
	}
	if seq <= expected {
		return nil
	}
	if p.expected != expected {
		p.expected, p.since = expected, time.Now()
	}
	p.frames, p.bytes, p.highest = p.frames+1, p.bytes+size, max(p.highest, seq)
	if p.frames > mostFrames || p.bytes > mostBytes || time.Since(p.since) > patience {
		return fmt.Errorf("the peer does not resend message %d", expected)
	}
	return nil
}
