package sim

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/session"
	"github.com/sluice/sluice/sim/internal/book"
)

// Client is a session that a Server accepts. Under Standard any password will do. For the dialect of
// a real venue, start from [Profile.Client].
type Client struct {
	CompID      string // the client's SenderCompID
	VenueCompID string
	Rules
}

// ServerOptions configure a Server.
type ServerOptions struct {
	Clients []Client
	Network Network
	Logger  *slog.Logger
	// Now is the venue's clock, which counts from the Unix epoch. The default is the system's.
	Now func() time.Duration
	// Observe sees each message, with its client's index, before it is answered. Calls do not overlap.
	Observe func(client int, m *fix.Message, arrived time.Duration)
}

// Server is a Venue as a FIX acceptor. It counts messages by when they reach its socket, plus the
// delay that its Network adds.
type Server struct {
	opts     ServerOptions
	addr     net.Addr
	acceptor *session.Acceptor

	mu    sync.Mutex // of the venue and its seats
	seats []*seat
}

// FIX50SP2 is the DefaultApplVerID(1137) that FIXT.1.1 clients of a Server must give.
const FIX50SP2 = "9"

// Validate checks what a user may have got wrong.
func (o *ServerOptions) Validate() error {
	for i, c := range o.Clients {
		if err := c.Validate(); err != nil {
			return err
		}
		switch venue := c.Profile.Client(); {
		case c.Profile.isReal() && (c.Version != venue.Version || c.VenueCompID != venue.VenueCompID):
			return fmt.Errorf("%s speaks %s, as %s", c.Profile, venue.Version, venue.VenueCompID)
		case c.CompID == "" || c.VenueCompID == "":
			return errors.New("a CompID is empty")
		case !slices.Contains([]fix.Version{fix.FIX42, fix.FIX44, fix.FIXT11}, c.Version):
			return fmt.Errorf("BeginString %q: want %s, %s or %s", c.Version, fix.FIX42, fix.FIX44, fix.FIXT11)
		case slices.ContainsFunc(o.Clients[:i], func(d Client) bool { return d.CompID == c.CompID && d.VenueCompID == c.VenueCompID }):
			return fmt.Errorf("client %s is named twice", c.CompID)
		}
	}
	return o.Network.Validate()
}

// Serve runs a new venue on a TCP address until Close.
func Serve(address string, opts ServerOptions) (*Server, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	if opts.Now == nil {
		start := time.Now()
		opts.Now = func() time.Duration { return time.Duration(start.UnixNano()) + time.Since(start) }
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	s := &Server{opts: opts, addr: listener.Addr()}
	venue := NewVenue()
	// IDs follow the clock, so that a client that outlasts the server sees none twice.
	venue.exchange = book.NewExchange(int(time.Now().UnixMicro()))
	var sessions []*session.Session
	for i := range opts.Clients {
		t := s.newSeat(venue, i)
		s.seats = append(s.seats, t)
		sessions = append(sessions, t.peer)
	}
	adopt := func(_ *session.Session, logon *fix.Message) error { return s.seatOf(logon).adoptNumbers(logon) }
	connections := wires{Listener: listener, network: opts.Network, now: opts.Now, admit: s.admit}
	s.acceptor, err = session.Listen(connections, session.ListenOptions{Authenticate: adopt, Logger: opts.Logger}, sessions...)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Server) newSeat(venue *Venue, index int) *seat {
	c := s.opts.Clients[index]
	t := &seat{server: s, index: index, ended: make(chan struct{})}
	close(t.ended)
	cfg := session.Config{Version: c.Version, Sender: c.VenueCompID, Target: c.CompID, Handler: t, Logger: s.opts.Logger.With("client", c.CompID)}
	if c.Version == fix.FIXT11 {
		cfg.ApplVerID = FIX50SP2
	}
	if c.Profile.isReal() {
		cfg.Sign = t.addToLogon
		cfg.Settings = map[string]string{"CheckLatency": "N"} // each dialect has its own rule for SendingTime
		t.logonFields.Store(new(fix.Builder))
	}
	t.peer = session.New(cfg)
	t.session = venue.Open(c.Rules, func(bare []byte) { t.peer.Send(bare) })
	return t
}

// seatOf returns the seat that a Logon is for, or nil.
func (s *Server) seatOf(logon *fix.Message) *seat {
	for i, c := range s.opts.Clients {
		if logon.Is(fix.SenderCompID, c.CompID) && logon.Is(fix.TargetCompID, c.VenueCompID) {
			return s.seats[i]
		}
	}
	return nil
}

// admit returns the frame with which a real venue would refuse a connection's first frame, or nil.
// What is no Logon of a known client is left for the engine to refuse.
func (s *Server) admit(stamped []byte) []byte {
	var logon fix.Message
	at := unstamp(stamped, &logon)
	t := s.seatOf(&logon)
	if t == nil || !t.session.profile.isReal() || logon.Type() != fix.Logon {
		return nil
	}
	return t.admit(&logon, at)
}

// Addr returns the address that the server listens on.
func (s *Server) Addr() string { return s.addr.String() }

// Close logs the clients out and stops listening.
func (s *Server) Close() { s.acceptor.Close() }

// ClientStats is what a Server has seen of one client.
type ClientStats struct {
	Client string `json:"client"`
	Stats
	Logouts int `json:"logouts"` // for exceeding a limit
}

// Stats returns each client's totals.
func (s *Server) Stats() []ClientStats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := make([]ClientStats, len(s.seats))
	for i, seat := range s.seats {
		stats[i] = ClientStats{s.opts.Clients[i].CompID, seat.session.Stats(), seat.logouts}
	}
	return stats
}

// WithSession calls do with the venue's session of the client that has this index, while no message
// is being handled. It is for [Session.EndUnseen], [Session.TimeOut] and [Session.OpenOrders].
func (s *Server) WithSession(client int, do func(*Session)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do(s.seats[client].session)
}
