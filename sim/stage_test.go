package sim_test

import (
	"bytes"
	"net"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/framing"
	"github.com/sluice/sluice/sim"
)

// stage is a way to reach a venue's clients, by their index. Each call returns once the venue has
// acted on it.
type stage interface {
	logon(client int, bare []byte)
	send(client int, bare []byte)
	// next returns the client's next message, or nil if none will come.
	next(client int) []byte
	hangUp(client int)
	with(client int, do func(*sim.Session))
	// finish checks that nothing is left unread, where that can be known.
	finish()
}

// clock counts from the Unix epoch.
type clock struct{ atomic.Int64 }

func (c *clock) now() time.Duration { return time.Duration(c.Load()) }

func (c *clock) date() time.Time { return time.Unix(0, c.Load()) }

type virtualStage struct {
	t        *testing.T
	clock    *clock
	zero     time.Duration
	sessions []*sim.Session
	inboxes  [][][]byte
}

func newVirtualStage(t *testing.T, clients []sim.Client, c *clock) stage {
	v := &virtualStage{t: t, clock: c, zero: c.now(), inboxes: make([][][]byte, len(clients))}
	venue := sim.NewVenueAt(c.date())
	for i, client := range clients {
		v.sessions = append(v.sessions, venue.Open(client.Rules, func(bare []byte) {
			v.inboxes[i] = append(v.inboxes[i], bytes.Clone(bare))
		}))
	}
	return v
}

func (v *virtualStage) parse(bare []byte) *fix.Message { return parse(v.t, string(bare[:len(bare)-1])) }

func (v *virtualStage) at() time.Duration { return v.clock.now() - v.zero }

func (v *virtualStage) logon(i int, bare []byte) {
	v.sessions[i].Logon(v.parse(bare), v.at())
}

func (v *virtualStage) send(i int, bare []byte) {
	m := v.parse(bare)
	seq, _ := m.Int(fix.MsgSeqNum)
	switch verdict := v.sessions[i].Receive(m, seq, v.at()); {
	case verdict == sim.LoggedOut:
		v.inboxes[i] = append(v.inboxes[i], v.sessions[i].Logout())
	case m.Type() == fix.Logout:
		v.inboxes[i] = append(v.inboxes[i], fix.Pipes("35=5"))
	}
}

func (v *virtualStage) next(i int) []byte {
	if len(v.inboxes[i]) == 0 {
		return nil
	}
	first := v.inboxes[i][0]
	v.inboxes[i] = v.inboxes[i][1:]
	return first
}

func (v *virtualStage) hangUp(i int) { v.sessions[i].Disconnected(v.at()) }

func (v *virtualStage) with(i int, do func(*sim.Session)) { do(v.sessions[i]) }

func (v *virtualStage) finish() {
	for i, inbox := range v.inboxes {
		if len(inbox) > 0 {
			v.t.Errorf("client %d was also sent %q", i, inbox)
		}
	}
}

type socketStage struct {
	t       *testing.T
	server  *sim.Server
	version fix.Version
	seen    chan struct{}
	conns   []net.Conn
	readers []*framing.Reader
	answers [][]byte // to a Logon, read ahead
}

const patience = 30 * time.Second

func newSocketStage(t *testing.T, clients []sim.Client, c *clock) stage {
	s := &socketStage{
		t:       t,
		version: clients[0].Version,
		seen:    make(chan struct{}, 100),
		conns:   make([]net.Conn, len(clients)),
		readers: make([]*framing.Reader, len(clients)),
		answers: make([][]byte, len(clients)),
	}
	observe := func(int, *fix.Message, time.Duration) { s.seen <- struct{}{} }
	server, err := sim.Serve("127.0.0.1:0", sim.ServerOptions{Clients: clients, Now: c.now, Observe: observe})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	s.server = server
	return s
}

func (s *socketStage) write(i int, bare []byte) {
	if _, err := s.conns[i].Write(fix.Builder{}.Frame(s.version, bare)); err != nil {
		s.t.Fatal(err)
	}
}

func (s *socketStage) logon(i int, bare []byte) {
	conn, err := net.Dial("tcp", s.server.Addr())
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	s.conns[i] = conn
	s.readers[i] = framing.NewReader(conn)
	s.write(i, bare)
	answer := s.next(i)
	if string(fix.Find(answer, fix.MsgType)) == "A" {
		for deadline := time.Now().Add(patience); !s.server.IsConnected(i) && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
	} else if more := s.next(i); more != nil {
		s.t.Fatalf("after the refusal came %q", more)
	}
	s.answers[i] = answer
}

func (s *socketStage) send(i int, bare []byte) {
	s.write(i, bare)
	select {
	case <-s.seen:
	case <-time.After(patience):
		s.t.Fatalf("the venue did not get %q", bare)
	}
	s.with(i, func(*sim.Session) {}) // waits until the message has been handled
}

func (s *socketStage) next(i int) []byte {
	if answer := s.answers[i]; answer != nil {
		s.answers[i] = nil
		return answer
	}
	frame, err := s.readers[i].Next()
	if os.IsTimeout(err) {
		s.t.Fatal(err)
	}
	return bytes.Clone(frame)
}

func (s *socketStage) hangUp(i int) {
	_ = s.conns[i].Close()
	s.server.AwaitEnd(i)
}

func (s *socketStage) with(i int, do func(*sim.Session)) { s.server.WithSession(i, do) }

func (s *socketStage) finish() {}
