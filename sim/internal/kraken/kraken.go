// Package kraken is the dialect of Kraken's spot trading session, from the Unified FIX reference,
// the FIX introduction and the spot trading limits at docs.kraken.com.
package kraken

import (
	"crypto/sha256"
	"crypto/sha512"
	"regexp"
	"strconv"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/window"
	"github.com/sluice/sluice/sim/internal/book"
	"github.com/sluice/sluice/sim/internal/dialect"
)

// Venue is Kraken spot.
var Venue = dialect.Venue{
	Version:      fix.FIX44,
	CompID:       "KRAKEN-TRD",
	ClientCompID: "FIRM",
	Sample:       dialect.Credentials{Key: dialect.Sample.Key, Secret: dialect.Sample.Secret},
	CheckSecret:  dialect.CheckBase64,
	Tiers:        tierNames,
	Missed:       dialect.Resent,
	Rollover:     dialect.Daily(22, "UTC"),
	NewAccount: func(level int) dialect.Account {
		return &account{tier: tiers[level], counters: map[string]*window.Limit{}, byPair: book.Index{}}
	},
}

// Values of BusinessRejectReason(380).
const (
	otherReason       = 0
	unknownInstrument = 2
	unsupportedType   = 3
	missingField      = 5
	unknownOrder      = 101
)

type account struct {
	tier
	counters map[string]*window.Limit // by pair
	byPair   book.Index
}

type session struct {
	*dialect.Client
	account     *account
	keepsOrders bool // it has turned cancel on disconnect off
	lastNonce   int
	lastNumber  int // the highest ClOrdID that was a number
}

func (a *account) Open(c *dialect.Client) dialect.Session { return &session{Client: c, account: a} }

func (s *session) Logon(m *fix.Message) dialect.Admission {
	if _, fault := grammar.Check(m); fault != nil {
		return dialect.RefuseByLogout(fault.Error())
	}
	millis, _ := m.Int(nonce)
	switch {
	case !m.Is(fix.Username, s.Credentials.Key):
		return dialect.RefuseByLogout("Invalid API key")
	case !s.signed(m):
		return dialect.RefuseByLogout("Invalid signature")
	case s.Time().Sub(time.UnixMilli(int64(millis))).Abs() > 5*time.Second:
		return dialect.RefuseByLogout("The nonce is more than 5 seconds from the server's time")
	case millis <= s.lastNonce:
		return dialect.RefuseByLogout("The nonce has not increased")
	case s.LoggedOn:
		return dialect.RefuseByLogout("The session is already logged on")
	}
	s.lastNonce = millis
	s.keepsOrders = m.Is(cancelOnDisconnect, "1")
	if m.Is(forceResetClOrdID, "Y") {
		s.lastNumber = 0
	}
	return dialect.Admission{Reset: s.RolledOver}
}

func (s *session) signed(m *fix.Message) bool {
	input := fix.Builder{}.Echo(m, fix.MsgType, fix.MsgSeqNum, fix.SenderCompID, fix.TargetCompID, fix.Username)
	digest := sha256.Sum256(append(input, m.Get(nonce)...))
	return dialect.Signed(m.Get(fix.Password), sha512.New, dialect.Decoded(s.Credentials.Secret), digest[:])
}

var (
	isPair   = regexp.MustCompile(`^[^/]+/[^/]+$`).Match
	isNumber = regexp.MustCompile(`^\d{1,18}$`).Match
	isUUID   = regexp.MustCompile(`^(?i)[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}$`).Match
)

func (s *session) Receive(m *fix.Message, seq int) {
	if !dialect.IsRequest(m) || !s.wellFormed(m, seq) {
		return
	}
	if m.Type() == fix.OrderStatusRequest { // its ClOrdID is the order's, not a new one
		s.status(m)
		return
	}
	if problem := s.useClOrdID(m.Get(fix.ClOrdID)); problem != "" {
		s.reject(m, otherReason, problem)
		return
	}
	switch m.Type() {
	case fix.NewOrderSingle:
		s.newOrder(m)
	case fix.OrderCancelRequest:
		s.cancel(m)
	case fix.OrderReplaceRequest:
		s.amend(m)
	case fix.OrderMassCancelRequest:
		s.massCancel(m)
	}
}

// wellFormed rejects m unless it is.
func (s *session) wellFormed(m *fix.Message, seq int) bool {
	_, fault := grammar.Check(m)
	switch lacking := conditional(m); {
	case fault != nil && fault.Reason == dialect.BadType:
		s.reject(m, unsupportedType, "Unsupported Message Type")
	case fault != nil:
		s.Reject(m, seq, fault)
	case lacking != nil:
		s.reject(m, missingField, lacking.Error())
	case m.Get(fix.Symbol) != nil && !isPair(m.Get(fix.Symbol)):
		s.reject(m, unknownInstrument, "The symbol is not a pair in the format BASE/QUOTE")
	default:
		return true
	}
	return false
}

// useClOrdID takes the ID of a new request, or says what is wrong with it.
func (s *session) useClOrdID(id []byte) (problem string) {
	switch {
	case isNumber(id):
		number, _ := strconv.Atoi(string(id)) // 18 digits fit
		if number <= s.lastNumber {
			return "ClOrdID is not increasing"
		}
		s.lastNumber = number
	case isUUID(id):
		ticks, _ := strconv.ParseInt(string(id[:8])+string(id[9:13]), 16, 64) // 48 bits fit
		if (time.Duration(ticks)*10*time.Microsecond - s.Now()).Abs() > 120*time.Second {
			return "The timestamp in ClOrdID is more than 120 seconds from the server's time"
		}
	default:
		return "ClOrdID is neither a number of up to 18 digits nor a timestamp-first v4 UUID"
	}
	if s.Account.FindOpen(id) != nil || isUUID(id) && s.Account.Find(id) != nil {
		return "ClOrdID is already in use"
	}
	return ""
}

// reject answers with a BusinessMessageReject. As in all of Kraken's examples its RefSeqNum is 0,
// so that only BusinessRejectRefID tells which request is meant.
func (s *session) reject(m *fix.Message, reason int, text string) {
	b := s.StartReject(fix.BusinessMessageReject, m, 0).String(fix.BusinessRejectRefID, string(m.Get(fix.ClOrdID)))
	s.Send(b.Int(fix.BusinessRejectReason, reason).String(fix.Text, text))
}

// TimedOut follows the text of Kraken's v2 interface, as that of the first does not mention timeouts.
func (s *session) TimedOut(m *fix.Message, _ int) { s.reject(m, otherReason, "Request timed out") }

func (s *session) Disconnected() {
	if !s.keepsOrders {
		s.cancelAll(s.Account.Open(s.OwnsSinceLogon))
	}
}
