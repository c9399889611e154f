package session

import (
	"container/list"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/quickfixgo/quickfix"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/secrets"
	"github.com/sluice/sluice/internal/socket"
)

// What a connection may cost before it has logged on.
const (
	logonTimeout = 5 * time.Second
	maxLogon     = 16 << 10
	maxStrangers = 512
)

// ListenOptions configure an Acceptor.
type ListenOptions struct {
	TLS *tls.Config
	// Authenticate vets a Logon before the engine sees it, so a refusal leaves the session as it
	// was. Nil admits everyone.
	Authenticate func(s *Session, logon *fix.Message) error
	Logger       *slog.Logger
	// Secrets are masked in what is logged of connections that belong to no session.
	Secrets *secrets.Set
}

// Acceptor serves sessions to clients that connect.
type Acceptor struct {
	opts      ListenOptions
	listener  net.Listener
	accepting sync.WaitGroup
	serving   sync.WaitGroup

	mu       sync.Mutex
	sessions map[string][]*accepted // by the client's SenderCompID

	strangers strangers
	warnings  logLimit
}

// accepted is a session with an engine of its own, so that it can come and go alone.
type accepted struct {
	*Session
	engine  *quickfix.Acceptor
	stopped context.Context // done once the engine has stopped
	stop    context.CancelFunc
}

// Listen serves the sessions on listener, which it takes over, until Close.
func Listen(listener net.Listener, opts ListenOptions, sessions ...*Session) (*Acceptor, error) {
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	if opts.Secrets == nil {
		opts.Secrets = new(secrets.Set)
	}
	socket.StampArrivals(listener)
	a := &Acceptor{opts: opts, listener: listener, sessions: map[string][]*accepted{}}
	for _, s := range sessions {
		if err := a.Add(s); err != nil {
			a.Close()
			return nil, err
		}
	}
	a.accepting.Go(a.accept)
	return a, nil
}

// Add serves a further session.
func (a *Acceptor) Add(s *Session) error {
	s.acceptor = true
	e, err := newEngine(nil, s)
	if err != nil {
		return err
	}
	served := &accepted{Session: s}
	served.engine, err = quickfix.NewAcceptor(e, stores{e}, e.settings, logs{e})
	if err == nil {
		e.runBy(reflect.ValueOf(served.engine))
		*e.settings = *quickfix.NewSettings() // Start then runs the session, and finds no port to listen on
		err = served.engine.Start()
	}
	if err != nil {
		e.unregister()
		return err
	}
	served.stopped, served.stop = context.WithCancel(context.Background())
	a.mu.Lock()
	defer a.mu.Unlock()
	a.sessions[s.cfg.Target] = append(a.sessions[s.cfg.Target], served)
	return nil
}

// Remove logs out the sessions with the given clients, and serves them no more.
func (a *Acceptor) Remove(clients ...string) {
	var closing sync.WaitGroup
	a.mu.Lock()
	for _, client := range clients {
		for _, s := range a.sessions[client] {
			closing.Go(s.close)
		}
		delete(a.sessions, client)
	}
	a.mu.Unlock()
	closing.Wait()
}

func (s *accepted) close() {
	// The engine cannot stop while a ResendRequest waits for the client to read.
	deadline := time.AfterFunc(2*farewell, func() { s.Disconnect("still busy with a resend at shutdown") })
	s.engine.Stop()
	deadline.Stop()
	s.stop()
}

// Close logs every session out and closes every connection.
func (a *Acceptor) Close() {
	_ = a.listener.Close()
	a.accepting.Wait()
	a.strangers.closeAll()
	a.mu.Lock()
	clients := slices.Collect(maps.Keys(a.sessions))
	a.mu.Unlock()
	a.Remove(clients...)
	a.serving.Wait()
}

func (a *Acceptor) accept() {
	for {
		conn, err := a.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			a.warn("cannot accept a connection", a.listener.Addr(), err)
			time.Sleep(50 * time.Millisecond) // such as when out of descriptors
			continue
		}
		stranger := a.strangers.add(conn)
		a.serving.Go(func() { a.serve(conn, stranger) })
	}
}

func (a *Acceptor) serve(conn net.Conn, stranger *list.Element) {
	g, s, err := a.admit(conn)
	a.strangers.remove(stranger)
	if err != nil {
		if !errors.Is(err, io.EOF) && !errors.Is(err, net.ErrClosed) {
			a.warn("logon refused", conn.RemoteAddr(), err)
		}
		_ = conn.Close()
		return
	}
	// The engine never answers a connection that arrives as it stops.
	defer context.AfterFunc(s.stopped, func() { _ = g.Close() })()
	go handleConnection(s.engine, g)
	g.finish()
}

// admit reads and vets the Logon, and returns a guard that is attached to its session.
func (a *Acceptor) admit(conn net.Conn) (*guard, *accepted, error) {
	raw := socket.New(conn)
	var peer net.Conn = raw
	if a.opts.TLS != nil {
		peer = raw.Secure(tls.Server, a.opts.TLS)
	}
	g := newGuard(peer, raw)
	frame, err := g.readLogon()
	if err != nil {
		return nil, nil, err
	}
	var logon fix.Message
	malformed := logon.Parse(frame)
	s := a.sessionOf(&logon)
	if s == nil {
		return nil, nil, fmt.Errorf("no session from %.40q to %.40q", logon.Get(fix.SenderCompID), logon.Get(fix.TargetCompID))
	}
	err = malformed
	if err == nil {
		err = a.vet(s.Session, &logon)
	}
	if err == nil {
		err = g.takeOver(s.Session)
	}
	if err != nil {
		return nil, nil, s.refuse(err)
	}
	g.passLogon(frame)
	return g, s, nil
}

// sessionOf returns the session that a Logon is meant for, even if its TargetCompID is wrong.
func (a *Acceptor) sessionOf(logon *fix.Message) (found *accepted) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, s := range a.sessions[string(logon.Get(fix.SenderCompID))] {
		if found == nil || logon.Is(fix.TargetCompID, s.cfg.Sender) {
			found = s
		}
	}
	return found
}

func (a *Acceptor) vet(s *Session, logon *fix.Message) error {
	if logon.Type() != fix.Logon {
		return errors.New("the first message is not a Logon")
	}
	if err := s.checkHeader(logon); err != nil {
		return err
	}
	if s.cfg.Version == fix.FIXT11 && !logon.Is(fix.DefaultApplVerID, s.cfg.ApplVerID) {
		return fmt.Errorf("DefaultApplVerID(1137) must be %s", s.cfg.ApplVerID)
	}
	if a.opts.Authenticate == nil {
		return nil
	}
	return a.opts.Authenticate(s, logon)
}

// warn logs at most ten times a second, so that strangers cannot fill the disk.
func (a *Acceptor) warn(what string, from net.Addr, cause error) {
	if _, due := a.warnings.allow(100 * time.Millisecond); due {
		a.opts.Logger.Warn(what, "from", from.String(), "cause", a.opts.Secrets.MaskText(cause.Error()))
	}
}

// strangers are the connections that have not logged on.
type strangers struct {
	mu    sync.Mutex
	conns list.List // of net.Conn, oldest first
}

// add closes the oldest if there are too many, so that idle connections cannot lock clients out.
func (s *strangers) add(conn net.Conn) *list.Element {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conns.Len() == maxStrangers {
		oldest := s.conns.Remove(s.conns.Front())
		_ = oldest.(net.Conn).Close()
	}
	return s.conns.PushBack(conn)
}

func (s *strangers) remove(e *list.Element) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conns.Remove(e)
}

func (s *strangers) closeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for e := s.conns.Front(); e != nil; e = e.Next() {
		_ = e.Value.(net.Conn).Close()
	}
}
