// Package prime is the dialect of Coinbase Prime's FIX 4.2 order entry, from the pages on its
// connectivity, administrative messages and order entry messages at docs.cdp.coinbase.com.
package prime

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/window"
	"github.com/sluice/sluice/sim/internal/dialect"
)

// Venue is Coinbase Prime.
var Venue = dialect.Venue{
	Version:      fix.FIX42,
	CompID:       "COIN",
	ClientCompID: "FIRM",
	Sample:       dialect.Sample,
	Missed:       dialect.Queued,
	Rollover:     dialect.Daily(17, "America/New_York"),
	NewAccount:   func(int) dialect.Account { return &portfolio{orders: fiftyASecond()} },
}

func fiftyASecond() window.Limit {
	return window.Limit{Max: 50, Window: &window.Sliding{Per: time.Second}}
}

// portfolio is Prime's word for an account.
type portfolio struct {
	sessions []*session
	orders   window.Limit
}

type session struct {
	*dialect.Client
	portfolio *portfolio
	requests  window.Limit
	onlyOwn   bool // DropCopyFlag(9406) N: it gets no reports of other sessions' orders
}

func (p *portfolio) Open(c *dialect.Client) dialect.Session {
	s := &session{Client: c, portfolio: p, requests: fiftyASecond()}
	p.sessions = append(p.sessions, s)
	return s
}

func (p *portfolio) connections() (n int) {
	for _, s := range p.sessions {
		if s.LoggedOn {
			n++
		}
	}
	return n
}

func (s *session) Logon(m *fix.Message) dialect.Admission {
	const maxConnections = 7
	_, fault := grammar.Check(m)
	if fault == nil {
		fault = s.checkTime(m)
	}
	switch {
	case fault != nil:
		return dialect.RefuseByLogout(fault.Error())
	case !m.Is(accessKey, s.Credentials.Key):
		return dialect.RefuseByLogout("Invalid API key")
	case !m.Is(fix.Password, s.Credentials.Passphrase):
		return dialect.RefuseByLogout("Invalid passphrase")
	case !s.signed(m):
		return dialect.RefuseByLogout("Invalid signature")
	case s.LoggedOn:
		return dialect.RefuseByLogout("The API key is in use on another connection")
	case s.portfolio.connections() == maxConnections:
		return dialect.RefuseByLogout("A portfolio has at most 7 sessions")
	case s.RolledOver && !m.Is(fix.MsgSeqNum, "1"):
		return dialect.RefuseByLogout("Sequence numbers must be reset to 1 after the maintenance window")
	}
	s.onlyOwn = m.Is(dropCopyFlag, "N")
	return dialect.Admission{Reset: s.RolledOver}
}

// signed differs from Coinbase Exchange: nothing stands between the values, and the secret is not decoded.
func (s *session) signed(m *fix.Message) bool {
	var text bytes.Buffer
	for _, tag := range []fix.Tag{fix.SendingTime, fix.MsgType, fix.MsgSeqNum, accessKey, fix.TargetCompID, fix.Password} {
		text.Write(m.Get(tag))
	}
	return dialect.Signed(m.Get(fix.RawData), sha256.New, []byte(s.Credentials.Secret), text.Bytes())
}

// checkTime passes a bare message, which has no SendingTime.
func (s *session) checkTime(m *fix.Message) *dialect.Fault {
	if m.Get(fix.SendingTime) == nil {
		return nil
	}
	sent, err := fix.ParseTime(m.Get(fix.SendingTime))
	if err != nil || s.Time().Sub(sent).Abs() > 5*time.Second {
		return &dialect.Fault{Tag: fix.SendingTime, Reason: dialect.BadSendingTime}
	}
	return nil
}

func (s *session) Receive(m *fix.Message, seq int) {
	if !dialect.IsRequest(m) {
		return
	}
	if !s.admit(m) {
		s.Breaches++
		// The text's table for this message has no BusinessRejectRefID.
		b := s.StartReject(fix.BusinessMessageReject, m, seq).Int(fix.BusinessRejectReason, 0)
		s.Send(b.String(fix.Text, "Rate limit exceeded"))
		return
	}
	switch fault := cmp.Or(s.checkTime(m), check(m)); {
	case fault != nil:
		s.Reject(m, seq, fault)
	case m.Type() == fix.NewOrderSingle:
		s.newOrder(m)
	case m.Type() == fix.OrderCancelRequest:
		s.cancel(m)
	case m.Type() == fix.OrderReplaceRequest:
		s.replace(m)
	case m.Type() == fix.OrderStatusRequest:
		s.status(m)
	}
}

// admit counts a request against both limits, or against neither.
func (s *session) admit(m *fix.Message) bool {
	if m.Type() != fix.NewOrderSingle {
		return s.requests.Admit(1, s.Now())
	}
	orders := &s.portfolio.orders
	return orders.Fits(1, s.Now()) && s.requests.Admit(1, s.Now()) && orders.Admit(1, s.Now())
}

// TimedOut says nothing: the text has no answer for an unknown outcome.
func (s *session) TimedOut(*fix.Message, int) {}

func (s *session) Disconnected() {}

func (s *session) Limits() []window.Use { return []window.Use{s.requests.Use, s.portfolio.orders.Use} }
