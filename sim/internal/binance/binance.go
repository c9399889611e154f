// Package binance is the dialect of Binance's spot order entry, from fix-api.md, errors.md,
// faqs/order_count_decrement.md and fix/schemas/spot-fix-oe.xml in binance/binance-spot-api-docs.
package binance

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/window"
	"github.com/sluice/sluice/sim/internal/dialect"
)

// Venue is Binance spot.
var Venue = dialect.Venue{
	Version:      fix.FIX44,
	CompID:       "SPOT",
	ClientCompID: "FIRM",
	Sample:       dialect.Credentials{Key: dialect.Sample.Key, Secret: sampleKey},
	CheckSecret:  checkSecret,
	Missed:       dialect.Lost,
	NewAccount:   newAccount,
}

const messageWindow = 10 * time.Second

type account struct {
	sessions []*session
	attempts window.Limit // to connect
	unfilled []*orderLimit
	lists    map[string]*list // with an open order, by ListID
}

// orderLimit is a limit on the unfilled order count, which resets by the clock.
type orderLimit struct {
	window.Limit
	interval       int
	unit, unitName string
}

// The text leaves the order limits to each account. These are those of its sample LimitResponse.
func newAccount(int) dialect.Account {
	byClock := func(size int, per time.Duration) window.Limit {
		return window.Limit{Max: size, Window: &window.Fixed{Per: per, Aligned: true}}
	}
	return &account{
		attempts: window.Limit{Max: 15, Window: &window.Sliding{Per: 30 * time.Second}},
		unfilled: []*orderLimit{
			{byClock(200, 10*time.Second), 10, "s", "SECOND"},
			{byClock(200_000, 24*time.Hour), 1, "d", "DAY"},
		},
		lists: map[string]*list{},
	}
}

type session struct {
	*dialect.Client
	account  *account
	messages window.Limit // of this connection
	onlyAcks bool         // ResponseMode(25036): it gets only the answers to its own requests

	heartbeat time.Duration
	loggedOut bool          // this connection has seen a Logout
	heldUntil time.Duration // its SenderCompID counts as in use
}

func (a *account) Open(c *dialect.Client) dialect.Session {
	s := &session{Client: c, account: a, messages: window.Limit{Max: 10_000, Window: &window.Sliding{Per: messageWindow}}}
	a.sessions = append(a.sessions, s)
	return s
}

func (s *session) Receive(m *fix.Message, seq int) {
	if !s.messages.Admit(1, s.Now()) {
		s.Breaches++
		s.LogoutText = errMessages.text
		s.loggedOut = true
		return
	}
	if m.Type() == fix.Reject {
		return
	}
	members, fault := check(m)
	if fault != nil {
		s.Send(appendFault(s.StartReject(fix.Reject, m, seq), fault))
		return
	}
	if m.Get(recvWindow) != nil {
		if err := s.checkTime(m); err != nil {
			s.Send(err.append(s.StartReject(fix.Reject, m, seq).Int(fix.SessionRejectReason, int(dialect.BadSendingTime))))
			return
		}
	}
	switch m.Type() {
	case fix.Logout:
		s.loggedOut = true
	case fix.NewOrderSingle:
		s.newOrder(m)
	case fix.NewOrderList:
		s.newList(m, members)
	case fix.OrderCancelRequest:
		s.cancel(m, m.Get(fix.ClOrdID))
	case cancelAndNew:
		s.cancelAndNew(m)
	case amend:
		s.amend(m)
	case fix.OrderMassCancelRequest:
		s.massCancel(m)
	case limitQuery:
		s.tellLimits(m)
	}
}

func (s *session) TimedOut(m *fix.Message, seq int) {
	s.Send(errTimeout.append(s.StartReject(fix.Reject, m, seq).Int(fix.SessionRejectReason, otherReason)))
}

func (s *session) Disconnected() {
	if !s.loggedOut {
		s.heldUntil = s.Now() + 2*s.heartbeat
	}
	s.loggedOut = false
	s.messages.Window = &window.Sliding{Per: messageWindow}
}

func (s *session) Limits() []window.Use {
	uses := []window.Use{s.messages.Use}
	for _, l := range s.account.unfilled {
		uses = append(uses, l.Use)
	}
	return uses
}

// roomFor returns an error, and counts a breach, unless n more unfilled orders are allowed.
func (s *session) roomFor(n int) *apiError {
	for _, l := range s.account.unfilled {
		if !l.Fits(n, s.Now()) {
			s.Breaches++
			return &apiError{-1015, fmt.Sprintf("Too many new orders; current limit is %d orders per %d %s.", l.Max, l.interval, l.unitName)}
		}
	}
	return nil
}

func (s *session) countOrders(n int) {
	for _, l := range s.account.unfilled {
		l.Take(n, s.Now())
	}
}

// countFirstFill gives an order's place in the unfilled order count back.
func (s *session) countFirstFill() {
	for _, l := range s.account.unfilled {
		if l.Window.Held(s.Now()) > 0 {
			l.Window.Add(-1, s.Now())
		}
	}
}

func (s *session) tellLimits(m *fix.Message) {
	const orders, messages = '1', '2'
	b := s.Start(limitResponse).Echo(m, reqID).Int(noLimitIndicators, 1+len(s.account.unfilled))
	add := func(kind byte, l *window.Limit, interval int, unit string) {
		b = b.Char(limitType, kind).Int(limitCount, l.Window.Held(s.Now())).Int(limitMax, l.Max)
		b = b.Int(limitInterval, interval).String(limitIntervalUnit, unit)
	}
	add(messages, &s.messages, int(messageWindow/time.Second), "s")
	for _, l := range s.account.unfilled {
		add(orders, &l.Limit, l.interval, l.unit)
	}
	s.Send(b)
}
