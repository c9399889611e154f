package virtual

import (
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/sim"
)

// reconnectAfter is how long the gateway stays away after a Logout.
const reconnectAfter = time.Second

// line is one venue session and the way to it. When it drops, what was sent still arrives, and the
// venue's reports wait for the next logon, as a resend would bring them.
type line struct {
	name               string
	now                *time.Duration
	sentArrives        *time.Duration // is set by each Send
	network            sim.Network
	toVenue, fromVenue *sim.Link
	session            *sim.Session
	seq, logouts       int
	lastArrival        time.Duration
	epoch              int64 // of its sequence numbers
	resets             bool  // they start again at each logon

	up, dismissed bool          // dismissed: a Logout is on its way
	changeAt      time.Duration // when it next goes down or comes back
}

func newLine(w *world, name string, exchange *sim.Venue, rules sim.Rules) *line {
	l := &line{name: name, now: &w.now, sentArrives: &w.lastArrival, up: true, epoch: 1}
	l.use(sim.Network{})
	l.session = exchange.Open(rules, func(bare []byte) { l.fromVenue.Put(bare, 0, *l.now) })
	return l
}

func (l *line) use(n sim.Network) {
	l.network = n
	l.toVenue, l.fromVenue = n.Links()
	l.changeAt, _ = n.Outage(*l.now)
}

func (l *line) isCarrying() bool { return min(l.toVenue.Next(), l.fromVenue.Next()) != sim.Never }

// next returns when something next happens on the line.
func (l *line) next() time.Duration {
	if l.up {
		return min(l.changeAt, l.toVenue.Next(), l.fromVenue.Next())
	}
	return min(l.changeAt, l.toVenue.Next())
}

// skipOutagesBefore passes over the outages that would meet no message.
func (l *line) skipOutagesBefore(t time.Duration) {
	if l.up && l.changeAt < t {
		l.changeAt, _ = l.network.Outage(t)
	}
}

func (l *line) receive(m *fix.Message, seq int) {
	if l.session.Receive(m, seq, *l.now) == sim.LoggedOut && l.up && !l.dismissed {
		l.logouts++
		l.dismissed = true
		l.fromVenue.Put(l.session.Logout(), 0, *l.now)
	}
	l.tellIfEnded()
}

// tellIfEnded tells the venue that the connection is over, once all that was sent over it has arrived.
func (l *line) tellIfEnded() {
	if !l.up && l.toVenue.Next() == sim.Never {
		l.session.Disconnected(*l.now)
	}
}

func (l *line) drop(until time.Duration) {
	l.up = false
	l.changeAt = max(until, l.lastArrival)
	l.tellIfEnded()
}

func (l *line) reconnect() {
	l.up = true
	if l.resets {
		l.epoch++
	}
	l.changeAt, _ = l.network.Outage(*l.now)
}

// Send puts a message on its way at once: with no journal, there is no commit to wait for.
func (l *line) Send(bare []byte) int {
	l.seq++
	l.lastArrival = l.toVenue.Put(bare, l.seq, *l.now)
	*l.sentArrives = l.lastArrival
	return l.seq
}

func (l *line) Disconnect(string) {
	l.dismissed = false
	l.drop(*l.now + reconnectAfter)
}

func (*line) Stage(func(*fix.Message) bool) core.Numbers { return core.Numbers{} }
func (*line) Release() bool                              { return true }
func (*line) Pause(bool)                                 {}
