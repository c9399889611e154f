package session

import (
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
)

// How long a peer may take to resend, while it sends other messages. A peer that sends nothing is
// given up by the engine's heartbeats. A venue may have to fetch its messages from an archive, and
// a new connection would only make it start again.
const (
	clientPatience = 10 * time.Second
	venuePatience  = 5 * time.Minute
)

// early is a set of messages that came before an earlier number did.
type early struct {
	bySeq   map[int]*arrival
	highest int
	frames  int // ever added, since a peer may repeat a number
	bytes   int
}

func (e *early) add(a *arrival) {
	if e.bySeq == nil {
		e.bySeq = map[int]*arrival{}
	}
	e.bySeq[a.seq] = a
	e.highest = max(e.highest, a.seq)
	e.frames++
	e.bytes += len(a.Bytes())
}

// expect empties the set once the numbers have passed all of it.
func (e *early) expect(seq int) {
	if e.bySeq != nil && seq > e.highest {
		*e = early{}
	}
}

func (e *early) isFull() bool {
	const mostFrames, mostBytes = 10_000, 4 << 20
	return e.frames > mostFrames || e.bytes > mostBytes
}

// gap watches the messages that the engine holds behind a missing number, which it would pile up
// without bound and wait on for ever.
type gap struct {
	ahead      early
	missing    int
	since      time.Time // when missing became the number that is waited for
	askedAgain int       // how often, for that number
	lastResent int       // the number of the last resent message that went past it
}

func (p *gap) note(a *arrival, expected int) {
	p.ahead.expect(expected)
	if !a.behindGap {
		return
	}
	p.ahead.add(a)
	if p.missing != expected {
		p.missing = expected
		p.since = time.Now()
		p.askedAgain = 0
	}
}

// mustAskAgain reports, once for each resend, that it has gone past the missing number, as when that came garbled.
func (p *gap) mustAskAgain(a *arrival) bool {
	const mostTimes = 5 // a message that is garbled for good must not keep the peer resending
	if !a.behindGap || a.Char(fix.PossDupFlag) != 'Y' {
		return false
	}
	isNewResend := p.askedAgain == 0 || a.seq <= p.lastResent
	p.lastResent = a.seq
	if !isNewResend || p.askedAgain == mostTimes {
		return false
	}
	p.askedAgain++
	return true
}

// isHopeless reports, of a gap that has just held a message, whether it is time to give up.
func (p *gap) isHopeless(patience time.Duration) bool {
	return p.ahead.isFull() || time.Since(p.since) > patience
}

// heldMessages keeps the application messages that came behind a gap, across connections. A peer that
// cannot resend fills the gap up to its latest number, and the engine then drops what it holds.
type heldMessages struct {
	early
	fromBeforeReset []*arrival // their numbers mean nothing now, and no resend will bring them
}

// note reports whether it has kept the arrival.
func (h *heldMessages) note(a *arrival, expected int) (kept bool) {
	h.expect(expected)
	t := a.Type()
	kept = a.behindGap && (!t.IsSession() || t == fix.Reject) && !h.isFull()
	if kept {
		h.add(a)
	}
	return kept
}

// Held is an application message that an earlier run held behind a gap.
type Held struct {
	Epoch int64 // of its MsgSeqNum
	Frame []byte
}

// restore holds such messages again. epoch is the session's.
func (h *heldMessages) restore(all []Held, epoch int64) {
	for _, held := range all {
		a := &arrival{behindGap: true}
		a.load(held.Frame, time.Now())
		if held.Epoch == epoch {
			a.epoch = epoch
			h.add(a)
		} else {
			h.fromBeforeReset = append(h.fromBeforeReset, a)
		}
	}
}

// reset sets aside the reports that were still to be delivered as the numbers start again.
func (h *heldMessages) reset(expected int) {
	for _, a := range h.passedOver(expected, h.highest+1) {
		if a.Type() != fix.Reject { // it would name the wrong message
			a.epoch = 0
			h.fromBeforeReset = append(h.fromBeforeReset, a)
		}
	}
	h.early = early{}
}

// passedOver returns, in order, the reports that a jump from one number to another would skip.
func (h *heldMessages) passedOver(from, to int) (reports []*arrival) {
	if to-from < len(h.bySeq) { // a long resend has many short gap fills
		for seq := from; seq < to; seq++ {
			if a := h.bySeq[seq]; a != nil {
				reports = append(reports, a)
			}
		}
		return reports
	}
	for _, seq := range slices.Sorted(maps.Keys(h.bySeq)) {
		if seq >= from && seq < to {
			reports = append(reports, h.bySeq[seq])
		}
	}
	return reports
}
