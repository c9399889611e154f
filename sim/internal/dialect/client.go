package dialect

import (
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim/internal/book"
)

// Values of ExecType(150) that are no OrdStatus(39).
const (
	ExecReplaced = '5'
	ExecTrade    = 'F'
	ExecStatus   = 'I'
)

// Client is a dialect's handle on one session: its orders, its clock, and the way to answer it.
type Client struct {
	book.Trader
	Exchange    *book.Exchange
	Credentials Credentials
	// Deliver takes a bare message for the client, and must not keep its bytes.
	Deliver func(bare []byte)

	LoggedOn   bool
	RolledOver bool // since its last Logon

	// The dialect adds to Breaches when a message is over a rate limit, and sets LogoutText to end
	// the connection.
	Breaches   int
	LogoutText string

	scratch fix.Builder
}

// Now returns the time of the message being handled, since the Unix epoch.
func (c *Client) Now() time.Duration { return c.Exchange.Now }

// Time returns Now as a date.
func (c *Client) Time() time.Time { return time.Unix(0, int64(c.Now())) }

// Start begins a message, which must be sent before the next is begun.
func (c *Client) Start(t fix.Type) fix.Builder { return c.scratch.Start(t) }

// Send passes a message to the client.
func (c *Client) Send(b fix.Builder) {
	c.scratch = b
	c.Deliver(b)
}

// StartReject begins a Reject or BusinessMessageReject of the message m, which is numbered seq.
func (c *Client) StartReject(t fix.Type, m *fix.Message, seq int) fix.Builder {
	return c.Start(t).Int(fix.RefSeqNum, seq).Bytes(fix.RefMsgType, m.Get(fix.MsgType))
}

// Reject answers m with a Reject(3) for a fault.
func (c *Client) Reject(m *fix.Message, seq int, fault *Fault) {
	c.Send(fault.Append(c.StartReject(fix.Reject, m, seq)).String(fix.Text, fault.Error()))
}

// Owns reports whether this session entered o.
func (c *Client) Owns(o *book.Order) bool { return o.Trader == &c.Trader }

// OwnsSinceLogon reports whether this session entered or replaced o on its present connection.
func (c *Client) OwnsSinceLogon(o *book.Order) bool { return c.Owns(o) && o.Connection == c.Connection }

// IsRequest reports whether m is an application message that asks for an answer. A
// BusinessMessageReject does not, or two parties could reject each other for ever.
func IsRequest(m *fix.Message) bool {
	return !m.Type().IsSession() && m.Type() != fix.BusinessMessageReject
}

// StartCancelReject begins an OrderCancelReject of m, with its CxlRejResponseTo(434).
func (c *Client) StartCancelReject(m *fix.Message) fix.Builder {
	responseTo := byte('1')
	if m.Type() == fix.OrderReplaceRequest {
		responseTo = '2'
	}
	return c.Start(fix.OrderCancelReject).Char(fix.CxlRejResponseTo, responseTo)
}
