package session

import (
	"testing"
	"time"
)

func TestBackoffDoublesWithJitterUpToItsBound(t *testing.T) {
	var b backoff
	now := time.Unix(0, 0)
	seen := map[time.Duration]bool{}
	for _, seconds := range []time.Duration{2, 4, 8, 16, 30, 30, 30, 30, 30} {
		most := seconds * time.Second
		got := b.refused(0, 2*time.Second, now)
		if got > most || got < most*3/4 {
			t.Errorf("a pause of %v, want from three quarters of %v to all of it", got, most)
		}
		if _, wait := b.soonest(0, 1, now); wait != got {
			t.Errorf("the wait is %v after a pause of %v", wait, got)
		}
		seen[got] = true
	}
	if len(seen) <= 5 {
		t.Errorf("no jitter: %v", seen)
	}
}
