package faultsim

import (
	"bytes"
	"strconv"
	"time"

	"github.com/sluice/sluice/fix"
)

const (
	heartbeat = 10 * time.Second
	// epochTag on a Logon stands for ResetSeqNumFlag(141), repeated until the acceptor has seen it.
	epochTag fix.Tag = 9000
)

// application is what an endpoint serves.
type application interface {
	// arrived sees every frame; received sees all but Logons, once and in order.
	arrived(m *fix.Message)
	received(m *fix.Message)
	takesLogon() bool
	loggedOn()
	loggedOut()
	// stored returns a message to resend, or nil for a gap fill.
	stored(seq int) []byte
	// emit gets each numbered frame. unasked is a session message that the endpoint made.
	emit(frame []byte, unasked bool)
	// handled follows each event.
	handled()
}

// endpoint is a model of a FIX engine: numbers, resend requests, gap fills and heartbeats.
type endpoint struct {
	*world
	numbers
	name        string
	app         application
	beat        func(bare []byte) // sends a Heartbeat
	wire        *wire
	up, dead    bool
	closedRange bool // asks for the gap alone, not for all from there on

	early           map[int]*fix.Message // beyond a gap; nil for one that was acted on
	askedTo         int
	heard, gapSince time.Duration
}

type numbers struct{ nextOut, nextIn, epoch int }

func (w *world) newEndpoint(name string, app application) *endpoint {
	e := &endpoint{world: w, name: name, app: app, numbers: numbers{1, 1, 1}}
	e.beat = e.admin
	e.tick()
	return e
}

func (e *endpoint) reset(epoch int) { e.numbers = numbers{1, 1, epoch} }

func (e *endpoint) tick() {
	switch {
	case e.dead:
		return
	case e.wire == nil:
	case e.now-e.heard > 3*heartbeat, len(e.early) > 0 && e.now-e.gapSince > heartbeat/2:
		e.wire.cut()
	case e.up:
		e.beat(start(fix.Heartbeat))
		e.app.handled()
	}
	e.after(heartbeat, e.tick)
}

func start(t fix.Type) fix.Builder { return fix.Builder(nil).Start(t) }

func parse(frame []byte) *fix.Message {
	m := new(fix.Message)
	must(m.Parse(frame))
	return m
}

// withHeader puts fields after MsgType.
func withHeader(bare []byte, fields fix.Builder) []byte {
	i := bytes.IndexByte(bare, fix.SOH) + 1
	return bytes.Join([][]byte{bare[:i], fields, bare[i:]}, nil)
}

func numbered(bare []byte, seq int) []byte {
	return withHeader(bare, fix.Builder(nil).Int(fix.MsgSeqNum, seq))
}

// send numbers a message, which leaves if the session is up.
func (e *endpoint) send(bare []byte) (seq int) {
	if e.up {
		e.app.emit(numbered(bare, e.nextOut), false)
	}
	e.nextOut++
	return e.nextOut - 1
}

func (e *endpoint) admin(bare []byte) {
	e.app.emit(numbered(bare, e.nextOut), true)
	e.nextOut++
}

func (e *endpoint) hangUp() {
	wasUp := e.up
	e.wire.cut()
	e.wire = nil
	e.up = false
	e.early = nil
	e.askedTo = 0
	if wasUp {
		e.app.loggedOut()
	}
	e.app.handled()
}

func (e *endpoint) arrive(m *fix.Message) {
	defer e.app.handled()
	e.heard = e.now
	if e.log != nil {
		e.trace(e.name+" gets", m.String())
	}
	e.app.arrived(m)
	seq, _ := m.Int(fix.MsgSeqNum)
	switch m.Type() {
	case fix.Logon:
		if !e.app.takesLogon() {
			e.hangUp()
			return
		}
		if e == e.wire.ends[1] {
			if epoch, _ := strconv.Atoi(string(fix.Find(m.Bytes(), epochTag))); epoch != e.epoch {
				e.reset(epoch)
			}
			e.admin(start(fix.Logon))
		}
		e.up = true
		e.early = map[int]*fix.Message{}
		e.app.loggedOn()
		m = nil
	case fix.ResendRequest: // is served even beyond a gap, or both sides would wait
		e.app.received(m)
		e.resend(m)
		m = nil
	default:
	}
	if seq < e.nextIn {
		return // a reused number is caught where it is sent
	}
	if len(e.early) == 0 {
		e.gapSince = e.now
	}
	e.early[seq] = m
	for m, ok := e.early[e.nextIn]; ok; m, ok = e.early[e.nextIn] {
		delete(e.early, e.nextIn)
		e.take(m)
	}
	if seq > e.nextIn && e.askedTo < e.nextIn {
		end := 0
		e.askedTo = seq - 1
		if e.closedRange {
			end = e.askedTo
		}
		e.admin(start(fix.ResendRequest).Int(fix.BeginSeqNo, e.nextIn).Int(fix.EndSeqNo, end))
	}
}

func (e *endpoint) take(m *fix.Message) {
	e.nextIn++
	if m == nil {
		return
	}
	if next, ok := m.Int(fix.NewSeqNo); ok {
		e.nextIn = next
		for seq := range e.early {
			if seq < next {
				delete(e.early, seq)
			}
		}
	}
	e.app.received(m)
	if m.Type() == fix.TestRequest {
		e.beat(start(fix.Heartbeat).Bytes(fix.TestReqID, m.Get(fix.TestReqID)))
	}
}

func (e *endpoint) resend(request *fix.Message) {
	from, _ := request.Int(fix.BeginSeqNo)
	to, _ := request.Int(fix.EndSeqNo)
	if to == 0 || to >= e.nextOut {
		to = e.nextOut - 1
	}
	again := func(bare []byte, seq int, unasked bool) {
		e.app.emit(withHeader(bare, fix.Builder(nil).Int(fix.MsgSeqNum, seq).Char(fix.PossDupFlag, 'Y')), unasked)
	}
	fillTo := func(next int) {
		if from < next {
			e.note("gap fills")
			again(start(fix.SequenceReset).Char(fix.GapFillFlag, 'Y').Int(fix.NewSeqNo, next), from, true)
		}
	}
	for seq := from; seq <= to; seq++ {
		if bare := e.app.stored(seq); bare != nil {
			fillTo(seq)
			again(bare, seq, false)
			from = seq + 1
		}
	}
	fillTo(to + 1)
}

// peer is an endpoint that writes at once, and keeps what it sent since the last reset.
type peer struct {
	*endpoint
	kept map[place][]byte
}

// place is that of a message in its session.
type place struct{ epoch, seq int }

func newPeer(e *endpoint) peer { return peer{e, map[place][]byte{}} }

func (p *peer) post(bare []byte) (seq int) {
	seq = p.send(bare)
	p.kept[place{p.epoch, seq}] = bytes.Clone(bare)
	return seq
}

func (p *peer) stored(seq int) []byte     { return p.kept[place{p.epoch, seq}] }
func (p *peer) emit(frame []byte, _ bool) { p.wire.write(p.endpoint, frame) }
func (*peer) arrived(*fix.Message)        {}
func (*peer) takesLogon() bool            { return true }
func (*peer) loggedOn()                   {}
func (*peer) loggedOut()                  {}
func (*peer) handled()                    {}
