package recording

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/profile"
)

// translate is rewrite for a session that speaks a venue's dialect. A message keeps its type and terms, but
// gets the standard's ID fields: its own ClOrdID(11), OrigClOrdID(41) for its order, and ListID(66).
func (s *orders) translate(b fix.Builder, session uint16, p *profile.Profile, rec *record) fix.Builder {
	t := rec.msgType.name
	r := p.Requests[t]
	if r.Does != profile.Cancels {
		return s.translateOne(b, session, p, r, p.Requests.ActsAs(t), rec.payload)
	}
	head, entries := fix.Split(rec.payload, fix.ClOrdID)
	b = append(b, s.standardise(p, head, nil)...)
	for _, entry := range entries {
		b = s.translateOne(b, session, p, r, fix.OrderCancelRequest, entry)
	}
	return b
}

// translateOne takes a message, or an entry of a batch, that does what the standard type actsAs does.
func (s *orders) translateOne(b fix.Builder, session uint16, p *profile.Profile, r profile.Request, actsAs fix.Type, fields []byte) fix.Builder {
	naming := namingTag(actsAs)
	alsoCancels := !r.FailsWithCancel.IsEmpty()
	if alsoCancels {
		naming = fix.OrigClOrdID
	}
	if r.Does == "" || naming == 0 {
		return s.rewrite(b, session, actsAs, s.standardise(p, fields, nil))
	}

	clientTag, venueTag := cmp.Or(r.ClOrdID, naming), cmp.Or(r.OrderID, fix.OrderID)
	named := s.namedBy(session, fix.Find(fields, clientTag), orderID(p, fix.Find(fields, venueTag), fix.Find(fields, fix.Symbol)))
	if named == nil { // it names its order in a way that cannot be followed, as by a label
		b = s.relabel(b, session, actsAs, s.standardise(p, fields, nil), nil)
		if r.NoID {
			b = b.Bytes(fix.ClOrdID, s.unique(nil))
		}
		return b
	}
	standard := s.standardise(p, fields, []fix.Tag{clientTag, venueTag}).Bytes(naming, named.clOrdID)
	if r.NoID {
		standard = standard.Bytes(fix.ClOrdID, RecordedID(named.clOrdID))
	}
	if alsoCancels {
		s.end(named)
		named = nil
	}
	return s.relabel(b, session, actsAs, standard, named)
}

// standardise copies fields without the given ones and the venue's further IDs, and with the standard's way
// to name a list and to cancel all orders. The result is valid until the next call.
func (s *orders) standardise(p *profile.Profile, fields []byte, without []fix.Tag) fix.Builder {
	const allOrders = '7'
	b := s.standard[:0]
	for tag, value := range fix.Fields(fields) {
		switch {
		case slices.Contains(without, tag), slices.Contains(p.IDs.Client, tag):
		case tag == p.IDs.List:
			b = b.Bytes(fix.ListID, value)
		case tag == fix.MassCancelRequestType && string(value) == p.Own.MassCancel.Value(tag):
			b = b.Char(tag, allOrders)
		default:
			b = b.Bytes(tag, value)
		}
	}
	s.standard = b
	return b
}

// orderID returns what tells an OrderID from all the venue's others.
func orderID(p *profile.Profile, id, symbol []byte) []byte {
	if len(id) > 0 && p.IDs.PerSymbol {
		return slices.Concat(symbol, []byte{'/'}, id)
	}
	return id
}

// namedBy returns the order that has one of these IDs, which may be from before the recording, or nil if
// both are empty.
func (s *orders) namedBy(session uint16, clOrdID, orderID []byte) *order {
	byVenue := scope(session, fix.OrderID)
	switch {
	case len(orderID) > 0 && (len(clOrdID) == 0 || s.open[hashID(byVenue, orderID)] != nil):
		return s.find(byVenue, orderID)
	case len(clOrdID) > 0:
		return s.find(session, clOrdID)
	default:
		return nil
	}
}

// acknowledge lets later requests name an order by the ID that the venue has given it.
func (s *orders) acknowledge(o *order, session uint16, orderID []byte) {
	if hash := hashID(scope(session, fix.OrderID), orderID); s.open[hash] == nil {
		s.forget(o, o.atVenue)
		o.atVenue = hash
		s.open[hash] = o
	}
}
