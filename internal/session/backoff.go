package session

import (
	"math/rand/v2"
	"sync"
	"time"
)

const longestBackoff = 30 * time.Second

// backoff spaces out logons that a venue refuses, since a venue may renew its ban at each try. Each
// address has its own pause, so that a standby that refuses logons does not hold up the others.
type backoff struct {
	mu     sync.Mutex
	pauses map[int]pause // by the address's index
}

type pause struct {
	length time.Duration // before jitter
	until  time.Time
}

// refused notes a refusal, and returns how long that address is left alone. The pause starts at
// first and doubles. Jitter takes up to a quarter off, so that gateways do not try in step.
func (b *backoff) refused(address int, first time.Duration, now time.Time) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	length := min(max(2*b.pauses[address].length, first), longestBackoff)
	jittered := length - rand.N(length/4+1)
	if b.pauses == nil {
		b.pauses = map[int]pause{}
	}
	b.pauses[address] = pause{length, now.Add(jittered)}
	return jittered
}

// soonest returns which of n addresses may be tried first, and after how long. Among equals it
// takes them in turn, beginning with from.
func (b *backoff) soonest(from, n int, now time.Time) (address int, wait time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for turn := range n {
		candidate := (from + turn) % n
		left := max(b.pauses[candidate].until.Sub(now), 0)
		if turn == 0 || left < wait {
			address = candidate
			wait = left
		}
	}
	return address, wait
}

func (b *backoff) clear() {
	b.mu.Lock()
	defer b.mu.Unlock()
	clear(b.pauses)
}
