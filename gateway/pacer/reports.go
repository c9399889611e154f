package pacer

import (
	"bytes"
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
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
		v.weighGapFill(m)
		v.skip()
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
	if v.cfg.ThrottleText == "" || IsNotice(m.Type()) || m.Type() == fix.ExecutionReport && !isRejection(m) {
		return false // an order's own Text(58) may come back on its reports
	}
	return bytes.Contains(bytes.ToLower(m.Get(fix.Text)), bytes.ToLower([]byte(v.cfg.ThrottleText)))
}

// IsNotice reports whether messages of type t concern every user of a venue: News, Email,
// SecurityStatus, TradingSessionStatus, TradingSessionList and its update, and UserNotification.
func IsNotice(t fix.Type) bool {
	return slices.Contains([]fix.Type{fix.News, "C", "f", "h", "BJ", "BS", "CB"}, t)
}

// traceReject turns a Reject or BusinessMessageReject into a reject of the request that it names.
func (v *venue) traceReject(m *fix.Message) {
	seq, _ := m.Int(fix.RefSeqNum)
	refID := string(m.Get(fix.BusinessRejectRefID))
	r := v.flights[seq]
	if r != nil {
		v.proveBy(r)
	} else if _, _, o := v.lookup(fix.ClOrdID, refID); o != nil && seq == 0 {
		if named := o.sentAs(refID); named != nil && m.Is(fix.RefMsgType, string(named.msgType)) {
			r = named
		}
	}
	if r == nil && seq == 0 && m.Is(fix.RefMsgType, string(fix.OrderStatusRequest)) {
		r = v.inquiryAbout(refID)
	}
	if r == nil {
		v.forwardReject(m, refID)
		return
	}
	const unknownID = "1"
	o, text := r.order, string(m.Get(fix.Text))
	o.owner.turnDown(r.lead, fix.RefusedOther, "rejected by the venue: "+text, 0)
	switch {
	case r.kind == cancels:
		o.cancelRefused(text)
	case !r.made:
	case m.Is(fix.BusinessRejectReason, unknownID) && o.endsIfUnknownAs(r.origID):
		o.reportCanceled(nil, "the venue does not know the order")
		o.finish(lapsed)
	default:
		v.inquiryRefused(m)
	}
}

// endsIfUnknownAs reports whether the order must be over if the venue does not know an ID. A venue
// need not know the ClOrdID of an earlier day's order.
func (o *order) endsIfUnknownAs(id string) bool {
	return o.isOpen() && !o.is(lasting) && o.status != pendingNew && id == o.id && id == o.latestID() && !o.isInDoubt()
}

// inquiryAbout returns the gateway's own unanswered status request about an ID.
func (v *venue) inquiryAbout(id string) *request {
	if _, _, o := v.lookup(fix.ClOrdID, id); o != nil {
		for r := range o.all() {
			if r.made && r.kind == inquires && r.state == flying && r.origID == id {
				return r
			}
		}
	}
	return nil
}

// forwardReject passes on a reject of no unanswered request to the owner of the ID that it names.
func (v *venue) forwardReject(m *fix.Message, refID string) {
	for _, kind := range slices.Concat([]fix.Tag{fix.ClOrdID, fix.ListID}, correlating) {
		if _, owner, _ := v.lookup(kind, refID); owner != nil && m.Type() == fix.BusinessMessageReject {
			// RefSeqNum means nothing on the strategy's session.
			owner.reply(v.p.buf.Start(m.Type()).Copy(m.Bytes(), func(t fix.Tag) bool { return !t.IsHeader() && t != fix.RefSeqNum }))
			return
		}
	}
	v.keepOrphan(m)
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
	if m.Type() == fix.OrderCancelReject && v.answersOwnCancelLate(m) {
		return
	}
	owner, o := v.route(m)
	if owner != nil {
		owner.merge(o, m)
		if o == nil || o.is(finished) {
			o = owner.reopen(o, m)
		}
	}
	if o != nil {
		o.recall(m)
	}
	switch {
	case owner == nil && IsNotice(m.Type()):
		for _, s := range v.strategies {
			s.deliver(m)
		}
	case owner == nil:
		v.keepOrphan(m)
	case m.Type() == fix.ListStatus && v.rejectsList(m):
		owner.deliver(m)
		owner.endRejectedList(string(m.Get(fix.ListID)))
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

// rejectsList reports whether a ListStatus rejects the list itself, not a later request about it.
func (v *venue) rejectsList(m *fix.Message) bool {
	const listOrderStatus, reject = 431, "7"
	_, owner, o := v.lookup(fix.ListID, string(m.Get(fix.ListID)))
	return owner != nil && m.Is(listOrderStatus, reject) && (o == nil || !o.is(stray))
}

// endRejectedList finishes those orders of a list that the venue has not accepted.
func (s *strategy) endRejectedList(id string) {
	for _, lead := range s.venue.unanswered() {
		if lead.msgType != fix.NewOrderList || lead.order.owner != s || string(fix.Find(lead.order.terms, fix.ListID)) != id {
			continue
		}
		for r := lead; r != nil; r = r.sibling {
			if r.state == flying {
				r.order.status = rejected
				r.order.finish(0)
			}
		}
	}
}

// madeID reports whether an ID is one that the gateway has made in this run.
func (p *Pacer) madeID(id []byte) bool {
	return len(id) > len(p.run) && string(id[:len(p.run)]) == p.run
}

// answersOwnCancelLate reports whether m refuses one of the gateway's own cancels that it no longer
// waits for. The strategy never knew of that cancel.
func (v *venue) answersOwnCancelLate(m *fix.Message) bool {
	id := m.Get(fix.ClOrdID)
	if !v.p.madeID(id) {
		return false
	}
	_, _, o := v.lookup(fix.ClOrdID, string(id))
	return o == nil || o.is(finished) || o.sentAs(string(id)) == nil
}

// route finds whose a report is, and its order if that lasts.
func (v *venue) route(m *fix.Message) (*strategy, *order) {
	if owner, o := v.routeByOrder(m); owner != nil {
		return owner, o
	}
	for tag, value := range m.Fields() {
		if tag != fix.ListID && !slices.Contains(correlating, tag) {
			continue
		}
		if _, owner, o := v.lookup(tag, string(value)); owner != nil {
			if o != nil && !o.is(stray) {
				o = nil // the list's first order, which this report need not concern
			}
			return owner, o
		}
	}
	return v.infer(m)
}

// routeByOrder goes by the first ID that is known. A venue may put the ID of a mass cancel on the
// report of an order that it ended, so it goes on to look for an order of the same owner.
func (v *venue) routeByOrder(m *fix.Message) (owner *strategy, o *order) {
	for _, tag := range [...]fix.Tag{fix.ClOrdID, fix.OrigClOrdID, fix.OrderID} {
		n, s, found := v.lookupIn(m, tag)
		if found != nil && !found.is(stray) && (owner == nil || owner == s) {
			return s, found
		}
		if owner == nil {
			owner, o = s, found
		}
		if n.has(endsOrder) && o == nil {
			break // its OrderID may have gone to another order since
		}
	}
	return owner, o
}

// deliver forwards a venue's message.
func (s *strategy) deliver(m *fix.Message) { s.pass(m, m.AppendBare(s.venue.p.buf[:0])) }

// pass forwards a bare copy of a venue's message. After a power cut the strategy may have had it already.
func (s *strategy) pass(m *fix.Message, bare fix.Builder) {
	if m.Char(fix.PossResend) == 'Y' || s.venue.tailLost && m.IsResent() {
		bare = fix.MarkResent(bare)
	}
	s.reply(bare)
}
