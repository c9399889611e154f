package faultsim

import (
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
	g     *gateway
	index int

	pending    []outgoing
	staged     int
	heartbeats [][]byte // that wait for a slot, and so for a number
}

type outgoing struct {
	frame   []byte
	unasked bool
}

func newLeg(g *gateway, index int, stored core.Numbers) *leg {
	l := &leg{g: g, index: index}
	l.endpoint = g.newEndpoint("leg "+strconv.Itoa(index), l)
	if l.isVenue() {
		l.beat = func(bare []byte) { l.heartbeats = append(l.heartbeats, bare) }
	}
	if stored.Epoch == 0 {
		return l
	}
	l.numbers = numbers{stored.NextOut, stored.NextIn, int(stored.Epoch)}
	switch {
	case !g.journal.TailLost():
	case g.reuseNumbers:
		l.nextOut -= seqLease
	case g.ignoreLoss: // or reused numbers would hide what else that does
		l.nextOut += seqLease
	}
	return l
}

func (l *leg) isVenue() bool { return l.index == len(l.strategies) }

func (*leg) arrived(*fix.Message) {}

func (l *leg) loggedOn() {
	if l.isVenue() {
		l.g.at().VenueLoggedOn(0, int64(l.epoch))
	} else {
		l.g.at().StrategyLoggedOn(l.index, int64(l.epoch), time.Time{})
	}
}

func (l *leg) loggedOut() {
	if l.isVenue() {
		l.g.at().VenueLoggedOut(0)
		return
	}
	l.g.at().StrategyLoggedOut(l.index)
	l.g.disconnected(l.strategies[l.index])
}

func (l *leg) received(m *fix.Message) {
	g := l.g
	if l.isVenue() {
		g.at().FromVenue(0, m)
	} else {
		g.at().FromStrategy(l.index, m, 0)
		for _, r := range l.requestsIn(m) {
			if !r.known {
				r.known = true
				g.uncommitted = append(g.uncommitted, r)
			}
		}
	}
	g.core.Dispatch()
}

func (l *leg) stored(seq int) []byte {
	if l.isVenue() {
		return nil
	}
	for _, report := range l.g.core.Mailbox(l.index).Between(seq, seq) {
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
		l.g.core.VenueHasOutput(0)
	} else {
		l.g.core.StrategyHasOutput(l.index)
	}
}

func (l *leg) Send(bare []byte) int {
	if !l.up {
		return 0
	}
	return l.send(bare)
}

func (l *leg) Stage(admit func(*fix.Message) bool) core.Numbers {
	holds := func(message []byte) bool { return admit != nil && !admit(parse(message)) }
	for l.staged < len(l.pending) && !(l.pending[l.staged].unasked && holds(l.pending[l.staged].frame)) {
		l.staged++
	}
	for l.staged == len(l.pending) && len(l.heartbeats) > 0 && l.up && !holds(l.heartbeats[0]) {
		l.send(l.heartbeats[0])
		l.heartbeats = l.heartbeats[1:]
		l.staged++
	}
	return core.Numbers{NextOut: l.nextOut, NextIn: l.nextIn, Epoch: int64(l.epoch)}
}

func (l *leg) Release() bool {
	for _, out := range l.pending[:l.staged] {
		if session := [2]int{l.index, l.epoch}; !isResend(out.frame) {
			seq, _ := strconv.Atoi(string(fix.Find(out.frame, fix.MsgSeqNum)))
			if seq <= l.lastNumber[session] {
				l.fail(numberReused, fmt.Sprintf("%d on %s", seq, l.name))
			}
			l.lastNumber[session] = seq
		}
		l.wire.write(l.endpoint, out.frame)
	}
	l.pending = l.pending[l.staged:]
	l.staged = 0
	return true
}

func (*leg) Pause(bool) {}

func (l *leg) Disconnect(string) { l.wire.cut() }
