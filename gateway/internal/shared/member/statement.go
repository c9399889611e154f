package member

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"time"
)

// mostListed bounds a statement, since a limit can have a window for each of very many symbols.
const mostListed = 128

// statement is what a gateway tells the others of itself, so that they can allow for it if Redis loses
// its count and it does not report back. Other releases read it, in Redis and in data_dir.
type statement struct {
	Limits map[string]usage `json:"limits"`
	Left   bool             `json:"left,omitempty"`   // it has shut down
	Unseen time.Duration    `json:"unseen,omitempty"` // others add for how long it may have gone on sending
}

// usage is a gateway's use of one limit.
type usage struct {
	Max       int           `json:"max"`
	Per       time.Duration `json:"per"`
	Span      time.Duration `json:"span"`
	Burst     int           `json:"burst"` // its other limits let it take this many, and PerSecond more
	PerSecond float64       `json:"per_second"`

	Busiest    []count `json:"busiest,omitempty"`    // in the order of their keys
	Rest       int     `json:"rest,omitempty"`       // the most in any other window, used and reserved
	Unrecorded int     `json:"unrecorded,omitempty"` // in any window, and counted nowhere
}

// count is a gateway's use of one window.
type count struct {
	Key       []byte        `json:"key,omitempty"` // a symbol need not be UTF-8
	Slots     int           `json:"slots"`
	Proved    int           `json:"proved"`            // those of them that are sure to stay...
	SteadyFor time.Duration `json:"steady_for"`        // ...for this long
	Reserve   int           `json:"reserve,omitempty"` // what it needs to cancel its orders
}

func (s statement) text() string {
	text, _ := json.Marshal(s) // it holds nothing that could fail
	return string(text)
}

func (s statement) isValid() bool {
	for _, u := range s.Limits {
		if u.Per <= 0 {
			return false
		}
	}
	return true
}

func (u usage) count(key string) (c count, listed bool) {
	i, listed := slices.BinarySearchFunc(u.Busiest, []byte(key), func(c count, key []byte) int { return bytes.Compare(c.Key, key) })
	if !listed {
		return count{Slots: u.Rest}, false
	}
	return u.Busiest[i], true
}

// within returns the most that the gateway can take in a time, at its full rate.
func (u usage) within(d time.Duration) int {
	if d == 0 {
		return 0
	}
	return int(min(float64(u.Burst)+math.Ceil(u.PerSecond*d.Seconds()), float64(u.Max)))
}

func (l *limit) usage(now time.Duration) usage {
	u := usage{Max: l.Max, Per: l.Per, Span: l.Span, Burst: l.rate.Burst, PerSecond: l.rate.PerSecond, Unrecorded: l.unrecordedAt(now)}
	windows := slices.AppendSeq(make([]*window, 0, len(l.windows)), maps.Values(l.windows))
	needs := make([]int, len(windows))
	for i, w := range windows {
		used, _ := w.used(now)
		needs[i] = used + w.reserved()
	}
	if len(needs) > mostListed {
		rising := slices.Clone(needs)
		slices.Sort(rising)
		u.Rest = rising[len(rising)-1-mostListed]
	}
	for i, w := range windows {
		if reserve := w.reserved(); needs[i] > u.Rest {
			u.Busiest = append(u.Busiest, count{[]byte(w.key), needs[i] - reserve, w.proved.sum, w.proved.steadyFor(l.Span, now), reserve})
		}
	}
	slices.SortFunc(u.Busiest, func(a, b count) int { return bytes.Compare(a.Key, b.Key) })
	return u
}
