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

// wire is one TCP connection. End 0 dialled it.
type wire struct {
	*world
	ends    [2]*endpoint
	arrival [2]time.Duration // of the latest frame for each end
	severed [2]bool
	isCut   bool
}

func (w *world) connect(from, to *endpoint) {
	from.wire = &wire{world: w, ends: [2]*endpoint{from, to}}
	from.heard = w.now
	from.admin(start(fix.Logon).Int(epochTag, from.epoch))
}

func (c *wire) write(from *endpoint, frame []byte) {
	side := 0
	if from == c.ends[0] {
		side = 1
	}
	c.arrival[side] = max(c.arrival[side], c.now+c.latency+c.upTo(c.jitter))
	c.after(c.arrival[side]-c.now, func() {
		to, m := c.ends[side], parse(frame)
		switch {
		case c.severed[side]:
		case to.wire == nil && m.Type() == fix.Logon && side == 1 && !to.dead:
			to.wire = c
			to.arrive(m)
		case to.wire != c:
			c.cut()
		case !c.calm && m.Type() != fix.Logon && c.chance(c.garbling):
			c.note("garbled messages")
		default:
			to.arrive(m)
		}
	})
}

// stall holds up one direction, whose frames then arrive together.
func (c *wire) stall() {
	if c != nil {
		c.note("stalls")
		side := c.IntN(2)
		c.arrival[side] = max(c.arrival[side], c.now+c.upTo(2*time.Second))
	}
}

// cut ends the connection. Each end goes on reading for a while, and learns of it later still.
func (c *wire) cut() {
	if c == nil || c.isCut {
		return
	}
	c.isCut = true
	c.note("disconnects")
	for side, end := range c.ends {
		reads := c.upTo(pick(c.world, 0, 50*ms, 500*ms))
		c.after(reads, func() { c.severed[side] = true })
		c.after(reads+c.upTo(500*ms), func() {
			if end.wire == c {
				end.hangUp()
			}
		})
	}
}

// application is what an endpoint serves.
type application interface {
	// arrived sees every frame; received sees all but Logons, once and in order.
	arrived(m *fix.Message)
	received(m *fix.Message)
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
	if e.wire, e.up, e.early, e.askedTo = nil, false, nil, 0; wasUp {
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
		if e == e.wire.ends[1] {
			if epoch, _ := strconv.Atoi(string(fix.Find(m.Bytes(), epochTag))); epoch != e.epoch {
				e.reset(epoch)
			}
			e.admin(start(fix.Logon))
		}
		e.up, e.early = true, map[int]*fix.Message{}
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
		if e.askedTo = seq - 1; e.closedRange {
			end = e.askedTo
		}
		e.admin(start(fix.ResendRequest).Int(fix.BeginSeqNo, e.nextIn).Int(fix.EndSeqNo, end))
	}
}

func (e *endpoint) take(m *fix.Message) {
	if e.nextIn++; m == nil {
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
	kept map[[2]int][]byte // by epoch and number
}

func (p *peer) post(bare []byte) (seq int) {
	seq = p.send(bare)
	p.kept[[2]int{p.epoch, seq}] = bytes.Clone(bare)
	return seq
}

func (p *peer) stored(seq int) []byte     { return p.kept[[2]int{p.epoch, seq}] }
func (p *peer) emit(frame []byte, _ bool) { p.wire.write(p.endpoint, frame) }
func (*peer) arrived(*fix.Message)        {}
func (*peer) loggedOn()                   {}
func (*peer) loggedOut()                  {}
func (*peer) handled()                    {}
