package session_test

import (
	"errors"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/session"
)

const password = "554=s3cret"

// owner is the program behind a session. It keeps what the session hands it.
type owner struct {
	*session.Session
	t   *testing.T
	log *fixtest.Log

	mu       sync.Mutex
	received []fixtest.Message
}

func newOwner(t *testing.T, cfg session.Config) *owner {
	o := &owner{t: t, log: fixtest.NewLog(t)}
	cfg.Handler, cfg.Logger = o, slog.New(slog.NewTextHandler(o.log, nil))
	if cfg.Version == "" {
		cfg.Version = fix.FIX44
	}
	o.Session = session.New(cfg)
	return o
}

func (o *owner) LoggedOn(*session.Session)  {}
func (o *owner) LoggedOut(*session.Session) {}

func (o *owner) Received(_ *session.Session, m *fix.Message) {
	kept := fixtest.Message{Message: new(fix.Message), At: time.Now()}
	_ = kept.Parse(slices.Clone(m.Bytes())) // some are malformed on purpose
	o.mu.Lock()
	defer o.mu.Unlock()
	o.received = append(o.received, kept)
}

func (o *owner) got(fields string) []fixtest.Message {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(o.received), func(m fixtest.Message) bool { return !m.Has(fields) })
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
	l.stop, l.logOn = stop, func() {
		client.LogOn(address, password)
		l.awaitLoggedOn(true)
	}
	l.logOn()
	return l
}

func venueLink(t *testing.T, cfg session.Config) *link {
	venue := fixtest.NewVenue(t, fix.FIX44)
	l := &link{owner: newOwner(t, cfg), peer: venue.Peer, header: "49=EXCH|56=FIRM", isVenue: true}
	venue.Handle, venue.BeforeRead = nil, l.gate.Pass
	l.stop = l.run(session.Dial(l.Session, nil, venue.Serve().Addr()))
	l.logOn = func() {
		venue.Expect("35=A")
		l.awaitLoggedOn(true)
	}
	l.logOn()
	return l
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
