package recording

import "github.com/sluice/sluice/fix"

// Event is one order message.
type Event struct {
	Time    Time // never before the previous event's
	Session int  // index into Recording.Sessions
	Type    fix.Type
	Resend  bool // marked 43=Y or 97=Y: it reached the venue, but is no new request

	// Message is the bare FIX message. It is empty for a resend and under Options.TimesOnly. Each
	// ClOrdID in it has a suffix that makes it unique in the recording, and each reference to an
	// order names that order's latest ClOrdID. [RecordedID] removes the suffix.
	Message []byte
}

// Reader plays a recording once.
type Reader struct {
	records merge
	orders  orders
	event   Event
}

// Read starts at the first event. Close the Reader before the Recording.
func (r *Recording) Read() *Reader {
	return &Reader{records: r.spool.merge(), orders: newOrders()}
}

// Next returns the next event, which is valid until the next call, or io.EOF after the last.
func (r *Reader) Next() (*Event, error) {
	for {
		rec, err := r.records.next()
		if err != nil {
			return nil, err
		}
		message := r.orders.apply(r.event.Message[:0], rec)
		if rec.kind.isEvent() {
			r.event = Event{rec.time, int(rec.session), orderTypes[rec.msgType], rec.kind == resent, message}
			return &r.event, nil
		}
	}
}

// Close ends the reading.
func (r *Reader) Close() {}

// orderType is an index into orderTypes.
type orderType uint8

const (
	newOrder orderType = iota
	replace
	cancel
)

// orderTypes are the messages that enter, change, cancel or ask after orders.
var orderTypes = [...]fix.Type{
	newOrder: fix.NewOrderSingle, replace: fix.OrderReplaceRequest, cancel: fix.OrderCancelRequest,
	fix.NewOrderList, fix.ListCancelRequest, fix.OrderStatusRequest, fix.OrderMassCancelRequest,
	fix.NewOrderMultileg, fix.MultilegReplaceRequest, fix.OrderMassActionRequest,
}
