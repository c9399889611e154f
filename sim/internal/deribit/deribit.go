// Package deribit is the dialect of Deribit's production FIX interface, from its reference and the
// articles on rate limits and errors at docs.deribit.com.
package deribit

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/window"
	"github.com/sluice/sluice/sim/internal/book"
	"github.com/sluice/sluice/sim/internal/dialect"
)

// Venue is Deribit.
var Venue = dialect.Venue{
	Version:      fix.FIX44,
	CompID:       "DERIBITSERVER",
	ClientCompID: "FIRM",
	Sample:       dialect.Credentials{Key: dialect.Sample.Key, Secret: dialect.Sample.Secret},
	Tiers:        []string{"4", "3", "2", "1"},
	Missed:       dialect.Lost,
	NewAccount: func(tier int) dialect.Account {
		return &account{byClOrdID: book.Index{}, matching: tiers[tier].limit(), other: credits{burst: 100, perSecond: 20}.limit()}
	},
}

// credits is a pool of credits, in requests.
type credits struct{ burst, perSecond int }

var tiers = []credits{{20, 5}, {30, 10}, {50, 20}, {100, 30}}

func (c credits) limit() window.Limit {
	return window.Limit{Max: c.burst, Window: &window.Bucket{Refill: c.perSecond, Per: time.Second}}
}

// Deribit's names for errors, which serve as Text(58).
const (
	errNotFound    = "order_not_found"
	errNotOpen     = "not_open_order"
	errTooMany     = "too_many_requests"
	errCredentials = "invalid_credentials"
)

// account is a sub-account.
type account struct {
	sessions  []*session
	byClOrdID book.Index
	matching  window.Limit // requests to the matching engine
	other     window.Limit
}

type session struct {
	*dialect.Client
	account       *account
	options       options
	lastTimestamp int64

	// The order of the request being handled, and its fills so far, which its answer will list.
	working *book.Order
	fills   []book.Fill
}

// options are chosen on the Logon.
type options struct {
	cancelOnDisconnect bool
	noNotifications    bool
	connectionOnly     bool // it is notified only of the orders of this connection
	fillsAsReports     bool
}

func (a *account) Open(c *dialect.Client) dialect.Session {
	s := &session{Client: c, account: a}
	a.sessions = append(a.sessions, s)
	return s
}

func (s *session) Logon(m *fix.Message) dialect.Admission {
	const longestNonce = 512
	if _, fault := grammar.Check(m); fault != nil {
		return dialect.RefuseByLogout(fault.Error())
	}
	digits, encoded, _ := bytes.Cut(m.Get(fix.RawData), []byte("."))
	timestamp, timestampErr := strconv.ParseInt(string(digits), 10, 64)
	nonce, nonceErr := base64.StdEncoding.AppendDecode(nil, encoded)
	digest := sha256.Sum256(slices.Concat(m.Get(fix.RawData), []byte(s.Credentials.Secret)))
	switch {
	case timestampErr != nil || nonceErr != nil || len(nonce) == 0 || len(nonce) > longestNonce:
		return dialect.RefuseByLogout("RawData must be a timestamp, a period and a nonce in base64")
	case !m.Is(fix.Username, s.Credentials.Key), !m.Is(fix.Password, base64.StdEncoding.EncodeToString(digest[:])):
		return dialect.RefuseByLogout(errCredentials)
	case timestamp <= s.lastTimestamp:
		return dialect.RefuseByLogout("The timestamp in RawData has not increased")
	case s.LoggedOn:
		return dialect.RefuseByLogout("The session is already logged on")
	}
	s.lastTimestamp = timestamp
	s.options = options{
		cancelOnDisconnect: m.Is(cancelOnDisconnect, "Y"),
		noNotifications:    m.Is(unsubscribeReports, "Y"),
		connectionOnly:     m.Is(connectionOnly, "Y"),
		fillsAsReports:     m.Is(fillsAsReports, "Y"),
	}
	// The answer echoes the request, password and all. The three standard fields are in it anyway.
	echo := fix.Builder{}.Copy(m.Bytes(), func(tag fix.Tag) bool {
		return !tag.IsHeader() && tag != fix.EncryptMethod && tag != fix.HeartBtInt && tag != fix.ResetSeqNumFlag
	})
	return dialect.Admission{Fields: echo, Reset: m.Is(fix.MsgSeqNum, "1")}
}

func (s *session) Receive(m *fix.Message, seq int) {
	if m.Type() == fix.Logout && m.Is(dontCancel, "Y") {
		s.options.cancelOnDisconnect = false
	}
	if pool := s.account.poolOf(m); pool != nil && !pool.Admit(1, s.Now()) {
		s.tooMany(m, seq)
		return
	}
	if !dialect.IsRequest(m) {
		return
	}
	switch fault := check(m); {
	case fault != nil:
		s.reject(m, seq, fault.Reason, fault.Error())
	case m.Type() == fix.NewOrderSingle:
		s.newOrder(m)
	case m.Type() == fix.OrderCancelRequest:
		s.cancel(m)
	case m.Type() == fix.OrderReplaceRequest:
		s.replace(m)
	case m.Type() == fix.OrderMassCancelRequest:
		s.massCancel(m)
	case m.Type() == fix.OrderMassStatusRequest:
		s.massStatus(m)
	}
}

// poolOf returns the credits that m draws on, or nil if it is no request.
func (a *account) poolOf(m *fix.Message) *window.Limit {
	switch m.Type() {
	case fix.NewOrderSingle, fix.OrderCancelRequest, fix.OrderReplaceRequest, fix.OrderMassCancelRequest:
		return &a.matching
	case fix.TestRequest:
		return &a.other
	}
	if dialect.IsRequest(m) {
		return &a.other
	}
	return nil
}

// tooMany refuses a request for which no credits remain, and ends the session.
func (s *session) tooMany(m *fix.Message, seq int) {
	s.Breaches++
	s.LogoutText = errTooMany
	switch m.Type() {
	case fix.NewOrderSingle:
		s.rejectOrder(m, otherReason, errTooMany)
	case fix.OrderCancelRequest, fix.OrderReplaceRequest:
		s.rejectChange(m, nil, errTooMany)
	default:
		s.reject(m, seq, otherReason, errTooMany)
	}
}

// reject has no RefTagID, and only three reasons.
func (s *session) reject(m *fix.Message, seq int, reason dialect.Reason, text string) {
	if reason != dialect.BadForm && reason != dialect.BadType {
		reason = otherReason
	}
	s.Send(s.StartReject(fix.Reject, m, seq).Int(fix.SessionRejectReason, int(reason)).String(fix.Text, text))
}

// TimedOut says nothing: the text has no answer for an unknown outcome.
func (s *session) TimedOut(*fix.Message, int) {}

func (s *session) Disconnected() {
	if s.options.cancelOnDisconnect {
		s.cancelAll(s.Account.Open(s.OwnsSinceLogon))
	}
}

func (s *session) Limits() []window.Use {
	return []window.Use{s.account.matching.Use, s.account.other.Use}
}
