package pacer

import (
	"bytes"
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// infer finds the owner of an order that a power cut made the gateway forget, where only one
// strategy can have sent it.
func (v *venue) infer(m *fix.Message) (*strategy, *order) {
	id := m.Get(fix.OrigClOrdID) // ClOrdID may be that of one of the gateway's own cancels
	if len(id) == 0 {
		id = m.Get(fix.ClOrdID)
	}
	if !v.tailLost || m.Type() != fix.ExecutionReport || len(id) == 0 || v.isStatusAnswer(m) && isRejection(m) {
		return nil, nil
	}
	candidates := slices.DeleteFunc(slices.Clone(v.strategies), func(s *strategy) bool {
		return !bytes.HasPrefix(id, []byte(s.cfg.IDPrefix))
	})
	if len(candidates) != 1 {
		return nil, nil
	}
	o := candidates[0].newOrder(string(id), v.p.termsOf(m.Body()), 0)
	if o.owner.cfg.CancelOnDisconnect {
		o.flags |= doomed
		o.cancelAgain()
	}
	v.adoptOrphans(o.id)
	return o.owner, o
}

// merge ends an order that a report shows under a later ID, which a power cut had cut it off from.
// later is nil if the order is finished.
func (s *strategy) merge(later *order, m *fix.Message) {
	v := s.venue
	if v.p.now >= v.doubtUntil || m.Type() != fix.ExecutionReport || isRejection(m) {
		return
	}
	_, owner, earlier := v.lookup(fix.ClOrdID, string(m.Get(fix.OrigClOrdID)))
	if owner != s || earlier == nil || earlier == later || !earlier.isOpen() || earlier.isQueued() {
		return
	}
	if later != nil && earlier.is(doomed) {
		later.doom()
	}
	earlier.orderID = "" // that is the later one's
	earlier.finish(0)
}

// recall learns from a report about requests whose own answers, or whose records, were lost.
func (o *order) recall(m *fix.Message) {
	v := o.owner.venue
	if !o.is(unknown) && v.p.now >= v.doubtUntil || isPending(m) {
		return
	}
	id := string(m.Get(fix.ClOrdID))
	accepted := m.Type() == fix.ExecutionReport && !isRejection(m)
	isLatest := id == o.id || m.Char(fix.ExecType) == wasReplaced && o.sentAs(id) == nil
	o.recallOrderID(m) // may bring back older reports, with older IDs
	o.settleLost(m)
	switch n, _, same := v.lookup(fix.ClOrdID, id); {
	case id == "" || id == o.id:
	case accepted && m.Char(fix.OrdStatus) != canceled && o.isOpen() && (n.owner == 0 || same == o && isLatest):
		o.retire(fix.ClOrdID, o.id, 0)
		o.id = id
		o.claim(fix.ClOrdID, id, 0)
		o.save()
		v.adoptOrphans(id)
	case n.owner == 0 && (accepted || m.Type() == fix.OrderCancelReject):
		o.retire(fix.ClOrdID, id, 0) // so that a resend of that request is known
		v.adoptOrphans(id)
	}
}

// recallOrderID takes the OrderID even from a refused cancel, since reports under a forgotten
// ClOrdID find the order by it.
func (o *order) recallOrderID(m *fix.Message) {
	if link := orderLink(m.Bytes()); o.orderID == "" && link != "" && !isRejection(m) && o.isOpen() {
		o.orderID = string(m.Get(fix.OrderID))
		o.claim(fix.OrderID, o.orderID, 0)
		o.save()
		o.owner.venue.adoptOrphans(link)
	}
}

// settleLost ends the lost requests that a report decides without being their answer.
func (o *order) settleLost(m *fix.Message) {
	if m.Type() != fix.ExecutionReport {
		return
	}
	denied := isRejection(m) && o.owner.venue.isStatusAnswer(m) && m.Is(fix.ClOrdID, o.id)
	for r := range o.all() {
		switch {
		case r.state != lost || r.kind == opens:
		case denied:
			o.owner.reject(r, status.UnknownOrder, "the venue does not know the order")
		case r.kind == replaces && !isRejection(m) && m.Is(fix.OrigClOrdID, r.id) && !m.Is(fix.ClOrdID, r.id):
			r.end(0) // the venue knows it, and has gone on to a later one
		}
	}
}
