// Package sim is a simulated exchange: an order book, a throttle and a network.
//
// A [Venue] has no clock, goroutine or socket. Messages and their arrival times go into its
// sessions, and bare reports come out. Each session speaks standard FIX or the dialect of a real
// venue, which a [Profile] names. A [Link] delays messages as a TCP connection would, also in
// virtual time. A [Server] puts both behind a real FIX acceptor.
//
// The package shares no rule with the gateway, neither of counting nor of orders, so that it can
// judge it.
package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice/sluice/sim/internal/book"
	"github.com/sluice/sluice/sim/internal/dialect"
)

// Venue holds the order books that its sessions trade in, and the accounts and limits that they
// share. It and its sessions are not safe for concurrent use.
type Venue struct {
	epoch    time.Duration // time zero, since the Unix epoch
	exchange *book.Exchange
	accounts map[accountName]*account
	shared   map[string]*windows
}

type accountName struct {
	profile Profile
	name    string
}

type account struct {
	orders  *book.Account
	dialect dialect.Account
}

// NewVenue returns a venue with empty books, whose time zero is the Unix epoch.
func NewVenue() *Venue { return NewVenueAt(time.Unix(0, 0)) }

// NewVenueAt returns a venue whose time zero is the given date. The date matters to the dialects of
// real venues, which check timestamps, count by the clock and end their day at a fixed hour.
func NewVenueAt(zero time.Time) *Venue {
	return &Venue{
		epoch:    time.Duration(zero.UnixNano()),
		exchange: book.NewExchange(0),
		accounts: map[accountName]*account{},
		shared:   map[string]*windows{},
	}
}

// Open adds a session. Its reports go to send, which must not keep the bytes or call the venue. A
// request of another session can cause a report too, when it fills an order of this one. Open
// panics if rules with a Profile fail [Rules.Validate].
func (v *Venue) Open(rules Rules, send func(bare []byte)) *Session {
	s := &Session{venue: v, profile: rules.Profile, send: send, rolloverAt: Never}
	s.client = &dialect.Client{Exchange: v.exchange, Credentials: rules.credentials(), Deliver: s.deliver}
	if rules.Profile.isReal() {
		if err := rules.Validate(); err != nil {
			panic("sim: " + err.Error())
		}
		account := v.account(rules)
		s.client.Account = account.orders
		s.dialect = account.dialect.Open(s.client)
	} else {
		s.client.Account = v.newOrders(rules)
		s.dialect = &standard{Client: s.client, rules: rules, meter: v.Meter(rules.Throttle), epoch: v.epoch}
	}
	s.client.Listener = s.dialect
	return s
}

func (v *Venue) account(rules Rules) *account {
	name := accountName{rules.Profile, rules.Account}
	if a := v.accounts[name]; a != nil {
		return a
	}
	d := rules.Profile.dialect()
	tier := max(0, slices.Index(d.Tiers, rules.Tier))
	a := &account{orders: v.newOrders(rules), dialect: d.NewAccount(tier)}
	if rules.Account != "" {
		v.accounts[name] = a
	}
	return a
}

func (v *Venue) newOrders(rules Rules) *book.Account {
	return v.exchange.NewAccount(cmp.Or(rules.Remember, 100_000))
}
