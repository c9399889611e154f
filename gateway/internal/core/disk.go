package core

import (
	"cmp"
	"fmt"

	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/record"
	"github.com/sluice/sluice/gateway/status"
)

// What the core does when the disk, or one strategy's part of it, runs out.

// DefaultMailboxBytes is the default of Options.MailboxBytes.
const DefaultMailboxBytes = 256 << 20

var diskFull = orders.Because(status.Halted, "the gateway's disk is full")

// SetRoom tells how much the journal can still write. While the disk is full, orders are halted, so that
// the room which was set aside is left to cancels and reports.
func (c *Core) SetRoom(room record.Room) {
	wasFull := c.isDiskFull()
	c.room = room
	switch {
	case c.isDiskFull() && !wasFull:
		c.opts.Logger.Error("the disk is full: orders are halted until it has room, and cancels go on")
	case !c.isDiskFull() && wasFull:
		c.opts.Logger.Info("the disk has room again: orders are no longer halted for it")
	}
	for _, s := range c.strategies {
		c.markDirty(&s.leg) // it may be read again
		switch {
		case c.isDiskFull() == wasFull, c.haltOf(s).mode == noOrders:
		case wasFull:
			s.venue.book.Notify(s.owner, "resumed", "the gateway's disk has room again")
		default:
			s.venue.book.Notify(s.owner, "halted", diskFull.Detail)
			c.emptyQueue(s, diskFull)
		}
		c.touch(s.venue)
		c.settle(s.venue)
	}
}

func (c *Core) isDiskFull() bool { return c.room != record.RoomEnough }

// refused follows a request that the gateway has answered itself. Each answer is journaled, so a strategy
// that keeps asking could use up the room that the others need to cancel. It is not read any more, and since
// it then cannot cancel its orders, the gateway does.
func (c *Core) refused(s *strategy) {
	if c.room == record.RoomLastHalf && !s.courier.shutOut {
		s.courier.shutOut = true
		c.opts.Logger.Error("the room for cancels runs low: a strategy that keeps being refused is not read, and its orders are cancelled", "strategy", s.cfg.Name)
		c.cancelAll(s)
	}
}

func (c *Core) mailboxBytes() int { return cmp.Or(c.opts.MailboxBytes, DefaultMailboxBytes) }

// countOverrun follows a request from a strategy whose mailbox is over the bound. It is still read, for its cancels
// and its receipts. But each answer takes room on the disk, so it may not go on asking for more than it takes.
func (c *Core) countOverrun(s *strategy, bytes int) {
	const oneIn = 8
	s.overrun += bytes
	if s.overrun > c.mailboxBytes()/oneIn {
		s.disconnect("it keeps sending requests, and does not take its reports")
	}
}

// watchMailbox halts a strategy that takes too few of its reports, and cancels the orders that would bring
// more. Those that still come are kept.
func (c *Core) watchMailbox(s *strategy) {
	most := c.mailboxBytes()
	if s.box.WaitingBytes() <= most {
		s.overflowing = false
		s.overrun = 0
		return
	}
	if s.overflowing && s.halt.mode == noOrders {
		return
	}
	s.overflowing = true
	c.opts.Logger.Error("a strategy does not take its reports: it is halted, and its orders are cancelled", "strategy", s.cfg.Name, "reports", s.box.Waiting())
	s.halt.set(halt{mode: noOrders, why: fmt.Sprintf("halted, since more than %d MiB of reports were waiting", most>>20)})
	c.emptyQueue(s, s.halt.refusal())
	c.cancelAll(s)
}
