package ratelimit

import (
	"sync"
	"time"

	"github.com/sluice/sluice/internal/deque"
)

const (
	minTable = 8

	// evictBatch is how many expired requests may wait to be evicted together. With many clients each
	// eviction is a cache miss, and a batch waits for its misses side by side.
	evictBatch = 64
)

// request is one that was allowed.
type request struct {
	ts    time.Duration
	place int // of its client in the table
}

// SlidingWindowLimiter gives each client a window of its own. It is safe for concurrent use.
//
// All windows have one length and one clock, so requests expire in the order in which they were
// allowed. One log therefore serves every client, and a client is only a count. Memory
// follows the requests in the window: idle clients are forgotten.
type SlidingWindowLimiter struct {
	mu sync.Mutex
	rule
	log     deque.Deque[request] // oldest first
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
	if l.hasExpired(evictBatch) {
		l.evict()
		if l.clients.tooLargeFor(l.rowsNeeded()) {
			l.rebuild()
		}
	}
	place := l.clients.place(keyOf(id))
	if used := &l.clients.rows[place].used; *used == l.max {
		l.evict()
		if *used == l.max {
			return false, nil
		}
	}
	l.clients.charge(place)
	l.log.Push(request{ts, place})
	if l.clients.crowded() {
		l.rebuild()
	}
	return true, nil
}

// hasExpired reports whether at least n requests have left the window.
func (l *SlidingWindowLimiter) hasExpired(n int) bool {
	return l.log.Len() >= n && l.expired(l.log.At(l.log.First()+uint64(n-1)).ts)
}

func (l *SlidingWindowLimiter) evict() {
	for l.hasExpired(1) {
		l.clients.refund(l.log.Pop().place)
	}
}

// rowsNeeded grows with the log as well as with the clients: a rebuild walks the log, so it must be
// rare when the log is long, or a few busy clients would make every newcomer expensive.
func (l *SlidingWindowLimiter) rowsNeeded() int {
	return max(l.clients.active, l.log.Len()/64, minTable)
}

// rebuild moves the clients that the log names to a table of the right size, and so drops the rest.
func (l *SlidingWindowLimiter) rebuild() {
	old := l.clients.rows
	l.clients = newTable(l.rowsNeeded())
	for i := l.log.First(); i < l.log.End(); i++ {
		r := l.log.At(i)
		r.place = l.clients.place(old[r.place].key)
		l.clients.charge(r.place)
	}
}
