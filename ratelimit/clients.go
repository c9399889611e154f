package ratelimit

import (
	"sync"
	"time"
)

const (
	minTable = 8

	// evictBatch is how many expired requests may wait to be evicted together. With many clients each
	// eviction is a cache miss, and a batch waits for its misses side by side.
	evictBatch = 64
)

// SlidingWindowLimiter gives each client a window of its own. It is safe for concurrent use.
//
// All windows have one length and one clock, so requests expire in the order in which they were
// allowed. One log therefore serves every client, and a client is only a count. Memory
// follows the requests in the window: idle clients are forgotten.
type SlidingWindowLimiter struct {
	mu sync.Mutex
	rule
	log     deque // for each allowed request, its client's place in clients
	clients table
}

// NewSlidingWindowLimiter returns a limiter that allows each client maxRequests in any window.
func NewSlidingWindowLimiter(window time.Duration, maxRequests int) (*SlidingWindowLimiter, error) {
	r, err := newRule(maxRequests, window)
	if err != nil {
		return nil, err
	}
	return &SlidingWindowLimiter{rule: r, clients: newTable(minTable)}, nil
}

// Allow reports whether the client has a slot free at ts, and takes it if so. Time must not go back
// even between different clients.
func (l *SlidingWindowLimiter) Allow(clientID string, ts time.Duration) (bool, error) {
	l.mu.Lock()
	allowed, err := l.allow(clientID, ts)
	l.mu.Unlock()
	return allowed, err
}

func (l *SlidingWindowLimiter) allow(id string, ts time.Duration) (bool, error) {
	if ts < l.now {
		return false, l.misuse(1, ts)
	}
	l.now = ts
	if l.log.expired(evictBatch, &l.rule) {
		l.evict()
		if worthShrinking(len(l.clients.rows), l.rowsNeeded()) {
			l.rebuild()
		}
	}
	place := l.clients.place(keyOf(id))
	if used := &l.clients.rows[place].used; *used == l.max {
		if l.evict(); *used == l.max {
			return false, nil
		}
	}
	if !l.log.fits() {
		l.log.refit()
	}
	l.clients.charge(place)
	l.log.push(entry{ts, place})
	if l.clients.crowded() {
		l.rebuild()
	}
	return true, nil
}

func (l *SlidingWindowLimiter) evict() {
	for l.log.expired(1, &l.rule) {
		l.clients.refund(l.log.pop())
	}
}

// rowsNeeded grows with the log as well as with the clients: a rebuild walks the log, so it must be
// rare when the log is long, or a few busy clients would make every newcomer expensive.
func (l *SlidingWindowLimiter) rowsNeeded() int {
	return max(l.clients.active, l.log.size/64, minTable)
}

// rebuild moves the clients that the log names to a table of the right size, and so drops the rest.
func (l *SlidingWindowLimiter) rebuild() {
	old := l.clients.rows
	l.clients = newTable(roomFor(l.rowsNeeded()))
	for i := range l.log.size {
		e := l.log.at(i)
		e.value = l.clients.place(old[e.value].key)
		l.clients.charge(e.value)
	}
}
