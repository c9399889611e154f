package ratelimit

import (
	"sync"
	"time"
)

const minTable = 8

// SlidingWindowLimiter gives each client a window of its own. It is safe for concurrent use.
//
// All windows have one length and one clock, so requests expire in the order in which they were
// allowed. One log therefore serves every client, and a client is only a count. Memory
// follows the requests in the window: idle clients are forgotten.
type SlidingWindowLimiter struct {
	mu         sync.Mutex
	slidingLog // of the place of each allowed request's client
	clients    table
}

// NewSlidingWindowLimiter returns a limiter that allows each client maxRequests in any window.
func NewSlidingWindowLimiter(window time.Duration, maxRequests int) (*SlidingWindowLimiter, error) {
	r, err := newRule(maxRequests, window)
	if err != nil {
		return nil, err
	}
	return &SlidingWindowLimiter{slidingLog: slidingLog{rule: r}, clients: newTable(minTable)}, nil
}

// Allow reports whether the client has a slot free at ts, and takes it if so. Time must not go back
// even between different clients.
func (l *SlidingWindowLimiter) Allow(clientID string, ts time.Duration) (bool, error) {
	return l.allow(clientID, ts, nil)
}

// allow is the one decision, at ts, or at the clock's time if there is one. Like RateLimit.take, it locks
// for itself.
func (l *SlidingWindowLimiter) allow(id string, ts time.Duration, clock Clock) (bool, error) {
	client := keyOf(id)
	hash := client.scatter()
	l.mu.Lock()
	if clock != nil {
		ts = clock()
	}
	if ts < l.now {
		err := l.misuse(1, ts)
		l.mu.Unlock()
		return false, err
	}
	l.now = ts
	if l.oldestExpired() && l.hasExpired(evictBatch) {
		l.evict()
		if l.clients.tooLargeFor(l.rowsNeeded()) {
			l.rebuild()
		}
	}
	place := l.clients.place(client, hash)
	used := &l.clients.rows[place].used
	if *used == l.max && l.oldestExpired() {
		l.evict()
	}
	allowed := *used < l.max
	if allowed {
		l.charge(place)
	}
	l.mu.Unlock()
	return allowed, nil
}

func (l *SlidingWindowLimiter) charge(place int) {
	l.clients.charge(place)
	l.log.Push(entry{l.now, place})
	if l.clients.crowded() {
		l.rebuild()
	}
}

func (l *SlidingWindowLimiter) evict() {
	for l.oldestExpired() {
		expired := l.expiredFront()
		for _, e := range expired {
			l.clients.refund(e.value)
		}
		l.log.Drop(len(expired))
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
		e := l.log.At(i)
		client := old[e.value].key
		e.value = l.clients.place(client, client.scatter())
		l.clients.charge(e.value)
	}
}
