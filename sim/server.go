package sim

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/session"
	"github.com/sluice/sluice/sim/internal/book"
)

// Client is a session that a Server accepts. Any password will do.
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
	// Now is the clock that windows and spells follow. The default counts from the Unix epoch.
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

// seat joins one session of the venue to its FIX session.
type seat struct {
	server  *Server
	index   int
	session *Session
	logouts int
	hangUp  *time.Timer // set from a Logout until the connection ends
}

// FIX50SP2 is the DefaultApplVerID(1137) that FIXT.1.1 clients of a Server must give.
const FIX50SP2 = "9"

// Validate checks what a user may have got wrong.
func (o *ServerOptions) Validate() error {
	for i, c := range o.Clients {
		switch {
		case c.CompID == "" || c.VenueCompID == "":
			return errors.New("a CompID is empty")
		case !slices.Contains([]fix.Version{fix.FIX42, fix.FIX44, fix.FIXT11}, c.Version):
			return fmt.Errorf("BeginString %q: want %s, %s or %s", c.Version, fix.FIX42, fix.FIX44, fix.FIXT11)
		case slices.ContainsFunc(o.Clients[:i], func(d Client) bool { return d.CompID == c.CompID && d.VenueCompID == c.VenueCompID }):
			return fmt.Errorf("client %s is named twice", c.CompID)
		}
		if err := c.Throttle.Validate(); err != nil {
			return err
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
	for i, c := range opts.Clients {
		seat := &seat{server: s, index: i}
		cfg := session.Config{Version: c.Version, Sender: c.VenueCompID, Target: c.CompID, Handler: seat, Logger: opts.Logger.With("client", c.CompID)}
		if c.Version == fix.FIXT11 {
			cfg.ApplVerID = FIX50SP2
		}
		peer := session.New(cfg)
		seat.session = venue.Open(c.Rules, func(bare []byte) { peer.Send(bare) })
		s.seats = append(s.seats, seat)
		sessions = append(sessions, peer)
	}
	s.acceptor, err = session.Listen(wires{listener, opts.Network, opts.Now}, session.ListenOptions{Authenticate: adoptNumbers, Logger: opts.Logger}, sessions...)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// tooLow is how the QuickFIX engines name the number that they wanted, as they log out.
var tooLow = regexp.MustCompile(`MsgSeqNum too low, expecting (\d{1,9})\b`)

// adoptNumbers lets a client carry on from an earlier run of the server, which kept nothing. Such a
// client refuses the first Logon as too low, and the next is answered with the number that it named.
// Once a session has been in step, its numbers are as strict as any venue's.
func adoptNumbers(peer *session.Session, logon *fix.Message) error {
	info := peer.Info()
	wanted := tooLow.FindStringSubmatch(info.LastLogout)
	if info.NextIn > 1 || wanted == nil {
		return nil
	}
	nextOut, _ := strconv.Atoi(wanted[1]) // nine digits fit
	nextIn, _ := logon.Int(fix.MsgSeqNum)
	return peer.SetNumbers(nextOut, nextIn)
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

func (t *seat) LoggedOn(*session.Session) {}

func (t *seat) LoggedOut(*session.Session) {
	t.server.mu.Lock()
	defer t.server.mu.Unlock()
	if t.hangUp != nil {
		t.hangUp.Stop()
		t.hangUp = nil
	}
}

func (t *seat) Received(peer *session.Session, m *fix.Message) {
	const graceToLogOut = time.Second
	s, at := t.server, arrivalOf(m)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.opts.Observe != nil {
		s.opts.Observe(t.index, m, at)
	}
	var verdict Verdict
	if m.Type().IsSession() { // the engine answers these
		verdict = t.session.meter.Count(m, at)
	} else {
		seq, _ := m.Int(fix.MsgSeqNum)
		verdict = t.session.Receive(m, seq, at)
	}
	if verdict == LoggedOut && t.hangUp == nil {
		t.logouts++
		peer.Send(Logout())
		t.hangUp = time.AfterFunc(graceToLogOut, func() { peer.Disconnect(ThrottleText) })
	}
}
