package recording

import (
	"bytes"
	"iter"
	"strconv"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/recording/sheet"
	"github.com/sluice/sluice/internal/recording/table"
	"github.com/sluice/sluice/internal/recording/timestamp"
)

// rewrite copies a logged message with new IDs.
func (s *orders) rewrite(b fix.Builder, session uint16, msgType fix.Type, fields []byte) fix.Builder {
	var named *order
	if naming := namingTag(msgType); naming != 0 {
		if id := fix.Find(fields, naming); len(id) > 0 {
			named = s.find(scope(session, naming), id)
		}
	}
	return s.relabel(b, session, msgType, fields, named)
}

// relabel is rewrite once the order that the message names, if any, has been found.
func (s *orders) relabel(b fix.Builder, session uint16, msgType fix.Type, fields []byte, named *order) fix.Builder {
	naming := namingTag(msgType)
	var replacement []byte
	for tag, value := range fix.Fields(fields) {
		switch {
		case named != nil && tag == naming:
			value = named.clOrdID
		case named != nil && tag == fix.OrderID:
			continue // the recorded venue's, which no other venue knows
		case named != nil && tag == fix.ClOrdID:
			value = s.unique(value)
			replacement = value
		case tag == fix.ClOrdID, tag == fix.ListID && msgType == fix.NewOrderList:
			o := s.begin(scope(session, tag), value)
			value = s.unique(value)
			s.rename(o, scope(session, tag), value)
		}
		b = b.Bytes(tag, value)
	}
	if s.isSplit {
		b = s.place(b, session, msgType, fields, named)
	}
	if named != nil && (msgType == fix.OrderCancelRequest || msgType == fix.ListCancelRequest) {
		s.end(named)
	} else if replacement != nil {
		s.rename(named, session, replacement)
	}
	return b
}

// place notes the symbol and account of new orders, and adds them to a later request that leaves them out,
// so that it counts in its order's windows.
func (s *orders) place(b fix.Builder, session uint16, msgType fix.Type, fields []byte, named *order) fix.Builder {
	if named == nil {
		for o, terms := range s.entered(session, msgType, fields) {
			o.symbol = append(o.symbol[:0], fix.Find(terms, fix.Symbol)...)
			o.account = append(o.account[:0], fix.Find(terms, fix.Account)...)
		}
		return b
	}
	b = complete(b, fields, fix.Symbol, &named.symbol)
	return complete(b, fields, fix.Account, &named.account)
}

// complete adds a field that a request lacks, if it is known. Of an order from before the recording it learns it.
func complete(b fix.Builder, fields []byte, tag fix.Tag, known *[]byte) fix.Builder {
	switch given := fix.Find(fields, tag); {
	case len(*known) == 0:
		*known = append(*known, given...)
	case given == nil:
		b = b.Bytes(tag, *known)
	}
	return b
}

// entered yields the orders that a message has just begun, each with its own part of the message.
func (s *orders) entered(session uint16, msgType fix.Type, fields []byte) iter.Seq2[*order, []byte] {
	return func(yield func(*order, []byte) bool) {
		members := [][]byte{fields}
		if msgType == fix.NewOrderList {
			_, members = fix.Split(fields, fix.ClOrdID)
		}
		for _, terms := range members {
			if o := s.open[hashID(session, fix.Find(terms, fix.ClOrdID))]; o != nil && !yield(o, terms) {
				return
			}
		}
	}
}

// scope keeps the IDs of lists, and those that the venue gives, apart from ClOrdIDs, as if they had sessions of their own.
func scope(session uint16, tag fix.Tag) uint16 {
	switch tag {
	case fix.ListID:
		return session + maxSessions
	case fix.OrderID:
		return session + 2*maxSessions
	default:
		return session
	}
}

// namingTag returns the field by which a message of type t names an earlier order or list, or 0.
func namingTag(t fix.Type) fix.Tag {
	switch t {
	case fix.NewOrderSingle, fix.NewOrderList, fix.NewOrderMultileg:
		return 0
	case fix.OrderStatusRequest:
		return fix.ClOrdID
	case fix.ListCancelRequest:
		return fix.ListID
	default: // a cancel, a replace, or a venue's own type that works like one
		return fix.OrigClOrdID
	}
}

// compose writes a row as a FIX 4.4 message.
func (s *orders) compose(b fix.Builder, session uint16, rec *record, r *table.Row) fix.Builder {
	b = b.Char(fix.MsgType, rec.msgType.name[0])
	var o *order
	if rec.msgType == newOrder {
		o = s.begin(session, r.ID)
	} else {
		if len(r.OrigID) == 0 {
			r.OrigID = r.ID
		}
		o = s.find(session, r.OrigID)
		b = b.Bytes(fix.OrigClOrdID, o.clOrdID)
	}
	clOrdID := s.unique(r.ID)
	o.update(rec.kind, r)

	b = b.Bytes(fix.ClOrdID, clOrdID).Bytes(fix.Symbol, o.symbol).Bytes(fix.Side, o.side)
	b = s.appendTransactTime(b, rec.time).Bytes(fix.OrderQty, o.quantity)
	if rec.msgType == cancel {
		s.end(o)
		return b
	}
	s.rename(o, session, clOrdID)
	if bytes.Equal(o.price, table.AtMarket) {
		return b.Char(fix.OrdType, '1')
	}
	return b.Char(fix.OrdType, '2').Bytes(fix.Price, o.price)
}

// appendTransactTime gives whole seconds, so that it formats a time only once in each.
func (s *orders) appendTransactTime(b fix.Builder, at Time) fix.Builder {
	if second := at - at%timestamp.Second; second != s.second {
		s.second = second
		s.transactTime = s.transactTime[:0].Time(fix.TransactTime, time.Unix(0, int64(second)))
	}
	return append(b, s.transactTime...)
}

// update takes over the terms that r gives, and invents those that nothing has given.
func (o *order) update(k kind, r *table.Row) {
	if k == reduction && len(o.quantity) > 0 {
		before := sheet.Whole(o.quantity)
		by := sheet.Whole(r.Quantity)
		o.quantity = strconv.AppendInt(o.quantity[:0], max(before-by, 1), 10)
	} else {
		o.quantity = term(o.quantity, r.Quantity, "1")
	}
	o.symbol = term(o.symbol, r.Symbol, "SYMBOL")
	o.side = term(o.side, r.Side, "1")
	price := "101" // invented prices never cross, so that the orders rest until they are cancelled
	if bytes.Equal(o.side, table.Buy) {
		price = "99"
	}
	o.price = term(o.price, r.Price, price)
}

// term returns the given value, or else the old one, or else the invented one, in the old one's storage.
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
