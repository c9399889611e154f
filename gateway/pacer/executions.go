package pacer

import (
	"bytes"
	"slices"
	"strings"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// Values of OrdStatus(39), which ExecType(150) shares.
const (
	partlyFilled   = '1'
	filled         = '2'
	doneForDay     = '3'
	canceled       = '4'
	wasReplaced    = '5'
	pendingCancel  = '6'
	rejected       = '8'
	pendingNew     = 'A'
	timedOut       = 'C'
	pendingReplace = 'E'
)

// hasEnded reports whether an OrdStatus is the last of an order that the venue accepted.
func hasEnded(ordStatus byte) bool {
	return ordStatus == filled || ordStatus == canceled || ordStatus == timedOut
}

// isLive reports whether an OrdStatus is that of an order that can still trade.
func isLive(ordStatus byte) bool { return strings.IndexByte("015679AE", ordStatus) >= 0 }

func isRejection(m *fix.Message) bool {
	return m.Char(fix.ExecType) == rejected || m.Char(fix.OrdStatus) == rejected
}

// isPending reports whether an ExecutionReport leaves the outcome of a cancel or replace still to come.
func isPending(m *fix.Message) bool {
	pending := func(code byte) bool { return code == pendingCancel || code == pendingReplace }
	execType := m.Char(fix.ExecType)
	return pending(execType) || execType != wasReplaced && pending(m.Char(fix.OrdStatus))
}

// isStatusAnswer reports whether an ExecutionReport answers an OrderStatusRequest.
func (v *venue) isStatusAnswer(m *fix.Message) bool {
	return m.Char(fix.ExecType) == 'I' || v.cfg.BeginString == fix.FIX42 && m.Char(fix.ExecTransType) == '3'
}

// executed learns from an ExecutionReport.
func (o *order) executed(m *fix.Message) {
	if o.isOldNews(m) {
		return
	}
	s := o.owner
	r := o.sentAs(string(m.Get(fix.ClOrdID)))
	if r != nil {
		s.venue.proveBy(r)
	}
	switch {
	case r != nil && (r.kind == replaces || r.kind == cancels) && isRejection(m):
		o.endInquiries(m)
		if r.state == lost && s.venue.isStatusAnswer(m) {
			s.reject(r, status.NotReceived, "the venue does not know the request")
		} else {
			o.requestFailed(r, m)
		}
	case o.isDeniedID(m):
		if !s.venue.isStatusAnswer(m) || o.isAskedByOwner() { // unasked, it would read as a reject of the order
			s.deliver(m)
		}
		o.endInquiries(m)
	default:
		o.deliver(r, m)
		o.advance(r, m)
	}
}

// deliver forwards a report of the order. r is the request that it names, if any. The owner never
// saw the ID of the gateway's own cancel, so it needs OrigClOrdID.
func (o *order) deliver(r *request, m *fix.Message) {
	s := o.owner
	p := s.venue.p
	if m.Get(fix.OrigClOrdID) != nil || r != nil && !r.made || r == nil && !p.madeID(m.Get(fix.ClOrdID)) {
		s.deliver(m)
		return
	}
	named := o.id
	if r != nil {
		named = r.origID
	}
	s.pass(m, rewrite(p.buf[:0], m.AppendBare(p.bare[:0]), func(b fix.Builder, tag fix.Tag, value []byte) fix.Builder {
		if b = b.Bytes(tag, value); tag == fix.ClOrdID {
			b = b.String(fix.OrigClOrdID, named)
		}
		return b
	}))
}

// isDeniedID reports whether m says that the venue does not know another of the order's IDs, which
// says nothing of the order.
func (o *order) isDeniedID(m *fix.Message) bool {
	if m.Char(fix.OrdStatus) != rejected || o.is(stray) || m.Is(fix.ClOrdID, o.id) {
		return false
	}
	if o.owner.venue.isStatusAnswer(m) {
		return m.Get(fix.ClOrdID) != nil || o.is(unknown) // by OrderID alone, it is about the order itself
	}
	return o.opening() == nil
}

func (o *order) isAskedByOwner() bool {
	for r := range o.all() {
		if r.kind == inquires && r.state == flying && !r.made {
			return true
		}
	}
	return false
}

// advance brings the order up to date with a report of it. r is the request that it names, if any.
func (o *order) advance(r *request, m *fix.Message) {
	ordStatus := m.Char(fix.OrdStatus)
	ended := hasEnded(ordStatus) || ordStatus == rejected || ordStatus == doneForDay && !o.is(lasting)
	if o.is(stray) && !o.is(finished) && !ended && (r == nil || r.msgType != fix.OrderMassCancelRequest) {
		o.adopt(m)
	}
	if r != nil && r.kind == opens {
		r = nil // any report answers that one
	}
	wasPending := o.status == pendingNew
	answered := r != nil && (r.kind != cancels || ended) && (r.kind != replaces || !isPending(m))
	if answered && r.kind == replaces {
		o.replaced(r)
	}
	o.update(m, ordStatus)
	if opening := o.opening(); opening != nil {
		opening.lead.setFate(mentioned)
		if ordStatus != pendingNew || opening.state != flying || opening.fate != mentioned {
			opening.end(0) // otherwise a reject may yet name it by its MsgSeqNum
		}
	}
	if answered {
		r.end(0)
	} else if r != nil {
		r.mention()
	}
	asked := o.owner.venue.isStatusAnswer(m)
	if asked {
		o.endInquiries(m)
	}
	switch {
	case ended && asked && !wasPending && o.isOpen() && ordStatus != filled:
		o.finish(lapsed)
	case ended:
		o.finish(0)
	case wasPending && o.status != pendingNew && o.tries > 0:
		o.cancelIfDoomed() // the earlier ones came too soon
	}
}

// mention notes that the venue has r, and has yet to answer it.
func (r *request) mention() {
	wasLost := r.state == lost
	r.state, r.fate = flying, mentioned
	r.save()
	if wasLost {
		r.order.recountUnknown()
	}
}

// endInquiries ends what an answer about the order's status settles.
func (o *order) endInquiries(m *fix.Message) {
	for r := range o.all() {
		answers := !r.made || m.Is(fix.ClOrdID, r.origID) || m.Is(fix.OrigClOrdID, r.origID)
		if r.kind == inquires && r.state == flying && answers || r.kind == cancels && r.state == lost {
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
		o.terms = o.owner.venue.p.termsOf(withQuantity(m))
	}
	o.flags = o.flags&^(stray|foreign) | lifetime(m.Get(fix.TimeInForce))
	o.owner.keep(o)
	o.save()
	o.resumeDoom()
}

// replaced gives the order the ID and terms of a replace, and keeps what a replace need not repeat.
func (o *order) replaced(by *request) {
	o.retire(fix.ClOrdID, o.id, 0)
	if o.id = by.id; fix.Find(by.terms, fix.Side) != nil {
		o.terms = fix.Builder(slices.Clip(by.terms)).Copy(o.terms, func(t fix.Tag) bool {
			stays := t == fix.Account || t == fix.ListID || t == fix.CumQty || t == fix.AvgPx || t.IsRouting()
			return stays && fix.Find(by.terms, t) == nil
		})
	}
	o.save()
}

func (o *order) update(m *fix.Message, ordStatus byte) {
	if bytes.IndexByte([]byte("0123456789ABCDE"), ordStatus) >= 0 && ordStatus != o.status {
		o.status = ordStatus
		o.save()
	}
	if id := m.Get(fix.OrderID); string(id) != o.orderID && len(id) > 0 && string(id) != "NONE" && ordStatus != rejected {
		o.retire(fix.OrderID, o.orderID, 0)
		o.orderID = string(id)
		o.claim(fix.OrderID, o.orderID, 0)
		o.save()
	}
	if ordStatus == partlyFilled {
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
// holds only if the request named the order rightly, and did not come too soon.
func (o *order) requestFailed(r *request, m *fix.Message) {
	const tooLate, unknownOrder = "0", "1"
	named := r.origID == o.id && o.latestID() == o.id
	r.end(0)
	reason, ordStatus := string(m.Get(fix.CxlRejReason)), m.Char(fix.OrdStatus)
	tooSoon := o.opening() != nil && !o.isInDoubt() && o.tries <= refusalDoublings
	denied := reason == unknownOrder && !isLive(ordStatus) && !tooSoon
	gone := named && (hasEnded(ordStatus) || denied) && !o.isInDoubt()
	if !r.made || gone && o.isOpen() { // it may be all that the owner ever hears of the order's end
		o.deliver(r, m)
	}
	switch {
	case gone:
		if hasEnded(ordStatus) {
			o.status = ordStatus
		}
		o.finish(0)
	case named && (reason == tooLate || denied) && r.kind == cancels:
		o.flags &^= doomed
		o.save()
	case r.kind == cancels:
		o.cancelRefused(string(m.Get(fix.Text)))
	}
}
