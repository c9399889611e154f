package pacer

import (
	"strings"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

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
		v.adoptOrphans(r.origID)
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
		v.inquire(o, o.id)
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
	if v.land(r.lead); r.kind != opens {
		r.seq = 0 // a late report may revive it, after a reset has given its number to another
	}
	r.save()
	if !o.is(unknown) {
		id := strings.TrimPrefix(o.id, s.cfg.IDPrefix)
		v.p.opts.Logger.Warn("an order is unknown", "strategy", s.cfg.Name, "cl_ord_id", id)
		s.notify("order unknown", "the state of order "+id+" is unknown")
	}
	o.recountUnknown()
	v.inquire(o, r.telltale())
	if r.kind == cancels {
		o.doom()
	}
}

// telltale returns the ID whose status shows what became of a lost request.
func (r *request) telltale() string {
	if r.kind == replaces {
		return r.id
	}
	return r.order.id
}

// askAgain makes sure that every unknown order is asked about, since questions get lost too.
func (v *venue) askAgain() {
	for _, s := range v.strategies {
		if s.unknown == 0 {
			continue
		}
		for _, o := range s.oldestUnknown(s.unknown) {
			for r := range o.all() {
				if r.state == lost && !o.hasInquiry(r.telltale(), flying) {
					v.inquire(o, r.telltale())
				}
			}
		}
	}
}

// inquiryRefused has the gateway's own status requests repeated, ever more slowly, unless the
// venue's reject says that it has none.
func (v *venue) inquiryRefused(m *fix.Message) {
	const unsupportedType, invalidType = "3", "11"
	if m.Is(fix.BusinessRejectReason, unsupportedType) || m.Is(fix.SessionRejectReason, invalidType) {
		v.stopSweep()
	} else if v.askAt == never {
		v.askAfter = min(max(2*v.askAfter, time.Second), time.Minute)
		v.askAt = v.p.now + v.askAfter
	}
}

func (o *order) hasInquiry(id string, in state) bool {
	for r := range o.all() {
		if r.made && r.kind == inquires && r.state == in && r.origID == id && (in == queued || !r.stale) {
			return true
		}
	}
	return false
}

// inquire asks the venue about an ID of an order.
func (v *venue) inquire(o *order, id string) {
	if !v.cfg.NoStatusRequest && !o.hasInquiry(id, queued) {
		o.ask(id)
	}
}

func (o *order) ask(id string) *request {
	r := o.newRequest(fix.OrderStatusRequest, "")
	r.origID, r.made, r.patient = id, true, true
	o.owner.enqueue(r)
	return r
}

// isInDoubt reports whether one of the order's requests, or its answer, may have gone astray.
func (o *order) isInDoubt() bool {
	for r := range o.all() {
		if r.state == lost || r.state == flying && r.kind != inquires && (r.lead.fate == missed || r.lead.fate == doubtful) {
			return true
		}
	}
	return false
}

// possibleIDs returns the IDs that the venue may know the order by while replaces are lost.
func (o *order) possibleIDs() []string {
	ids := []string{o.id}
	for r := range o.all() {
		if r.kind == replaces && r.state == lost {
			ids = append(ids, r.id)
		}
	}
	return ids
}

// idToCancel returns the ID for the gateway's own cancel. Each try names another possible one.
func (o *order) idToCancel() string {
	if !o.is(unknown) {
		return o.id
	}
	ids := o.possibleIDs()
	return ids[int(o.tries)%len(ids)]
}

// hasTriedEveryID reports whether more cancels must wait until the order is known again. They would
// go ahead of the status requests that can tell.
func (o *order) hasTriedEveryID() bool {
	ids := len(o.possibleIDs())
	return ids > 1 && int(o.tries) >= ids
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
	o.tries = 0
	o.cancelAgain()
	for r := range o.all() {
		if r.made && r.kind == inquires && r.state == queued && o.status != pendingNew {
			r.end(0) // no need to ask any more
		}
	}
}
