package ages

import (
	"maps"
	"time"
)

// past holds when each recent order or replace of a replayed session was answered, by its ClOrdID. That
// outlasts a stand-in, which a later request for the same order need not find.
type past struct {
	changed map[string]time.Duration
	pruneAt int
}

// AssumeOld has an order count as old unless it was seen to change. A recording starts in mid-session, and a
// gateway that had run all along would know the orders from before it.
func (t *Tracker) AssumeOld() { t.past = &past{changed: map[string]time.Duration{}} }

func (p *past) note(clOrdID string, now, keep time.Duration) {
	p.changed[clOrdID] = now
	if len(p.changed) > p.pruneAt {
		maps.DeleteFunc(p.changed, func(_ string, at time.Duration) bool { return at+keep < now })
		p.pruneAt = 2*len(p.changed) + 1000
	}
}
