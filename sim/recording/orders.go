package recording

import (
	"bytes"
	"maps"
	"strconv"
	"time"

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
const maxNames = 1 << 20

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

// rename gives o its next ID.
func (s *orders) rename(o *order, session uint16, id []byte) {
	if n := nameOf(session, id); n != o.latest {
		if o.previous != o.first {
			s.forget(o, o.previous)
		}
		o.previous, o.latest = o.latest, n
		s.open[n] = o
	}
	o.clOrdID = s.appendUnique(o.clOrdID[:0], id)
	o.serial = s.serial
}

func (s *orders) appendUnique(b, id []byte) []byte {
	s.serial++
	return strconv.AppendInt(append(append(b, id...), suffixMark), s.serial, 36)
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

// rewrite copies a logged message with new IDs.
func (s *orders) rewrite(b fix.Builder, rec *record) fix.Builder {
	msgType := orderTypes[rec.msgType]
	var named *order
	if id := fix.Find(rec.payload, namingTag(msgType)); len(id) > 0 {
		named = s.find(rec.session, id)
	}
	var replacement []byte
	for tag, value := range fix.Fields(rec.payload) {
		switch {
		case named != nil && tag == namingTag(msgType):
			value = named.clOrdID
		case named != nil && tag == fix.OrderID:
			continue // the recorded venue's, which no other venue knows
		case tag == fix.ClOrdID && named != nil:
			replacement = value
			continue
		case tag == fix.ClOrdID, tag == fix.ListID && msgType == fix.NewOrderList:
			o := s.begin(rec.session, value)
			s.rename(o, rec.session, value)
			value = o.clOrdID
		}
		b = b.Bytes(tag, value)
	}
	if replacement != nil {
		s.rename(named, rec.session, replacement)
		b = b.Bytes(fix.ClOrdID, named.clOrdID)
	}
	if named != nil && (msgType == fix.OrderCancelRequest || msgType == fix.ListCancelRequest) {
		s.end(named)
	}
	return b
}

// namingTag returns the field by which a message of type t names an earlier order or list, or 0.
func namingTag(t fix.Type) fix.Tag {
	switch t {
	case fix.OrderCancelRequest, fix.OrderReplaceRequest, fix.MultilegReplaceRequest:
		return fix.OrigClOrdID
	case fix.OrderStatusRequest:
		return fix.ClOrdID
	case fix.ListCancelRequest:
		return fix.ListID
	default:
		return 0
	}
}

// compose writes a row as a FIX 4.4 message.
func (s *orders) compose(b fix.Builder, rec *record, r *row) fix.Builder {
	b = b.Char(fix.MsgType, orderTypes[rec.msgType][0])
	var o *order
	if rec.msgType == newOrder {
		o = s.begin(rec.session, r.id)
	} else {
		if len(r.origID) == 0 {
			r.origID = r.id
		}
		o = s.find(rec.session, r.origID)
		b = b.Bytes(fix.OrigClOrdID, o.clOrdID)
	}
	s.rename(o, rec.session, r.id)
	o.update(rec.kind, r)

	b = b.Bytes(fix.ClOrdID, o.clOrdID).Bytes(fix.Symbol, o.symbol).Bytes(fix.Side, o.side)
	if at := rec.time - rec.time%second; at != s.second {
		s.second, s.transactTime = at, s.transactTime[:0].Time(fix.TransactTime, time.Unix(0, int64(at)))
	}
	b = append(b, s.transactTime...).Bytes(fix.OrderQty, o.quantity)
	switch {
	case rec.msgType == cancel:
		s.end(o)
		return b
	case bytes.Equal(o.price, atMarket):
		return b.Char(fix.OrdType, '1')
	default:
		return b.Char(fix.OrdType, '2').Bytes(fix.Price, o.price)
	}
}

// update takes over the terms that r gives, and invents those that nothing has given.
func (o *order) update(k kind, r *row) {
	if before, known := whole(o.quantity); k == reduced && known {
		by, _ := whole(r.quantity)
		o.quantity = strconv.AppendInt(o.quantity[:0], max(before-by, 1), 10)
	} else {
		o.quantity = term(o.quantity, r.quantity, "1")
	}
	o.symbol = term(o.symbol, r.symbol, "SYMBOL")
	o.side = term(o.side, r.side, "1")
	price := "101" // invented prices never cross, so that the orders rest until they are cancelled
	if bytes.Equal(o.side, buy) {
		price = "99"
	}
	o.price = term(o.price, r.price, price)
}

func term(old, given []byte, invented string) []byte {
	switch {
	case len(given) > 0:
		return append(old[:0], given...)
	case len(old) > 0:
		return old
	default:
		return append(old, invented...)
	}
}
