package throttle

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
)

// AssumeLostTail follows Restore if the journal has lost its tail. A whole lease of messages is assumed to
// have left. If the journal is a copy, so is all that the limits let through while it recorded nothing.
func (s *Session) AssumeLostTail(cfg *config.Config, venue *config.Venue, unrecorded time.Duration) {
	lost := cmp.Or(s.history.lease, anyNumber)
	if unrecorded > 0 {
		lost += mostSent(cfg, venue, unrecorded)
	}
	s.history.entries.Push(entry{at: s.clock.Now(), lost: int32(min(lost, anyNumber))})
}

// mostSent returns how many messages a venue session can have added to any one of its windows in a span of
// time, by sending as fast as the limits allow.
func mostSent(cfg *config.Config, venue *config.Venue, span time.Duration) int {
	most := 0.0
	consider := func(limits, binding []config.Limit) {
		for _, l := range limits {
			sent := float64(l.Max)
			for _, other := range binding {
				if countsAllOf(other, l) {
					sent = min(sent, mostWithin(other, span))
				}
			}
			most = max(most, sent)
		}
	}
	consider(venue.Limits, venue.Limits)
	for _, s := range cfg.Strategies {
		if s.Venue == venue.Name {
			consider(s.Limits, slices.Concat(venue.Limits, s.Limits))
		}
	}
	return int(min(math.Ceil(most), anyNumber))
}

// mostWithin returns how many messages one window or bucket lets through in a span of time.
func mostWithin(l config.Limit, span time.Duration) float64 {
	if l.IsBucket() {
		return float64(l.Max) * (float64(span)/float64(l.Refill.TimeFor(l.Max)) + 1)
	}
	return float64(l.Max) * (math.Floor(float64(span)/float64(l.Per)) + 1)
}

// countsAllOf reports whether all that one window of b counts also goes through one window of a.
func countsAllOf(a, b config.Limit) bool {
	coversTypes := len(a.Types) == 0 || len(b.Types) > 0 && !slices.ContainsFunc(b.Types, func(t fix.Type) bool { return !slices.Contains(a.Types, t) })
	return coversTypes && (a.By == "" || a.By == b.By)
}
