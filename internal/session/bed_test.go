package session_test

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/framing"
	"github.com/sluice/sluice/internal/session"
)

const password = "554=s3cret"

// owner is the program behind a session. It keeps what the session hands it.
type owner struct {
	*session.Session
	t   *testing.T
	log *fixtest.Log

	mu       sync.Mutex
	received []fixtest.Message // At is when the session read it
	logouts  atomic.Int32
	greeting string // sent at each logon, as the gateway sends a TestRequest
}

func newOwner(t *testing.T, cfg session.Config) *owner {
	o := &owner{t: t, log: fixtest.NewLog(t)}
	cfg.Handler = o
	cfg.Logger = slog.New(slog.NewTextHandler(o.log, nil))
	if cfg.Version == "" {
		cfg.Version = fix.FIX44
	}
	o.Session = session.New(cfg)
	return o
}

func (o *owner) LoggedOn(*session.Session) {
	if o.greeting != "" {
		o.send(o.greeting)
	}
}

func (o *owner) LoggedOut(*session.Session) { o.logouts.Add(1) }

func (o *owner) Received(s *session.Session, m *fix.Message) {
	s.Consume()
	kept := fixtest.Message{Message: new(fix.Message), At: time.Now().Add(-s.Waited())}
	_ = kept.Parse(slices.Clone(m.Bytes())) // some are malformed on purpose
	o.mu.Lock()
	defer o.mu.Unlock()
	o.received = append(o.received, kept)
}

func (o *owner) got(fields string) []fixtest.Message {
	o.mu.Lock()
	received := o.received
	o.mu.Unlock() // a long search must not hold up the session
	return slices.DeleteFunc(slices.Clone(received), func(m fixtest.Message) bool { return !m.Has(fields) })
}

func (o *owner) expect(fields string) fixtest.Message {
	o.t.Helper()
	fixtest.Await(o.t, "the session delivers "+fields, func() bool { return len(o.got(fields)) > 0 })
	return o.got(fields)[0]
}

func (o *owner) send(message string) int { return o.Send(fix.Pipes(message)) }

func (o *owner) awaitLoggedOn(want bool) {
	o.t.Helper()
	fixtest.Await(o.t, "the session logs on or off", func() bool { return o.Info().LoggedOn == want })
}

func (o *owner) awaitLog(text string) {
	o.t.Helper()
	fixtest.Await(o.t, "the log says "+text, func() bool { return strings.Contains(o.log.String(), text) })
}

func (o *owner) awaitError(text string) {
	o.t.Helper()
	fixtest.Await(o.t, "the last error says "+text, func() bool { return strings.Contains(o.Info().LastError, text) })
}

func (o *owner) awaitNumbers(nextOut, nextIn int) {
	o.t.Helper()
	fixtest.Await(o.t, fmt.Sprint("the next numbers are ", nextOut, " and ", nextIn), func() bool {
		info := o.Info()
		return info.NextOut == nextOut && info.NextIn == nextIn
	})
}

// listen serves the session to a client named ALPHA. It returns the address, and what closes it.
func (o *owner) listen(opts session.ListenOptions) (address string, stop func()) {
	opts.Logger = slog.New(slog.NewTextHandler(o.log, nil))
	opts.Authenticate = func(_ *session.Session, logon *fix.Message) error {
		if !(fixtest.Message{Message: logon}).Has(password) {
			return errors.New("wrong password")
		}
		return nil
	}
	listener := fixtest.Listen(o.t)
	acceptor, err := session.Listen(listener, opts, o.Session)
	fixtest.Check(o.t, err)
	stop = sync.OnceFunc(acceptor.Close)
	o.t.Cleanup(stop)
	return listener.Addr().String(), stop
}

func (o *owner) run(initiator *session.Initiator, err error) (stop func()) {
	fixtest.Check(o.t, err)
	stop = sync.OnceFunc(initiator.Close)
	o.t.Cleanup(stop)
	return stop
}

func accepting() session.Config { return session.Config{Sender: "SLUICE", Target: "ALPHA"} }

func dialling(settings ...string) session.Config {
	cfg := session.Config{Sender: "FIRM", Target: "EXCH", Settings: map[string]string{"ReconnectInterval": "50ms", "LogoutTimeout": "200ms"}}
	for pair := range slices.Chunk(settings, 2) {
		cfg.Settings[pair[0]] = pair[1]
	}
	return cfg
}

// link is a session that is logged on with a raw peer.
type link struct {
	*owner
	peer    *fixtest.Peer
	gate    fixtest.Gate
	header  string // the peer's CompIDs
	isVenue bool
	logOn   func()
	stop    func()
}

func clientLink(t *testing.T, cfg session.Config) *link {
	client := fixtest.NewClient(t, fix.FIX44, "ALPHA")
	l := &link{owner: newOwner(t, cfg), peer: client.Peer, header: "49=ALPHA|56=SLUICE"}
	client.BeforeRead = l.gate.Pass
	address, stop := l.listen(session.ListenOptions{})
	l.stop = stop
	l.logOn = func() {
		client.LogOn(address, password)
		l.awaitLoggedOn(true)
	}
	l.logOn()
	return l
}

func venueLink(t *testing.T, cfg session.Config) *link {
	venue := fixtest.NewVenue(t, fix.FIX44)
	l := &link{owner: newOwner(t, cfg), peer: venue.Peer, header: "49=EXCH|56=FIRM", isVenue: true}
	venue.Handle = nil
	venue.BeforeRead = l.gate.Pass
	l.stop = l.run(session.Dial(l.Session, nil, venue.Serve().Addr()))
	l.logOn = func() {
		venue.Expect("35=A")
		l.awaitLoggedOn(true)
	}
	l.logOn()
	return l
}

// script is a venue that does nothing by itself, not even count.
type script struct {
	*owner
	listener net.Listener
	conn     net.Conn
	frames   *framing.Reader
}

// scripted dials a script with a session whose next numbers are 10 out and 20 in, and which sends a
// TestRequest as soon as it is logged on.
func scripted(t *testing.T, cfg session.Config) *script {
	t.Parallel()
	v := &script{owner: newOwner(t, cfg), listener: fixtest.Listen(t)}
	v.greeting = "35=1|112=hello"
	fixtest.Check(t, v.SetNumbers(10, 20))
	v.run(session.Dial(v.Session, nil, v.listener.Addr().String()))
	return v
}

// accept takes the next connection, and returns its Logon, which must have the given fields.
func (v *script) accept(fields string) fixtest.Message {
	v.t.Helper()
	_ = v.listener.(*net.TCPListener).SetDeadline(time.Now().Add(fixtest.Patience))
	conn, err := v.listener.Accept()
	fixtest.Check(v.t, err)
	v.t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(fixtest.Patience))
	v.conn = conn
	v.frames = framing.NewReader(conn)
	return v.read("35=A|" + fields)
}

// read returns the next message, which must have the given fields.
func (v *script) read(fields string) fixtest.Message {
	v.t.Helper()
	raw, err := v.frames.Next()
	fixtest.Check(v.t, err)
	m := fixtest.Message{Message: new(fix.Message), At: time.Now()}
	fixtest.Check(v.t, m.Parse(slices.Clone(raw)))
	if !m.Has(fields) {
		v.t.Fatalf("the venue got %s, want %s", m, fields)
	}
	return m
}

// write sends messages, adding the CompIDs and a SendingTime unless they have their own.
func (v *script) write(messages ...string) {
	var frames []byte
	for _, message := range messages {
		msgType, rest, _ := strings.Cut(message, "|")
		header := msgType + "|"
		for _, field := range []string{"49=EXCH", "56=FIRM", sendingTime()} {
			if !strings.Contains("|"+rest, "|"+field[:3]) {
				header += field + "|"
			}
		}
		frames = append(frames, frame(header+rest)...)
	}
	_, _ = v.conn.Write(frames)
}

// logOn makes an ordinary start, after which the next numbers are 12 out and 21 in.
func (v *script) logOn() {
	v.t.Helper()
	v.accept("34=10")
	v.write("35=A|34=20")
	v.read("35=1|34=11")
}

// onBothLegs runs a test on an acceptor and on an initiator.
func onBothLegs(t *testing.T, test func(*testing.T, *link)) {
	t.Parallel()
	t.Run("acceptor", func(t *testing.T) {
		t.Parallel()
		test(t, clientLink(t, accepting()))
	})
	t.Run("initiator", func(t *testing.T) {
		t.Parallel()
		test(t, venueLink(t, dialling()))
	})
}

// recover waits for the session to drop the connection for a cause, and shows that it then works again.
func (l *link) recover(cause string) {
	l.t.Helper()
	l.awaitLog(cause)
	if !l.isVenue {
		fixtest.Await(l.t, "the connection ends", func() bool { return !l.peer.Connected() })
	}
	l.logOn()
	l.exchange("after " + cause)
}

// exchange passes a message each way.
func (l *link) exchange(text string) {
	l.t.Helper()
	l.peer.Send("35=B|148=" + text)
	l.expect("148=" + text)
	l.send("35=B|148=" + text)
	l.peer.Expect("148=" + text)
}

// frame gives a message that is written with pipes a true BodyLength and CheckSum.
func frame(message string) []byte { return fix.Builder(nil).Frame(fix.FIX44, fix.Pipes(message)) }

// nextSeq uses up the peer's next number, for a message that the test frames itself.
func (l *link) nextSeq() string {
	return "34=" + string(fix.Find(l.peer.Frames("35=0"), fix.MsgSeqNum))
}

func sendingTime() string { return "52=" + time.Now().UTC().Format("20060102-15:04:05.000") }

func wantBody(t *testing.T, m fixtest.Message, body string) {
	t.Helper()
	if got := m.Body(); string(got) != string(fix.Pipes(body)) {
		t.Errorf("the body is %q, want %q", got, body)
	}
}

func TestMain(m *testing.M) { os.Exit(fixtest.RunWide(m)) }
