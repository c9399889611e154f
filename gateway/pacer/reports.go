package pacer

import (
	"bytes"
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// FromVenue takes any message from a venue but Logon. Call Pump after it.
func (p *Pacer) FromVenue(venue int, m *fix.Message, now time.Duration) {
	p.at(now)
	v, msgType := p.venues[venue], m.Type()
	v.touched = true
	if v.isThrottle(m) {
		v.pause(m)
	}
	switch {
	case msgType == fix.Heartbeat:
		v.probeAnswered(m.Get(fix.TestReqID))
	case msgType == fix.ResendRequest:
		v.resendAsked(m)
	case msgType == fix.SequenceReset:
		v.skipped, v.probeAt = v.recovering, p.now // it may have swallowed the answer to a probe
	case msgType == fix.Reject || msgType == fix.BusinessMessageReject:
		v.heard++
		v.traceReject(m)
	case !msgType.IsSession():
		v.heard++
		v.report(m)
	}
}

func (v *venue) isThrottle(m *fix.Message) bool {
	if m.Type() == fix.BusinessMessageReject {
		if reason, _ := m.Int(fix.BusinessRejectReason); reason >= 8 && reason <= 10 {
			return true
		}
	}
	text := m.Get(fix.Text)
	return text != nil && v.cfg.ThrottleText != "" && !IsNotice(m.Type()) &&
		bytes.Contains(bytes.ToLower(text), bytes.ToLower([]byte(v.cfg.ThrottleText)))
}

// IsNotice reports whether messages of type t concern every user of a venue: News, Email,
// SecurityStatus, TradingSessionStatus, TradingSessionList and its update, and UserNotification.
func IsNotice(t fix.Type) bool {
	return slices.Contains([]fix.Type{fix.News, "C", "f", "h", "BJ", "BS", "CB"}, t)
}

// traceReject turns a Reject or BusinessMessageReject into a reject of the request that it names.
func (v *venue) traceReject(m *fix.Message) {
	seq, _ := m.Int(fix.RefSeqNum)
	r, refID := v.flights[seq], string(m.Get(fix.BusinessRejectRefID))
	_, owner, o := v.lookup(fix.ClOrdID, refID)
	if r != nil {
		v.proveBy(r)
	} else if o != nil && seq == 0 {
		if r = o.sentAs(refID); r != nil && !m.Is(fix.RefMsgType, string(r.msgType)) {
			r = nil
		}
	}
	switch {
	case r != nil:
		r.order.owner.turnDown(r.lead, fix.RefusedOther, "rejected by the venue: "+string(m.Get(fix.Text)), 0)
		if r.kind == cancels {
			r.order.cancelAgain()
		}
	case owner != nil: // RefSeqNum means nothing on the strategy's session
		owner.reply(v.p.buf.Start(m.Type()).Copy(m.Bytes(), func(t fix.Tag) bool { return !t.IsHeader() && t != fix.RefSeqNum }))
	default:
		v.keepOrphan(m)
	}
}

// sentAs returns the order's unanswered request with the given ID.
func (o *order) sentAs(id string) *request {
	for r := o.requests.first; r != nil && id != ""; r = r.links[ofOrder].next {
		if r.state == queued && r.kind == replaces {
			break // none of those behind it has left
		}
		if r.id == id && r.state != queued {
			return r
		}
	}
	return nil
}

// report passes an application message to its owner, and learns from it.
func (v *venue) report(m *fix.Message) {
	owner, o := v.route(m)
	switch {
	case owner == nil && IsNotice(m.Type()):
		for _, s := range v.strategies {
			s.deliver(m)
		}
	case owner == nil:
		v.keepOrphan(m)
	case o == nil || o.isQueued():
		owner.deliver(m)
	case m.Type() == fix.ExecutionReport:
		o.executed(m)
	case m.Type() == fix.OrderCancelReject:
		o.refused(m)
	default:
		owner.deliver(m)
		if r := o.requests.first; r != nil && r.kind == other && r.state == flying {
			if r.id != "" && m.Is(fix.ClOrdID, r.id) {
				v.proveBy(r)
			}
			r.end(0)
		}
	}
}

// route finds whose a report is, and its order. A venue may put the ID of a mass cancel on the
// report of an order that it ended, so an order that the gateway holds is preferred.
func (v *venue) route(m *fix.Message) (owner *strategy, o *order) {
	for _, tag := range [...]fix.Tag{fix.ClOrdID, fix.OrigClOrdID, fix.OrderID} {
		kind := tag
		if tag == fix.OrigClOrdID {
			kind = fix.ClOrdID
		}
		_, s, found := v.lookup(kind, string(m.Get(tag)))
		if found != nil && !found.is(stray) && (owner == nil || owner == s && (tag != fix.OrderID || o != nil)) {
			return s, found
		}
		if owner == nil {
			owner, o = s, found
		}
	}
	if owner != nil {
		return owner, o
	}
	for tag, value := range m.Fields() {
		if tag == fix.ListID || slices.Contains(correlating, tag) {
			if _, owner, o = v.lookup(tag, string(value)); owner != nil {
				if o != nil && !o.is(stray) {
					o = nil // the list's first order, which this report need not concern
				}
				return owner, o
			}
		}
	}
	return v.infer(m)
}

// deliver forwards a venue's message. After a power cut the strategy may have had it already.
func (s *strategy) deliver(m *fix.Message) {
	b := m.AppendBare(s.venue.p.buf[:0])
	if m.Char(fix.PossResend) == 'Y' || s.venue.tailLost && m.IsResent() {
		b = fix.MarkResent(b)
	}
	s.reply(b)
}

// executed learns from an ExecutionReport.
func (o *order) executed(m *fix.Message) {
	v := o.owner.venue
	execType, ordStatus := m.Char(fix.ExecType), m.Char(fix.OrdStatus)
	r := o.sentAs(string(m.Get(fix.ClOrdID)))
	if r != nil {
		v.proveBy(r)
	}
	isStatus := execType == 'I' || v.cfg.BeginString == fix.FIX42 && m.Char(fix.ExecTransType) == '3'
	if r != nil && (r.kind == replaces || r.kind == cancels) && (execType == '8' || ordStatus == '8') {
		o.endInquiries()
		if r.state == lost && isStatus {
			o.owner.reject(r, status.NotReceived, "the venue does not know the request")
		} else {
			o.requestFailed(r, m)
		}
		return
	}
	o.owner.deliver(m)
	if ordStatus == '8' && o.opening() == nil && !o.is(stray) && !m.Is(fix.ClOrdID, o.id) {
		o.endInquiries()
		return // the venue does not know that ID, which says nothing of the order
	}
	ended := ordStatus == '2' || ordStatus == '4' || ordStatus == '8' || ordStatus == 'C' || ordStatus == '3' && !o.is(lasting)
	if o.is(stray) && !ended && !o.is(finished) {
		o.adopt(m)
	}
	pending := execType == '6' || execType == 'E' || execType != '5' && (ordStatus == '6' || ordStatus == 'E')
	if r != nil && r.kind == replaces && !pending {
		o.replaced(r)
	}
	o.update(m, ordStatus)
	if opening := o.opening(); opening != nil {
		opening.lead.setFate(mentioned)
		opening.end(0)
	}
	switch {
	case r == nil:
	case r.kind == cancels && !ended, r.kind == replaces && pending:
		r.state, r.fate = flying, mentioned
		r.save()
		o.recountUnknown()
	default:
		r.end(0)
	}
	if isStatus {
		o.endInquiries()
	}
	if ended {
		o.finish(0)
	}
}

// endInquiries ends what an answer about the order's status settles.
func (o *order) endInquiries() {
	for r := range o.all() {
		if r.kind == inquires && r.state == flying || r.kind == cancels && r.state == lost {
			r.end(0)
		}
	}
}

// adopt turns a stray into an order, since the venue says that it is open.
func (o *order) adopt(m *fix.Message) {
	if o.id == "" {
		o.id = string(m.Get(fix.ClOrdID))
	}
	if fix.Find(o.terms, fix.OrderQty) == nil {
		o.terms = o.owner.venue.p.termsOf(m.Body())
	}
	o.flags &^= stray | foreign
	o.owner.keep(o)
	o.save()
}

func (o *order) replaced(by *request) {
	o.retire(fix.ClOrdID, o.id, 0)
	if o.id = by.id; fix.Find(by.terms, fix.Side) != nil {
		o.terms = by.terms
	}
	o.save()
}

func (o *order) update(m *fix.Message, ordStatus byte) {
	if bytes.IndexByte([]byte("0123456789ABCDE"), ordStatus) >= 0 && ordStatus != o.status {
		o.status = ordStatus
		o.save()
	}
	if id := m.Get(fix.OrderID); string(id) != o.orderID && len(id) > 0 && string(id) != "NONE" && ordStatus != '8' {
		o.retire(fix.OrderID, o.orderID, 0)
		o.orderID = string(id)
		o.claim(fix.OrderID, o.orderID, 0)
		o.save()
	}
	if ordStatus == '1' {
		isFill := func(t fix.Tag) bool { return t == fix.CumQty || t == fix.AvgPx }
		p := o.owner.venue.p
		p.buf = p.buf[:0].Copy(o.terms, isTerm).Copy(m.Body(), isFill)
		o.terms = bytes.Clone(p.buf)
		o.save()
	}
}

// refused learns from an OrderCancelReject.
func (o *order) refused(m *fix.Message) {
	r := o.sentAs(string(m.Get(fix.ClOrdID)))
	if r == nil || r.kind == opens {
		o.owner.deliver(m)
		return
	}
	o.owner.venue.proveBy(r)
	o.requestFailed(r, m)
}

// requestFailed ends a cancel or replace that the venue refused. Its word that the order is gone
// holds only if the request named the order rightly.
func (o *order) requestFailed(r *request, m *fix.Message) {
	if !r.made {
		o.owner.deliver(m)
	}
	reason, hasReason := m.Int(fix.CxlRejReason)
	named := r.origID == o.id && o.latestID() == o.id
	r.end(0)
	switch ordStatus := m.Char(fix.OrdStatus); {
	case ordStatus == '2' || ordStatus == '4' || ordStatus == 'C':
		if named && !o.is(unknown) {
			o.status = ordStatus
			o.finish(0)
			return
		}
	case named && hasReason && reason == 1 && !o.is(unknown):
		o.finish(0)
		return
	}
	if named && hasReason && reason <= 1 {
		o.flags &^= doomed
		o.save()
	}
	if r.kind == cancels {
		o.cancelAgain()
	}
}
