package core

import (
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/intake"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/transit"
)

// FromStrategy takes any message from a strategy's session but a Logon. held is how long ago it
// reached this machine.
func (c *Core) FromStrategy(strategy int, m *fix.Message, held time.Duration) {
	s := c.strategies[strategy]
	c.markDirty(&s.leg)
	age := held
	sent, err := fix.ParseTime(m.Get(fix.SendingTime))
	stamp := transit.Stamp{Sent: sent, Held: held}
	if err == nil {
		age = s.transit.Age(stamp, s.line.MaxWait)
	}
	switch m.Type() {
	case fix.Heartbeat:
		if asked, ok := s.takeReceipt(m); ok && err == nil {
			s.transit.Answered(stamp, asked, s.line.MaxWait)
		}
		s.resends.SentNew()
	case fix.ResendRequest, fix.SequenceReset:
		s.courier.forgetReceipt() // a gap fill may swallow the TestRequest, or its answer
	case fix.Logout: // no receipt: the strategy may close without reading on
		s.courier.loggedOn = false
	default:
		waiting := s.box.WaitingBytes()
		c.Submit(strategy, m, 0, age)
		if s.overflowing && !m.Type().IsSession() {
			c.countOverrun(s, len(m.Bytes())+s.box.WaitingBytes()-waiting)
		}
	}
}

// SkippedByStrategy takes a request that has come, but that its strategy then passed over by a gap fill or a
// reset. The strategy may have meant to withdraw it, or not. So it counts as too old: an order expires, and a
// cancel goes.
func (c *Core) SkippedByStrategy(strategy int, m *fix.Message) {
	s := c.strategies[strategy]
	c.markDirty(&s.leg)
	c.Submit(strategy, m, 0, s.line.MaxWait+time.Second)
}

// Submit takes a request that a strategy sent so long ago. Nothing leaves before the next Dispatch, and all
// that is submitted until then is one batch. ref comes back in the Decision.
func (c *Core) Submit(strategy int, m *fix.Message, ref uint64, age time.Duration) {
	s := c.strategies[strategy]
	if t := m.Type(); t.IsSession() || t == fix.BusinessMessageReject { // two sides must never trade rejects
		c.announce(s, Decision{Ref: ref, Outcome: orders.OutcomeNetted})
		return
	}
	if !m.IsResent() {
		s.resends.SentNew()
	}
	c.submit(s, c.arrival(s, m, ref, age))
}

func (c *Core) submit(s *strategy, arrival intake.Arrival) {
	v := s.venue
	s.counts.received++
	posted := s.box.Posted()
	if r := s.desk.Take(arrival); r != nil {
		c.admit(s, r, arrival.MayHaveLeft)
	}
	c.touch(v)
	c.settle(v)
	if s.box.Posted() > posted {
		c.refused(s)
	}
}

func (c *Core) arrival(s *strategy, m *fix.Message, ref uint64, age time.Duration) intake.Arrival {
	const rejectIt, queueIt = '0', '1' // ThrottleInst(1685)
	beforeResend, isKnown := dialect.ResendAge(m)
	age += beforeResend
	seq, _ := m.Int(fix.MsgSeqNum)
	instruction := m.Char(fix.ThrottleInst)
	return intake.Arrival{
		Message:     m,
		MayHaveLeft: s.resends.MayHaveLeft(m, age, isKnown),
		Origin: orders.Origin{
			Ref: ref, Seq: seq, Born: c.clock.Now() - age,
			NowOrNever: instruction == rejectIt || instruction != queueIt && s.cfg.OnLimit == config.Reject,
		},
	}
}

// admit runs the last checks on a request, and queues it.
func (c *Core) admit(s *strategy, r *orders.Request, mayHaveLeft bool) {
	book := s.venue.book
	switch {
	case mayHaveLeft && !r.IsCancel() && r.Kind() != dialect.StatusRequest: // those do no harm twice
		book.MarkHearsay(r)
		book.TrimUnknownReplaces(r.Order())
		c.takeAsUnknown(s.venue, r)
	case c.stopping && !r.NeverExpires():
		book.Reject(r, shuttingDown)
	case r.MayTrade() && s.removed:
		book.Reject(r, removed)
	case r.MayTrade() && c.isHalted(s):
		book.Reject(r, c.whyHalted(s))
	default:
		if err := s.risk.Check(r); err != nil {
			c.failCheck(s, r, err)
			return
		}
		book.Enqueue(r)
	}
}

// takeAsUnknown takes a message that can be neither sent nor rejected, since it may have reached the venue already.
func (c *Core) takeAsUnknown(v *venue, lead *orders.Request) {
	if s := c.strategies[lead.Owner().Index]; dialect.RestsAsQuote(lead.Type()) {
		v.quotes.Leaves(s.quoter, lead, 0)
		if s.owner.CancelsForgotten {
			v.quotes.Cancel(s.quoter)
		}
	}
	v.recovery.MayHaveLeft(lead)
	for r := range lead.Parts() {
		v.router.Reclaim(r.OrigID())
		v.router.Reclaim(r.ID())
		if r.Kind() == dialect.NewOrder && r.Owner().CancelsForgotten {
			v.cancels.Force(r.Order())
		}
	}
}
