package faultsim

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
)

// seqLease is small, so that sessions often have to wait for a flush.
const seqLease = 200

// leg is one of the gateway's FIX sessions, for one run of the process: a model of the engine, behind the
// interface by which the core uses the real one.
type leg struct {
	*endpoint
	g        *gateway
	venue    *venue // nil on a strategy's leg
	strategy *strategy

	pending    []outgoing
	staged     int
	heartbeats [][]byte // that wait for a slot, and so for a number
}

type outgoing struct {
	frame   []byte
	unasked bool
}

func newVenueLeg(g *gateway, v *venue) *leg {
	l := &leg{g: g, venue: v}
	l.endpoint = g.newEndpoint("leg to "+v.name, l)
	l.beat = func(bare []byte) { l.heartbeats = append(l.heartbeats, bare) }
	l.restore(g.core.VenueNumbers(v.index))
	return l
}

func newStrategyLeg(g *gateway, s *strategy) *leg {
	l := &leg{g: g, strategy: s}
	l.endpoint = g.newEndpoint("leg to "+s.name, l)
	l.restore(g.core.StrategyNumbers(s.index))
	return l
}

func (l *leg) restore(stored core.Numbers) {
	g := l.g
	if stored.Epoch == 0 {
		return
	}
	l.numbers = numbers{stored.NextOut, stored.NextIn, int(stored.Epoch)}
	switch {
	case !g.journal.TailLost():
	case g.reuseNumbers:
		l.nextOut -= seqLease
	case g.ignoreLoss: // or reused numbers would hide what else that does
		l.nextOut += seqLease
	}
}

func (l *leg) isVenue() bool { return l.venue != nil }

func (*leg) arrived(*fix.Message) {}
func (*leg) takesLogon() bool     { return true }

func (l *leg) loggedOn() {
	if l.isVenue() {
		l.venue.followReceived(parse(start(fix.Logon)))
		l.g.at().VenueLoggedOn(l.venue.index, int64(l.epoch))
	} else {
		l.g.at().StrategyLoggedOn(l.strategy.index, int64(l.epoch), time.Time{}, 0)
	}
}

func (l *leg) loggedOut() {
	if l.isVenue() {
		l.g.at().VenueLoggedOut(l.venue.index)
		return
	}
	l.g.at().StrategyLoggedOut(l.strategy.index)
	l.g.disconnected(l.strategy)
}

func (l *leg) received(m *fix.Message) {
	if l.isVenue() {
		l.fromVenue(m)
	} else {
		l.fromStrategy(m)
	}
	l.g.core.Dispatch()
}

func (l *leg) fromVenue(m *fix.Message) {
	l.venue.followReceived(m)
	l.g.at().FromVenue(l.venue.index, m)
}

func (l *leg) fromStrategy(m *fix.Message) {
	for _, r := range l.requestsIn(m) {
		if r.known || m.Type() == fix.OrderStatusRequest {
			continue
		}
		r.known = true
		r.cameResent = m.IsResent()
		l.g.ifLost(func() {
			r.known = false
			r.wasWipedOut = true
			r.order.wasWipedOut = true
		})
		l.onRequest.fire(r)
	}
	l.g.at().FromStrategy(l.strategy.index, m, 0)
}

func (l *leg) stored(seq int) []byte {
	if l.isVenue() {
		return nil
	}
	for _, report := range l.g.core.Mailbox(l.strategy.index).Between(seq, seq) {
		return report.Bare
	}
	return nil
}

func (l *leg) emit(frame []byte, unasked bool) {
	l.pending = append(l.pending, outgoing{frame, unasked})
}

func (l *leg) handled() {
	if l.wire == nil {
		l.pending = nil
		l.heartbeats = nil
		l.staged = 0
		if l.isVenue() {
			l.g.dial(l)
		}
	}
	l.hasOutput()
	l.g.step()
}

func (l *leg) hasOutput() {
	if l.isVenue() {
		l.g.core.VenueHasOutput(l.venue.index)
	} else {
		l.g.core.StrategyHasOutput(l.strategy.index)
	}
}

func (l *leg) Send(bare []byte) int {
	if l.isVenue() {
		bare = l.enter(l.venue, bare)
	}
	if !l.up {
		return 0
	}
	return l.send(bare)
}

func (l *leg) Stage(admit func(*fix.Message) bool) core.Numbers {
	for ; l.staged < len(l.pending); l.staged++ {
		out := &l.pending[l.staged]
		if !out.unasked || admit == nil {
			continue
		}
		if !admit(parse(out.frame)) {
			break
		}
		out.frame = l.enter(l.venue, out.frame)
	}
	for l.staged == len(l.pending) && len(l.heartbeats) > 0 && l.up && admit(parse(l.heartbeats[0])) {
		l.Send(l.heartbeats[0])
		l.heartbeats = l.heartbeats[1:]
		l.staged++
	}
	return core.Numbers{NextOut: l.nextOut, NextIn: l.nextIn, Epoch: int64(l.epoch)}
}

func (l *leg) Release() bool {
	for _, out := range l.pending[:l.staged] {
		l.checkNumber(out.frame)
		l.wire.write(l.endpoint, out.frame)
	}
	l.pending = l.pending[l.staged:]
	l.staged = 0
	return l.isFlowing() && !l.claimsCongestion()
}

func (l *leg) isFlowing() bool { return l.wire == nil || !l.wire.isFullFor(l.endpoint) }

func (l *leg) checkNumber(frame []byte) {
	if bytes.Equal(fix.Find(frame, fix.PossDupFlag), []byte("Y")) {
		return
	}
	seq, _ := strconv.Atoi(string(fix.Find(frame, fix.MsgSeqNum)))
	session := numbering{l.name, l.epoch}
	if seq <= l.lastNumber[session] {
		l.fail(numberReused, fmt.Sprintf("%d on %s", seq, l.name))
	}
	l.lastNumber[session] = seq
}

func (*leg) Pause(bool) {}

func (l *leg) Disconnect(string) { l.wire.cut() }
