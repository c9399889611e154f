package pacer

import (
	"slices"
	"time"
)

// deadlockPatience leaves time for the reports that are already on their way.
const deadlockPatience = time.Second

// isDeadlocked reports whether a session message waits for slots that only a proof can free, while
// no proof can be asked for until it has left. Only a logon is then sure to bring one.
func (v *venue) isDeadlocked() bool {
	need := v.barredFor
	if need == 0 && len(v.probes) == 0 {
		need = 1 // for the next probe
	}
	return v.connected && need > 0 && slices.ContainsFunc(v.limits, func(l *limit) bool {
		return l.Admin > 0 && l.pool.window(nil, v.p.now).held+need > l.Max
	})
}

// deadlockDeadline returns when the connection must be cut, unless a proof comes first.
func (v *venue) deadlockDeadline() time.Duration {
	if v.countsSession && v.isDeadlocked() {
		v.cutAt = min(v.cutAt, v.p.now+deadlockPatience)
	} else {
		v.cutAt = never
	}
	return v.cutAt
}

func (v *venue) watchDeadlock() {
	if v.cutAt <= v.p.now && v.deadlockDeadline() <= v.p.now {
		v.cut("a session message waits for slots of an admin limit that only a new logon can free")
	}
}

// cut gives up on the connection.
func (v *venue) cut(why string) {
	v.down()
	if v.p.opts.Disconnect != nil {
		v.p.opts.Disconnect(v.index, why)
	}
}
