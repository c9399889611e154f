package pacer

import (
	"strconv"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// maxID is the longest ID, symbol or account that a request may hold.
const maxID = 256

const namesAnother = "the message names another strategy's order"

// Submit takes a message from a strategy. Nothing leaves before the next Pump. ref comes back in
// Output.Decided. Session messages and rejects are ignored, so that two sides never trade rejects.
func (p *Pacer) Submit(strategy int, m *fix.Message, ref uint64, now time.Duration) {
	p.SubmitLate(strategy, m, ref, 0, now)
}

// SubmitLate is Submit for a message that has already waited, such as behind a gap in its strategy's
// sequence numbers.
func (p *Pacer) SubmitLate(strategy int, m *fix.Message, ref uint64, waited, now time.Duration) {
	p.at(now)
	s := p.strategies[strategy]
	in := submission{strategy: s, m: m, msgType: m.Type(), ref: ref, waited: waited}
	if in.msgType.IsSession() || in.msgType == fix.BusinessMessageReject {
		p.out.Decided(strategy, ref, Netted)
		return
	}
	s.received++
	s.tidy()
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
		in.takeOrder()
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
	waited  time.Duration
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
	if in.clOrdID == "" && (in.kind != other && in.kind != inquires || in.msgType == fix.OrderMassCancelRequest) {
		in.refuse(status.Invalid, "ClOrdID(11) is missing")
		return false
	}
	return true
}

// request turns the submission into a request about o.
func (in *submission) request(o *order, id string) *request {
	r := o.newRequest(in.msgType, id)
	r.ref, r.undecided, r.reused = in.ref, true, in.reused
	r.refSeq, _ = in.m.Int(fix.MsgSeqNum)
	const rejectIt, queueIt = '0', '1'
	inst := in.m.Char(fix.ThrottleInst)
	r.nowOrNever = inst == rejectIt || inst != queueIt && in.cfg.OnLimit == config.Reject
	r.born -= in.waited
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

// takeOrder takes a new order or a list.
func (in *submission) takeOrder() {
	if !in.ownsNamed(nil) {
		in.refuse(status.UnknownOrder, namesAnother)
		return
	}
	p, message, listID := in.venue.p, in.prefixed(in.m), in.id(in.m.Get(fix.ListID))
	var lead *request
	orders := [][]byte{message}
	if in.msgType == fix.NewOrderList {
		lead, orders = in.openList(message, listID)
	} else {
		lead = in.openOne(in.clOrdID, p.termsOf(message), in.m.Get(fix.TimeInForce))
	}
	lead.message = message
	lead.order.retire(fix.ListID, listID, 0)
	in.admit(lead, orders...)
}

func (in *submission) openOne(id string, terms, timeInForce []byte) *request {
	return in.request(in.newOrder(id, terms, lifetime(timeInForce)), id)
}

// openList returns the request of a list's first order, and the fields of each.
func (in *submission) openList(message []byte, listID string) (lead *request, orders [][]byte) {
	common, orders := fix.Split(message, fix.ClOrdID)
	var last *request
	for _, fields := range orders {
		terms := listTerms(common, in.venue.p.termsOf(fields), listID)
		r := in.openOne(string(fix.Find(fields, fix.ClOrdID)), terms, fix.Find(fields, fix.TimeInForce))
		if lead == nil {
			lead = r
		} else {
			r.lead, r.undecided, last.sibling = lead, false, r
		}
		last = r
	}
	return lead, orders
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
	message := in.prefixed(in.m)
	o, ok := in.subject(named, message)
	waiting := o.cancel
	r := in.request(o, id)
	r.origID, r.message = named, message
	switch {
	case !ok:
		in.reject(r, status.UnknownOrder, "the venue holds no such order of this strategy")
	case in.kind == cancels:
		in.cancel(r, waiting)
	case in.kind == replaces && waiting != nil && waiting.state == queued && !in.mayHaveLeft():
		in.rejectAs(r, status.Superseded, fix.RefusedPending, "a cancel of the order is queued")
	case in.kind == replaces:
		r.terms = in.venue.p.termsOf(message)
		in.admit(r, message)
	default:
		in.admit(r)
	}
}

func (in *submission) strayRequest() *request {
	message := in.prefixed(in.m)
	r := in.request(in.newOrder("", in.venue.p.termsOf(message), stray), in.clOrdID)
	r.message = message
	return r
}

// isInDoubt reports whether r can be neither sent nor rejected, since it may have left before a
// power cut. What only asks, or cancels in bulk, does no harm twice.
func (in *submission) isInDoubt(r *request) bool {
	return in.mayHaveLeft() && r.kind != inquires && (r.kind != other || !r.patient)
}

// admit runs the last checks and queues r. orders holds the fields of each order that r puts at risk.
func (in *submission) admit(r *request, orders ...[]byte) {
	v := in.venue
	exposes := len(orders) > 0 || isUnvalued(r.msgType)
	switch {
	case in.isInDoubt(r):
		v.doubt(r)
	case v.p.stopping && !r.patient:
		in.reject(r, status.ShuttingDown, "the gateway is stopping")
	case in.isHalted() && (exposes || in.mayTrade()):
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
