package pacer

import (
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// refusals gives the causes that FIX has a code for.
var refusals = map[status.Cause]fix.Refusal{
	status.Expired:      fix.RefusedStale,
	status.Risk:         fix.RefusedOverLimit,
	status.UnknownOrder: fix.RefusedUnknownOrder,
	status.VenueDown:    fix.RefusedUnavailable,
	status.ShuttingDown: fix.RefusedUnavailable,
}

// reject answers a request that the venue does not hold, and ends it.
func (s *strategy) reject(r *request, cause status.Cause, text string) {
	s.rejectAs(r, cause, refusals[cause], text)
}

func (s *strategy) rejectAs(r *request, cause status.Cause, why fix.Refusal, text string) {
	if !r.made {
		s.rejected[cause]++
	}
	if cause == status.Expired {
		r.decide(Expired)
	} else {
		r.decide(Rejected)
	}
	s.turnDown(r, why, string(cause)+": "+text, unsent)
}

// turnDown tells the strategy, as a venue would, that each part of a message has failed.
func (s *strategy) turnDown(lead *request, why fix.Refusal, text string, m marks) {
	p, version := s.venue.p, s.venue.cfg.BeginString
	if lead.class != nil {
		s.dequeue(lead)
	}
	for r := lead; r != nil; r = r.sibling {
		o := r.order
		state := fix.OrderState{ClOrdID: r.id, OrigClOrdID: r.origID, OrderID: o.orderID, Status: o.status, Terms: o.terms}
		switch {
		case r.state == done || r.made:
		case r.kind == opens:
			o.status, state.Status = rejected, rejected
			s.reply(p.buf.OrderEnded(version, state, p.newID(), why, text))
			o.finishUnsent(m)
		case r.kind == replaces || r.kind == cancels:
			if why == fix.RefusedUnknownOrder {
				state.Status = rejected // as FIX prescribes
			}
			s.reply(p.buf.CancelRejected(version, state, r.kind == replaces, why, text))
		case r.kind == inquires:
			s.reply(p.buf.BusinessRejected(r.msgType, r.refSeq, r.origID, why, text))
		default:
			s.reply(p.buf.BusinessRejected(r.msgType, r.refSeq, r.id, why, text))
		}
		r.end(m)
	}
}

// finishUnsent finishes an order that was turned down, by the gateway if m says so.
func (o *order) finishUnsent(m marks) {
	if m == unsent {
		o.finish(neverSent)
	} else {
		o.finish(0)
	}
}

// reportCanceled tells the strategy that an order has ended without word from the venue. by is the
// cancel that ended it, if any.
func (o *order) reportCanceled(by *request, text string) {
	s := o.owner
	p := s.venue.p
	o.status = canceled
	state := fix.OrderState{ClOrdID: o.id, OrderID: o.orderID, Status: o.status, Terms: o.terms}
	if by != nil {
		state.ClOrdID, state.OrigClOrdID = by.id, o.id
	}
	s.reply(p.buf.OrderEnded(s.venue.cfg.BeginString, state, p.newID(), fix.RefusedOther, text))
}
