package ratelimit

import "time"

// Clock tells the time since any origin, and never goes back. It is called with the limiter locked,
// so it must not call the limiter.
//
// Two goroutines that each read a clock and then call a limiter may arrive in the other order, and
// the second would get ErrTimeBack. The methods that take a Clock cannot race in that way.
type Clock func() time.Duration

// Since returns a Clock of the monotonic time since origin.
func Since(origin time.Time) Clock {
	return func() time.Duration { return time.Since(origin) }
}

func stoppedAt(ts time.Duration) Clock {
	return func() time.Duration { return ts }
}

// CheckRateLimitNow is CheckRateLimit at the clock's time.
func (l *RateLimit) CheckRateLimitNow(n int, now Clock) (int, error) {
	return l.take(n, 0, now)
}

// ConfirmNow is Confirm at the clock's time.
func (l *RateLimit) ConfirmNow(n int, now Clock) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.confirm(n, now())
}

// LeftNow is Left at the clock's time.
func (l *RateLimit) LeftNow(now Clock) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.advance(0, now())
}

// NextSlotNow is NextSlot at the clock's time.
func (l *RateLimit) NextSlotNow(n int, now Clock) (at time.Duration, ok bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.nextSlot(n, now())
}

// AllowNow is Allow at the clock's time.
func (l *SlidingWindowLimiter) AllowNow(clientID string, now Clock) (bool, error) {
	return l.allow(clientID, 0, now)
}
