// Package intake turns a strategy's message into a request about an order. It refuses what is malformed,
// uses an ID twice or names another strategy's order, and it settles what meets in the queue, such as an
// order and its cancel. What is left, the core checks and queues.
package intake

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/cancels"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/status"
)

// The gateway keeps these parts of a request long after it has left, so their size is bounded.
const (
	maxID    = 256     // an ID, symbol or account
	maxTerms = 4 << 10 // the fields that name an order's instrument and owner
)

// maxUnknown bounds, in bytes, the resends that a strategy can have the gateway follow. They take no slot.
const maxUnknown = 128 << 20

// Desk takes one strategy's messages. It is not safe for concurrent use.
type Desk struct {
	book    *orders.Book
	owner   *orders.Owner
	cancels *cancels.Canceller
	dialect *dialect.Dialect
	outside External

	bulk bulkCancels
	buf  fix.Builder
}

// External names the strategy that is presumed to own the live order with a ClOrdID or OrderID, if the book does not
// hold that order. Otherwise it returns "".
type External func(kind fix.Tag, id string) (strategy string)

// New returns the desk of one of a book's strategies.
func New(book *orders.Book, owner *orders.Owner, canceller *cancels.Canceller, d *dialect.Dialect, outside External) *Desk {
	return &Desk{book: book, owner: owner, cancels: canceller, dialect: d, outside: outside, bulk: bulkCancels{earned: 1 + owner.Open()}}
}

// Arrival is a message from the strategy.
type Arrival struct {
	Message *fix.Message
	Origin  orders.Origin
	// MayHaveLeft says that it is a resend, and that the gateway cannot tell whether it reached the venue before.
	MayHaveLeft bool
}

// submission is an arrival on its way to becoming a request.
type submission struct {
	*Desk
	Arrival
	layout  *dialect.Layout
	kind    dialect.Kind
	clOrdID string
}

// Take returns the request that a message has become. If the message is settled already, that is nil.
func (d *Desk) Take(a Arrival) *orders.Request {
	m := a.Message
	layout := d.dialect.Layout(m.Type())
	in := submission{Desk: d, Arrival: a, layout: layout, kind: layout.Kind, clOrdID: d.owner.VenueID(m.Get(layout.ID))}
	switch {
	case !in.isWellFormed() || !in.isNew():
		return nil
	case a.MayHaveLeft && (in.kind == dialect.NewOrder || in.kind == dialect.Replace) && d.owner.UnknownBytes() > maxUnknown:
		return in.refuse(status.Duplicate, "the venue may hold this resend already; it is neither sent nor followed, since too many are unknown")
	case in.kind == dialect.NewOrder:
		return in.newOrder()
	case in.kind == dialect.Other:
		return in.other()
	default:
		return in.aboutOrder()
	}
}

// refuse answers a message that is not to become a request, and whose ID stays as it was.
func (in *submission) refuse(cause status.Cause, detail string) *orders.Request {
	id := in.clOrdID
	if in.layout.IsList || id == "" {
		id = cmp.Or(in.listID(), in.id(fix.ClOrdID))
	}
	t := in.Message.Type()
	in.book.Refuse(in.owner, t[:min(len(t), maxID)], id[:min(len(id), maxID)], in.Origin, orders.Because(cause, detail))
	return nil
}

// drop settles a message that needs neither to leave nor to be answered.
func (in *submission) drop() *orders.Request {
	in.book.Drop(in.owner, in.Origin)
	return nil
}

// id returns one of the message's IDs as the venue would see it.
func (in *submission) id(tag fix.Tag) string { return in.owner.VenueID(in.Message.Get(tag)) }

func (in *submission) listID() string { return in.id(in.dialect.ListTag()) }

func (in *submission) has(tag fix.Tag) bool { return in.Message.Get(tag) != nil }

// forVenue returns a bare copy of the message, with the IDs that the venue will see.
func (in *submission) forVenue() []byte {
	in.buf = in.Message.AppendBare(in.buf[:0])
	return in.owner.ForVenue(in.buf)
}

func (in *submission) draft(message []byte) orders.Draft {
	d := orders.Draft{Type: in.Message.Type(), ID: in.clOrdID, Message: message, Origin: in.Origin, MayTrade: in.dialect.MayTrade(in.Message)}
	if text := in.Message.Get(fix.Text); in.dialect.MayBeEchoed(text) {
		d.Echo = string(text[:min(len(text), maxTerms)])
	}
	if d.MayTrade {
		d.Price = priceOf(in.Message.Get(fix.Price))
		in.bulk.tried = nil
	}
	return d
}

// naming lists the fields by which the gateway tells whose a request is, and which windows count it.
var naming = []fix.Tag{fix.ClOrdID, fix.OrigClOrdID, fix.OrderID, fix.ListID, fix.Symbol, fix.Account}

func (in *submission) isWellFormed() bool {
	m := in.Message
	isSingle := in.kind != dialect.Other && !in.layout.IsList
	for _, tag := range naming {
		if m.Repeats(tag) && isSingle {
			// The venue might read the other one, and so escape the checks on this one.
			in.refuse(status.Invalid, fmt.Sprintf("tag %d appears twice", tag))
			return false
		}
	}
	if why := in.oversized(); why != "" {
		in.refuse(status.Invalid, why)
		return false
	}
	needsID := in.kind != dialect.Other && in.kind != dialect.StatusRequest || m.Type() == fix.OrderMassCancelRequest
	if needsID && in.clOrdID == "" && in.layout.ID != 0 {
		in.refuse(status.Invalid, "ClOrdID(11) is missing")
		return false
	}
	return true
}

// oversized says which part of a message is too long, if any is.
func (in *submission) oversized() string {
	m := in.Message
	if len(m.Bytes()) <= maxID {
		return ""
	}
	terms := 0
	for tag, value := range m.Fields() {
		if len(value) > maxID && in.isID(tag) {
			return fmt.Sprintf("tag %d is longer than %d bytes", tag, maxID)
		}
		if tag == fix.ClOrdID && in.layout.IsList {
			terms = 0 // the next order begins
		}
		if in.dialect.IsTerm(tag) {
			terms += len("000=|") + len(value)
		}
		if terms > maxTerms && m.Get(fix.ClOrdID) != nil {
			return fmt.Sprintf("the fields that name the instrument and its owner are longer than %d bytes", maxTerms)
		}
	}
	return ""
}

func (in *submission) isID(tag fix.Tag) bool {
	return tag == fix.MsgType || tag == fix.SecurityID || slices.Contains(naming, tag) || in.dialect.IDKind(tag) != 0
}
