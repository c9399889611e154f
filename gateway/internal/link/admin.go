package link

import (
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/clock"
)

// Admit reports whether a session message that the engine has made may leave, and if so charges it. If
// not, it must be offered again when the link wakes.
func (l *Link) Admit(t fix.Type) bool {
	needs := 2 // the last slot is for the TestRequest that proves the others
	if t == fix.ResendRequest || t == fix.SequenceReset || t == fix.Logon {
		needs = 1 // but no TestRequest is answered before these have left
	}
	at := l.throttle.AdminOpens(needs)
	if t == fix.Logon {
		at = l.throttle.LogonOpens()
		l.logonAt = at
	}
	if at <= l.clock.Now() {
		l.throttle.TakeAdmin(t)
		l.StopHolding()
		return true
	}
	l.heldUntil = at
	l.heldNeeds = needs
	if t == fix.Heartbeat { // it has no number yet, so it holds up no TestRequest
		l.heldNeeds = 0
	}
	return false
}

// LogonWait returns how much longer a limit keeps back the Logon that was last offered, if it does.
func (l *Link) LogonWait() time.Duration { return max(l.logonAt-l.clock.Now(), 0) }

// IsHolding reports whether a session message waits for a slot, and if so whether its time has come.
func (l *Link) IsHolding() (holding, due bool) {
	return l.heldUntil != clock.Never, l.heldUntil <= l.clock.Now()
}

// StopHolding ends the wait for a session message, which has left or is gone with its connection.
func (l *Link) StopHolding() {
	l.heldUntil = clock.Never
	l.heldNeeds = 0
}

// IsDeadlocked reports whether the connection must be cut: a session message has waited a while for
// slots that only a proof can free, and no proof can be asked for until it has left. Only a logon is
// then sure to bring one.
func (l *Link) IsDeadlocked() bool {
	return l.cutAt <= l.clock.Now() && l.deadlockDeadline() <= l.clock.Now()
}

func (l *Link) deadlockDeadline() time.Duration {
	needs := l.heldNeeds
	if needs == 0 && len(l.tests) == 0 {
		needs = 1 // for the next TestRequest
	}
	if l.connected && needs > 0 && l.throttle.AdminAwaitsProof(needs) {
		l.cutAt = min(l.cutAt, l.clock.Now()+deadlockPatience)
	} else {
		l.cutAt = clock.Never
	}
	return l.cutAt
}
