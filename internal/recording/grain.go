package recording

import "time"

// Grain notes how finely a flow is timed. The zero value has seen none of it.
type Grain struct {
	last         map[int]Time // by session
	hasFractions bool         // of a second, in any time
	hasTies      bool         // two messages of a session have the same time
}

// Add notes the time of a session's next message.
func (g *Grain) Add(session int, at Time) {
	g.hasFractions = g.hasFractions || at%Time(time.Second) != 0
	if g.hasFractions || g.hasTies {
		return
	}
	if g.last == nil {
		g.last = map[int]Time{}
	}
	last, isKnown := g.last[session]
	g.hasTies = isKnown && last == at
	g.last[session] = at
}

// IsTooCoarseFor reports whether times in whole seconds have made bursts in a window of that length.
func (g *Grain) IsTooCoarseFor(window time.Duration) bool {
	return g.hasTies && !g.hasFractions && window <= time.Second
}
