package recording

import (
	"context"
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/recording/spool"
)

// Event is one order message or, under Options.AsSent, another request.
type Event struct {
	Time    Time // never before the previous event's
	Session int  // index into Recording.Sessions
	Type    fix.Type
	Slots   int  // that it takes of a limit: 1, or one for each order of a list
	IsOrder bool // false for a request that is no order message
	Resend  bool // marked 43=Y or 97=Y: it reached the venue, but is no new request

	// Message is the bare FIX message. It is empty under Options.TimesOnly. Each
	// ClOrdID in it has a suffix that makes it unique in the recording, and each reference to an
	// order names that order's latest ClOrdID, in the standard's field. [RecordedID] removes the suffix.
	// A resend has its message only under Options.AsSent, and as it was logged.
	Message []byte
}

// Reader plays a recording once. It prepares its events on another goroutine.
type Reader struct {
	batches *ahead[batch]
	types   []*messageType
	next    int // in the current batch
	event   Event
}

type batch struct {
	events   []packedEvent
	messages []byte
	err      error // that follows the events
}

// packedEvent is an Event on its way to another core, where each byte counts.
type packedEvent struct {
	time                    Time
	from, to                int32 // its message in the batch
	session, msgType, slots uint16
	isResend                bool
}

// Read starts at the first event. Close the Reader before the Recording.
func (r *Recording) Read() *Reader {
	p := &player{Recording: r, records: r.spool.Merge(), orders: newOrders(r)}
	return &Reader{batches: readAhead(context.Background(), p.fill), types: r.types}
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
	b := r.batches.current
	e := &b.events[r.next]
	r.next++
	t := r.types[e.msgType]
	r.event.Time = e.time
	r.event.Session = int(e.session)
	r.event.Type = t.name
	r.event.Slots = int(e.slots)
	r.event.IsOrder = t.class.isOrder()
	r.event.Resend = e.isResend
	r.event.Message = b.messages[e.from:e.to:e.to]
	return &r.event, nil
}

// Close ends the reading.
func (r *Reader) Close() {
	r.batches.stop()
	<-r.batches.stopped
}

// player turns records into events.
type player struct {
	*Recording
	records *spool.Merge
	orders  orders
}

func (p *player) fill(b *batch) (more bool) {
	const maxEvents, maxBytes = 4096, 512 << 10
	b.events = slices.Grow(b.events[:0], maxEvents)
	b.messages = b.messages[:0]
	for len(b.events) < maxEvents && len(b.messages) < maxBytes {
		at, data, err := p.records.Next()
		if err != nil {
			b.err = err
			return false
		}
		rec := record{time: at}
		rec.decode(data, p.types)
		if session := p.sessionOf[rec.direction]; session != unused {
			p.play(b, session, &rec)
		}
	}
	return true
}

func (p *player) play(b *batch, session int, rec *record) {
	start := len(b.messages)
	b.messages = p.orders.apply(b.messages, uint16(session), rec)
	if !rec.kind.isMessage() {
		return
	}
	// Filled in place, since the copy of a literal would wait for the other core to give up the last one.
	b.events = b.events[:len(b.events)+1]
	e := &b.events[len(b.events)-1]
	e.time = rec.time
	e.from = int32(start)
	e.to = int32(len(b.messages))
	e.session = uint16(session)
	e.msgType = rec.msgType.index
	e.slots = uint16(max(rec.orders, 1))
	e.isResend = rec.kind == resend
}
