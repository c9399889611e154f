package pacer

import (
	"slices"
	"strconv"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// correlating lists the tags by which answers to requests other than orders find their way back:
// QuoteID, QuoteReqID, MDReqID, SecurityReqID, SecurityStatusReqID, TradSesReqID, CrossID,
// TradeRequestID, MassStatusReqID, QuoteStatusReqID, PosReqID, CollInquiryID and UserRequestID.
var correlating = []fix.Tag{117, 131, 262, 320, 324, 335, 548, 568, 584, 649, 710, 909, 923}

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
	if in.kind != opens || id == "" {
		return true
	}
	_, owner, _ := in.venue.lookup(fix.ListID, id)
	return owner == in.strategy || in.isFree(fix.ListID, id)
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

// ownsNamed reports whether no ID in the message is another strategy's. about is the sender's order
// that it names by ClOrdID, if any, whose OrderID the venue may have given to other orders too.
func (in *submission) ownsNamed(about *order) bool {
	if len(in.venue.strategies) == 1 {
		return true
	}
	for tag, value := range in.m.Fields() {
		if tag == fix.OrderID && about != nil && string(value) == about.orderID && about.mayBeFor(in.m.Get(fix.Symbol)) {
			continue
		}
		if (hasID(tag) || tag == fix.OrderID || slices.Contains(correlating, tag)) && !in.mayName(tag, value) {
			return false
		}
	}
	return true
}

func (in *submission) mayName(tag fix.Tag, value []byte) bool {
	id := string(value)
	if hasID(tag) {
		id = in.cfg.IDPrefix + id
	}
	if tag == fix.OrigClOrdID {
		tag = fix.ClOrdID
	}
	n, owner, o := in.venue.lookup(tag, id)
	return owner == nil || owner == in.strategy || tag != fix.OrderID && in.venue.p.isFree(n, o)
}

// lookupIn looks up a message's ClOrdID, OrigClOrdID or OrderID. The last does not count for an order
// of another symbol.
func (v *venue) lookupIn(m *fix.Message, tag fix.Tag) (name, *strategy, *order) {
	if tag != fix.OrderID {
		return v.lookup(fix.ClOrdID, string(m.Get(tag)))
	}
	n, owner, o := v.lookup(fix.OrderID, string(m.Get(fix.OrderID)))
	if o != nil && !o.mayBeFor(m.Get(fix.Symbol)) {
		return name{}, nil, nil
	}
	return n, owner, o
}

// subject returns the order that a replace, cancel or status request is about, or a stray in its
// place. If the request must not reach the venue, ok is false.
func (in *submission) subject(named string, message []byte) (o *order, ok bool) {
	v := in.venue
	n, owner, o := v.lookup(fix.ClOrdID, named)
	if n.has(borrowed) && o == nil {
		owner = nil
	}
	if owner == nil { // some venues go by OrderID alone
		n, owner, o = v.lookupIn(in.m, fix.OrderID)
	}
	neverLeft := n.has(unsent) && (o == nil || o.is(stray|neverSent))
	switch {
	case owner != nil && owner != in.strategy, neverLeft, !in.ownsNamed(o):
		return in.newOrder("", v.p.termsOf(message), stray), false
	case o != nil:
		return o, true
	case in.kind != inquires && named == in.clOrdID:
		return in.newOrder("", v.p.termsOf(message), stray), true
	case owner == nil:
		return in.newOrder(named, v.p.termsOf(message), stray|foreign), true
	default:
		return in.newOrder(named, v.p.termsOf(message), stray), true
	}
}
