package ratelimit

import (
	"fmt"
	"math"
	"math/bits"
	"sync"
	"time"
)

// Bucket holds at most a maximum of slots, starts full, and regains them at a steady rate. It has the
// methods of RateLimit, and is safe for concurrent use. Its arithmetic is exact, so it never drifts.
//
// With UntilConfirmed, accepted slots start to come back only at Confirm. A sender that confirms on
// the receiver's reply never runs the receiver's bucket dry, whatever the network delays.
type Bucket struct {
	mu   sync.Mutex
	rule // its window is the time in which refill slots come back
	options
	refill      int
	owed        int    // slots that are coming back
	progress    uint64 // towards the next of them, in steps of 1/window
	unconfirmed int
}

// NewBucket returns a bucket of maxMsgCount slots that regains refill of them in each period of per.
func NewBucket(maxMsgCount, refill int, per time.Duration, opts ...Option) (*Bucket, error) {
	r, err := newRule(maxMsgCount, per)
	if err != nil {
		return nil, err
	}
	if refill < 1 {
		return nil, fmt.Errorf("%w: got a refill of %d per %v", ErrLimit, refill, per)
	}
	return &Bucket{rule: r, options: newOptions(opts), refill: refill}, nil
}

// CheckRateLimit takes as many of n slots as are free at ts, and returns how many that is.
func (b *Bucket) CheckRateLimit(n int, ts time.Duration) (int, error) {
	return b.CheckRateLimitNow(n, stoppedAt(ts))
}

// Confirm makes n unconfirmed slots start to come back at ts. To confirm more than are unconfirmed is
// an ErrCount.
func (b *Bucket) Confirm(n int, ts time.Duration) error { return b.ConfirmNow(n, stoppedAt(ts)) }

// Left returns how many slots are free at ts. It takes none, but time does move on to ts.
func (b *Bucket) Left(ts time.Duration) (int, error) { return b.LeftNow(stoppedAt(ts)) }

// NextSlot returns the earliest time, from ts on, at which n slots are free. If waiting alone will
// never free them, ok is false. It takes no slot, but time does move on to ts.
func (b *Bucket) NextSlot(n int, ts time.Duration) (at time.Duration, ok bool, err error) {
	return b.NextSlotNow(n, stoppedAt(ts))
}

// CheckRateLimitNow is CheckRateLimit at the clock's time.
func (b *Bucket) CheckRateLimitNow(n int, now Clock) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	free, err := b.advance(n, now())
	if err != nil {
		return 0, err
	}
	n = min(n, free)
	if b.untilConfirmed {
		b.unconfirmed += n
	} else {
		b.owed += n
	}
	return n, nil
}

// ConfirmNow is Confirm at the clock's time.
func (b *Bucket) ConfirmNow(n int, now Clock) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if n > b.unconfirmed {
		return tooManyConfirmed(n, b.unconfirmed)
	}
	if _, err := b.advance(n, now()); err != nil {
		return err
	}
	b.unconfirmed -= n
	b.owed += n
	return nil
}

// LeftNow is Left at the clock's time.
func (b *Bucket) LeftNow(now Clock) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.advance(0, now())
}

// NextSlotNow is NextSlot at the clock's time.
func (b *Bucket) NextSlotNow(n int, now Clock) (at time.Duration, ok bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	free, err := b.advance(n, now())
	if err != nil || n > b.max-b.unconfirmed {
		return 0, false, err
	}
	if n <= free {
		return b.now, true, nil
	}
	// The first missing slot is partly back already. Adding refill-1 rounds the wait up.
	extra := uint64(b.window) - b.progress + uint64(b.refill-1)
	wait, _, fits := mulAddDiv(uint64(n-free-1), uint64(b.window), extra, uint64(b.refill))
	if !fits || wait > uint64(math.MaxInt64-b.now) {
		return 0, false, nil // later than a Duration can say
	}
	return b.now + time.Duration(wait), true, nil
}

// advance moves time on to ts for a call about n slots, and returns how many are free.
func (b *Bucket) advance(n int, ts time.Duration) (int, error) {
	if n < 0 || ts < b.now {
		return 0, b.misuse(n, ts)
	}
	regained, progress, fits := mulAddDiv(uint64(ts-b.now), uint64(b.refill), b.progress, uint64(b.window))
	b.now = ts
	if fits && regained < uint64(b.owed) {
		b.owed -= int(regained)
		b.progress = progress
	} else {
		b.owed = 0
		b.progress = 0 // a full bucket saves nothing up
	}
	return b.max - b.owed - b.unconfirmed, nil
}

// mulAddDiv returns (a*b + c) / d and its remainder, worked out in 128 bits, if the quotient fits in 64.
func mulAddDiv(a, b, c, d uint64) (quotient, remainder uint64, fits bool) {
	high, low := bits.Mul64(a, b)
	low, carry := bits.Add64(low, c, 0)
	if high+carry >= d {
		return 0, 0, false
	}
	quotient, remainder = bits.Div64(high+carry, low, d)
	return quotient, remainder, true
}
