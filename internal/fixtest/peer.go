// Package fixtest has FIX peers for tests. They speak over raw sockets, with no engine, so that a
// test sees and controls every byte.
package fixtest

import (
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/framing"
)

// Patience is how long a test waits for something that must happen.
const Patience = 30 * time.Second

// Message is a message that a peer read, and when.
type Message struct {
	*fix.Message
	At time.Time
}

// Field returns the first value of a tag.
func (m Message) Field(tag fix.Tag) string { return string(m.Get(tag)) }

// Has reports whether the message holds each of the fields, written as "35=8|39=0".
func (m Message) Has(fields string) bool {
	for tag, value := range fix.Fields(fix.Pipes(fields)) {
		if !m.Is(tag, string(value)) {
			return false
		}
	}
	return true
}

// Peer is one side of a FIX session. It keeps its sequence numbers across connections, answers
// TestRequest, ResendRequest and Logout, and asks for what it missed.
type Peer struct {
	t              testing.TB
	version        fix.Version
	sender, target string

	// Handle, if set before connecting, sees each message in sequence, before the peer's own
	// answer. Returning true suppresses that answer.
	Handle func(m Message) (handled bool)
	// BeforeRead, if set before connecting, runs before each read from the socket.
	BeforeRead func()

	mu              sync.Mutex
	link            link
	nextOut, nextIn int
	clockError      time.Duration
	sent            map[int]string
	received        []Message
	taken           map[int]bool // which of received Expect has returned
}

// link is what a peer forgets with each connection.
type link struct {
	conn      net.Conn      // nil once it has ended
	closed    chan struct{} // closed when the peer has stopped reading
	askedFrom int           // by the last ResendRequest
	leaving   bool          // the peer has sent a Logout
	deaf      bool
}

func newPeer(t testing.TB, version fix.Version, sender, target string) *Peer {
	p := &Peer{t: t, version: version, sender: sender, target: target, taken: map[int]bool{}}
	p.Reset()
	t.Cleanup(p.Cut)
	return p
}

// Reset starts the sequence numbers again.
func (p *Peer) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.nextOut, p.nextIn = 1, 1
	p.link.askedFrom = 0
	p.sent = map[int]string{}
}

// StepClock moves the clock that SendingTime(52) is read from.
func (p *Peer) StepClock(by time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clockError += by
}

// Send numbers and writes messages, in one write. Each is written with pipes and starts with its
// MsgType. While there is no connection they are only kept for a resend.
func (p *Peer) Send(messages ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.write(p.number(messages))
}

// Frames numbers messages as Send does, but returns them unwritten: to lose, or to damage and Write.
func (p *Peer) Frames(messages ...string) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.number(messages)
}

func (p *Peer) number(messages []string) (frames fix.Builder) {
	for _, message := range messages {
		p.sent[p.nextOut] = message
		p.link.leaving = p.link.leaving || strings.HasPrefix(message, "35=5")
		frames = p.frame(frames, p.nextOut, message, false)
		p.nextOut++
	}
	return frames
}

func (p *Peer) frame(b fix.Builder, seq int, message string, resent bool) fix.Builder {
	msgType, rest, _ := strings.Cut(message, "|")
	now := time.Now().Add(p.clockError)
	bare := fix.Builder(fix.Pipes(msgType)).Int(fix.MsgSeqNum, seq).String(fix.SenderCompID, p.sender).
		String(fix.TargetCompID, p.target).Time(fix.SendingTime, now)
	if resent {
		bare = bare.Char(fix.PossDupFlag, 'Y').Time(fix.OrigSendingTime, now)
	}
	if rest != "" {
		bare = append(bare, fix.Pipes(rest)...)
	}
	return b.Frame(p.version, bare)
}

// Write writes raw bytes.
func (p *Peer) Write(raw []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.write(raw)
}

func (p *Peer) write(raw []byte) {
	if p.link.conn != nil {
		_ = p.link.conn.SetWriteDeadline(time.Now().Add(Patience))
		_, _ = p.link.conn.Write(raw) // the reader sees the connection end
	}
}

// Cut drops the connection, and waits until the peer has stopped reading it.
func (p *Peer) Cut() {
	p.mu.Lock()
	l := p.link
	p.mu.Unlock()
	if l.conn != nil {
		_ = l.conn.Close()
		<-l.closed
	}
}

// Deafen loses all that the present connection brings from now on.
func (p *Peer) Deafen() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.link.deaf = true
}

// Connected reports whether there is a connection.
func (p *Peer) Connected() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.link.conn != nil
}

// Received returns the messages so far that hold the given fields, such as "35=D".
func (p *Peer) Received(fields string) []Message {
	p.mu.Lock()
	all := slices.Clone(p.received)
	p.mu.Unlock()
	return slices.DeleteFunc(all, func(m Message) bool { return !m.Has(fields) })
}

// Forget drops the messages that have come so far, for a test that gets more than memory should hold.
func (p *Peer) Forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.received = nil
	clear(p.taken)
}

// ForgetSent drops the messages that were sent so far, which nobody may then ask for again.
func (p *Peer) ForgetSent() {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.sent)
}

// Expect waits for a message with the given fields that no earlier Expect returned.
func (p *Peer) Expect(fields string) (found Message) {
	p.t.Helper()
	next := 0
	Await(p.t, p.sender+" gets "+fields, func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		for ; next < len(p.received); next++ {
			found = p.received[next]
			if !p.taken[next] && found.Has(fields) {
				p.taken[next] = true
				return true
			}
		}
		return false
	})
	return found
}

// ExpectCount waits until n messages with the given fields have come, and returns all that have.
func (p *Peer) ExpectCount(n int, fields string) (found []Message) {
	p.t.Helper()
	next := 0
	Await(p.t, p.sender+" gets "+strconv.Itoa(n)+" of "+fields, func() bool {
		p.mu.Lock()
		fresh := p.received[next:]
		p.mu.Unlock()
		for _, m := range fresh {
			next++
			if m.Has(fields) {
				found = append(found, m)
			}
		}
		return len(found) >= n
	})
	return found
}

// Await fails the test unless a condition comes to hold within Patience.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// stamping notes when bytes were read.
type stamping struct {
	net.Conn
	before func()
	at     time.Time
}

func (s *stamping) Read(p []byte) (int, error) {
	if s.before != nil {
		s.before()
	}
	n, err := s.Conn.Read(p)
	s.at = time.Now()
	return n, err
}

// attach starts reading a connection. logon sees each Logon first.
func (p *Peer) attach(conn net.Conn, logon func(Message)) (closed <-chan struct{}) {
	done := make(chan struct{})
	p.mu.Lock()
	p.link = link{conn: conn, closed: done}
	p.mu.Unlock()
	go func() {
		defer close(done)
		source := &stamping{Conn: conn, before: p.BeforeRead}
		frames := framing.NewReader(source)
		for {
			frame, err := frames.Next()
			if err != nil {
				break
			}
			m := Message{new(fix.Message), source.at}
			if err := m.Parse(slices.Clone(frame)); err != nil {
				p.t.Errorf("%s got a malformed message: %v: %s", p.sender, err, m)
			}
			if m.Type() == fix.Logon {
				logon(m)
			}
			p.take(m)
		}
		_ = conn.Close()
		p.mu.Lock()
		p.link.conn = nil
		p.mu.Unlock()
	}()
	return done
}

// take checks a message's number. What comes after a gap is dropped, and asked for again.
func (p *Peer) take(m Message) {
	seq, _ := m.Int(fix.MsgSeqNum)
	p.mu.Lock()
	if p.link.deaf {
		p.mu.Unlock()
		return
	}
	expected := p.nextIn
	ask := seq > expected && p.link.askedFrom != expected && m.Char(fix.PossDupFlag) != 'Y'
	always := m.Type() == fix.Logon || m.Type() == fix.Logout || m.Type() == fix.ResendRequest
	if ask {
		p.link.askedFrom = expected
	} else if seq == expected {
		p.nextIn++
		if next, ok := m.Int(fix.NewSeqNo); ok && m.Type() == fix.SequenceReset {
			p.nextIn = next
		}
	}
	if seq == expected || always {
		p.received = append(p.received, m)
	}
	p.mu.Unlock()
	if seq < expected && m.Char(fix.PossDupFlag) != 'Y' {
		p.t.Errorf("%s got sequence number %d again, expecting %d: %s", p.sender, seq, expected, m)
	}
	if ask {
		p.Send("35=2|7=" + strconv.Itoa(expected) + "|16=0")
	}
	if (seq == expected || always) && (p.Handle == nil || !p.Handle(m)) {
		p.answer(m)
	}
}

func (p *Peer) answer(m Message) {
	switch m.Type() {
	case fix.TestRequest:
		p.Send("35=0|112=" + m.Field(fix.TestReqID))
	case fix.Logout:
		p.mu.Lock()
		l := p.link
		p.mu.Unlock()
		if !l.leaving {
			p.Send("35=5")
		}
		_ = l.conn.Close()
	case fix.ResendRequest:
		from, _ := m.Int(fix.BeginSeqNo)
		p.resend(from)
	default:
	}
}

func (p *Peer) resend(from int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	isApp := func(seq int) bool {
		msgType := fix.Type(fix.Find(fix.Pipes(p.sent[seq]), fix.MsgType))
		return !msgType.IsSession() || msgType == fix.Reject
	}
	var frames fix.Builder
	for seq := from; seq < p.nextOut; {
		next := seq + 1
		if isApp(seq) {
			frames = p.frame(frames, seq, p.sent[seq], true)
		} else {
			for next < p.nextOut && !isApp(next) {
				next++
			}
			frames = p.frame(frames, seq, "35=4|123=Y|36="+strconv.Itoa(next), true)
		}
		seq = next
	}
	p.write(frames)
}

func (p *Peer) logon(extra string) string {
	logon := "35=A|98=0|108=30"
	if p.version == fix.FIXT11 {
		logon += "|1137=9"
	}
	return strings.TrimSuffix(logon+"|"+extra, "|")
}
