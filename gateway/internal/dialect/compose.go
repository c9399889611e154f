package dialect

import (
	"cmp"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/profile"
)

// The messages below are valid until the next one is written.

// Subject is the order that a request is about.
type Subject struct {
	ClOrdID string
	OrderID string // may be empty
	Terms   []byte
}

func (of Subject) values(id string, at time.Time) profile.Values {
	return profile.Values{ID: id, ClOrdID: of.ClOrdID, OrderID: of.OrderID, Time: at, Fields: of.Terms}
}

// CancelType returns the type of the gateway's own cancels.
func (d *Dialect) CancelType() fix.Type { return d.profile.Own.Cancel.Type }

// NewCancelID returns an ID for one of them, or "" if they have none.
func (d *Dialect) NewCancelID() string {
	if d.inTurn {
		return ""
	}
	return d.NewID()
}

// Cancel writes a cancel of an order, under the given ID.
func (d *Dialect) Cancel(id string, of Subject, at time.Time) []byte {
	d.buf = d.profile.Own.Cancel.Write(d.buf, of.values(id, at))
	return d.buf
}

// StatusType returns the type that the gateway's questions about an order have on the wire.
func (d *Dialect) StatusType() fix.Type { return d.profile.Own.Status.Type }

// StatusRequest writes such a question.
func (d *Dialect) StatusRequest(of Subject, at time.Time) []byte {
	status := &d.profile.Own.Status
	id := ""
	if status.HasOwnID() {
		id = d.NewID()
	}
	d.buf = status.Write(d.buf, of.values(id, at))
	return d.buf
}

// MassCancel returns a new message that cancels all orders of this session and no others, or nil if the
// venue has none.
func (d *Dialect) MassCancel() []byte {
	if d.profile.Own.MassCancel.Type == "" {
		return nil
	}
	return d.write(d.profile.Own.MassCancel)
}

// AfterLogon returns new copies of the messages that must follow each Logon.
func (d *Dialect) AfterLogon() (messages [][]byte) {
	for _, t := range d.profile.Session.AfterLogon {
		messages = append(messages, d.write(t))
	}
	return messages
}

func (d *Dialect) write(t profile.Template) []byte {
	return t.Write(nil, profile.Values{ID: d.NewID(), Time: d.ids.wall()})
}

// Answer turns the gateway's own answer to a request of type to, which follows the standard, into what the
// venue would have sent. terms are those of its order, if any.
func (d *Dialect) Answer(standard fix.Builder, to fix.Type, terms []byte) []byte {
	t := d.Layout(to).reject
	if t.Type == "" && len(d.profile.Rejects) == 0 {
		return standard
	}
	made := fix.Type(fix.Find(standard, fix.MsgType))
	if t.Type == "" || made == fix.BusinessMessageReject {
		t = d.profile.Rejects[made]
	}
	// A Reject(3) names its request by number alone, and those of an embedded strategy have none.
	if t.Type == "" || t.Type.IsSession() && fix.Find(standard, fix.RefSeqNum) == nil {
		return standard
	}
	id := func(tag fix.Tag) string { return known(fix.Find(standard, tag)) }
	d.buf = t.Write(d.buf, profile.Values{
		ID: id(fix.ClOrdID), ClOrdID: cmp.Or(id(fix.OrigClOrdID), id(fix.ClOrdID)), OrderID: id(fix.OrderID), Time: d.ids.wall(),
		Fields: standard.Copy(terms, func(tag fix.Tag) bool { return !tag.IsRouting() && fix.Find(standard, tag) == nil }),
	})
	return d.buf
}

// TestRequest writes a TestRequest.
func (d *Dialect) TestRequest(id string) []byte {
	d.buf = d.buf.Start(fix.TestRequest).String(fix.TestReqID, id)
	return d.buf
}

// HasMassCancelReport reports whether the session's version has an OrderMassCancelReport.
func (d *Dialect) HasMassCancelReport() bool { return d.version != fix.FIX42 }

// MassCancelReport writes the answer to a mass cancel that the gateway carries out itself.
func (d *Dialect) MassCancelReport(clOrdID string, requestType byte, affected int, terms []byte) []byte {
	const massActionReportID = 1369
	const fix50 = "7" // DefaultApplVerID(1137); the field above came with FIX 5.0 SP1
	id := d.NewID()
	b := fix.Builder(nil).Start(fix.OrderMassCancelReport).String(fix.ClOrdID, clOrdID).String(fix.OrderID, id)
	if d.version == fix.FIXT11 && d.applVerID != fix50 {
		b = b.String(massActionReportID, id)
	}
	b = b.Char(fix.MassCancelRequestType, requestType).Char(fix.MassCancelResponse, requestType).Int(totalAffectedOrders, affected)
	return d.Answer(b, fix.OrderMassCancelRequest, terms)
}
