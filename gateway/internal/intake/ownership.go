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
	case in.kind == dialect.StatusRequest:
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

// isListFree lets a strategy continue its own list, as FIX allows for long ones.
func (in *submission) isListFree() bool {
	id := in.id(fix.ListID)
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
		if tag == fix.OrderID && about != nil && string(value) == about.OrderID() && about.MayBeFor(in.Message.Get(fix.Symbol)) {
			continue
		}
		holdsID := dialect.IsPrefixed(tag) || tag == fix.OrderID || dialect.IsCorrelating(tag)
		if holdsID && !in.mayName(tag, value) {
			return false
		}
	}
	return true
}

func (in *submission) mayName(tag fix.Tag, value []byte) bool {
	id := string(value)
	if dialect.IsPrefixed(tag) {
		id = in.owner.VenueID(value)
	}
	if tag == fix.OrigClOrdID {
		tag = fix.ClOrdID
	}
	e := in.book.Lookup(tag, id)
	return e.Owner == nil || e.Owner == in.owner || tag != fix.OrderID && e.IsFree()
}

// subject returns the order that a replace, cancel or status request is about, or a stand-in for it.
// Unless isOwn, the request must not reach the venue.
func (in *submission) subject(named string, message []byte) (o *orders.Order, isOwn bool) {
	e := in.book.Lookup(fix.ClOrdID, named)
	if e.Owner == nil || e.IsOnlyMentioned() { // some venues go by OrderID alone
		e = in.book.LookupOrderID(string(in.Message.Get(fix.OrderID)), in.Message.Get(fix.Symbol))
	}
	isOwn = (e.Owner == nil || e.Owner == in.owner) && !e.NeverLeft() && in.ownsNamed(e.Order)
	if isOwn && e.Order != nil {
		return e.Order, true
	}
	if !isOwn || in.kind != dialect.StatusRequest && named == in.clOrdID {
		named = "" // the stand-in must not claim that ID
	}
	return in.book.NewStandIn(in.owner, named, in.book.TermsOf(message)), isOwn
}
