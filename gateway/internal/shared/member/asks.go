package member

import (
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/gateway/internal/throttle"
	"github.com/sluice/sluice/ratelimit/redis"
)

// Answer is the grants for one call of Ask.
type Answer struct {
	Venue  int
	Grants []throttle.Grant
}

// question is one call of Ask, which may take several calls to Redis.
type question struct {
	Answer
	unanswered int
}

// ask is one window's part of a question.
type ask struct {
	throttle.Ask
	of    *question
	index int
	// assumed says why it leaves more free in Redis than the throttle asked, if it does.
	assumed error
}

var errStranger = errors.New("a gateway of release 0.1.0, or a program on the library, shared the limits when Redis lost its data, " +
	"and cannot say what it had used")

// Ask requests slots for a session. The grants come with a later call of Answers.
func (m *Member) Ask(venue int, asks []throttle.Ask) {
	q := &question{Answer{venue, make([]throttle.Grant, len(asks))}, len(asks)}
	for i, a := range asks {
		m.waiting = append(m.waiting, ask{Ask: a, of: q, index: i})
	}
}

// Answers returns those that are ready. While Redis cannot be used, that is all of them.
func (m *Member) Answers(now time.Duration) []Answer {
	if why := m.link.unusable(m.lease, now); why != nil && !m.link.isStarting(now) {
		for _, a := range m.waiting {
			m.answerAlone(a, why, now)
		}
		m.waiting = nil
	}
	answers := m.answers
	m.answers = nil
	return answers
}

func (m *Member) answer(a ask, g throttle.Grant) {
	a.of.Grants[a.index] = g
	a.of.unanswered--
	if a.of.unanswered == 0 {
		m.answers = append(m.answers, a.of.Answer)
	}
}

// answerAlone refuses orders. Cancels get what is left of an equal share, if known use leaves room.
func (m *Member) answerAlone(a ask, why error, now time.Duration) {
	if !a.Cancel {
		m.answer(a, throttle.Grant{Err: why})
		return
	}
	w := m.window(a.Window)
	n := min(a.Want, m.roomAlone(w, a, now))
	if n < a.Least {
		m.answer(a, throttle.Grant{Err: why, OpensIn: w.opensAlone(m.memory.sharers(w.limit), now)})
		return
	}
	m.ledger.lend(w.account(a.of.Venue), &loan{open: n, since: now, alone: true})
	m.answer(a, throttle.Grant{N: n, RetryAfter: pollEvery})
}

func (m *Member) roomAlone(w *window, a ask, now time.Duration) int {
	open := w.limit.Max - a.Keep
	sharers := m.memory.sharers(w.limit)
	share := max(open/sharers, a.Least)
	if w.limit.Bucket { // a count says little of what is still owed, but the throttle's own bucket binds too
		debt := w.regainAlone(sharers, now)
		_, unproved := w.used(now)
		return share - debt - unproved
	}
	own, alone := w.used(now)
	others, _ := m.memory.known(w, now)
	return min(share-alone, open-own-others+w.stalledBesides(a.of.Venue, now))
}

// takeRequests turns waiting asks into requests that leave room for what Redis does not count.
func (m *Member) takeRequests(now time.Duration) (asks []ask, requests []redis.Request) {
	for len(m.waiting) > 0 && len(asks) < perCall {
		a := m.waiting[0]
		m.waiting = m.waiting[1:]
		w := m.window(a.Window)
		reserved := min(m.reservedUnheard(w, now), a.KeepForOthers)
		charge := redis.Charge{
			Limit: w.inRedis(), Keep: a.Keep + reserved, KeepForOthers: a.KeepForOthers - reserved, Grows: a.Grows, Claim: redis.Claim(a.Claim),
		}
		uncounted, why := m.uncounted(w, a.Cancel, now)
		if charge.Bucket {
			charge.Assumed = uncounted // there it does not lapse, but has to be regained
		} else {
			charge.Keep += uncounted
			a.assumed = why
		}
		if a.assumed != nil && a.Least > charge.Max-charge.Keep {
			m.health.noteAssumed(why, now)
			m.answer(a, throttle.Grant{Err: why, OpensIn: w.limit.Per})
			continue
		}
		asks = append(asks, a)
		requests = append(requests, redis.Request{
			Charges: []redis.Charge{charge}, Want: a.Want, Least: a.Least,
			Hold: true, Urgent: a.Cancel, Holder: w.account(a.of.Venue).holder(), Claimant: a.Strategy,
		})
	}
	return asks, requests
}

// reservedUnheard returns what gateways that have not reported need for their cancels.
func (m *Member) reservedUnheard(w *window, now time.Duration) int {
	if m.link.trusted {
		return 0
	}
	return m.memory.reserved(w, m.lease, now)
}

// uncounted returns the use of a window that Redis does not count: for a cancel, only the known use.
func (m *Member) uncounted(w *window, cancel bool, now time.Duration) (slots int, why error) {
	l := w.limit
	stranger := m.memory.StrangerAt
	switch {
	case m.link.trusted:
		return 0, nil
	case cancel:
		if _, slots = m.memory.known(w, now); slots > 0 {
			why = fmt.Errorf("gateways that have not reported since Redis lost its data had used %d of shared limit %q", slots, l.Name)
		}
		return slots, why
	case stranger != nil && *stranger+l.Span > m.link.began && now < m.link.began+m.lease+l.Span:
		return l.Max, errStranger
	}
	slots, why = m.memory.assumed(w, m.lease, now)
	own := l.unrecordedAt(now)
	if own > slots {
		why = fmt.Errorf("this gateway has lost part of its journal, and is assumed to have used %d of shared limit %q", own, l.Name)
	}
	return slots + own, why
}

// answerGranted passes on what Redis has decided.
func (m *Member) answerGranted(a ask, g redis.Grant, c *call, now time.Duration) {
	w := m.window(a.Window)
	m.health.noteGrant(w.inRedis().Name, g, now)
	if g.Err != nil {
		m.answerAlone(a, g.Err, now)
		return
	}
	if g.N > 0 {
		m.ledger.lend(w.account(a.of.Venue), &loan{open: g.N, since: c.at, grows: a.Grows, lease: m.newLease(g.Lease, c)})
	}
	if g.N < a.Want && a.assumed != nil {
		m.health.noteAssumed(a.assumed, now)
	}
	opensIn := g.RetryAfter
	switch {
	case g.MaybeSooner:
		g.RetryAfter = min(g.RetryAfter, pollEvery)
	case a.assumed != nil || a.KeepForOthers > 0: // either may fall without notice
		g.RetryAfter = min(g.RetryAfter, checkEvery)
	}
	m.answer(a, throttle.Grant{N: g.N, RetryAfter: g.RetryAfter, OpensIn: opensIn})
}
