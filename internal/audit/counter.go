package audit

import (
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/recording"
	"github.com/sluice/sluice/internal/window"
)

// counter is one kind of limit, without its maximum.
type counter interface {
	// add takes slots, and returns how many are in use now, and since when.
	add(t recording.Time, slots int) (held int, from recording.Time)
}

func newCounter(l *config.Limit) counter {
	if l.IsBucket() {
		return &bucket{Bucket: window.Bucket{Refill: l.Refill.Count, Per: time.Duration(l.Refill.Per)}}
	}
	return &sliding{window.Sliding{Per: time.Duration(l.Per)}}
}

// sliding holds what was taken in (t - per, t].
type sliding struct{ window.Sliding }

func (s *sliding) add(t recording.Time, slots int) (held int, from recording.Time) {
	held = s.Held(time.Duration(t)) + slots
	s.Add(slots, time.Duration(t))
	return held, recording.Time(s.Oldest())
}

// bucket holds what has not come back of all that was taken since it was last full.
type bucket struct {
	window.Bucket
	lastFull recording.Time
}

func (b *bucket) add(t recording.Time, slots int) (held int, from recording.Time) {
	held = b.Held(time.Duration(t))
	if held == 0 {
		b.lastFull = t
	}
	b.Add(slots, time.Duration(t))
	return held + slots, b.lastFull
}

// sharedCounters holds the counters of the limits that sessions share.
type sharedCounters map[sharedKey]counter

type sharedKey struct{ name, key string }

// open returns the counter of one window of a limit.
func (s sharedCounters) open(l *config.Limit, key string) counter {
	if l.Shared == "" {
		return newCounter(l)
	}
	name := sharedKey{l.Shared, key}
	if s[name] == nil {
		s[name] = newCounter(l)
	}
	return s[name]
}
