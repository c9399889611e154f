package intake

import (
	"fmt"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/status"
)

const namesAnother = "the message names another strategy's order"

// isNew reports whether the IDs that the message brings into use are free. If not, it is settled.
func (in *submission) isNew() bool {
	switch {
	case in.kind == dialect.StatusRequest, in.layout.KeepsID && in.keepsID():
		return true
	case !in.Message.Repeats(fix.ClOrdID):
		return in.isFree(fix.ClOrdID, in.clOrdID) && in.isListFree()
	}
	seen := map[string]bool{}
	for tag, value := range in.Message.Fields() {
		if tag != fix.ClOrdID {
			continue
		}
		if len(value) == 0 || len(value) > maxID || seen[string(value)] {
			in.refuse(status.Invalid, "a ClOrdID(11) is empty, too long, or appears twice")
			return false
		}
		seen[string(value)] = true
		if !in.isFree(tag, in.owner.VenueID(value)) {
			return false
		}
	}
	return in.isListFree()
}

// keepsID reports whether a replace has the ClOrdID of the strategy's order that it names.
func (in *submission) keepsID() bool {
	e := in.book.Lookup(fix.ClOrdID, in.clOrdID)
	if e.Owner != in.owner || e.Order == nil || e.Order.LatestID() != in.clOrdID {
		return false
	}
	if in.has(in.layout.OrigID) {
		return in.id(in.layout.OrigID) == in.clOrdID
	}
	return in.Message.Is(in.layout.OrderID, e.Order.OrderID())
}

// isListFree lets a strategy continue its own list, as FIX allows for long ones.
func (in *submission) isListFree() bool {
	id := in.listID()
	return in.kind != dialect.NewOrder || in.book.Lookup(fix.ListID, id).Owner == in.owner || in.isFree(fix.ListID, id)
}

func (in *submission) isFree(kind fix.Tag, id string) bool {
	switch e := in.book.Lookup(kind, id); {
	case e.Owner == nil:
		return true
	case in.isResendOf(e):
		in.drop()
		return false
	case e.IsFree():
		in.Origin.ReusedID = true
		return true
	default:
		in.refuse(status.Duplicate, fmt.Sprintf("the ID in tag %d is already in use on this venue session", kind))
		return false
	}
}

// isResendOf reports whether the message is a request that the gateway has had before, under a known ID.
// A new request may use an earlier day's ID, and be first seen as a resend.
func (in *submission) isResendOf(e orders.Entry) bool {
	m := in.Message
	if !m.IsResent() || !e.IsUsedBy(in.owner) {
		return false
	}
	// With PossResend(97), OrigSendingTime(122) is only that of an earlier copy.
	if age, known := dialect.ResendAge(m); known && m.Char(fix.PossResend) != 'Y' {
		return !in.book.Predates(e, age)
	}
	return e.Order != nil || e.IsRecentOf(in.owner)
}

// ownsNamed reports whether no ID in the message is another strategy's. about is the sender's order
// that it names by ClOrdID, if any, whose OrderID the venue may have given to other orders too.
func (in *submission) ownsNamed(about *orders.Order) bool {
	if len(in.book.Owners()) == 1 {
		return true
	}
	for tag, value := range in.Message.Fields() {
		switch kind := in.dialect.IDKind(tag); {
		case kind == fix.OrderID, tag == in.layout.OrderID:
			if !in.mayNameOrderID(string(value), about) {
				return false
			}
		case kind != 0 && !in.mayName(kind, value):
			return false
		}
	}
	return true
}

func (in *submission) mayNameOrderID(id string, about *orders.Order) bool {
	symbol := in.Message.Get(fix.Symbol)
	if about != nil && id == about.OrderID() && about.MayBeFor(symbol) {
		return true
	}
	e := in.book.Lookup(fix.OrderID, id)
	// The index holds one order for each OrderID, and may so hide another strategy's.
	mayHideAnother := in.dialect.CountsOrderIDsBySymbol() && (e.Order == nil || !e.Order.MayBeFor(symbol))
	return e.Owner == nil && !in.isAnothersExternal(fix.OrderID, id) || e.Owner == in.owner && !mayHideAnother
}

func (in *submission) mayName(kind fix.Tag, value []byte) bool {
	id := string(value)
	if kind == fix.ClOrdID || kind == fix.ListID {
		id = in.owner.VenueID(value)
	}
	e := in.book.Lookup(kind, id)
	return e.Owner == in.owner || e.IsFree() && !in.isAnothersExternal(kind, id)
}

// isAnothersExternal reports whether an ID is that of a live order from before the gateway, which is presumed to be
// another strategy's.
func (in *submission) isAnothersExternal(kind fix.Tag, id string) bool {
	strategy := in.outside(kind, id)
	return strategy != "" && strategy != in.owner.Name
}

// subject returns the order that a replace, cancel or status request is about, or a stand-in for it.
// Unless isOwn, the request must not reach the venue.
func (in *submission) subject(named string, message []byte) (o *orders.Order, isOwn bool) {
	orderID := in.Message.Get(in.layout.OrderID)
	e := in.book.Lookup(fix.ClOrdID, named)
	if e.Owner == nil || e.IsOnlyMentioned() { // some venues go by OrderID alone
		e = in.book.LookupOrderID(string(orderID), in.Message.Get(fix.Symbol))
	}
	owner := e.Owner
	if owner == nil {
		owner = in.book.OwnerByPrefix(named)
	}
	isOwn = (owner == nil || owner == in.owner) && !e.NeverLeft() && in.ownsNamed(e.Order)
	if isOwn && e.Order != nil {
		return e.Order, true
	}
	if !isOwn || in.kind != dialect.StatusRequest && named == in.clOrdID {
		named = "" // the stand-in must not claim that ID
	}
	o = in.book.NewStandIn(in.owner, named, in.book.TermsOf(message))
	if isOwn && in.layout.ID == 0 { // the answer has nothing else to find its way by
		in.book.RememberMention(o, fix.OrderID, string(orderID))
	}
	return o, isOwn
}
