package pacer

import (
	"bytes"
	"slices"
	"strings"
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
	if r == nil {
		v.forwardReject(m, refID)
		return
	}
	r.order.owner.turnDown(r.lead, fix.RefusedOther, "rejected by the venue: "+string(m.Get(fix.Text)), 0)
	if r.kind == cancels {
		r.order.cancelAgain()
	} else if r.made {
		v.inquiryRefused(m)
	}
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

// answersOwnCancelLate reports whether m refuses one of the gateway's own cancels of an order that
// has since finished. The strategy never knew of that cancel.
func (v *venue) answersOwnCancelLate(m *fix.Message) bool {
	id := string(m.Get(fix.ClOrdID))
	if !strings.HasPrefix(id, v.p.run) {
		return false
	}
	_, _, o := v.lookup(fix.ClOrdID, id)
	return o == nil || o.is(finished)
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
	for _, id := range [...]struct{ tag, kind fix.Tag }{{fix.ClOrdID, fix.ClOrdID}, {fix.OrigClOrdID, fix.ClOrdID}, {fix.OrderID, fix.OrderID}} {
		n, s, found := v.lookup(id.kind, string(m.Get(id.tag)))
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

// deliver forwards a venue's message. After a power cut the strategy may have had it already.
func (s *strategy) deliver(m *fix.Message) {
	b := m.AppendBare(s.venue.p.buf[:0])
	if m.Char(fix.PossResend) == 'Y' || s.venue.tailLost && m.IsResent() {
		b = fix.MarkResent(b)
	}
	s.reply(b)
}
