package audit

import (
	"math"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/deque"
	"github.com/sluice/sluice/internal/recording"
	"github.com/sluice/sluice/ratelimit"
)

// counter is one kind of limit, without its maximum.
type counter interface {
	// add takes slots, and returns how many are in use now, and since when.
	add(t recording.Time, slots int) (held int, from recording.Time)
}

func newCounter(l config.Limit) counter {
	if !l.IsBucket() {
		return &sliding{per: time.Duration(l.Per)}
	}
	endless, _ := ratelimit.NewBucket(math.MaxInt, l.Refill.Count, time.Duration(l.Refill.Per)) // the limit is valid
	return &bucket{endless: endless}
}

// sliding holds what was taken in (t - per, t].
type sliding struct {
	per   time.Duration
	slots deque.Deque[recording.Time] // when each slot in use was taken
}

func (s *sliding) add(t recording.Time, slots int) (held int, from recording.Time) {
	for s.slots.Len() > 0 && t.Sub(*s.slots.Oldest()) >= s.per {
		s.slots.Pop()
	}
	for range slots {
		s.slots.Push(t)
	}
	return s.slots.Len(), *s.slots.Oldest()
}

// bucket holds what has not come back of all that was taken since it was last full.
type bucket struct {
	endless  *ratelimit.Bucket
	lastFull recording.Time
}

func (b *bucket) add(t recording.Time, slots int) (held int, from recording.Time) {
	// Neither call can fail: a recording is read in order of time.
	_, _ = b.endless.CheckRateLimit(slots, time.Duration(t))
	left, _ := b.endless.Left(time.Duration(t))
	held = math.MaxInt - left
	if held == slots {
		b.lastFull = t
	}
	return held, b.lastFull
}
