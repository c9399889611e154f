package recording

import (
	"bytes"
	"maps"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/sluice/sluice/fix"
)

// suffixMark parts a recorded ID from the serial number that makes it unique.
const suffixMark = '~'

// RecordedID returns the ID that the recording had for a ClOrdID in an Event's Message.
func RecordedID(clOrdID []byte) []byte {
	if i := bytes.LastIndexByte(clOrdID, suffixMark); i >= 0 {
		return clOrdID[:i]
	}
	return clOrdID
}

// maxNames bounds the IDs remembered, for flow that never shows its orders ending.
const maxNames = 1 << 19

// name is the hash of a session and an ID that was recorded on it.
type name uint64

func nameOf(session uint16, id []byte) name { return name(xxhash.Sum64(id) + uint64(session)) }

// order is an order that is open as far as the recording has told.
type order struct {
	// Clients name an order by its latest ID, by the one before if the venue refused a replace, or
	// always by its first.
	first, previous, latest name

	clOrdID []byte // the latest, with its suffix
	serial  int64

	symbol, side, quantity, price []byte
	traded                        int64
}

// orders follows the open orders, and writes messages whose IDs are unique and form chains.
type orders struct {
	open   map[name]*order
	spare  []*order
	serial int64
	fresh  []byte // the ID made last

	second       Time
	transactTime fix.Builder // the field for that second
}

func newOrders() orders { return orders{open: map[name]*order{}, second: -1} }

// apply takes the next record into account, and appends its message if it has one.
func (s *orders) apply(b fix.Builder, rec *record) fix.Builder {
	if len(rec.payload) == 0 {
		return b
	}
	if rec.kind == logged {
		return s.rewrite(b, rec)
	}
	var r row
	r.decode(rec.payload)
	if rec.kind.isEvent() {
		return s.compose(b, rec, &r)
	}
	if o := s.open[nameOf(rec.session, r.id)]; o != nil {
		traded, _ := whole(r.quantity)
		o.traded += traded
		if quantity, _ := whole(o.quantity); rec.kind == ended || o.traded >= quantity {
			s.end(o)
		}
	}
	return b
}

// begin opens an order. It is known under the suffix 0, as one from before the recording is,
// until it is renamed.
func (s *orders) begin(session uint16, id []byte) *order {
	if len(s.open) >= maxNames {
		maps.DeleteFunc(s.open, func(_ name, o *order) bool { return o.serial < s.serial-maxNames/4 })
	}
	var o *order
	if last := len(s.spare) - 1; last >= 0 {
		o, s.spare = s.spare[last], s.spare[:last]
	} else {
		o = new(order)
	}
	s.serial++
	n := nameOf(session, id)
	o.first, o.previous, o.latest, o.serial, o.traded = n, n, n, s.serial, 0
	o.clOrdID = append(append(o.clOrdID[:0], id...), suffixMark, '0')
	o.symbol, o.side, o.quantity, o.price = o.symbol[:0], o.side[:0], o.quantity[:0], o.price[:0]
	s.open[n] = o
	return o
}

// find returns the order that id names, which may be from before the recording.
func (s *orders) find(session uint16, id []byte) *order {
	if o := s.open[nameOf(session, id)]; o != nil {
		return o
	}
	return s.begin(session, id)
}

// unique returns id with a suffix of its own. The result is valid until the next call.
func (s *orders) unique(id []byte) []byte {
	s.serial++
	s.fresh = strconv.AppendInt(append(append(s.fresh[:0], id...), suffixMark), s.serial, 36)
	return s.fresh
}

// rename gives o its next ID, which came from unique.
func (s *orders) rename(o *order, session uint16, clOrdID []byte) {
	if n := nameOf(session, RecordedID(clOrdID)); n != o.latest {
		if o.previous != o.first {
			s.forget(o, o.previous)
		}
		o.previous, o.latest = o.latest, n
		s.open[n] = o
	}
	o.clOrdID, o.serial = append(o.clOrdID[:0], clOrdID...), s.serial
}

func (s *orders) end(o *order) {
	s.forget(o, o.first)
	if o.latest != o.first || o.previous != o.first {
		s.forget(o, o.previous)
		s.forget(o, o.latest)
	}
	s.spare = append(s.spare, o)
}

// forget drops one of o's names, unless a later order has taken it.
func (s *orders) forget(o *order, n name) {
	if s.open[n] == o {
		delete(s.open, n)
	}
}
