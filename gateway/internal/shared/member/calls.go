package member

import (
	"errors"
	"time"

	"github.com/sluice/sluice/ratelimit/redis"
)

var errGathering = errors.New("the Redis server is new, was out of reach or has lost data: waiting for the gateways to report what they have used")

// link is how things stand between this gateway and Redis.
type link struct {
	err       error // of the last call
	startedAt time.Duration
	hasFailed bool
	failedAt  time.Duration
	resumeAt  time.Duration // the others may still be reporting what they used in an outage

	joined   bool // the ledger holds all that Redis lacks in this epoch
	caughtUp bool // and Redis has had it
	epoch    int64
	began    time.Duration
	trusted  bool

	markedAt  time.Duration // Redis has all that was proved before this
	inFlight  *call
	checkAt   time.Duration
	mustState bool
	// unsure may have been counted by a call that failed. It goes again as it is, with its serial.
	unsure []owedUse
	serial int64
}

// call is one that is in flight.
type call struct {
	report redis.Report
	at     time.Duration
	entries
	asks []ask
}

// unusable returns why Redis cannot decide at present, or nil.
func (l *link) unusable(lease, now time.Duration) error {
	switch {
	case l.err != nil:
		return l.err
	case !l.caughtUp, now < l.resumeAt, !l.trusted && now < l.began+lease:
		return errGathering
	}
	return nil
}

// isStarting reports whether the first calls of a run, which will soon end, are worth waiting for.
func (l *link) isStarting(now time.Duration) bool {
	return !l.hasFailed && !l.caughtUp && now < l.startedAt+CallTimeout/2
}

// Wake returns when Next has a call to make even if nothing happens.
func (m *Member) Wake() time.Duration { return m.link.checkAt }

// Next returns the call to make now, or nil. There is one at a time.
func (m *Member) Next(now time.Duration) *redis.Report {
	l := &m.link
	if l.inFlight != nil {
		return nil
	}
	if now >= l.checkAt {
		l.checkAt = now + min(checkEvery, m.lease/4)
		l.mustState = true
		m.tidy(now)
	}
	c := &call{at: now, report: redis.Report{Member: m.memory.Name, Epoch: l.epoch}}
	switch {
	case l.err != nil && l.mustState:
		// It carries nothing: a server that hangs would run every attempt when it wakes.
		c.report.Read = true
		l.mustState = false
	case l.err == nil && (l.mustState || len(m.waiting) > 0 && l.unusable(m.lease, now) == nil || !m.ledger.isEmpty()):
		m.fill(c, now)
	default:
		return nil
	}
	l.inFlight = c
	return &c.report
}

// fill puts first what has been used, then what is to be freed, and last what is wanted.
func (m *Member) fill(c *call, now time.Duration) {
	l := &m.link
	r := &c.report
	if l.unsure == nil {
		l.unsure = m.ledger.takeOwed(now)
		l.serial++
	}
	r.Serial = l.serial
	for _, u := range l.unsure {
		r.Uses = append(r.Uses, u.report(now))
	}
	c.entries = m.ledger.fill(r, now)
	r.Notes = m.memory.takeHearsay(now)
	if !m.ledger.isEmpty() {
		return
	}
	r.Mark = &now
	if l.mustState {
		l.mustState = false
		s, keep := m.statement(now)
		r.Notes = append(r.Notes, redis.Note{Member: m.memory.Name, Text: s.text(), Keep: keep})
		r.Read = true
	}
	if l.unusable(m.lease, now) == nil {
		c.asks, r.Requests = m.takeRequests(now)
	}
}

// Done takes the outcome of the call that Next returned.
func (m *Member) Done(receipt redis.Receipt, err error, now time.Duration) {
	l := &m.link
	c := l.inFlight
	l.inFlight = nil
	if err != nil {
		m.failed(c, err, now)
		return
	}
	if l.err != nil {
		m.recovered(now)
	}
	l.trusted = receipt.Trusted
	if receipt.Epoch != l.epoch {
		m.waiting = append(c.asks, m.waiting...)
		m.join(receipt, now)
		return
	}
	if len(c.report.Uses) > 0 {
		l.unsure = nil
	}
	for i, lent := range c.held {
		lent.lease = m.newLease(receipt.Leases[i], c)
		m.ledger.release(lent.lease, c.report.Holds[i].Slots-lent.open) // settled while the call was in flight
	}
	for i, a := range c.asks {
		m.answerGranted(a, receipt.Grants[i], c, now)
	}
	if c.report.Mark != nil {
		l.markedAt = c.at
	}
	if c.report.Read {
		m.read(receipt, now)
		l.caughtUp = l.caughtUp || c.report.Mark != nil
	}
}

func (m *Member) newLease(granted redis.Lease, c *call) *lease {
	return &lease{Settlement: redis.Settlement{Lease: granted}, renewAt: c.at + m.lease/3}
}

func (m *Member) failed(c *call, err error, now time.Duration) {
	l := &m.link
	if l.err == nil {
		l.failedAt = c.at
	}
	l.err = err
	l.hasFailed = true
	l.caughtUp = false
	l.mustState = false
	l.checkAt = min(l.checkAt, now+checkEvery/4)
	m.ledger.putBack(c.entries)
	m.waiting = append(c.asks, m.waiting...)
}

// recovered gives the others as long as the outage lasted, up to a lease, to renew their leases and to
// report their cancels.
func (m *Member) recovered(now time.Duration) {
	l := &m.link
	if l.joined && m.memory.anyMayBeRunning(m.lease) {
		l.resumeAt = now + min(now-l.failedAt, m.lease)
	}
	l.err = nil
	l.checkAt = now
}

func (m *Member) read(receipt redis.Receipt, now time.Duration) {
	var others []redis.Note
	for _, n := range receipt.Notes {
		if n.Member != m.memory.Name {
			others = append(others, n)
		}
	}
	m.memory.read(others, m.link.began, m.lease, now)
	m.memory.noteStranger(receipt.Stranger, 2*(m.longestSpan()+m.lease), now)
}
