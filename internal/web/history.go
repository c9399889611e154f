package web

import (
	"slices"
	"sync"

	"github.com/sluice/sluice/gateway/status"
)

const samplesKept = 300 // one a second

// subject is what a series measures: a limit of a venue or strategy, or with no limit, the requests
// that wait for a venue.
type subject struct {
	status.Scope
	Limit string `json:"limit,omitempty"`
}

// point is a Unix time in milliseconds and a value.
type point [2]int64

type series struct {
	subject
	Points []point `json:"points"`
}

// history keeps the last minutes of each subject, so that a page opened after a burst shows it.
type history struct {
	mu     sync.Mutex
	points map[subject][]point
}

// record adds a sample, and forgets limits that a reload has removed.
func (h *history) record(now status.Gateway) {
	h.mu.Lock()
	defer h.mu.Unlock()
	next := make(map[subject][]point, len(h.points))
	add := func(owner status.Scope, limit string, value int) {
		of := subject{owner, limit}
		points := h.points[of]
		if len(points) == samplesKept {
			points = slices.Delete(points, 0, 1)
		}
		next[of] = append(points, point{now.Time.UnixMilli(), int64(value)})
	}
	queued := make(map[string]int)
	for _, s := range now.Strategies {
		queued[s.Venue] += s.Queued
		for _, l := range s.Limits {
			add(status.Scope{Strategy: s.Name}, l.Name, l.Used)
		}
	}
	for _, v := range now.Venues {
		add(status.Scope{Venue: v.Name}, "", queued[v.Name])
		for _, l := range v.Limits {
			add(status.Scope{Venue: v.Name}, l.Name, l.Used)
		}
	}
	h.points = next
}

// after returns every series with its points that are later than a Unix time in milliseconds.
func (h *history) after(millis int64) []series {
	h.mu.Lock()
	defer h.mu.Unlock()
	all := make([]series, 0, len(h.points))
	for of, points := range h.points {
		first := len(points)
		for first > 0 && points[first-1][0] > millis {
			first--
		}
		all = append(all, series{of, slices.Clone(points[first:])})
	}
	return all
}
