package recording

import (
	"context"
	"slices"

	"github.com/sluice/sluice/fix"
)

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

// Reader plays a recording once. It prepares its events on another goroutine.
type Reader struct {
	batches *ahead[batch]
	next    int // in the current batch
}

type batch struct {
	events   []Event
	messages []byte
	err      error // that follows the events
}

// Read starts at the first event. Close the Reader before the Recording.
func (r *Recording) Read() *Reader {
	records, open := r.spool.merge(), newOrders()
	return &Reader{batches: readAhead(context.Background(), func(b *batch) bool {
		const maxEvents, maxBytes = 4096, 512 << 10
		b.events, b.messages = b.events[:0], b.messages[:0]
		for len(b.events) < maxEvents && len(b.messages) < maxBytes {
			var rec *record
			if rec, b.err = records.next(); b.err != nil {
				return false
			}
			start := len(b.messages)
			if b.messages = open.apply(b.messages, rec); rec.kind.isEvent() {
				message := slices.Clip(b.messages[start:])
				b.events = append(b.events, Event{rec.time, int(rec.session), orderTypes[rec.msgType], rec.kind == resent, message})
			}
		}
		return true
	})}
}

// Next returns the next event, which is valid until the next call, or io.EOF after the last.
func (r *Reader) Next() (*Event, error) {
	for r.next == len(r.batches.current.events) {
		if err := r.batches.current.err; err != nil {
			return nil, err
		}
		if err := r.batches.advance(); err != nil {
			return nil, err
		}
		r.next = 0
	}
	r.next++
	return &r.batches.current.events[r.next-1], nil
}

// Close ends the reading.
func (r *Reader) Close() {
	r.batches.stop()
	<-r.batches.stopped
}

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
