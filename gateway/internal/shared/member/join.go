package member

import (
	"encoding/json"
	"math"
	"slices"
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
	l.unsure = nil
	l.checkAt = now
	m.ledger = ledger{}
	for _, shared := range m.sortedLimits() {
		if from, to, ok := m.counted(shared, receipt); ok {
			m.oweAllBut(shared, from, to)
		} else {
			m.oweAll(shared)
		}
		for _, w := range sortedValues(shared.windows) {
			w.recalled = nil
			m.holdAgain(w)
		}
	}
	l.joined = true
	m.memory.Joined = true
	m.read(receipt, now)
}

// counted returns between which times the use of an earlier run is in Redis already, if any is.
func (m *Member) counted(shared *limit, receipt redis.Receipt) (from, to time.Duration, ok bool) {
	i := slices.IndexFunc(receipt.Notes, func(n redis.Note) bool { return n.Member == m.memory.Name && n.Firsthand })
	var own statement
	switch {
	case m.link.joined:
		return 0, 0, false
	case i >= 0 && json.Unmarshal([]byte(receipt.Notes[i].Text), &own) == nil:
		return math.MinInt64, receipt.Notes[i].Mark, own.Limits[shared.Name].Per >= shared.Per
	default: // the last run may have been of release 0.1.0, which leaves no note
		return m.link.began, math.MaxInt64, !m.memory.Joined && receipt.Stranger != nil
	}
}

func (m *Member) oweAll(shared *limit) {
	shared.unknown = true
	for _, w := range sortedValues(shared.windows) {
		w.owed = tally{}
		for s := range w.proved.all {
			m.ledger.owe(w, s)
		}
	}
}

// oweAllBut adds the journal's use outside two times to what this run owes already.
func (m *Member) oweAllBut(shared *limit, from, to time.Duration) {
	for _, w := range sortedValues(shared.windows) {
		thisRun := w.owed
		w.owed = tally{}
		for _, s := range w.recalled {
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
		if a.reserve > 0 {
			m.ledger.reserving.add(a)
		}
	}
}
