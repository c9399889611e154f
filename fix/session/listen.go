package session

import (
	"container/list"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"reflect"
	"strconv"
	"sync"
	"time"

	"github.com/pires/go-proxyproto"
	"github.com/quickfixgo/quickfix"
	"github.com/quickfixgo/quickfix/config"

	"github.com/sluice/sluice/fix"
)

// What a connection may cost before it has logged on.
const (
	logonTimeout = 5 * time.Second
	maxLogon     = 16 << 10
	maxStrangers = 512 // the oldest makes way, so idle connections cannot lock clients out
)

// ListenOptions configure an Acceptor.
type ListenOptions struct {
	TLS *tls.Config
	// Authenticate vets a Logon before the engine sees it, so a refusal leaves the session as it
	// was. Nil admits everyone.
	Authenticate func(s *Session, logon *fix.Message) error
	Logger       *slog.Logger
}

// Acceptor serves sessions to clients that connect.
type Acceptor struct {
	opts      ListenOptions
	listener  net.Listener
	sessions  map[[2]string]*Session // by the client's SenderCompID and TargetCompID
	engine    *quickfix.Acceptor
	inner     string
	accepting sync.WaitGroup
	serving   sync.WaitGroup

	mu        sync.Mutex
	strangers list.List         // of net.Conn, oldest first
	arriving  map[string]*guard // by the address that the guard calls the engine from
	lastWarn  time.Time
}

// Listen serves the sessions on listener, which it takes over, until Close.
func Listen(listener net.Listener, opts ListenOptions, sessions ...*Session) (*Acceptor, error) {
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	a := &Acceptor{opts: opts, listener: listener, sessions: map[[2]string]*Session{}, arriving: map[string]*guard{}}
	for _, s := range sessions {
		s.acceptor = true
		a.sessions[[2]string{s.cfg.Target, s.cfg.Sender}] = s
	}
	// The engine cannot listen on port 0, and another process may take the port that we pick.
	var err error
	for range 5 {
		if err = a.startEngine(sessions); err == nil {
			a.accepting.Go(a.accept)
			return a, nil
		}
	}
	_ = listener.Close()
	return nil, err
}

func (a *Acceptor) startEngine(sessions []*Session) error {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	_ = free.Close()
	a.inner = free.Addr().String()
	e, err := newEngine(map[string]string{
		config.SocketAcceptHost: "127.0.0.1",
		config.SocketAcceptPort: strconv.Itoa(free.Addr().(*net.TCPAddr).Port),
		config.UseTCPProxy:      "Y", // see validator
	}, sessions...)
	if err != nil {
		return err
	}
	if a.engine, err = quickfix.NewAcceptor(e, stores{e}, e.settings, logs{e}); err == nil {
		e.runner = reflect.ValueOf(a.engine)
		a.engine.SetConnectionValidator(validator{a})
		err = a.engine.Start()
	}
	if err != nil {
		e.unregister()
	}
	return err
}

// Close logs every session out and closes every connection.
func (a *Acceptor) Close() {
	_ = a.listener.Close()
	a.accepting.Wait()
	a.mu.Lock()
	for e := a.strangers.Front(); e != nil; e = e.Next() {
		_ = e.Value.(net.Conn).Close()
	}
	a.mu.Unlock()
	// The engine cannot stop in the middle of a replay, which lasts as long as the client likes.
	impatient := time.AfterFunc(2*farewell, func() {
		for _, s := range a.sessions {
			s.Disconnect("still busy with a resend at shutdown")
		}
	})
	a.engine.Stop()
	impatient.Stop()
	for _, s := range a.sessions {
		if g := s.connection(); g != nil {
			_ = g.Close() // the engine never answers a connection that arrived as it stopped
		}
	}
	a.serving.Wait()
}

func (a *Acceptor) accept() {
	for {
		conn, err := a.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			a.warn("cannot accept a connection", a.listener.Addr(), err)
			time.Sleep(50 * time.Millisecond) // such as when out of descriptors
			continue
		}
		a.mu.Lock()
		if a.strangers.Len() == maxStrangers {
			_ = a.strangers.Remove(a.strangers.Front()).(net.Conn).Close()
		}
		stranger := a.strangers.PushBack(conn)
		a.mu.Unlock()
		a.serving.Go(func() { a.serve(conn, stranger) })
	}
}

func (a *Acceptor) serve(conn net.Conn, stranger *list.Element) {
	g, err := a.admit(conn)
	a.mu.Lock()
	a.strangers.Remove(stranger)
	a.mu.Unlock()
	if err != nil {
		if !errors.Is(err, io.EOF) && !errors.Is(err, net.ErrClosed) {
			a.warn("logon refused", conn.RemoteAddr(), err)
		}
		_ = conn.Close()
		return
	}
	if err := a.introduce(g); err != nil {
		g.abort(err)
		_ = g.Close()
	}
	g.finish()
}

// admit reads and vets the Logon, and returns a guard that is attached to its session.
func (a *Acceptor) admit(conn net.Conn) (*guard, error) {
	sp := newSpool(conn)
	var peer net.Conn = sp
	if a.opts.TLS != nil {
		peer = tls.Server(sp, a.opts.TLS)
	}
	g := newGuard(peer, sp, maxLogon)
	_ = conn.SetReadDeadline(time.Now().Add(logonTimeout))
	frame, err := g.frames.Next()
	if err != nil {
		return nil, err
	}
	_ = conn.SetReadDeadline(time.Time{})
	s, err := a.vet(frame)
	if err != nil {
		return nil, err
	}
	if other := g.attach(s); other != nil {
		select { // a client may be back before its last connection is seen to end
		case <-other.detached:
		case <-time.After(2 * farewell):
		}
		if g.attach(s) != nil {
			return nil, fmt.Errorf("%s is already connected", s.cfg.Target)
		}
	}
	_ = g.pass(frame) // vet has checked all that pass does
	return g, nil
}

func (a *Acceptor) vet(frame []byte) (*Session, error) {
	var logon fix.Message
	if err := logon.Parse(frame); err != nil {
		return nil, err
	}
	if _, ok := logon.Int(fix.MsgSeqNum); !ok || logon.Type() != fix.Logon {
		return nil, errors.New("the first message is not a Logon with a MsgSeqNum(34)")
	}
	sender, target := logon.Get(fix.SenderCompID), logon.Get(fix.TargetCompID)
	s := a.sessions[[2]string{string(sender), string(target)}]
	switch {
	case s == nil:
		return nil, fmt.Errorf("no session from %.40q to %.40q", sender, target)
	case !logon.Is(fix.BeginString, string(s.cfg.Version)):
		return nil, fmt.Errorf("%s must speak %s", sender, s.cfg.Version)
	case s.cfg.Version == fix.FIXT11 && !logon.Is(fix.DefaultApplVerID, s.cfg.ApplVerID):
		return nil, fmt.Errorf("%s must give DefaultApplVerID(1137) %s", sender, s.cfg.ApplVerID)
	case a.opts.Authenticate != nil:
		if err := a.opts.Authenticate(s, &logon); err != nil {
			return nil, fmt.Errorf("%s: %w", sender, err)
		}
	}
	return s, nil
}

// introduce shows the engine the Logon on its loopback port. The engine then calls validator,
// which hangs up there and gives it the guard instead.
func (a *Acceptor) introduce(g *guard) error {
	inner, err := net.Dial("tcp", a.inner)
	if err != nil {
		return err
	}
	defer inner.Close()
	from, logon := inner.LocalAddr().String(), g.buf
	g.buf, g.ready = nil, []byte{'\n'} // proxyproto waits for one byte, which the engine skips
	a.mu.Lock()
	a.arriving[from] = g
	a.mu.Unlock()
	_ = inner.SetDeadline(time.Now().Add(logonTimeout))
	if _, err = inner.Write(logon); err == nil {
		_, _ = io.Copy(io.Discard, inner)
	}
	if a.claim(from) != nil {
		return errors.Join(errors.New("the engine refused the Logon"), err)
	}
	return nil
}

func (a *Acceptor) claim(from string) *guard {
	a.mu.Lock()
	defer a.mu.Unlock()
	g := a.arriving[from]
	delete(a.arriving, from)
	return g
}

// validator admits only the guard to the engine's port. With UseTCPProxy the engine reads through
// a wrapper that can be pointed at any net.Conn, so from here on it reads the guard directly, and
// orders do not pay for a second trip through the kernel.
type validator struct{ *Acceptor }

func (v validator) Validate(conn net.Conn, _ quickfix.SessionID) error {
	wrapper := conn.(*proxyproto.Conn)
	inner := wrapper.Raw()
	g := v.claim(inner.RemoteAddr().String())
	if g == nil {
		return errors.New("not from the guard")
	}
	*wrapper = *proxyproto.NewConn(g)
	_ = inner.Close()
	return nil
}

// warn logs at most ten times a second, so that strangers cannot fill the disk.
func (a *Acceptor) warn(what string, from net.Addr, cause error) {
	a.mu.Lock()
	due := time.Since(a.lastWarn) > 100*time.Millisecond
	if due {
		a.lastWarn = time.Now()
	}
	a.mu.Unlock()
	if due {
		a.opts.Logger.Warn(what, "from", from.String(), "cause", cause.Error())
	}
}
