package member

import (
	"encoding/json"
	"math"
	"time"

	"github.com/sluice/sluice/ratelimit/redis"
)

// join enters an epoch, at the start of a run or after Redis has lost its data. It fills the ledger with
// all that Redis lacks.
func (m *Member) join(receipt redis.Receipt, now time.Duration) {
	l := &m.link
	l.epoch = receipt.Epoch
	l.began = now - receipt.EpochAge
	l.caughtUp = false
	l.markedAt = math.MinInt64
	l.unsure = nil
	l.checkAt = now
	m.ledger = ledger{}
	for _, shared := range m.sortedLimits() {
		m.oweWhatIsMissing(shared, receipt, now)
		shared.dropJournaled()
		for _, w := range sortedValues(shared.windows) {
			m.holdAgain(w)
		}
	}
	l.joined = true
	m.memory.Joined = true
	m.read(receipt, now)
}

// oweWhatIsMissing leaves out what an earlier run has put into this epoch.
func (m *Member) oweWhatIsMissing(shared *limit, receipt redis.Receipt, now time.Duration) {
	last, mark, found := m.lastStatement(receipt)
	switch told := last.Limits[shared.Name]; {
	case m.link.joined:
		m.oweAll(shared)
	case found && told.Per >= shared.Per:
		shared.unknown = told.Unrecorded > 0
		m.oweAllBut(shared, math.MinInt64, mark)
	case found:
		m.oweLonger(shared, told.Span, mark, now)
	case !m.memory.Joined && receipt.Stranger != nil: // the last run was of release 0.1.0, which leaves no note
		m.oweAllBut(shared, m.link.began, math.MaxInt64)
	default:
		m.oweAll(shared)
	}
}

// lastStatement returns this gateway's own in this epoch, and up to when Redis has its use.
func (m *Member) lastStatement(receipt redis.Receipt) (s statement, mark time.Duration, found bool) {
	for _, n := range receipt.Notes {
		if n.Member == m.memory.Name && n.Firsthand && json.Unmarshal([]byte(n.Text), &s) == nil {
			return s, n.Mark, true
		}
	}
	return statement{}, 0, false
}

func (m *Member) oweAll(shared *limit) {
	shared.unknown = true
	for _, w := range sortedValues(shared.windows) {
		w.owed = tally{}
		w.counted = tally{}
		for s := range w.proved.all {
			m.ledger.owe(w, s)
		}
	}
}

// oweLonger fills a window that has been lengthened. Redis has the journal's use up to a mark, and has kept it for a span.
func (m *Member) oweLonger(shared *limit, span, mark, now time.Duration) {
	shared.unknown = true
	from := now - span + 2*CallTimeout // older slots may be gone by the time that Redis hears of this
	m.oweAllBut(shared, from, mark)
	for _, w := range sortedValues(shared.windows) {
		w.counted = tally{}
		w.countedFrom = from
		for _, s := range w.journaled {
			if from <= s.At && s.At <= mark {
				w.counted.add(s, shared.Span)
				m.ledger.owing.add(w)
			}
		}
	}
}

// oweAllBut adds the journal's use outside two times to what this run owes already.
func (m *Member) oweAllBut(shared *limit, from, to time.Duration) {
	for _, w := range sortedValues(shared.windows) {
		thisRun := w.owed
		w.owed = tally{}
		for _, s := range w.journaled {
			if s.At < from || s.At > to {
				m.ledger.owe(w, s)
			}
		}
		for s := range thisRun.all {
			m.ledger.owe(w, s)
		}
	}
}

func (m *Member) holdAgain(w *window) {
	for _, a := range w.accounts {
		for _, lent := range a.loans {
			lent.lease = nil
			m.ledger.unleased.add(a)
		}
		if a.toReserve() > 0 {
			m.ledger.reserving.add(a)
		}
	}
}
