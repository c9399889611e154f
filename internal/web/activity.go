package web

import (
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/gateway/status"
)

// spans are the stretches of the recent past over which activity is given, in samples: one a second.
var spans = map[string]int{"1s": 1, "10s": 10, "1m": longestSpan}

const longestSpan = 60

// activity keeps the counters of the last minute, so that a page shows rates as soon as it opens.
type activity struct {
	mu      sync.Mutex
	samples []counters // oldest first
}

// counters are the totals at one time, or their growth over a span.
type counters struct {
	at         time.Time
	Seconds    float64                     `json:"seconds"`
	Sent       uint64                      `json:"sent"` // to all venues
	Strategies map[string]strategyCounters `json:"strategies"`
}

type strategyCounters struct {
	Received      uint64                  `json:"received"`
	Sent          uint64                  `json:"sent"` // with the gateway's own cancels
	Rejected      map[status.Cause]uint64 `json:"rejected,omitempty"`
	VenueRejected uint64                  `json:"venue_rejected"`
	RefusedLogons uint64                  `json:"refused_logons"`
}

func (a *activity) record(now status.Gateway) {
	totals := counters{at: now.Time, Strategies: make(map[string]strategyCounters, len(now.Strategies))}
	for _, v := range now.Venues {
		totals.Sent += v.Sent
	}
	for _, s := range now.Strategies {
		totals.Strategies[s.Name] = strategyCounters{
			Received:      s.Received,
			Sent:          s.Sent + s.OwnCancels,
			Rejected:      s.Rejected,
			VenueRejected: s.VenueRejected,
			RefusedLogons: s.Session.RefusedLogons,
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.samples) > longestSpan {
		a.samples = slices.Delete(a.samples, 0, 1)
	}
	a.samples = append(a.samples, totals)
}

// recent returns the growth over each span, or over as much of it as the gateway has run.
func (a *activity) recent() map[string]counters {
	a.mu.Lock()
	defer a.mu.Unlock()
	last := len(a.samples) - 1
	all := make(map[string]counters, len(spans))
	for name, length := range spans {
		all[name] = a.samples[last].since(a.samples[max(last-length, 0)])
	}
	return all
}

func (c counters) since(then counters) counters {
	growth := counters{
		Seconds:    c.at.Sub(then.at).Seconds(),
		Sent:       grown(then.Sent, c.Sent),
		Strategies: make(map[string]strategyCounters, len(c.Strategies)),
	}
	for name, s := range c.Strategies {
		growth.Strategies[name] = s.since(then.Strategies[name])
	}
	return growth
}

func (s strategyCounters) since(then strategyCounters) strategyCounters {
	rejected := make(map[status.Cause]uint64)
	for cause, n := range s.Rejected {
		if more := grown(then.Rejected[cause], n); more > 0 {
			rejected[cause] = more
		}
	}
	return strategyCounters{
		Received:      grown(then.Received, s.Received),
		Sent:          grown(then.Sent, s.Sent),
		Rejected:      rejected,
		VenueRejected: grown(then.VenueRejected, s.VenueRejected),
		RefusedLogons: grown(then.RefusedLogons, s.RefusedLogons),
	}
}

// grown allows for a counter that has started again, as those of a strategy that was removed and added do.
func grown(then, now uint64) uint64 {
	if now < then {
		return now
	}
	return now - then
}
