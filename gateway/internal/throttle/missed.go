package throttle

import (
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
)

// A venue that asks for a message again after a logon has not carried it out, and has most likely never seen it. So
// its slots are only assumed use. Otherwise the cancels that a dead link swallows would leave their orders open for a day.

// Missed notes such a message, by its position.
func (s *Session) Missed(position uint64, t fix.Type) {
	h := &s.history
	if position <= h.entries.First() || position > h.proved {
		return
	}
	if e := h.entries.At(position - 1); e.msgType == t {
		e.missed = true
		h.hasNewlyMissed = true
		s.tables.rewrite(position - 1)
	}
}

// NeedsRecount reports whether cancels lack slots that Throttle.Configure would give back to them.
func (s *Session) NeedsRecount() bool {
	return s.history.hasNewlyMissed && slices.ContainsFunc(s.allLimits(), func(l *Limit) bool { return l.excusesMissed() && s.isScarceAnywhere(l) })
}

// excusesMissed is false of a short limit, whose slots are soon back anyway. And Redis cannot take back what was proved.
func (l *Limit) excusesMissed() bool { return l.IsLong() && !l.pool.remote }

// addMissed counts slots that are assumed to have been proved at a time.
func (c contents) addMissed(name Window, at time.Duration, slots int) {
	if name.pool.isBucket() {
		c.add(name, use{stamp{at, slots}, true})
		return
	}
	w := name.get()
	missed := name.pool.assume(slots, at)
	if n := len(w.assumed); n > 0 && w.assumed[n-1].until == missed.until { // one logon has proved them all
		w.assumed[n-1].slots += slots
		return
	}
	w.assumed = append(w.assumed, missed)
}
