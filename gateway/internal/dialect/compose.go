package dialect

import (
	"time"

	"github.com/sluice/sluice/fix"
)

// The messages below are valid until the next one is written.

// Subject is the order that one of the gateway's own requests is about.
type Subject struct {
	ClOrdID string
	OrderID string // may be empty
	Terms   []byte
}

// Cancel writes a cancel of an order, under the given ID.
func (d *Dialect) Cancel(id string, of Subject, at time.Time) []byte {
	d.buf = d.buf.Start(fix.OrderCancelRequest).
		Copy(of.Terms, fix.Tag.IsRouting).
		String(fix.OrigClOrdID, of.ClOrdID).
		String(fix.OrderID, of.OrderID).
		String(fix.ClOrdID, id).
		Time(fix.TransactTime, at).
		Copy(of.Terms, func(t fix.Tag) bool { return !t.IsRouting() })
	return d.buf
}

// StatusRequest writes an OrderStatusRequest.
func (d *Dialect) StatusRequest(of Subject) []byte {
	d.buf = d.buf.Start(fix.OrderStatusRequest).
		Copy(of.Terms, fix.Tag.IsRouting).
		String(fix.ClOrdID, of.ClOrdID).
		String(fix.OrderID, of.OrderID).
		Copy(of.Terms, func(t fix.Tag) bool {
			return !t.IsRouting() && t != fix.OrderQty && t != fix.CashOrderQty && t != fix.ListID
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
func (d *Dialect) MassCancelReport(clOrdID string, requestType byte, affected int) []byte {
	const massActionReportID, fix50 = 1369, "7"
	id := d.NewID()
	b := d.buf.Start(fix.OrderMassCancelReport).String(fix.ClOrdID, clOrdID).String(fix.OrderID, id)
	if d.version == fix.FIXT11 && d.applVerID != fix50 {
		b = b.String(massActionReportID, id)
	}
	d.buf = b.Char(fix.MassCancelRequestType, requestType).Char(fix.MassCancelResponse, requestType).Int(totalAffectedOrders, affected)
	return d.buf
}
