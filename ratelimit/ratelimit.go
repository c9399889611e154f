// Package ratelimit holds exact sliding-window limiters: no window (ts-window, ts] ever holds more
// than the maximum, and nothing that fits is refused. Bucket does the same for a limit that refills.
//
// Time is an argument: a time.Duration since any origin, which must never decrease from one call on
// a limiter to the next. No decision reads a clock of its own, so the same calls give the same
// answers. Goroutines that share a limiter use the methods ending in Now, which read the caller's
// clock inside the atomic step.
package ratelimit

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"time"
)

// A call that returns one of these errors has changed nothing.
var (
	ErrLimit    = errors.New("the maximum, the window and any refill must be at least 1")
	ErrCount    = errors.New("count out of range")
	ErrTimeBack = errors.New("time went back")
)

// rule is a limit, and how far in time it has been applied.
type rule struct {
	max    int
	window time.Duration
	now    time.Duration
}

func newRule(maxCount int, window time.Duration) (rule, error) {
	if maxCount < 1 || window < 1 {
		return rule{}, fmt.Errorf("%w: got %d per %v", ErrLimit, maxCount, window)
	}
	return rule{max: maxCount, window: window, now: math.MinInt64}, nil
}

// misuse says why a call with a negative n or an early ts is refused.
func (r *rule) misuse(n int, ts time.Duration) error {
	if n < 0 {
		return fmt.Errorf("%w: %d is negative", ErrCount, n)
	}
	return fmt.Errorf("%w: %d is before %d", ErrTimeBack, ts, r.now)
}

func tooManyConfirmed(n, unconfirmed int) error {
	return fmt.Errorf("%w: cannot confirm %d of %d unconfirmed", ErrCount, n, unconfirmed)
}

// expired reports whether ts lies outside (now-window, now]. The age is unsigned because two
// timestamps can be further apart than a Duration holds.
func (r *rule) expired(ts time.Duration) bool {
	return uint64(r.now-ts) >= uint64(r.window)
}

// RateLimit is one window of slots. It is safe for concurrent use. Its memory follows the calls
// that took slots in the window, not the maximum. That of a burst is given back within 512 more.
type RateLimit struct {
	mu         sync.Mutex
	slidingLog // of numbers of slots
	options
	used        int // the sum of log, plus unconfirmed
	unconfirmed int
}

// Option changes how a RateLimit or a Bucket counts.
type Option func(*options)

type options struct{ untilConfirmed bool }

func newOptions(opts []Option) (o options) {
	for _, opt := range opts {
		opt(&o)
	}
	return o
}

// UntilConfirmed makes accepted slots stay taken until one window after Confirm. A sender that
// confirms on the receiver's reply keeps the limit as messages arrive, whatever the network delays.
func UntilConfirmed() Option {
	return func(o *options) { o.untilConfirmed = true }
}

// New returns a limiter that accepts at most maxMsgCount slots in any window.
func New(maxMsgCount int, window time.Duration, opts ...Option) (*RateLimit, error) {
	r, err := newRule(maxMsgCount, window)
	if err != nil {
		return nil, err
	}
	return &RateLimit{slidingLog: slidingLog{rule: r}, options: newOptions(opts)}, nil
}

// CheckRateLimit takes as many of n slots as are free at ts, and returns how many that is.
func (l *RateLimit) CheckRateLimit(n int, ts time.Duration) (int, error) {
	return l.take(n, ts, nil)
}

// Confirm makes the oldest n unconfirmed slots count from ts. To confirm more than are unconfirmed
// is an ErrCount.
func (l *RateLimit) Confirm(n int, ts time.Duration) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.confirm(n, ts)
}

// Left returns how many slots are free at ts. It takes none, but time does move on to ts.
func (l *RateLimit) Left(ts time.Duration) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.advance(0, ts)
}

// NextSlot returns the earliest time, from ts on, at which n slots are free. If waiting alone will
// never free them, because that needs a Confirm or n is above the maximum, ok is false. It takes no
// slot, but time does move on to ts.
func (l *RateLimit) NextSlot(n int, ts time.Duration) (at time.Duration, ok bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.nextSlot(n, ts)
}

// take is the one decision: it moves time on to ts, or to the clock's time if there is one, and takes
// as many of n slots as are free. It locks for itself, since a further call would show in its cost.
func (l *RateLimit) take(n int, ts time.Duration, clock Clock) (int, error) {
	l.mu.Lock()
	if clock != nil {
		ts = clock()
	}
	if n < 0 || ts < l.now {
		err := l.misuse(n, ts)
		l.mu.Unlock()
		return 0, err
	}
	l.now = ts
	for n > l.max-l.used && l.oldestExpired() { // expired slots stay in the sum until they are in the way
		l.used -= l.log.Pop().value
	}
	n = min(n, l.max-l.used)
	l.used += n
	if l.untilConfirmed {
		l.unconfirmed += n
	} else if n > 0 && !l.log.TryPush(entry{ts, n}) {
		l.evictAndPush(entry{ts, n})
	}
	l.mu.Unlock()
	return n, nil
}

// evictAndPush lets the log grow rather than evict only a few entries, after which it would soon be full again.
func (l *RateLimit) evictAndPush(e entry) {
	if l.hasExpired(min(l.log.Len()/2+1, evictBatch)) {
		l.evict()
	}
	l.log.Push(e)
}

func (l *RateLimit) evict() {
	for l.oldestExpired() {
		expired, slots := l.expiredFront(), 0
		for _, e := range expired {
			slots += e.value
		}
		l.used -= slots
		l.log.Drop(len(expired))
	}
}

// advance moves time on to ts for a call about n slots, and returns how many are free.
func (l *RateLimit) advance(n int, ts time.Duration) (int, error) {
	if n < 0 || ts < l.now {
		return 0, l.misuse(n, ts)
	}
	l.now = ts
	l.evict()
	return l.max - l.used, nil
}

func (l *RateLimit) confirm(n int, ts time.Duration) error {
	if n > l.unconfirmed {
		return tooManyConfirmed(n, l.unconfirmed)
	}
	if _, err := l.advance(n, ts); err != nil || n == 0 {
		return err
	}
	l.unconfirmed -= n
	l.log.Push(entry{ts, n})
	return nil
}

func (l *RateLimit) nextSlot(n int, ts time.Duration) (time.Duration, bool, error) {
	free, err := l.advance(n, ts)
	if err != nil || n > l.max-l.unconfirmed {
		return 0, false, err
	}
	at := ts
	for i := l.log.First(); free < n; i++ {
		e := l.log.At(i)
		if e.ts > math.MaxInt64-l.window {
			return 0, false, nil // later than a Duration can say
		}
		at = e.ts + l.window
		free += e.value
	}
	return at, true, nil
}
