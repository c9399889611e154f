package session

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"io"
	"net"
	"reflect"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quickfixgo/quickfix"
	"github.com/quickfixgo/quickfix/config"

	"github.com/sluice/sluice/internal/socket"
)

// connectTimeout bounds a connection attempt, TLS handshake included.
const connectTimeout = 5 * time.Second

// Initiator keeps one session connected.
//
// The engine takes the guard for a SOCKS proxy. That lets it prove who it is, and lets the guard
// report a failed connection before the engine spends a sequence number on a Logon.
type Initiator struct {
	session   *Session
	addresses []string
	tls       atomic.Pointer[tls.Config]
	token     string
	listener  net.Listener
	engine    *quickfix.Initiator
	cancel    context.CancelFunc
	serving   sync.WaitGroup

	mu   sync.Mutex // one connection at a time
	next int        // in addresses
}

// Dial connects s to the first of the addresses that gives a logon, again and again until Close.
func Dial(s *Session, tlsConfig *tls.Config, addresses ...string) (*Initiator, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	i := &Initiator{session: s, addresses: addresses, token: rand.Text(), listener: listener}
	i.SetTLS(tlsConfig)
	e, err := newEngine(map[string]string{
		config.HeartBtInt:        strconv.Itoa(usualHeartbeat),
		config.ReconnectInterval: s.cfg.reconnectInterval().String(),
		config.SocketConnectHost: "127.0.0.1", // never dialled: the guard picks the address
		config.SocketConnectPort: "1",
		config.ProxyType:         "socks",
		config.ProxyHost:         "127.0.0.1",
		config.ProxyPort:         strconv.Itoa(listener.Addr().(*net.TCPAddr).Port),
		config.ProxyUser:         "u",
		config.ProxyPassword:     i.token,
	}, s)
	if err == nil {
		err = i.start(e)
	}
	if err != nil {
		_ = listener.Close()
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	i.cancel = cancel
	i.serving.Go(func() { i.accept(ctx) })
	return i, nil
}

func (i *Initiator) start(e *engine) (err error) {
	i.engine, err = quickfix.NewInitiator(e, stores{e}, e.settings, logs{e})
	if err == nil {
		e.runBy(reflect.ValueOf(i.engine))
		err = i.engine.Start()
	}
	if err != nil {
		e.unregister()
	}
	return err
}

// SetTLS applies to the connections from now on. nil means plain text.
func (i *Initiator) SetTLS(cfg *tls.Config) { i.tls.Store(cfg) }

// Close logs out and closes the connection.
func (i *Initiator) Close() {
	i.engine.Stop()
	i.cancel()
	_ = i.listener.Close()
	i.serving.Wait()
}

func (i *Initiator) accept(ctx context.Context) {
	for ctx.Err() == nil {
		inner, err := i.listener.Accept()
		if err != nil {
			time.Sleep(10 * time.Millisecond) // closed, or out of descriptors
			continue
		}
		i.serving.Go(func() {
			defer inner.Close()
			defer context.AfterFunc(ctx, func() { _ = inner.Close() })()
			if i.isEngine(inner) {
				i.serve(ctx, inner)
			}
		})
	}
}

// isEngine plays a SOCKS5 server up to the request (RFC 1928, RFC 1929). Every byte is known.
func (i *Initiator) isEngine(inner net.Conn) bool {
	_ = inner.SetDeadline(time.Now().Add(logonTimeout))
	defer func() { _ = inner.SetDeadline(time.Time{}) }()
	for _, step := range []struct{ want, reply string }{
		{"\x05\x02\x00\x02", "\x05\x02"},
		{"\x01\x01u" + string(rune(len(i.token))) + i.token, "\x01\x00"},
		{"\x05\x01\x00\x01\x7f\x00\x00\x01\x00\x01", ""},
	} {
		got := make([]byte, len(step.want))
		if _, err := io.ReadFull(inner, got); err != nil || subtle.ConstantTimeCompare(got, []byte(step.want)) != 1 {
			return false
		}
		_, _ = io.WriteString(inner, step.reply)
	}
	return true
}

const socksConnected = "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00"

// serve makes one attempt to log on, and relays that connection to the engine until it ends.
func (i *Initiator) serve(ctx context.Context, inner net.Conn) {
	i.mu.Lock()
	defer i.mu.Unlock()
	s := i.session
	tried, wait := s.backoff.soonest(i.next, len(i.addresses), time.Now())
	if wait > s.cfg.reconnectInterval() {
		return // the engine calls again by then, if the session's hours have not ended
	}
	select {
	case <-time.After(wait):
	case <-ctx.Done():
		return
	}
	i.next = (tried + 1) % len(i.addresses)
	g, err := i.connect(ctx, i.addresses[tried])
	if err != nil {
		if ctx.Err() == nil {
			s.fail("cannot connect: " + err.Error())
		}
		return
	}
	g.attach(s)
	_, _ = io.WriteString(inner, socksConnected)
	i.serving.Go(func() {
		_, _ = io.Copy(inner, struct{ io.Reader }{g})
		_ = inner.(*net.TCPConn).CloseWrite()
	})
	_, _ = io.Copy(io.Discard, inner)
	_ = g.Close()
	i.serving.Go(g.finish)
	<-g.detached
	if !g.wasRefused() {
		i.next = tried // stay with an address that works
		s.backoff.clear()
		return
	}
	pause := s.backoff.refused(tried, s.cfg.reconnectInterval(), time.Now())
	if pause > s.cfg.reconnectInterval() {
		s.cfg.Logger.Info("logons are refused, so the next one waits", "address", i.addresses[tried], "wait", pause.Round(time.Millisecond))
	}
}

func (i *Initiator) connect(ctx context.Context, address string) (*guard, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	raw := socket.New(conn)
	cfg := i.tls.Load().Clone()
	if cfg == nil {
		return newGuard(raw, raw), nil
	}
	if cfg.ServerName == "" {
		cfg.ServerName, _, _ = net.SplitHostPort(address)
	}
	peer := raw.Secure(tls.Client, cfg)
	if err := peer.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return newGuard(peer, raw), nil
}
