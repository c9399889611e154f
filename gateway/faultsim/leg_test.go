package faultsim

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/record"
)

// seqLease is small, so that the journal often has to flush for it.
const seqLease = 200

// leg is one of the gateway's sessions, for one run of the process.
type leg struct {
	*endpoint
	g           *gateway
	index       int
	table, mail record.Table
	saved       numbers

	pending []outgoing
	staged  int
	held    bool
	beats   [][]byte // Heartbeats that wait for a slot, and so for a number

	letters []letter
	sent    int // of letters
	bySeq   map[int][]byte
}

type outgoing struct {
	frame   []byte
	unasked bool
}

// letter is a report for a strategy. All are kept, and sent again after a reset.
type letter struct {
	bare []byte
	seq  int // 0 while it waits
}

func newLeg(g *gateway, index int, store record.Store) *leg {
	name := strconv.Itoa(index)
	l := &leg{g: g, index: index, table: store.Table("session/" + name), mail: store.Table("mail/" + name), bySeq: map[int][]byte{}}
	l.endpoint = g.newEndpoint("leg "+name, l)
	if l.isVenue() {
		l.beat = func(bare []byte) { l.beats = append(l.beats, bare) }
	}
	var in record.Reader
	for _, value := range l.table.All() {
		l.numbers = numbers{int(in.Start(value).Int()), int(in.Int()), int(in.Int())}
		if l.saved = l.numbers; g.journal.TailLost() && !g.reuseNumbers {
			l.nextOut += seqLease
		}
	}
	for _, value := range l.mail.All() {
		seq, bare := int(in.Start(value).Int()), bytes.Clone(in.Bytes())
		if l.letters = append(l.letters, letter{bare, seq}); seq != 0 {
			l.bySeq[seq], l.sent = bare, len(l.letters)
		}
	}
	must(in.Err)
	return l
}

func (l *leg) isVenue() bool { return l.index == len(l.strategies) }

func (l *leg) post(bare []byte) {
	l.letters = append(l.letters, letter{bare: bytes.Clone(bare)})
	l.number(len(l.letters)-1, 0)
}

func (l *leg) number(n, seq int) {
	l.letters[n].seq = seq
	l.mail.Put(uint64(n), record.Writer(nil).Int(int64(seq)).Bytes(l.letters[n].bare))
}

func (l *leg) arrived(m *fix.Message) {
	if m.Type() != fix.Logon || l.isVenue() || string(fix.Find(m.Bytes(), epochTag)) == strconv.Itoa(l.epoch) {
		return
	}
	for clear(l.bySeq); l.sent > 0; l.sent-- {
		l.number(l.sent-1, 0)
	}
}

func (l *leg) loggedOn() {
	if l.isVenue() {
		l.g.pacer.VenueUp(0, int64(l.epoch), l.g.clock())
	}
}

func (l *leg) loggedOut() {
	if l.isVenue() {
		l.g.pacer.VenueDown(0, l.g.clock())
		return
	}
	l.g.pacer.StrategyDown(l.index, l.g.clock())
	l.g.disconnected(l.strategies[l.index])
}

func (l *leg) received(m *fix.Message) {
	g := l.g
	if l.isVenue() {
		g.pacer.FromVenue(0, m, g.clock())
	} else {
		g.pacer.Submit(l.index, m, 0, g.clock())
		for _, r := range l.requestsIn(m) {
			if !r.known {
				r.known, g.uncommitted = true, append(g.uncommitted, r)
			}
		}
	}
	if !l.held {
		g.pacer.Pump(g.clock())
	}
}

func (l *leg) stored(seq int) []byte { return l.bySeq[seq] }

func (l *leg) emit(frame []byte, unasked bool) {
	l.pending = append(l.pending, outgoing{frame, unasked})
}

func (l *leg) handled() {
	if l.wire == nil {
		if l.pending, l.beats, l.staged, l.held = nil, nil, 0, false; l.isVenue() {
			l.g.dial(l)
		}
	}
	l.g.step()
}

// admit shows the pacer the session messages for the venue, until it holds one back.
func (l *leg) admit() {
	for l.held = false; l.staged < len(l.pending); l.staged++ {
		if out := l.pending[l.staged]; out.unasked && l.isVenue() && !l.g.pacer.AdmitSession(0, parse(out.frame), l.g.clock()) {
			l.held = true
			return
		}
	}
	for ; len(l.beats) > 0; l.beats = l.beats[1:] {
		if l.held = !l.g.pacer.AdmitSession(0, parse(l.beats[0]), l.g.clock()); l.held {
			return
		}
		l.send(l.beats[0])
		l.staged++
	}
}

func (l *leg) stage() {
	for ; l.up && l.sent < len(l.letters); l.sent++ {
		bare := l.letters[l.sent].bare
		seq := l.send(bare)
		l.bySeq[seq] = bare
		l.number(l.sent, seq)
	}
	if l.admit(); l.numbers == l.saved {
		return
	}
	if l.epoch != l.saved.epoch {
		l.g.journal.Risk(1)
	} else {
		l.g.journal.Risk(float64(l.nextOut-l.saved.nextOut) / seqLease)
	}
	l.saved = l.numbers
	l.table.Put(0, record.Writer(nil).Int(int64(l.nextOut)).Int(int64(l.nextIn)).Int(int64(l.epoch)))
}

func (l *leg) release() {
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
	l.pending, l.staged = l.pending[l.staged:], 0
}
