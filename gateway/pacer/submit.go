package pacer

import (
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// maxID is the longest ID, symbol or account that a request may hold.
const maxID = 256

// Submit takes a message from a strategy. Nothing leaves before the next Pump. ref comes back in
// Output.Decided. Session messages and rejects are ignored, so that two sides never trade rejects.
func (p *Pacer) Submit(strategy int, m *fix.Message, ref uint64, now time.Duration) {
	p.at(now)
	s := p.strategies[strategy]
	in := submission{strategy: s, m: m, msgType: m.Type(), ref: ref}
	if in.msgType.IsSession() || in.msgType == fix.BusinessMessageReject {
		p.out.Decided(strategy, ref, Netted)
		return
	}
	s.received++
	s.venue.touched = true
	if s.doubted && !m.IsResent() {
		s.doubted = false
		s.saveState()
	}
	in.kind, in.clOrdID = kindOf(in.msgType), s.id(m.Get(fix.ClOrdID))
	if !in.isWellFormed() || !in.isNew() {
		return
	}
	switch {
	case in.kind == opens:
		in.open()
	case in.kind != other:
		in.amend()
	case in.msgType == fix.OrderMassCancelRequest:
		in.massCancel()
	default:
		in.forward()
	}
}

// submission is a message on its way to becoming a request.
type submission struct {
	*strategy
	m       *fix.Message
	msgType fix.Type
	kind    kind
	clOrdID string
	ref     uint64
	reused  bool
}

// refuse answers a message that is not to become a request, and whose ID stays as it was.
func (in *submission) refuse(cause status.Cause, text string) {
	p := in.venue.p
	seq, _ := in.m.Int(fix.MsgSeqNum)
	id := in.clOrdID
	if in.msgType == fix.NewOrderList || id == "" {
		id = in.id(in.m.Get(fix.ListID))
	}
	in.rejected[cause]++
	in.reply(p.buf.BusinessRejected(in.msgType, seq, id[:min(len(id), maxID)], refusals[cause], string(cause)+": "+text))
	p.out.Decided(in.index, in.ref, Rejected)
}

// drop settles a message that needs neither to leave nor to be answered.
func (in *submission) drop() {
	in.netted++
	in.venue.p.out.Decided(in.index, in.ref, Netted)
}

func (in *submission) isWellFormed() bool {
	for _, tag := range [...]fix.Tag{fix.ClOrdID, fix.OrigClOrdID, fix.OrderID, fix.ListID, fix.Symbol, fix.Account} {
		switch {
		case len(in.m.Get(tag)) > maxID:
			in.refuse(status.Invalid, "tag "+strconv.Itoa(int(tag))+" is longer than "+strconv.Itoa(maxID)+" bytes")
			return false
		case in.m.Repeats(tag) && in.kind != other && in.msgType != fix.NewOrderList:
			// The venue might read the other one, and so escape the checks on this one.
			in.refuse(status.Invalid, "tag "+strconv.Itoa(int(tag))+" appears twice")
			return false
		}
	}
	if in.clOrdID == "" && in.kind != other && in.kind != inquires {
		in.refuse(status.Invalid, "ClOrdID(11) is missing")
		return false
	}
	return true
}

// isNew reports whether the IDs that the message introduces are free. If not, it is settled.
func (in *submission) isNew() bool {
	switch {
	case in.kind == inquires:
		return true
	case !in.m.Repeats(fix.ClOrdID):
		return in.isFree(fix.ClOrdID, in.clOrdID) && in.isListFree()
	}
	seen := map[string]bool{}
	for tag, value := range in.m.Fields() {
		if tag != fix.ClOrdID {
			continue
		}
		if len(value) == 0 || len(value) > maxID || seen[string(value)] {
			in.refuse(status.Invalid, "a ClOrdID(11) is empty, too long, or appears twice")
			return false
		}
		if seen[string(value)] = true; !in.isFree(tag, in.id(value)) {
			return false
		}
	}
	return in.isListFree()
}

// isListFree lets a strategy continue its own list, as FIX allows for long ones.
func (in *submission) isListFree() bool {
	id := in.id(in.m.Get(fix.ListID))
	_, owner, _ := in.venue.lookup(fix.ListID, id)
	return in.kind != opens || owner == in.strategy || in.isFree(fix.ListID, id)
}

func (in *submission) isFree(kind fix.Tag, id string) bool {
	n, owner, o := in.venue.lookup(kind, id)
	switch {
	case owner == nil:
		return true
	case owner == in.strategy && in.m.IsResent() && !n.has(borrowed):
		in.drop()
	case in.venue.p.isFree(n, o):
		in.reused = true
		return true
	default:
		in.refuse(status.Duplicate, "the ID in tag "+strconv.Itoa(int(kind))+" is already in use on this venue session")
	}
	return false
}

// request turns the submission into a request about o.
func (in *submission) request(o *order, id string) *request {
	r := o.newRequest(in.msgType, id)
	r.ref, r.undecided, r.reused = in.ref, true, in.reused
	r.refSeq, _ = in.m.Int(fix.MsgSeqNum)
	switch r.onLimit = in.cfg.OnLimit; in.m.Char(fix.ThrottleInst) {
	case '0':
		r.onLimit = config.Reject
	case '1':
		r.onLimit = config.Queue
	}
	if in.m.IsResent() {
		// Both times are on the strategy's clock, which need not agree with ours.
		first, err1 := fix.ParseTime(in.m.Get(fix.OrigSendingTime))
		again, err2 := fix.ParseTime(in.m.Get(fix.SendingTime))
		if err1 == nil && err2 == nil {
			r.born -= min(max(again.Sub(first), 0), 365*24*time.Hour)
		}
	}
	return r
}

// open takes a new order or a list.
func (in *submission) open() {
	if !in.ownsNamed() {
		in.refuse(status.UnknownOrder, "the message names another strategy's order")
		return
	}
	p, message := in.venue.p, in.prefixed(in.m)
	common, entries := []byte(nil), [][]byte{message}
	if in.msgType == fix.NewOrderList {
		common, entries = fix.Split(message, fix.ClOrdID)
	}
	var lead, last *request
	for _, fields := range entries {
		id, timeInForce := in.clOrdID, in.m.Get(fix.TimeInForce)
		terms := p.termsOf(fields)
		if common != nil {
			id, timeInForce = string(fix.Find(fields, fix.ClOrdID)), fix.Find(fields, fix.TimeInForce)
			terms = listTerms(common, terms, in.id(in.m.Get(fix.ListID)))
		}
		o := in.newOrder(id, terms, 0)
		if string(timeInForce) == "1" || string(timeInForce) == "6" {
			o.flags |= lasting
		}
		if r := in.request(o, id); lead == nil {
			lead, last = r, r
		} else {
			r.lead, r.undecided, last.sibling, last = lead, false, r, r
		}
	}
	lead.message = message
	lead.order.retire(fix.ListID, in.id(in.m.Get(fix.ListID)), 0)
	in.admit(lead, entries...)
}

// listTerms adds to a member's terms what the list says for all.
func listTerms(common, own []byte, listID string) []byte {
	terms := fix.Builder(nil).Copy(common, fix.Tag.IsRouting).String(fix.ListID, listID)
	return terms.Copy(own, func(t fix.Tag) bool { return t != fix.ListID })
}

// amend takes a replace, a cancel or a status request.
func (in *submission) amend() {
	named, id := in.id(in.m.Get(fix.OrigClOrdID)), in.clOrdID
	if in.kind == inquires {
		named, id = id, ""
	}
	n, owner, o := in.venue.lookup(fix.ClOrdID, named)
	if named == "" {
		n, owner, o = in.venue.lookup(fix.OrderID, string(in.m.Get(fix.OrderID)))
	}
	if n.has(borrowed) && o == nil {
		owner = nil
	}
	refused := owner != nil && owner != in.strategy || !in.ownsNamed() || n.has(unsent) && (o == nil || o.is(stray|neverSent))
	p, message := in.venue.p, in.prefixed(in.m)
	switch {
	case refused || named == id:
		o = in.newOrder("", p.termsOf(message), stray)
	case o == nil && owner == nil:
		o = in.newOrder(named, p.termsOf(message), stray|foreign)
	case o == nil:
		o = in.newOrder(named, p.termsOf(message), stray)
	}
	waiting := o.cancel
	r := in.request(o, id)
	r.origID, r.message = named, message
	switch {
	case refused:
		in.reject(r, status.UnknownOrder, "the venue holds no such order of this strategy")
	case in.kind == cancels:
		in.cancel(r, waiting)
	case in.kind == replaces && waiting != nil && waiting.state == queued:
		in.rejectAs(r, status.Superseded, fix.RefusedPending, "a cancel of the order is queued")
	case in.kind == replaces:
		r.terms = p.termsOf(message)
		in.admit(r, message)
	default:
		in.admit(r)
	}
}

// ownsNamed reports whether no ID in the message is another strategy's.
func (in *submission) ownsNamed() bool {
	owns := func(tag fix.Tag, value []byte) bool {
		id := string(value)
		if hasID(tag) {
			id = in.id(value)
		}
		if tag == fix.OrigClOrdID {
			tag = fix.ClOrdID
		}
		n, owner, o := in.venue.lookup(tag, id)
		return owner == nil || owner == in.strategy || tag != fix.OrderID && in.venue.p.isFree(n, o)
	}
	if len(in.venue.strategies) == 1 {
		return true
	}
	for tag, value := range in.m.Fields() {
		if (hasID(tag) || tag == fix.OrderID || slices.Contains(correlating, tag)) && !owns(tag, value) {
			return false
		}
	}
	return true
}

// correlating lists the tags by which answers to requests other than orders find their way back:
// QuoteID, QuoteReqID, MDReqID, SecurityReqID, SecurityStatusReqID, TradSesReqID, CrossID,
// TradeRequestID, MassStatusReqID, QuoteStatusReqID, PosReqID, CollInquiryID and UserRequestID.
var correlating = []fix.Tag{117, 131, 262, 320, 324, 335, 548, 568, 584, 649, 710, 909, 923}

// forward takes any other message.
func (in *submission) forward() {
	const quoteCancel, crossCancel fix.Type = "Z", "u"
	const quoteID = 117
	sweeping := in.msgType == fix.OrderMassActionRequest || in.msgType == quoteCancel && in.m.Get(quoteID) == nil
	switch {
	case !in.ownsNamed():
		in.refuse(status.UnknownOrder, "the message names another strategy's order")
		return
	case sweeping && len(in.venue.strategies) > 1:
		in.refuse(status.Invalid, "the message could reach other strategies' orders on this venue session")
		return
	case in.msgType == fix.ListCancelRequest && in.cancelQueuedList():
		return
	}
	r := in.strayRequest()
	for tag, value := range fix.Fields(r.message) {
		if slices.Contains(correlating, tag) || tag == fix.ListID || tag == fix.ClOrdID && string(value) != r.id {
			r.order.retire(tag, string(value), 0)
		}
	}
	if slices.Contains([]fix.Type{fix.ListCancelRequest, quoteCancel, crossCancel}, in.msgType) {
		r.urgent, r.patient, r.onLimit = true, true, config.Queue
	}
	in.admit(r)
}

func (in *submission) strayRequest() *request {
	message := in.prefixed(in.m)
	r := in.request(in.newOrder("", in.venue.p.termsOf(message), stray), in.clOrdID)
	r.message = message
	return r
}

// admit runs the last checks and queues r. orders holds the fields of each order that r puts at risk.
func (in *submission) admit(r *request, orders ...[]byte) {
	v := in.venue
	exposes := len(orders) > 0 || isUnvalued(r.msgType)
	switch {
	case in.doubted && r.kind != inquires && (r.kind != other || !r.patient):
		v.doubt(r)
	case v.p.stopping && !r.patient:
		in.reject(r, status.ShuttingDown, "the gateway is stopping")
	case exposes && in.isHalted():
		in.reject(r, status.Halted, "an operator has halted trading")
	case exposes && in.rejectIfRisky(r, orders):
	case in.rejectIfTooHeavy(r):
	default:
		in.enqueue(r)
		if r.bounded() {
			v.fresh = append(v.fresh, r)
		}
	}
}

func (s *strategy) rejectIfTooHeavy(r *request) bool {
	for _, w := range s.venue.p.weigh(r, s.limits) {
		if room := w.limit.Max - w.limit.keep(r.urgent); w.need > room {
			s.reject(r, status.TooHeavy, "it needs "+strconv.Itoa(w.need)+" slots, and limit "+w.limit.label+" never has more than "+strconv.Itoa(room))
			return true
		}
	}
	return false
}
