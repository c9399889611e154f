package ratelimit

import (
	"time"

	"github.com/sluice/sluice/internal/deque"
)

// evictBatch is how many expired entries may wait to be evicted together. One by one, each would cost a
// call, and with many clients a cache miss; a batch waits for its misses side by side.
const evictBatch = 64

// entry is something that counts from ts: a number of slots, or the place of a client.
type entry struct {
	ts    time.Duration
	value int
}

// slidingLog is the entries of a rule's window, and some that have left it.
type slidingLog struct {
	rule
	log deque.Deque[entry] // oldest first
}

func (s *slidingLog) oldestExpired() bool {
	return s.log.Len() > 0 && s.expired(s.log.Oldest().ts)
}

// hasExpired reports whether at least n entries have left the window. n must be positive.
func (s *slidingLog) hasExpired(n int) bool {
	return s.log.Len() >= n && s.expired(s.log.At(s.log.First()+uint64(n-1)).ts)
}

// expiredFront returns some of the entries that have left the window, from the oldest on.
func (s *slidingLog) expiredFront() []entry {
	front := s.log.Front()
	if len(front) == 0 || s.expired(front[len(front)-1].ts) {
		return front
	}
	n := 0
	for s.expired(front[n].ts) {
		n++
	}
	return front[:n]
}
