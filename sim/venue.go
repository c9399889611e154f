// Package sim is a simulated exchange: an order book, a throttle and a network.
//
// A [Venue] has no clock, goroutine or socket. Messages and their arrival times go into its
// sessions, and bare reports come out. A [Link] delays messages as a TCP connection would, also in
// virtual time. A [Server] puts both behind a real FIX acceptor.
//
// The throttle shares no code with the gateway's limiter, so that it can judge it.
package sim

import (
	"cmp"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim/internal/book"
	"github.com/sluice/sluice/sim/internal/dialect"
)

// Venue holds the order books that its sessions trade in, and the limits that they share. It and
// its sessions are not safe for concurrent use.
type Venue struct {
	exchange *book.Exchange
	shared   map[string]*windows
}

// NewVenue returns a venue with empty books.
func NewVenue() *Venue { return &Venue{exchange: book.NewExchange(0), shared: map[string]*windows{}} }

// Rules are the terms of one session.
type Rules struct {
	Version  fix.Version
	Throttle Throttle
	// Remember is how many ClOrdIDs that no longer name an open order are kept, for status requests
	// and to spot duplicates. The default is 100,000.
	Remember int
}

// Session is one client's standing with the venue. It outlasts connections: its orders stay in the
// book and its windows stay full while the client is away.
type Session struct {
	dialect *standard
	meter   *Meter
}

// Open adds a session. Its reports go to send, which must not keep the bytes or call the venue. A
// request of another session can cause a report too, when it fills an order of this one.
func (v *Venue) Open(rules Rules, send func(bare []byte)) *Session {
	client := &dialect.Client{Exchange: v.exchange, Deliver: send}
	client.Account = v.exchange.NewAccount(cmp.Or(rules.Remember, 100_000))
	d := &standard{Client: client, version: rules.Version, rejectBy: rules.Throttle.RejectBy}
	client.Listener = d
	return &Session{dialect: d, meter: v.Meter(rules.Throttle)}
}

// Receive counts a message with sequence number seq that arrives at the given time, and answers it.
// Times must not decrease. Of the session protocol it answers only TestRequest. If the verdict is
// [LoggedOut], the caller ends the connection with a [Logout].
func (s *Session) Receive(m *fix.Message, seq int, at time.Duration) Verdict {
	verdict := s.meter.Count(m, at)
	switch t := m.Type(); {
	case t == fix.TestRequest:
		s.dialect.Send(s.dialect.Start(fix.Heartbeat).Bytes(fix.TestReqID, m.Get(fix.TestReqID)))
	case t.IsSession(), t == fix.BusinessMessageReject: // a reject is never answered
	case verdict != Accepted:
		s.dialect.throttled(m, seq)
	default:
		s.dialect.request(m, seq)
	}
	return verdict
}

// Stats is what a session has seen.
type Stats struct {
	Counts
	Fills int `json:"fills"`
	Open  int `json:"open_orders"`
}

// Stats returns the session's totals.
func (s *Session) Stats() Stats {
	return Stats{Counts: s.meter.Counts(), Fills: s.dialect.Fills, Open: s.dialect.Open}
}
