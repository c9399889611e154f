// Package dialect is what the venues' dialects have in common: the contract between a dialect and
// the simulator, and the means to check a message against a table of a venue's text.
package dialect

import (
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim/internal/book"
)

// Client is a dialect's handle on one session: its orders, its clock, and the way to answer it.
type Client struct {
	book.Trader
	Exchange *book.Exchange
	// Deliver takes a bare message for the client, and must not keep its bytes.
	Deliver func(bare []byte)

	scratch fix.Builder
}

// Now returns the time of the message being handled, since the Unix epoch.
func (c *Client) Now() time.Duration { return c.Exchange.Now }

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
