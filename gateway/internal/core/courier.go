package core

import (
	"fmt"
	"strconv"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/mailbox"
	"github.com/sluice/sluice/gateway/internal/record"
)

// A strategy is asked to prove that it has its reports this long after the first, or after this many
// bytes. The question is repeated, in case a gap fill has swallowed it.
const (
	receiptAfter      = 100 * time.Millisecond
	receiptAfterBytes = 1 << 20
	receiptRepeat     = 5 * time.Second
)

// courier carries the reports in a strategy's mailbox to its session, and asks for receipts: a TestRequest,
// whose answer proves all that came before it.
type courier struct {
	loggedOn, flowing bool
	shutOut           bool // it was refused on a full disk, and is not read until there is room

	receiptID     string // of the TestRequest that is outstanding
	receiptCovers uint64
	askedAt       time.Duration
	receiptAt     time.Duration // when to ask

	attached bool   // an embedded strategy takes the reports
	visible  uint64 // those below this are committed, so that it may
}

func (cr *courier) forgetReceipt() {
	cr.receiptID = ""
	cr.receiptAt = clock.Never
}

// Mailbox returns a strategy's mailbox, for its Between method.
func (c *Core) Mailbox(strategy int) *mailbox.Mailbox { return c.strategies[strategy].box }

// post takes a message for a strategy. A notice is not worth keeping for one that is far behind.
func (c *Core) post(s *strategy, bare []byte) {
	if s.box.IsFull() && dialect.IsNotice(fix.Type(fix.Find(bare, fix.MsgType))) {
		return
	}
	s.taps.pass(bare)
	if c.opts.Reported != nil {
		c.opts.Reported(s.owner.Index, bare)
	}
	if !c.opts.DropReports {
		s.box.Post(bare)
		c.markDirty(&s.leg)
	}
}

// takeReceipt reports whether a Heartbeat answers the outstanding TestRequest, and when that left.
func (s *strategy) takeReceipt(heartbeat *fix.Message) (asked time.Duration, ok bool) {
	cr := &s.courier
	if cr.receiptID == "" || !heartbeat.Is(fix.TestReqID, cr.receiptID) {
		return 0, false
	}
	unproved := s.box.UnprovedBytes()
	s.box.Prove(cr.receiptCovers)
	s.overrun = max(s.overrun-(unproved-s.box.UnprovedBytes()), 0)
	cr.forgetReceipt()
	return cr.askedAt, true
}

func (c *Core) stageStrategy(s *strategy) {
	c.settleDoubt(s)
	c.watchMailbox(s)
	if s.session != nil {
		c.offer(s)
		c.scheduleReceipt(s)
		c.stageSession(&s.leg)
	}
	s.box.Save()
	s.halt.save()
	s.resends.Save()
}

// offer passes waiting reports to the session, as many as one commit should carry.
func (c *Core) offer(s *strategy) {
	const most = 256 << 10
	var at time.Time // the same for all, so that their numbers are stored as one run
	for offered := 0; s.canTakeReport() && !s.isHeld() && offered < most; {
		bare := c.nextWaiting(s)
		if bare == nil {
			return
		}
		if at.IsZero() {
			at = c.clock.Wall()
		}
		seq := s.session.Send(bare)
		if seq == 0 {
			s.courier.loggedOn = false
			return
		}
		s.box.MarkSent(seq, at)
		offered += len(bare)
	}
}

// nextWaiting returns the oldest report that waits. If that cannot be read, it returns nil, and the next
// commit fails.
func (c *Core) nextWaiting(s *strategy) []byte {
	bare, err := s.box.Next()
	if err != nil {
		c.failure = fmt.Errorf("cannot read the reports of %s from the journal: %w", s.cfg.Name, err)
		c.mailAt = c.clock.Now()
	}
	return bare
}

func (s *strategy) canTakeReport() bool {
	return s.courier.loggedOn && s.courier.flowing && s.box.Waiting() > 0 && !s.box.AwaitsReceipt()
}

func (s *strategy) owesReceipt() bool { return s.courier.loggedOn && s.box.UnprovedBytes() > 0 }

func (c *Core) scheduleReceipt(s *strategy) {
	cr, now := &s.courier, c.clock.Now()
	if !s.owesReceipt() && !s.transit.WantsAnswer() {
		return
	}
	cr.receiptAt = min(cr.receiptAt, now+receiptRepeat)
	if cr.receiptID == "" {
		cr.receiptAt = min(cr.receiptAt, now+receiptAfter)
	}
	if cr.receiptAt <= now && cr.receiptID != "" && cr.loggedOn {
		if s.box.AwaitsReceipt() {
			c.opts.Logger.Warn("a strategy gets no more reports until it answers a TestRequest", "strategy", s.cfg.Name)
		}
		c.sendQuestion(s) // the same, so that a late answer still counts
	}
	if cr.receiptAt <= now || s.transit.WantsAnswer() || s.box.UnprovedBytes() > receiptAfterBytes {
		c.askReceipt(s)
	}
	if cr.loggedOn {
		c.mailAt = min(c.mailAt, cr.receiptAt)
	}
}

func (c *Core) askReceipt(s *strategy) {
	cr, now := &s.courier, c.clock.Now()
	if !cr.loggedOn || cr.receiptID != "" {
		return
	}
	cr.receiptID = "R" + strconv.FormatInt(int64(now), 36)
	cr.receiptCovers = s.box.Sent()
	cr.askedAt = now
	c.sendQuestion(s)
}

func (c *Core) sendQuestion(s *strategy) {
	s.courier.receiptAt = c.clock.Now() + receiptRepeat
	s.session.Send(fix.Builder(nil).Start(fix.TestRequest).String(fix.TestReqID, s.courier.receiptID))
}

// AskForReceipts asks every strategy that owes a receipt for it now, as before a shutdown. It reports
// whether all that are connected have proved that they have all their reports.
func (c *Core) AskForReceipts() (allDelivered bool) {
	allDelivered = true
	for _, s := range c.strategies {
		if s.owesReceipt() {
			c.askReceipt(s)
			c.mailAt = c.clock.Now()
		}
		isConnected := s.courier.loggedOn || s.courier.attached
		allDelivered = allDelivered && !s.owesReceipt() && (!isConnected || s.box.Waiting() == 0)
	}
	return allDelivered
}

func (c *Core) releaseStrategy(s *strategy) {
	cr := &s.courier
	s.box.Committed()
	cr.visible = s.box.Posted()
	cr.shutOut = cr.shutOut && c.room == record.RoomLastHalf
	if s.session == nil {
		s.signalIfMail()
		return
	}
	cr.flowing = s.session.Release()
	s.session.Pause(cr.shutOut)
	if s.canTakeReport() {
		c.mailAt = c.clock.Now()
	}
}
