// Package coinbase is the dialect of Coinbase Exchange's FIX 5.0 order entry, from the pages on its
// messages, connectivity, rate limits and best practices at docs.cdp.coinbase.com.
package coinbase

import (
	"bytes"
	"crypto/sha256"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/window"
	"github.com/sluice/sluice/sim/internal/book"
	"github.com/sluice/sluice/sim/internal/dialect"
)

// Venue is Coinbase Exchange. A client's SenderCompID is its API key.
var Venue = dialect.Venue{
	Version:      fix.FIXT11,
	CompID:       "Coinbase",
	ClientCompID: dialect.Sample.Key,
	Sample:       dialect.Sample,
	CheckSecret:  dialect.CheckBase64,
	Missed:       dialect.Lost,
	Rollover:     nextSaturday,
	NewAccount:   func(int) dialect.Account { return profile{} },
}

var next1PM = dialect.Daily(13, "America/New_York")

func nextSaturday(after time.Time) time.Time {
	next := next1PM(after)
	for next.Weekday() != time.Saturday {
		next = next1PM(next)
	}
	return next
}

// profile is Coinbase's word for an account. Its sessions share only their orders.
type profile struct{}

type session struct {
	*dialect.Client
	logons       window.Limit
	requests     window.Limit // beyond which a request is refused
	messages     window.Limit // beyond which the session ends, refused ones included
	onDisconnect byte         // CancelOrdersOnDisconnect(8013)
}

func (profile) Open(c *dialect.Client) dialect.Session {
	perSecond := func(size int) window.Limit {
		return window.Limit{Max: size, Window: &window.Fixed{Per: time.Second, Aligned: true}}
	}
	return &session{Client: c, logons: perSecond(2), requests: perSecond(100), messages: perSecond(200)}
}

func (s *session) Logon(m *fix.Message) dialect.Admission {
	if !s.logons.Admit(1, s.Now()) {
		s.Breaches++
		return dialect.RefuseByLogout("Rate limit exceeded: 2 logons per second")
	}
	if _, fault := grammar.Check(m); fault != nil {
		return dialect.RefuseByLogout(fault.Error())
	}
	switch heartbeat, _ := m.Int(fix.HeartBtInt); {
	case heartbeat > 30:
		return dialect.RefuseByLogout("HeartBtInt must be 30 or less")
	case !m.Is(fix.Username, string(m.Get(fix.SenderCompID))):
		return dialect.RefuseByLogout("Username and SenderCompID must both be the API key")
	case !m.Is(fix.Password, s.Credentials.Passphrase):
		return dialect.RefuseByLogout("Invalid passphrase")
	case !s.signed(m):
		return dialect.RefuseByLogout("Invalid signature")
	case s.LoggedOn:
		return dialect.RefuseByLogout("The API key is in use on another connection")
	}
	s.onDisconnect = m.Char(cancelOnDisconnect)
	return dialect.Admission{Reset: true}
}

// signed is false also for a SendingTime without exactly three decimals, as the text warns.
func (s *session) signed(m *fix.Message) bool {
	var values [][]byte
	for _, tag := range []fix.Tag{fix.SendingTime, fix.MsgType, fix.MsgSeqNum, fix.SenderCompID, fix.TargetCompID, fix.Password} {
		values = append(values, m.Get(tag))
	}
	inMillis := len(m.Get(fix.SendingTime)) == len("20060102-15:04:05.000")
	return inMillis && dialect.Signed(m.Get(fix.RawData), sha256.New, dialect.Decoded(s.Credentials.Secret), bytes.Join(values, []byte{fix.SOH}))
}

func (s *session) Receive(m *fix.Message, seq int) {
	if !s.messages.Admit(1, s.Now()) {
		s.Breaches++
		s.LogoutText = "Rate limit exceeded: 200 messages per second"
		return
	}
	if !dialect.IsRequest(m) {
		return
	}
	// Coinbase numbers BusinessRejectReason(380) in its own way.
	const other, unsupportedType = 1, 2
	if !s.requests.Admit(1, s.Now()) { // a batch counts once
		s.Breaches++
		s.businessReject(m, seq, other, "Rate limit exceeded")
		return
	}
	switch entries, fault := check(m); {
	case fault != nil && fault.Reason == dialect.BadType:
		s.businessReject(m, seq, unsupportedType, "Unsupported Message Type")
	case fault != nil:
		s.Reject(m, seq, fault)
	case m.Type() == fix.NewOrderSingle:
		s.newOrder(m)
	case m.Type() == orderBatch:
		s.batch(m, entries, orderBatchReject, s.orderProblem, s.newOrder)
	case m.Type() == fix.OrderCancelRequest:
		s.cancel(m)
	case m.Type() == cancelBatch:
		s.batch(m, entries, cancelBatchReject, s.cancelProblem, s.cancel)
	case m.Type() == fix.OrderReplaceRequest:
		s.replace(m)
	case m.Type() == fix.OrderStatusRequest:
		s.status(m)
	case m.Type() == fix.OrderMassCancelRequest:
		s.massCancel(m)
	}
}

func (s *session) businessReject(m *fix.Message, seq, reason int, text string) {
	id := m.Get(batchID)
	if id == nil {
		id = m.Get(fix.ClOrdID)
	}
	b := s.StartReject(fix.BusinessMessageReject, m, seq).String(fix.BusinessRejectRefID, string(id))
	s.Send(b.Int(fix.BusinessRejectReason, reason).String(fix.Text, text))
}

// TimedOut says nothing: the text has no answer for an unknown outcome.
func (s *session) TimedOut(*fix.Message, int) {}

func (s *session) Disconnected() {
	const sessionOrders, profileOrders = 'S', 'Y'
	s.cancelAll(s.Account.Open(func(o *book.Order) bool {
		return s.onDisconnect == profileOrders || s.onDisconnect == sessionOrders && s.OwnsSinceLogon(o)
	}))
}

func (s *session) Limits() []window.Use { return []window.Use{s.requests.Use, s.messages.Use} }
