package session

import (
	"container/list"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"reflect"
	"sync"
	"time"

	"github.com/quickfixgo/quickfix"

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
	stopped   context.Context // done once the engine has stopped
	stop      context.CancelFunc
	accepting sync.WaitGroup
	serving   sync.WaitGroup

	mu        sync.Mutex
	strangers list.List // of net.Conn, oldest first
	lastWarn  time.Time
}

// Listen serves the sessions on listener, which it takes over, until Close.
func Listen(listener net.Listener, opts ListenOptions, sessions ...*Session) (*Acceptor, error) {
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	a := &Acceptor{opts: opts, listener: listener, sessions: map[[2]string]*Session{}}
	for _, s := range sessions {
		s.acceptor = true
		a.sessions[[2]string{s.cfg.Target, s.cfg.Sender}] = s
	}
	if err := a.startEngine(sessions); err != nil {
		_ = listener.Close()
		return nil, err
	}
	a.stopped, a.stop = context.WithCancel(context.Background())
	a.accepting.Go(a.accept)
	return a, nil
}

func (a *Acceptor) startEngine(sessions []*Session) error {
	e, err := newEngine(nil, sessions...)
	if err != nil {
		return err
	}
	if a.engine, err = quickfix.NewAcceptor(e, stores{e}, e.settings, logs{e}); err == nil {
		e.runner = reflect.ValueOf(a.engine)
		*e.settings = *quickfix.NewSettings() // Start then runs the sessions, and finds no port to listen on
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
	a.stop()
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
	// The engine never answers a connection that arrives as it stops.
	defer context.AfterFunc(a.stopped, func() { _ = g.Close() })()
	go handleConnection(a.engine, g)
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
			return nil, s.refuse(errors.New("it is already connected"))
		}
	}
	_ = g.pass(frame) // vet has checked all that pass does
	g.ready = g.buf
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
		return nil, s.refuse(fmt.Errorf("it must speak %s", s.cfg.Version))
	case s.cfg.Version == fix.FIXT11 && !logon.Is(fix.DefaultApplVerID, s.cfg.ApplVerID):
		return nil, s.refuse(fmt.Errorf("it must give DefaultApplVerID(1137) %s", s.cfg.ApplVerID))
	case a.opts.Authenticate != nil:
		if err := a.opts.Authenticate(s, &logon); err != nil {
			return nil, s.refuse(err)
		}
	}
	return s, nil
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
