package pacer

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// fate is what has been learned of an unanswered message. It is acted on once both sides are in step.
type fate uint8

const (
	underway  fate = iota
	missed         // the venue said that it never got it
	doubtful       // gap-filled, or cut off by a reset
	mentioned      // a report has named it, though not answered it
)

// launch notes that r has left under the given MsgSeqNum, or with 0, that the connection was gone.
func (v *venue) launch(r *request, seq int) {
	if !r.patient {
		r.message = nil
	}
	for m := r; m != nil; m = m.sibling {
		m.state, m.seq, m.stale, m.fate = flying, seq, false, underway
		if !m.reused {
			m.proves = v.entries.End()
		}
		m.save()
	}
	if seq == 0 {
		r.fate, v.doubts = missed, append(v.doubts, r)
		v.outOfStep()
		return
	}
	v.flights[seq] = r
	if !r.order.isOpen() || r.kind == inquires {
		v.loosen(r)
	}
}

// land forgets a message once every part of it is answered.
func (v *venue) land(lead *request) {
	for r := lead; r != nil; r = r.sibling {
		if r.state == flying {
			return
		}
	}
	if lead.seq != 0 && v.flights[lead.seq] == lead {
		delete(v.flights, lead.seq)
	}
}

// loosen bounds the flights that may never get an answer that can be recognised.
func (v *venue) loosen(r *request) {
	const remembered = 10_000
	v.loose.Push(r)
	for v.loose.Len() > 0 && (v.loose.Len() > remembered || (*v.loose.At(v.loose.First())).state == done) {
		if oldest := v.loose.Pop(); oldest.state == flying && (!oldest.order.isOpen() || oldest.kind == inquires) {
			oldest.end(0)
		}
	}
}

// proveBy takes an answer that only r can have caused as proof of r and all before it.
func (v *venue) proveBy(r *request) {
	if r.state == flying && !r.lead.stale && r.proves > 0 {
		v.received = max(v.received, r.seq)
		v.prove(r.proves)
	}
}

func (r *request) setFate(f fate) {
	if f == mentioned && (r.fate == missed || r.fate == doubtful) {
		f = doubtful // the list arrived, but the answers for its other orders may not have
	}
	for m := r; m != nil; m = m.sibling {
		if m.state == flying {
			m.fate = f
			m.save()
		}
	}
	r.fate = f
}

// resendAsked learns from the ResendRequest of a logon which messages the venue never got.
func (v *venue) resendAsked(m *fix.Message) {
	const infinity42 = 999_999
	from, hasFrom := m.Int(fix.BeginSeqNo)
	to, hasTo := m.Int(fix.EndSeqNo)
	if v.sweep.excused++; !v.recovering || !hasFrom || !hasTo {
		return
	}
	endless := to == 0 || to == infinity42 && v.cfg.BeginString == fix.FIX42
	for seq, r := range v.flights {
		if r.stale && r.fate == underway && seq >= from && seq > v.received && (seq <= to || endless) {
			r.setFate(missed)
		}
	}
}

// gapFilled notes that the venue was told to skip a range, which may have swallowed a probe too.
func (v *venue) gapFilled(from, to int) {
	for seq, r := range v.flights {
		if r.fate == underway && seq >= from && seq <= to {
			v.suspect(r)
		}
	}
	v.outOfStep()
}

// skip notes a gap fill from the venue, which may have swallowed reports or the answer to a probe.
func (v *venue) skip() {
	switch v.probeAt = v.p.now; {
	case !v.recovering:
		v.suspectAll()
		v.outOfStep()
	case !v.skipped: // the logon's ResendRequest may yet tell more
		v.skipped = true
		v.saveState()
	}
}

// suspect casts doubt on a flight. One that was proved, and has no order to ask about, is done with.
func (v *venue) suspect(r *request) {
	if r.sibling == nil && r.fate == underway && r.seq > 0 && r.seq <= v.received && !r.order.isOpen() {
		r.end(0)
		return
	}
	r.setFate(doubtful)
}

func (v *venue) suspectAll() {
	for _, r := range v.flights {
		if r.fate != missed {
			v.suspect(r)
		}
	}
}

// cutOff notes that the sequence numbers of all flights have lost their meaning.
func (v *venue) cutOff() {
	v.suspectAll()
	for _, r := range v.flights {
		for m := r; m != nil; m = m.sibling {
			m.seq = 0
			m.save()
		}
		v.doubts = append(v.doubts, r)
	}
	clear(v.flights)
	v.received = 0
}

// unanswered returns the messages that have left, oldest first.
func (v *venue) unanswered() []*request {
	all := append(slices.Collect(maps.Values(v.flights)), v.doubts...)
	slices.SortFunc(all, func(a, b *request) int { return cmp.Compare(a.number, b.number) })
	return all
}

// backInStep settles the messages that went astray: every report of them has come by now.
func (v *venue) backInStep() {
	v.sweep.takeBack()
	unsettled := v.unanswered()
	v.doubts = nil
	for _, lead := range unsettled {
		switch {
		case lead.fate == missed:
			v.takeBack(lead)
		case lead.fate == doubtful, v.isOverdue(lead):
			for r := lead; r != nil; r = r.sibling {
				if r.state == flying {
					v.lose(r)
				}
			}
		}
	}
	v.askAgain()
	if v.recovering {
		v.notify("venue up", "venue "+v.cfg.Name+" is up")
	}
	v.inStep, v.recovering = true, false
	if v.tailLost || v.skipped {
		v.tailLost, v.skipped = false, false
		v.saveState()
	}
	v.stir()
}

// isOverdue reports whether a message of an earlier connection may never be answered: the venue
// gap-filled, or it neither proved the message nor asked for it again.
func (v *venue) isOverdue(r *request) bool {
	return r.stale && (v.skipped || r.fate == underway && r.seq > v.received) && (r.kind == opens || r.order.isOpen())
}

// takeBack deals with a message that is known not to have arrived.
func (v *venue) takeBack(r *request) {
	o := r.order
	switch {
	case r.state != flying:
	case !r.patient:
		o.owner.reject(r, status.NotReceived, "the connection was lost before the venue got the request")
	case r.kind == cancels && o.cancel != r:
		o.owner.rejectAs(r, status.Superseded, fix.RefusedPending, "a later cancel of the order takes its place")
	default:
		r.state, r.urgent = unqueued, r.urgent && (r.kind != cancels || o.isOpen())
		v.land(r)
		r.seq = 0
		o.owner.enqueue(r)
	}
}
