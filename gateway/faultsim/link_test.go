package faultsim

import (
	"time"

	"github.com/sluice/sluice/fix"
)

// link is what the messages on a venue's session show of it. After a logon or a gap fill, the venue counts
// as answering once it has answered a TestRequest that followed.
type link struct {
	disturbedAt    int // the length of the ledger at the last logon or gap fill
	owesTest       bool
	isSynchronised bool
	lastAttempt    time.Duration // when the gateway last saw a connection end, or started
}

func (v *venue) disturb() {
	v.disturbedAt = len(v.messages)
	v.owesTest = true
	v.isSynchronised = false
}

// followSent follows a message from the gateway.
func (v *venue) followSent(m *message) {
	switch m.Type() {
	case fix.SequenceReset:
		v.disturb()
	case fix.TestRequest:
		v.owesTest = false
	default:
	}
}

// followReceived follows a message as the core is given it.
func (v *venue) followReceived(m *fix.Message) {
	answered := v.answered(m)
	if answered != nil {
		answered.isAnswered = true
		v.gateway.ifLost(func() { answered.isAnswered = false })
		v.prove(answered.number)
	}
	switch {
	case m.Type() == fix.Logon:
		v.prove(len(v.messages))
		v.loggedOnAt = len(v.messages)
		v.disturb()
	case m.Type() == fix.SequenceReset:
		v.disturb()
	case m.Type() == fix.Heartbeat && answered != nil:
		v.owesTest = false
		v.isSynchronised = v.isSynchronised || answered.number >= v.disturbedAt
	}
	v.onFromVenue.fire(delivery{m, v})
}

func (v *venue) leg() *leg { return v.gateway.venueLegs[v.index] }

// isAnswering reports whether the session is up and synchronised, and nothing stands before the next message.
func (v *venue) isAnswering() bool {
	l := v.leg()
	return !l.dead && l.up && v.isSynchronised && l.isFlowing() && v.waitingSessionMessage() == ""
}

// waitingSessionMessage returns the type of the message without which no cancel can leave, if one waits.
func (v *venue) waitingSessionMessage() fix.Type {
	switch l := v.leg(); {
	case l.dead || l.wire == nil:
		return ""
	case l.staged < len(l.pending) && l.pending[l.staged].unasked:
		return fix.Type(fix.Find(l.pending[l.staged].frame, fix.MsgType))
	case l.up && v.owesTest && l.isFlowing():
		return fix.TestRequest
	default:
		return ""
	}
}

const silentAfter = 900 * ms

// mayBeSilent reports whether a message has gone unproved for so long that the gateway may hold orders back,
// and let other sessions' cancels pass it.
func (v *venue) mayBeSilent() bool {
	return v.proved < len(v.sent) && v.sent[v.proved].sentAt+silentAfter <= v.gateway.clock()
}
