// Package member is one gateway's part in the limits that Redis holds. It asks Redis for slots, keeps
// its leases alive, refills Redis after a loss, allows for gateways that do not, and lets cancels go at
// the gateway's share while Redis cannot be used.
//
// It does no I/O and reads no clock. Its driver makes the call that Next returns, and passes the
// outcome to Done.
package member

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/internal/throttle"
)

const (
	// CallTimeout is how long the driver may wait for Redis, and so how long a cancel waits for it.
	CallTimeout = 500 * time.Millisecond

	checkEvery = 500 * time.Millisecond // between statements, and readings of the others'
	pollEvery  = 20 * time.Millisecond  // when slots may open without notice
	perCall    = 1000                   // items of each kind, so that one call does not hog Redis
)

// ErrNoAnswer is the trouble until the first call has ended.
var ErrNoAnswer = errors.New("no answer from Redis yet")

// Member is not safe for concurrent use.
type Member struct {
	memory  Memory
	lease   time.Duration
	limits  map[string]*limit
	ledger  ledger
	link    link
	health  health
	waiting []ask
	answers []Answer
	leaving bool
}

// Memory is what a member needs from its last run. It can be stored as JSON.
type Memory struct {
	Name   string        `json:"name"`
	Joined bool          `json:"joined"` // it has been a member of some Redis
	At     time.Duration `json:"at"`
	peers
}

// IsValid reports whether a memory that was read back can be used.
func (m *Memory) IsValid() bool {
	for _, p := range m.Known {
		if p == nil || !p.isValid() {
			return false
		}
	}
	return m.Name != ""
}

// New returns a member whose memory was taken a pause ago.
func New(memory Memory, pause, lease, now time.Duration) *Member {
	shift := now - pause - memory.At
	memory.ReadAt += shift
	for _, p := range memory.Known {
		p.HeardAt += shift
	}
	if memory.StrangerAt != nil {
		*memory.StrangerAt += shift
	}
	link := link{err: ErrNoAnswer, startedAt: now}
	return &Member{memory: memory, lease: lease, limits: map[string]*limit{}, link: link}
}

// Memory returns what to keep for the next run. It is good until the next call of a method.
func (m *Member) Memory(now time.Duration) Memory {
	m.memory.At = now
	return m.memory
}

// SetLimits takes the limits, and what the journal has in their windows, at the start and after a reload.
func (m *Member) SetLimits(limits []throttle.RemoteLimit, now time.Duration) {
	for _, given := range limits {
		l := m.limits[given.Window.Name]
		if l == nil {
			l = &limit{windows: map[string]*window{}}
			m.limits[given.Window.Name] = l
		}
		lengthened := given.Window.Per > l.Per || l.Bucket && !given.Window.Bucket
		oldSpan := l.Span
		l.RemoteWindow = given.Window
		l.rate = given.Rate
		l.unrecorded = given.Unrecorded
		l.dropJournaled()
		for _, w := range l.windows {
			w.proved = tally{}
		}
		m.endReserves(l)
		for key, stamps := range given.Used {
			w := l.window(key)
			for _, s := range stamps {
				w.proved.add(s, l.Span)
			}
			w.journaled = stamps
		}
		if m.link.joined && lengthened {
			m.oweLonger(l, oldSpan, m.link.markedAt, now)
			m.link.caughtUp = false // so that cancels do not wait behind a long report
		}
		if m.link.joined {
			l.dropJournaled()
			m.health.reloadShownUntil = now + shownFor
			m.health.disputeUntil = 0 // it was about the old sizes
		}
	}
	m.link.checkAt = now
}

func (m *Member) endReserves(l *limit) {
	for _, w := range sortedValues(l.windows) {
		for _, a := range w.accounts {
			m.Reserve(a.venue, throttle.RemoteWindow{Name: l.Name, Key: w.key}, 0)
		}
	}
}

// Settle accounts for slots that a session was granted.
func (m *Member) Settle(venue int, s throttle.Settlement, now time.Duration) {
	a := m.window(s.Window).account(venue)
	m.ledger.prove(a, s.Proved, now)
	m.ledger.giveBack(a, s.Unused)
}

// Reserve asks the other sessions to leave so many slots of a window free for this one's cancels.
func (m *Member) Reserve(venue int, w throttle.RemoteWindow, slots int) {
	if a := m.window(w).account(venue); a.reserve != slots {
		a.reserve = slots
		m.ledger.reserving.add(a)
	}
}

// Leave has the next calls tell the others that this gateway sends no more.
func (m *Member) Leave() {
	m.leaving = true
	m.waiting = nil
	m.link.mustState = true
}

func (m *Member) window(w throttle.RemoteWindow) *window { return m.limits[w.Name].window(w.Key) }

func (m *Member) sortedLimits() []*limit { return sortedValues(m.limits) }

func sortedValues[V any](byName map[string]V) (values []V) {
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		values = append(values, byName[name])
	}
	return values
}

// tidy renews leases and reserves before they lapse, and forgets empty windows.
func (m *Member) tidy(now time.Duration) {
	for _, l := range m.sortedLimits() {
		busy := map[string]*window{}
		for key, w := range l.windows {
			switch {
			case w.isEmpty(now):
				delete(l.windows, key)
			case slices.ContainsFunc(w.accounts, func(a *account) bool { return len(a.loans) > 0 || a.reserveIsOld(now) }):
				busy[key] = w
			}
		}
		for _, w := range sortedValues(busy) {
			for _, a := range w.accounts {
				m.ledger.renew(a, now)
				if a.reserveIsOld(now) {
					m.ledger.reserving.add(a)
				}
			}
		}
	}
}

func (a *account) reserveIsOld(now time.Duration) bool {
	return a.reserve > 0 && a.reservedAt+a.window.limit.Span/2 <= now
}

func (m *Member) statement(now time.Duration) (s statement, keep time.Duration) {
	const linger = time.Minute // so that a gateway that is cut off still counts as a sharer
	s = statement{Limits: map[string]usage{}, Left: m.leaving}
	for name, l := range m.limits {
		s.Limits[name] = l.usage(now)
	}
	return s, m.longestSpan() + m.lease + linger
}

func (m *Member) longestSpan() (span time.Duration) {
	for _, l := range m.limits {
		span = max(span, l.Span)
	}
	return span
}
