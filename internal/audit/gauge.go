package audit

import (
	"maps"
	"slices"
	"sort"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/recording"
	"github.com/sluice/sluice/internal/recording/sheet"
)

// gauge measures one session's messages against one limit. Unlike a limiter it refuses nothing: a message
// that breached was sent all the same, and counts against those after it.
type gauge struct {
	result Limit
	limit  config.Limit
	holds  func(recording.Time) bool // whether the limit is in force; nil if it always is
	keep   int                       // how many of the fullest windows

	shared sharedCounters
	whole  *track
	byKey  map[string]*track // if the limit is split by symbol or account
}

// track follows one counter.
type track struct {
	counter counter
	key     string
	fullest Window // of the latest windows that share messages with it
}

func newGauge(l config.Limit, keep int, shared sharedCounters) *gauge {
	g := &gauge{result: Limit{Limit: l.String(), Worst: []Window{}}, limit: l, keep: keep, shared: shared, byKey: map[string]*track{}}
	g.whole = &track{counter: shared.open(&g.limit, "")}
	return g
}

func (g *gauge) track(key []byte) *track {
	if len(key) == 0 {
		return g.whole
	}
	found := g.byKey[string(key)]
	if found == nil {
		found = &track{counter: g.shared.open(&g.limit, string(key)), key: sheet.Printable(key)}
		g.byKey[string(key)] = found
	}
	return found
}

// add takes slots of one window, and reports whether it had no room for them.
func (g *gauge) add(t recording.Time, key []byte, slots int) (isOver bool) {
	track := g.track(key)
	held, from := track.counter.add(t, slots)
	if g.holds != nil && !g.holds(t) {
		return false
	}
	if from > track.fullest.To {
		g.rank(track)
	}
	if held > track.fullest.Messages {
		track.fullest = Window{From: from, To: t, Messages: held, Over: max(held-g.limit.Max, 0), Key: track.key}
	}
	return held > g.limit.Max
}

func (g *gauge) breach(t recording.Time) {
	g.result.Breaches++
	if g.result.FirstBreach == nil {
		g.result.FirstBreach = new(t)
	}
}

// rank keeps a track's fullest window if it is among the worst, and starts to look for the next.
func (g *gauge) rank(t *track) {
	worst := g.result.Worst
	place := sort.Search(len(worst), func(i int) bool { return worst[i].Messages < t.fullest.Messages })
	if place < g.keep && t.fullest.Messages > 0 {
		g.result.Worst = slices.Insert(worst[:min(len(worst), g.keep-1)], place, t.fullest)
	}
	g.result.Peak = max(g.result.Peak, t.fullest.Messages)
	t.fullest = Window{}
}

func (g *gauge) finish() Limit {
	g.rank(g.whole)
	for _, key := range slices.Sorted(maps.Keys(g.byKey)) {
		g.rank(g.byKey[key])
	}
	return g.result
}
