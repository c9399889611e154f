// Package web is a running gateway's HTTP server: the status page, Prometheus metrics, health
// checks and control.
//
// Every call to the gateway takes the lock that orders need. So only a request with the token calls
// it. All others are answered by the sampler and the lister, which call it at a bounded rate.
package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/web/api"
)

// Gateway is what the server shows and controls. Its methods are called concurrently, and their
// errors are shown to the operator.
type Gateway interface {
	Status() status.Gateway
	FindOrders(status.OrderQuery) (orders []status.Order, total int, err error)
	Positions(status.Scope) ([]status.Position, error)
	api.Controls
}

// Options configures a Server.
type Options struct {
	Console  api.Console  // nil serves none of its calls
	DataDir  string       // an existing directory, for the token and the server's address
	Listener net.Listener // Serve closes it
	TLS      *tls.Config  // nil serves plain HTTP
	Logger   *slog.Logger // nil means slog.Default()
}

const (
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
	console  api.Console
	listener net.Listener
	addr     net.TCPAddr
	dataDir  string
	log      *slog.Logger
	access   *access
	history  history
	activity activity
	sampler  *sampler
	lister   *lister
}

// New reads the control token in the data directory, or makes one, and records there how a client
// reaches the listener.
func New(g Gateway, o Options) (*Server, error) {
	s := &Server{
		gateway:  g,
		console:  o.Console,
		listener: o.Listener,
		dataDir:  o.DataDir,
		log:      cmp.Or(o.Logger, slog.Default()),
		sampler:  &sampler{gateway: g},
		lister:   newLister(g),
	}
	addr, ok := o.Listener.Addr().(*net.TCPAddr)
	if !ok {
		return nil, errors.New("the status server needs a TCP listener")
	}
	token, err := api.EnsureToken(o.DataDir)
	if err != nil {
		return nil, err
	}
	s.access = &access{token: token, loopback: addr.IP.IsLoopback(), log: s.log}
	if o.TLS != nil {
		s.listener = tls.NewListener(o.Listener, o.TLS)
	}
	s.addr = *addr
	if err := s.Announce(o.TLS); err != nil {
		return nil, err
	}
	return s, nil
}

// Announce records in the data directory where the server listens, and with which certificate.
func (s *Server) Announce(secure *tls.Config) error {
	return api.WriteEndpoint(s.dataDir, s.addr, secure)
}

// Serve answers requests until ctx ends, and then returns nil. Once it has returned, the gateway is
// not called again.
func (s *Server) Serve(ctx context.Context) error {
	defer api.RemoveEndpoint(s.dataDir)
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
	s.record(s.sampler.take())
	tasks.Go(func() { s.sampler.run(ctx, s.record) })
	tasks.Go(func() { s.lister.run(ctx) })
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

// record keeps a sample for the page's plots and rates.
func (s *Server) record(now status.Gateway) {
	s.history.record(now)
	s.activity.record(now)
}
