package redis

import "github.com/sluice/sluice/ratelimit"

// SetLocalClock parts the limiter's own clock from Options.Clock, so that only the server's steps.
func (l *Limiter) SetLocalClock(clock ratelimit.Clock) { l.local = clock }
