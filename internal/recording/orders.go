package recording

import (
	"bytes"
	"maps"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/profile"
	"github.com/sluice/sluice/internal/recording/sheet"
	"github.com/sluice/sluice/internal/recording/table"
)

// suffixMark separates a recorded ID from the serial number that makes it unique.
const suffixMark = '~'

// RecordedID returns the ID that the recording had for a ClOrdID in an Event's Message.
func RecordedID(clOrdID []byte) []byte {
	if i := bytes.LastIndexByte(clOrdID, suffixMark); i >= 0 {
		return clOrdID[:i]
	}
	return clOrdID
}

// maxOpenIDs bounds the IDs remembered, for flow that never shows its orders ending.
const maxOpenIDs = 1 << 19

// idHash stands for a recorded ID within its scope, which is a session. Unlike a string, it costs no allocation.
type idHash uint64

func hashID(scope uint16, id []byte) idHash { return idHash(xxhash.Sum64(id) + uint64(scope)) }

// order is an order that is open as far as the recording has told.
type order struct {
	// Clients name an order by its latest ID, by the one before if the venue refused a replace, or
	// always by its first.
	first, previous, latest idHash
	atVenue                 idHash // its OrderID, where a dialect needs that
	alias                   idHash // its label or its list's ID, likewise

	clOrdID []byte // the latest, with its suffix
	serial  int64  // when that was made

	symbol, account, side, quantity, price []byte
	filled                                 int64
}

// orders follows the open orders, and writes messages whose IDs are unique and form chains.
type orders struct {
	open   map[idHash]*order
	spare  []*order
	serial int64
	newID  []byte // the one made last

	profiles []*profile.Profile // by session; nil for the standard
	standard fix.Builder        // see standardise
	isSplit  bool               // some limit is by symbol or account

	second       Time
	transactTime fix.Builder // the field for that second
}

func newOrders(r *Recording) orders {
	s := orders{open: map[idHash]*order{}, second: -1, isSplit: r.Options.splitsLimits()}
	for _, session := range r.Sessions {
		s.profiles = append(s.profiles, r.Options.profileOf(session))
	}
	return s
}

// apply takes the next record into account, and appends its message if it has one.
func (s *orders) apply(b fix.Builder, session uint16, rec *record) fix.Builder {
	switch {
	case len(rec.payload) == 0 || rec.kind == resend:
		return append(b, rec.payload...)
	case rec.kind == logged && s.profiles[session] != nil:
		return s.translate(b, session, s.profiles[session], rec)
	case rec.kind == logged:
		return s.rewrite(b, session, rec.msgType.name, rec.payload)
	}
	var r table.Row
	decodeRow(rec.payload, &r)
	if rec.kind.isMessage() {
		return s.compose(b, session, rec, &r)
	}
	switch o := s.open[hashID(session, r.ID)]; {
	case o == nil:
	case rec.kind == acknowledgement:
		s.acknowledge(o, session, r.OrigID)
	case rec.kind == finish || o.fill(r.Quantity):
		s.end(o)
	}
	return b
}

// fill counts a trade, and reports whether nothing is left.
func (o *order) fill(size []byte) bool {
	o.filled += sheet.Whole(size)
	return o.filled >= sheet.Whole(o.quantity)
}

// begin opens an order. It is known under the suffix 0, as one from before the recording is,
// until it is renamed.
func (s *orders) begin(scope uint16, id []byte) *order {
	if len(s.open) >= maxOpenIDs {
		maps.DeleteFunc(s.open, func(_ idHash, o *order) bool { return o.serial < s.serial-maxOpenIDs/4 })
	}
	s.serial++
	hash := hashID(scope, id)
	o := s.recycle()
	*o = order{
		first:    hash,
		previous: hash,
		latest:   hash,
		clOrdID:  appendID(o.clOrdID[:0], id, 0),
		serial:   s.serial,
		symbol:   o.symbol[:0],
		account:  o.account[:0],
		side:     o.side[:0],
		quantity: o.quantity[:0],
		price:    o.price[:0],
	}
	s.open[hash] = o
	return o
}

func (s *orders) recycle() *order {
	last := len(s.spare) - 1
	if last < 0 {
		return new(order)
	}
	o := s.spare[last]
	s.spare = s.spare[:last]
	return o
}

// find returns the order that id names, which may be from before the recording.
func (s *orders) find(scope uint16, id []byte) *order {
	if o := s.open[hashID(scope, id)]; o != nil {
		return o
	}
	return s.begin(scope, id)
}

// unique returns id with a suffix of its own. The result is valid until the next call.
func (s *orders) unique(id []byte) []byte {
	s.serial++
	s.newID = appendID(s.newID[:0], id, s.serial)
	return s.newID
}

func appendID(b, id []byte, serial int64) []byte {
	b = append(b, id...)
	b = append(b, suffixMark)
	return strconv.AppendInt(b, serial, 36)
}

// rename gives o its next ID, which came from unique.
func (s *orders) rename(o *order, scope uint16, clOrdID []byte) {
	if hash := hashID(scope, RecordedID(clOrdID)); hash != o.latest {
		if o.previous != o.first {
			s.forget(o, o.previous)
		}
		o.previous = o.latest
		o.latest = hash
		s.open[hash] = o
	}
	o.clOrdID = append(o.clOrdID[:0], clOrdID...)
	o.serial = s.serial
}

func (s *orders) end(o *order) {
	s.forget(o, o.first)
	if o.latest != o.first || o.previous != o.first {
		s.forget(o, o.previous)
		s.forget(o, o.latest)
	}
	if o.atVenue != 0 {
		s.forget(o, o.atVenue)
	}
	if o.alias != 0 {
		s.forget(o, o.alias)
	}
	s.spare = append(s.spare, o)
}

// forget drops one of o's IDs, unless a later order has taken it.
func (s *orders) forget(o *order, id idHash) {
	if s.open[id] == o {
		delete(s.open, id)
	}
}
