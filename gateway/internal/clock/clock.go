// Package clock holds the time of the event that the core is handling. The core sets it once for each
// event, and its parts only read it, so the same events always lead to the same decisions.
package clock

import (
	"math"
	"time"
)

// Never is later than any time.
const Never = time.Duration(math.MaxInt64)

// Clock counts from the journal's origin, and never goes back.
type Clock struct {
	now  time.Duration
	wall func(now time.Duration) time.Time
}

// New returns a clock that stands at now. wall turns its time into the time of day; if it is nil,
// the origin is the Unix epoch.
func New(now time.Duration, wall func(now time.Duration) time.Time) *Clock {
	if wall == nil {
		wall = time.Unix(0, 0).Add
	}
	return &Clock{now, wall}
}

// Now returns the time of the present event.
func (c *Clock) Now() time.Duration { return c.now }

// Wall returns the time of day, which may jump. It is for messages and their stamps: no timer runs on it.
func (c *Clock) Wall() time.Time { return c.wall(c.now) }

// Advance moves the clock on to now, unless it is there already.
func (c *Clock) Advance(now time.Duration) { c.now = max(c.now, now) }
