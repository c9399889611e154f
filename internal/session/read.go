package session

import (
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/framing"
)

// reader is the guard's way from the socket to the engine. Only the goroutine that reads for the
// engine uses it, but for garbage.
type reader struct {
	frames   *framing.Reader
	blank    *arrival // storage for the next frame
	standIns standIns
	phase    phase
	turn     turn

	markedAt       time.Time // when the engine was last given a marker
	engineBypassed bool      // messages have been delivered directly since markedAt

	sawLogon  bool
	previous  fix.Type // of the last frame
	justReset bool     // the last frame reset a running session with a venue

	garbage atomic.Pointer[string] // describes the last garbled bytes
}

// phase is how far a connection has come.
type phase uint8

const (
	opening  phase = iota // nothing has been read
	offering              // the engine has the first message, and has yet to accept it
	running
	closing // the peer has had its last word
)

func (r *reader) start(conn net.Conn, garbled func(cause string, from []byte)) {
	r.frames = framing.NewReader(conn)
	r.frames.Garbled = garbled
	r.blank = new(arrival)
}

// readLogon returns a client's first frame, within the limits on a connection that is not yet known.
func (g *guard) readLogon() ([]byte, error) {
	r := &g.reader
	r.frames.Limit = maxLogon
	_ = g.SetReadDeadline(time.Now().Add(logonTimeout))
	frame, err := r.frames.Next()
	_ = g.SetReadDeadline(time.Time{})
	r.frames.Limit = MaxMessage
	if sample := r.garbage.Load(); err != nil && sample != nil {
		return nil, fmt.Errorf("%s; %s", err.Error(), *sample)
	}
	return frame, err
}

// passLogon gives the engine what readLogon returned, once that has been vetted.
func (g *guard) passLogon(frame []byte) { _ = g.pass(frame) }

// Read gives the engine whole stand-ins.
func (g *guard) Read(p []byte) (int, error) {
	for g.reader.standIns.Len() == 0 {
		if err := g.fill(); err != nil {
			g.readFailed(err)
			return 0, err
		}
		g.mark()
	}
	return g.reader.standIns.Read(p)
}

func (g *guard) readFailed(err error) {
	switch cause := g.socket.Err(); {
	case g.reader.phase == closing || isClosed(g.done):
	case cause != nil:
		g.fail(cause.Error())
	case g.reader.sawLogon:
		g.fail("connection lost: " + err.Error())
	case errors.Is(err, io.EOF):
		g.fail("the venue did not answer the Logon: it closed the connection")
	default:
		g.fail("the venue did not answer the Logon: " + err.Error())
	}
}

// fill makes the next stand-ins. None follows a Logout, or a Logon until it is accepted.
func (g *guard) fill() error {
	switch g.reader.phase {
	case closing:
		return io.EOF
	case offering:
		select {
		case <-g.accepted:
			g.reader.phase = running
			g.passImpliedRequest()
			g.reader.engineBypassed = true // so that a marker follows the Logon
			return nil
		case <-g.done:
			return net.ErrClosed
		}
	default:
		g.await(nil, func() bool { return !g.paused && g.backlog() < flooded && !g.inbox.busy })
		if g.passAmnesia() {
			return nil
		}
		return g.passBatch()
	}
}

// passBatch waits for a frame, and takes along those that came with it.
func (g *guard) passBatch() error {
	r := &g.reader
	frame, err := r.frames.Next()
	defer r.turn.end()
	for frame != nil && !isClosed(g.done) {
		err = g.pass(frame)
		if err != nil || r.phase != running || r.previous == fix.Logon { // the engine must be done with a reset first
			break
		}
		frame, _ = r.frames.Buffered() // Next meets the same error
		if frame != nil {
			r.turn.take(g.session.cfg.Turns)
		}
	}
	if isClosed(g.done) {
		return net.ErrClosed
	}
	if err != nil && r.standIns.Len() > 0 {
		g.abort(err) // the engine still gets the frames before the bad one
		return nil
	}
	return err
}

// pass takes in one frame from the peer. It masks secrets before anything else sees it.
func (g *guard) pass(frame []byte) error {
	s := g.session
	a := g.reader.blank
	numbered := a.load(frame, g.socket.ArrivedAt())
	if s.acceptor || a.Type() == fix.TestRequest {
		s.cfg.Secrets.MaskTexts(&a.Message) // the rest must reach the venue as it is
	} else {
		s.cfg.Secrets.MaskFields(&a.Message)
	}
	s.cfg.Trace(false, a.Bytes())
	if a.Type() == fix.Logout {
		s.noteLogout(&a.Message)
	}
	if !s.acceptor {
		g.watchForRefusal(&a.Message)
	}
	if !numbered {
		return errors.New("a message has no valid MsgSeqNum(34)")
	}
	if !s.acceptor && g.reader.repeatsReset(&a.Message) {
		return nil
	}
	as := g.reader.follow(a.Type())
	if !g.deliverDirectly(a) {
		g.enqueue(a, as)
	}
	return nil
}

// enqueue puts an arrival in the inbox, and its stand-in among what the engine will read.
func (g *guard) enqueue(a *arrival, as fix.Type) {
	s := g.session
	g.reader.standIns.add(s, &a.Message, as)
	s.mu.Lock()
	defer s.mu.Unlock()
	g.inbox.add(a)
	g.reader.blank = g.inbox.reuse()
}

// follow moves the phase on for a message, and returns the type that the engine must take it for.
//
// The engine hangs up on anything before a Logon, but some venues send their ResendRequest first,
// and wait for the answer. That request then plays the Logon, and the Logon a Heartbeat.
func (r *reader) follow(t fix.Type) (as fix.Type) {
	as = t
	switch {
	case t == fix.Logout, t == fix.Reject && !r.sawLogon:
		r.phase = closing
	case r.phase == opening:
		r.phase = offering
		if t == fix.ResendRequest {
			as = fix.Logon
		}
	case t == fix.Logon && !r.sawLogon:
		as = fix.Heartbeat
	}
	r.sawLogon = r.sawLogon || t == fix.Logon
	r.previous = t
	return as
}

// repeatsReset reports whether m answers our answer to the venue's reset. Some venues send that,
// and the two sides would then never stop.
func (r *reader) repeatsReset(m *fix.Message) bool {
	before := r.justReset
	r.justReset = r.sawLogon && isReset(m)
	return before && r.justReset
}

// garbled reports bytes that are skipped. It quotes too few to reach past a message's header.
func (g *guard) garbled(cause string, from []byte) {
	const (
		quoted   = 32
		examined = 1 << 10 // so that a secret is recognised even if the quote ends within it
		every    = 10 * time.Second
	)
	s := g.session
	if s == nil { // a stranger's bytes may be anything, a mistyped password included
		sample := "garbled bytes came: " + cause
		g.reader.garbage.Store(&sample)
		return
	}
	leftOut, due := s.garbleLog.allow(every)
	if !due && g.reader.sawLogon {
		return
	}
	start := s.cfg.Secrets.MaskText(string(from[:min(len(from), examined)]))
	start = start[:min(len(start), quoted)]
	sample := fmt.Sprintf("garbled bytes came: %s: %q", cause, start)
	g.reader.garbage.Store(&sample)
	if due {
		s.cfg.Logger.Warn("garbled bytes are skipped", "cause", cause, "start", start, "times_not_logged", leftOut)
	}
}
