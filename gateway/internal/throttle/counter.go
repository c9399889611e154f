package throttle

import (
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/deque"
	"github.com/sluice/sluice/ratelimit"
)

// counter is one way in which venues count. A new kind of limit implements it, and gets a case in
// pool.newCounter. Times never decrease from one call to the next.
type counter interface {
	// take holds slots until they are confirmed, whether or not they fit.
	take(slots int, now time.Duration)
	// confirm lets the oldest slots that are held begin to come back.
	confirm(slots int, now time.Duration)
	// left returns how many slots are free.
	left(now time.Duration) int
	// opens returns when so many will be. If that waits on a confirmation, it returns the earliest
	// that it could be, since one can come no sooner than now.
	opens(slots int, now time.Duration) time.Duration
}

func (p *pool) newCounter() counter {
	if p.isBucket() {
		return &bucket{pool: p, owed: p.newFullBucket()}
	}
	log, err := ratelimit.New(p.max, p.span, ratelimit.UntilConfirmed())
	must(err)
	return &sliding{log: log, span: p.span}
}

func (p *pool) newFullBucket() *ratelimit.Bucket {
	full, err := ratelimit.NewBucket(p.max, p.refill.Count, time.Duration(p.refill.Per))
	must(err)
	return full
}

func (p *pool) isBucket() bool { return p.refill != config.Rate{} }

// soonestBack returns the least time from a proof until one of its slots is free.
func (p *pool) soonestBack() time.Duration {
	if p.isBucket() {
		return max(p.delay+p.refill.TimeFor(1), time.Millisecond) // or a stalled link would be polled without a pause
	}
	return p.span
}

// sliding frees each slot one window after its confirmation.
type sliding struct {
	log    *ratelimit.RateLimit
	span   time.Duration
	excess int // the unconfirmed slots that log had no room for
}

func (s *sliding) take(slots int, now time.Duration) {
	accepted, err := s.log.CheckRateLimit(slots, now)
	must(err)
	s.excess += slots - accepted
}

func (s *sliding) confirm(slots int, now time.Duration) {
	unseated := min(slots, s.excess)
	s.excess -= unseated
	must(s.log.Confirm(slots-unseated, now))
}

func (s *sliding) left(now time.Duration) int {
	n, err := s.log.Left(now)
	must(err)
	return n
}

func (s *sliding) opens(slots int, now time.Duration) time.Duration {
	at, ok, err := s.log.NextSlot(slots, now)
	must(err)
	if !ok {
		return now + s.span
	}
	return at
}

// bucket regains its slots one after another. Until its confirmation and the margin have passed a slot
// is only held: a message that is still on its way earns nothing back at the venue.
type bucket struct {
	pool     *pool
	owed     *ratelimit.Bucket // the slots that are coming back
	held     int
	inMargin deque.Deque[stamp] // the held slots that are confirmed, by when they begin to come back
}

func (b *bucket) take(slots int, _ time.Duration) { b.held += slots }

func (b *bucket) confirm(slots int, now time.Duration) {
	b.inMargin.Push(stamp{now + b.pool.delay, slots})
	b.release(now)
}

// release passes on the slots whose margin has ended.
func (b *bucket) release(now time.Duration) {
	for b.inMargin.Len() > 0 && b.inMargin.Oldest().at <= now {
		s := b.inMargin.Pop()
		b.owe(s)
		b.held -= s.slots
	}
}

// owe counts slots that begin to come back. No more than the whole bucket is ever owed, but use that does
// not fit, such as a lost tail, leaves not even the part of a slot that had come back.
func (b *bucket) owe(s stamp) {
	accepted, err := b.owed.CheckRateLimit(s.slots, s.at)
	must(err)
	if accepted < s.slots {
		b.owed = b.pool.newFullBucket()
		_, err = b.owed.CheckRateLimit(b.pool.max, s.at)
		must(err)
	}
}

// balance returns how many slots are free. It is negative if those that are held do not fit beside those that are owed.
func (b *bucket) balance(now time.Duration) int {
	b.release(now)
	n, err := b.owed.Left(now)
	must(err)
	return n - b.held
}

func (b *bucket) left(now time.Duration) int { return max(b.balance(now), 0) }

func (b *bucket) opens(slots int, now time.Duration) time.Duration {
	b.release(now)
	needed := slots + b.held
	at, _, err := b.owed.NextSlot(min(needed, b.pool.max), now)
	must(err)
	switch {
	case needed <= b.pool.max:
		return at
	case b.inMargin.Len() > 0: // some of the held slots must come back too, after all that are owed
		return max(at, b.inMargin.Oldest().at+b.pool.refill.TimeFor(1))
	default:
		return max(at, now+b.pool.soonestBack())
	}
}
