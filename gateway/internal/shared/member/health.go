package member

import (
	"errors"
	"time"

	"github.com/sluice/sluice/ratelimit/redis"
)

// shownFor is how long a trouble is reported after the last ask that met it.
const shownFor = 10 * time.Second

// Trouble is a kind of fault, so that a log can tell when it changes, and not each time that it is met.
type Trouble int

// The kinds of trouble.
const (
	None Trouble = iota
	Starting
	Unreachable
	Disputed  // the gateways give a limit different sizes
	Gathering // the gateways are reporting what they have used
	Assuming  // orders are held up by use that is only assumed
	Frozen    // another gateway is silent but still connected, and so keeps its slots
)

// health remembers the troubles that only an ask can meet.
type health struct {
	dispute      *redis.Disagreement
	disputeUntil time.Duration
	assumed      error
	assumedUntil time.Duration

	reloadShownUntil time.Duration
}

func (h *health) noteGrant(window string, g redis.Grant, now time.Duration) {
	if d := g.Rival; d != nil || errors.As(g.Err, &d) {
		h.dispute = d
		h.disputeUntil = now + shownFor
	} else if h.dispute != nil && h.dispute.Name == window {
		h.disputeUntil = now
	}
}

func (h *health) noteAssumed(why error, now time.Duration) {
	h.assumed = why
	h.assumedUntil = now + shownFor
}

// Trouble returns what is wrong with the shared limits at present.
func (m *Member) Trouble(now time.Duration) (Trouble, error) {
	switch why := m.link.unusable(m.lease, now); {
	case m.link.isStarting(now):
		return Starting, ErrNoAnswer
	case m.link.err != nil:
		return Unreachable, why
	case why != nil:
		return Gathering, why
	case now < m.health.disputeUntil:
		return Disputed, m.health.dispute
	case now < m.health.assumedUntil && !m.link.trusted:
		return Assuming, m.health.assumed
	}
	if why := m.newDispute(now); why != nil {
		return Disputed, why
	}
	if why := m.memory.frozen(m.lease); why != nil {
		return Frozen, why
	}
	return None, nil
}

// newDispute lets a reload tell of a dispute that no ask has met yet.
func (m *Member) newDispute(now time.Duration) error {
	if now >= m.health.reloadShownUntil {
		return nil
	}
	for _, l := range m.sortedLimits() {
		if why := m.memory.differs(l, m.lease); why != nil {
			return why
		}
	}
	return nil
}
