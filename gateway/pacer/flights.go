package pacer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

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
	if !v.recovering || !hasFrom || !hasTo {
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
	if v.probeAt = v.p.now; v.recovering && !v.skipped {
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

// cutOff notes that the sequence numbers of all flights have lost their meaning.
func (v *venue) cutOff() {
	for _, r := range v.flights {
		if r.fate != missed {
			v.suspect(r)
		}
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
	unsettled := v.unanswered()
	v.doubts = nil
	for _, lead := range unsettled {
		switch {
		case lead.fate == missed:
			v.takeBack(lead)
		case lead.fate == doubtful, lead.stale && v.skipped && (lead.kind == opens || lead.order.isOpen()):
			for r := lead; r != nil; r = r.sibling {
				if r.state == flying {
					v.lose(r)
				}
			}
		}
	}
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

// mayHaveLeft reports whether a power cut can have wiped out the record of sending this request. A
// resend by number comes before anything new; one with PossResend(97) can come at any time.
func (in *submission) mayHaveLeft() bool {
	return in.doubted || in.venue.p.now < in.venue.doubtUntil && in.m.Char(fix.PossResend) == 'Y'
}

// doubt takes a request that may have left before a power cut.
func (v *venue) doubt(lead *request) {
	lead.decide(Netted)
	for r := lead; r != nil; r = r.sibling {
		v.lose(r)
	}
	for r := lead; r != nil; r = r.sibling {
		v.adoptOrphans(r.id)
		if r.kind == opens && r.order.owner.cfg.CancelOnDisconnect {
			r.order.doom() // the power cut was a disconnect
		}
	}
}

// lose gives up on knowing whether a request arrived, and asks the venue about its order. A cancel
// does no harm twice, so the gateway also makes sure of that.
func (v *venue) lose(r *request) {
	o, s := r.order, r.order.owner
	if r.state == done {
		return
	}
	if o.is(foreign) && !o.is(finished) && (r.kind == cancels || r.kind == replaces) {
		o.flags &^= stray | foreign // the venue may hold it, so it must be shown
		s.keep(o)
		o.save()
	}
	switch {
	case r.kind == inquires && o.isOpen():
		v.inquire(o, r.origID)
		r.end(0)
		return
	case r.kind == inquires, r.kind == other && r.patient:
		// These only ask or cancel, so the safe answer is the one that has the strategy try again.
		s.turnDown(r, fix.RefusedOther, string(status.NotReceived)+": the venue may not have got the request; send it again", 0)
		return
	case r.kind == other:
		id := strings.TrimPrefix(r.id, s.cfg.IDPrefix)
		v.p.opts.Logger.Warn("a request is unknown", "strategy", s.cfg.Name, "msg_type", r.msgType, "cl_ord_id", id)
		s.notify("request unknown", strings.TrimSpace("the venue may not have got a message of type "+string(r.msgType)+" "+id))
		fallthrough
	case !o.isOpen():
		r.end(0)
		return
	}
	r.state, r.message = lost, nil
	v.land(r.lead)
	r.save()
	if !o.is(unknown) {
		id := strings.TrimPrefix(o.id, s.cfg.IDPrefix)
		v.p.opts.Logger.Warn("an order is unknown", "strategy", s.cfg.Name, "cl_ord_id", id)
		s.notify("order unknown", "the state of order "+id+" is unknown")
	}
	o.recountUnknown()
	if r.kind == replaces {
		v.inquire(o, r.id)
	} else {
		v.inquire(o, o.id)
	}
	if r.kind == cancels {
		o.doom()
	}
}

// inquire asks the venue about an ID of an order.
func (v *venue) inquire(o *order, id string) {
	for r := range o.all() {
		if r.made && r.kind == inquires && r.state == queued && r.origID == id {
			return
		}
	}
	if !v.cfg.NoStatusRequest {
		r := o.newRequest(fix.OrderStatusRequest, "")
		r.origID, r.made, r.patient = id, true, true
		o.owner.enqueue(r)
	}
}

// recountUnknown keeps an order unknown for as long as one of its requests is lost.
func (o *order) recountUnknown() {
	isUnknown := false
	for r := o.requests.first; r != nil && !isUnknown; r = r.links[ofOrder].next {
		isUnknown = r.state == lost
	}
	if isUnknown == o.is(unknown) {
		return
	}
	if o.flags ^= unknown; isUnknown {
		o.owner.unknown++
		return
	}
	o.owner.unknown--
	for r := range o.all() {
		if r.made && r.kind == inquires && r.state == queued {
			r.end(0) // no need to ask any more
		}
	}
}
