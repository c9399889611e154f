package recording

import (
	"bytes"
	"strconv"
	"time"

	"github.com/sluice/sluice/fix"
)

// rewrite copies a logged message with new IDs.
func (s *orders) rewrite(b fix.Builder, rec *record) fix.Builder {
	msgType := orderTypes[rec.msgType]
	naming := namingTag(msgType)
	var named *order
	if naming != 0 {
		if id := fix.Find(rec.payload, naming); len(id) > 0 {
			named = s.find(scope(rec.session, naming), id)
		}
	}
	var replacement []byte
	for tag, value := range fix.Fields(rec.payload) {
		switch {
		case named != nil && tag == naming:
			value = named.clOrdID
		case named != nil && tag == fix.OrderID:
			continue // the recorded venue's, which no other venue knows
		case named != nil && tag == fix.ClOrdID:
			value = s.unique(value)
			replacement = value
		case tag == fix.ClOrdID, tag == fix.ListID && msgType == fix.NewOrderList:
			o := s.begin(scope(rec.session, tag), value)
			value = s.unique(value)
			s.rename(o, scope(rec.session, tag), value)
		}
		b = b.Bytes(tag, value)
	}
	if named != nil && (msgType == fix.OrderCancelRequest || msgType == fix.ListCancelRequest) {
		s.end(named)
	} else if replacement != nil {
		s.rename(named, rec.session, replacement)
	}
	return b
}

// scope keeps the IDs of lists apart from those of orders, as if they had a session of their own.
func scope(session uint16, tag fix.Tag) uint16 {
	if tag == fix.ListID {
		return session + maxSessions
	}
	return session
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
	clOrdID := s.unique(r.id)
	o.update(rec.kind, r)

	b = b.Bytes(fix.ClOrdID, clOrdID).Bytes(fix.Symbol, o.symbol).Bytes(fix.Side, o.side)
	if at := rec.time - rec.time%second; at != s.second {
		s.second, s.transactTime = at, s.transactTime[:0].Time(fix.TransactTime, time.Unix(0, int64(at)))
	}
	b = append(b, s.transactTime...).Bytes(fix.OrderQty, o.quantity)
	if rec.msgType == cancel {
		s.end(o)
		return b
	}
	s.rename(o, rec.session, clOrdID)
	if bytes.Equal(o.price, atMarket) {
		return b.Char(fix.OrdType, '1')
	}
	return b.Char(fix.OrdType, '2').Bytes(fix.Price, o.price)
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
