// Package web is a running gateway's face to its operator: the status page, Prometheus metrics,
// health checks and control over HTTP, and the client that the command line uses to reach them.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/sluice/sluice/gateway/status"
)

// Gateway is what the server shows and controls. Its methods are called concurrently, and their
// errors are shown to the operator.
type Gateway interface {
	Status() status.Gateway
	Orders(scope status.Scope, unknownOnly bool, most int) (orders []status.Order, total int, err error)
	Halt(scope status.Scope, cancelOpen bool) error
	Resume(scope status.Scope) error
	Cancel(strategy, clOrdID string) error
	Settle(strategy, clOrdID string, open bool) error
	SetSeq(session status.Scope, nextOut, nextIn int) error
	Reload() error
}

// Options configures a Server.
type Options struct {
	DataDir  string       // an existing directory, for the token and the server's address
	Listener net.Listener // Serve closes it
	TLS      *tls.Config  // nil serves plain HTTP
	Logger   *slog.Logger // nil means slog.Default()
}

const (
	maxConnections = 256
	maxHeaderBytes = 32 << 10
	maxBodyBytes   = 64 << 10
	readTimeout    = 10 * time.Second
	writeTimeout   = 30 * time.Second
	idleTimeout    = 2 * time.Minute // longer than a usual scrape interval
	shutdownGrace  = time.Second
)

// Server serves one gateway.
type Server struct {
	gateway  Gateway
	listener net.Listener
	dataDir  string
	log      *slog.Logger
	access   *access
	history  history
}

// New reads the control token in the data directory, or makes one, and records there how Connect
// reaches the listener.
func New(g Gateway, o Options) (*Server, error) {
	s := &Server{gateway: g, listener: o.Listener, dataDir: o.DataDir, log: o.Logger}
	if s.log == nil {
		s.log = slog.Default()
	}
	addr, ok := o.Listener.Addr().(*net.TCPAddr)
	if !ok {
		return nil, errors.New("the status server needs a TCP listener")
	}
	token, err := ensureToken(o.DataDir)
	if err != nil {
		return nil, err
	}
	s.access = &access{token: token, loopback: addr.IP.IsLoopback(), log: s.log}
	if o.TLS != nil {
		s.listener = tls.NewListener(o.Listener, o.TLS)
	}
	if err := writeEndpoint(o.DataDir, *addr, o.TLS); err != nil {
		return nil, err
	}
	return s, nil
}

// Serve answers requests until ctx ends, and then returns nil. Once it has returned, the gateway is
// not called again.
func (s *Server) Serve(ctx context.Context) error {
	defer os.Remove(filepath.Join(s.dataDir, endpointFile))
	var conns connections
	server := &http.Server{
		Handler:        s.routes(),
		ConnState:      conns.track,
		MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout:    readTimeout,
		WriteTimeout:   writeTimeout,
		IdleTimeout:    idleTimeout,
		// Strangers cause these errors, and must not be able to fill the log.
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
	}

	ctx, stop := context.WithCancel(ctx)
	var tasks sync.WaitGroup
	tasks.Go(func() { s.history.follow(ctx, s.gateway) })
	tasks.Go(func() {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.Background(), shutdownGrace)
		defer cancel()
		if server.Shutdown(grace) != nil {
			server.Close()
		}
	})
	err := server.Serve(s.listener)
	stop()
	tasks.Wait()
	conns.open.Wait()
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// connections bounds the open connections. Past the bound it closes the one that has been quiet
// longest instead of making the newcomer wait, so that idle connections cannot delay a halt.
type connections struct {
	open     sync.WaitGroup
	mu       sync.Mutex
	lastUsed map[net.Conn]time.Time
}

func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch state {
	case http.StateNew:
		c.open.Add(1)
		if c.lastUsed == nil {
			c.lastUsed = make(map[net.Conn]time.Time)
		}
		if len(c.lastUsed) >= maxConnections {
			c.evict()
		}
		c.lastUsed[conn] = time.Now()
	case http.StateActive, http.StateIdle:
		c.lastUsed[conn] = time.Now()
	case http.StateClosed, http.StateHijacked:
		delete(c.lastUsed, conn)
		c.open.Done()
	}
}

func (c *connections) evict() {
	var quietest net.Conn
	for conn, used := range c.lastUsed {
		if quietest == nil || used.Before(c.lastUsed[quietest]) {
			quietest = conn
		}
	}
	delete(c.lastUsed, quietest)
	if secure, ok := quietest.(*tls.Conn); ok {
		quietest = secure.NetConn() // closing TLS writes to the peer, which may block
	}
	quietest.Close()
}
