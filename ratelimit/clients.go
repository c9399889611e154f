package ratelimit

import (
	"sync"
	"time"
)

// SlidingWindowLimiter gives each client a window of its own. It is safe for concurrent use.
//
// All windows have one length and one clock, so requests expire in the order in which they were
// allowed. One log therefore serves every client, and a client is only a count.
type SlidingWindowLimiter struct {
	mu sync.Mutex
	rule
	log  deque[string]
	used map[string]int
}

// NewSlidingWindowLimiter returns a limiter that allows each client maxRequests in any window.
func NewSlidingWindowLimiter(window time.Duration, maxRequests int) (*SlidingWindowLimiter, error) {
	r, err := newRule(maxRequests, window)
	if err != nil {
		return nil, err
	}
	return &SlidingWindowLimiter{rule: r, used: map[string]int{}}, nil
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
	for l.log.expired(ts, l.window) {
		old := l.log.pop()
		if l.used[old]--; l.used[old] == 0 {
			delete(l.used, old)
		}
	}
	if l.used[id] == l.max {
		return false, nil
	}
	l.used[id]++
	l.log.push(ts, id)
	return true, nil
}
