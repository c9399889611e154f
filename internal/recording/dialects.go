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
		b = s.rewrite(b, session, actsAs, s.standardise(p, fields, nil))
		s.noteAliases(session, p, actsAs, fields)
		return b
	}

	clientTag, venueTag := cmp.Or(r.ClOrdID, naming), cmp.Or(r.OrderID, fix.OrderID)
	named := s.namedBy(session, fix.Find(fields, clientTag), orderID(p, fix.Find(fields, venueTag), fix.Find(fields, fix.Symbol)))
	if named == nil && !alsoCancels {
		named = s.namedByAlias(session, p, fields)
	}
	if named == nil { // it names its order in a way that cannot be followed, as by the venue's ID of a list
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

// noteAliases lets later requests name the orders that a message has begun by their label, or by their list.
// A list stands for its last order, which is the last to work.
func (s *orders) noteAliases(session uint16, p *profile.Profile, actsAs fix.Type, fields []byte) {
	tag := p.IDs.Label
	if actsAs == fix.NewOrderList && p.IDs.OrigList != 0 {
		tag = p.IDs.List
	}
	if tag == 0 || namingTag(actsAs) != 0 {
		return
	}
	for o, terms := range s.entered(session, actsAs, fields) {
		alias := fix.Find(terms, tag)
		if tag == p.IDs.List {
			alias = fix.Find(fields, tag)
		}
		if len(alias) > 0 {
			o.alias = hashAlias(session, alias, terms)
			s.open[o.alias] = o
		}
	}
}

// namedByAlias returns the order that a request names by its label or its list, which may be from before the
// recording, or nil if it has neither.
func (s *orders) namedByAlias(session uint16, p *profile.Profile, fields []byte) *order {
	for _, tag := range []fix.Tag{p.IDs.Label, p.IDs.OrigList} {
		alias := fix.Find(fields, tag)
		if len(alias) == 0 {
			continue
		}
		hash := hashAlias(session, alias, fields)
		if s.open[hash] == nil {
			o := s.begin(aliasScope(session), alias)
			o.alias = hash
			s.open[hash] = o
		}
		return s.open[hash]
	}
	return nil
}

// hashAlias takes the symbol too, since clients use one label on several.
func hashAlias(session uint16, alias, terms []byte) idHash {
	return hashID(aliasScope(session), slices.Concat(fix.Find(terms, fix.Symbol), []byte{fix.SOH}, alias))
}

// aliasScope is beyond all that scope returns.
func aliasScope(session uint16) uint16 { return session + 3*maxSessions }

// acknowledge lets later requests name an order by the ID that the venue has given it.
func (s *orders) acknowledge(o *order, session uint16, orderID []byte) {
	if hash := hashID(scope(session, fix.OrderID), orderID); s.open[hash] == nil {
		s.forget(o, o.atVenue)
		o.atVenue = hash
		s.open[hash] = o
	}
}
