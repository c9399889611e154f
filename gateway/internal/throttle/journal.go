package throttle

import (
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/record"
)

// The records below are a stored format, which docs/journal.md describes. Windows are not stored, only
// the history that they are built from.

// mostUnprovedStored is far more session messages than a connection lives to leave unproved.
const mostUnprovedStored = 1 << 16

// tables are one session's, with how far they are up to date.
type tables struct {
	sent, proofs, summary, uncounted record.Table
	lease                            *record.Cell

	first, proved, end uint64
	changed            []uint64 // entries below end that are to be written again
	buf                record.Writer
}

func (t *tables) rewrite(n uint64) { t.changed = append(t.changed, n) }

// Save writes what has changed to the journal.
func (s *Session) Save() {
	t := &s.tables
	h := &s.history
	if record.Keeps(t.sent) {
		s.saveEntries()
		s.saveSummary(&h.summary, t.summary)
		s.saveSummary(&h.uncounted.proved, t.uncounted)
		t.lease.Set(t.lease.Draft().Int(int64(h.lease)).Int(int64(min(h.uncounted.unproved.Len(), mostUnprovedStored))))
	}
	t.changed = nil
	h.summary.dropped = nil
	h.uncounted.proved.dropped = nil
}

func (s *Session) saveEntries() {
	t := &s.tables
	h := &s.history
	if first := h.entries.First(); first != t.first {
		t.first = first
		t.sent.Trim(first)
		t.proofs.Trim(first)
	}
	for _, n := range t.changed {
		if n >= t.first {
			s.saveEntry(n)
		}
	}
	for t.end = max(t.end, t.first); t.end < h.entries.End(); t.end++ {
		s.saveEntry(t.end)
	}
	if h.proved != t.proved {
		t.proved = h.proved
		t.buf = t.buf[:0].Int(int64(s.clock.Now()))
		t.proofs.Put(h.proved, t.buf)
	}
}

func (s *Session) saveEntry(n uint64) {
	t := &s.tables
	e := s.history.entries.At(n)
	at := e.at
	if e.missed { // it is written again after its proof, whose time stands in another table
		at = e.sentAt
	}
	t.buf = t.buf[:0].Int(int64(at)).String(nameOf(e.sender)).String(string(e.msgType)).
		String(e.place.Symbol).String(e.place.Account).Int(int64(e.lost)).Bool(e.anchored)
	if e.age > 0 || e.missed {
		t.buf = t.buf.Int(int64(e.age)).Bool(e.missed)
	}
	t.sent.Put(n, t.buf)
}

func nameOf(s *Sender) string {
	if s == nil {
		return ""
	}
	return s.name
}

func (s *Session) saveSummary(m *summary, table record.Table) {
	t := &s.tables
	if len(m.dropped) == 0 && (len(m.periods) == 0 || !m.periods[len(m.periods)-1].unsaved) {
		return
	}
	for _, number := range m.dropped {
		table.Delete(number)
	}
	for _, p := range m.periods {
		if !p.unsaved {
			continue
		}
		p.unsaved = false
		t.buf = t.buf[:0].Int(int64(p.first)).Int(int64(p.last))
		for of, n := range p.counts {
			t.buf = t.buf.String(nameOf(of.sender)).String(string(of.msgType)).
				String(of.place.Symbol).String(of.place.Account).Bool(of.anywhere).Int(int64(n))
		}
		table.Put(p.number, t.buf)
	}
}

// Restore reads back a venue's history, before Configure.
func (s *Session) Restore(store record.Store, in *record.Decoder, venue string) {
	t := &s.tables
	h := &s.history
	t.sent = store.Table("sent/" + venue)
	t.proofs = store.Table("proofs/" + venue)
	t.summary = store.Table("summary/" + venue)
	t.uncounted = store.Table("uncounted/" + venue)
	s.restoreEntries(in)
	t.lease = record.OpenCell(store, "lease/"+venue, in, func() {
		h.lease = in.UpTo(anyNumber)
		if in.More() {
			for range in.UpTo(mostUnprovedStored) {
				h.uncounted.unproved.Push(s.End())
			}
		}
	})
	s.restoreSummary(in, &h.summary, t.summary)
	s.restoreSummary(in, &h.uncounted.proved, t.uncounted)
	t.first = h.entries.First()
	t.proved = h.proved
	t.end = h.entries.End()
	s.sharing.closedAt = in.Now
}

func (s *Session) sender(name []byte) *Sender {
	if i := slices.IndexFunc(s.senders, func(sender *Sender) bool { return sender.name == string(name) }); i >= 0 {
		return s.senders[i]
	}
	return nil
}

func (s *Session) restoreEntries(in *record.Decoder) {
	h := &s.history
	for n := range in.All(s.tables.sent) {
		record.Continues(in, &h.entries, n)
		e := entry{at: in.Past(), sender: s.sender(in.Bytes()), msgType: fix.Type(in.Text()), place: Place{in.Text(), in.Text()}}
		e.sentAt = e.at
		e.lost = int32(in.UpTo(anyNumber))
		e.anchored = in.More() && in.Bool()
		if in.More() {
			e.age = time.Duration(in.UpTo(math.MaxInt64))
		}
		e.missed = in.More() && in.Bool()
		h.entries.Push(e)
	}
	h.proved = h.entries.First()
	for position := range in.All(s.tables.proofs) {
		at := in.Past()
		for ; h.proved < min(position, h.entries.End()); h.proved++ {
			if e := h.entries.At(h.proved); !e.anchored {
				e.at = at
			}
		}
	}
}

func (s *Session) restoreSummary(in *record.Decoder, m *summary, table record.Table) {
	for number := range in.All(table) {
		p := &period{number: number, first: in.Past(), last: in.Past(), counts: map[group]int{}}
		for in.More() {
			of := group{s.sender(in.Bytes()), fix.Type(in.Text()), Place{in.Text(), in.Text()}, in.Bool()}
			p.counts[of] += in.UpTo(math.MaxInt64 >> 22) // times any weight, that cannot overflow
		}
		m.periods = append(m.periods, p)
		m.made = number
	}
}

// LastStored returns when the window of a venue's last stored message began, if it has any.
func LastStored(store record.Store, in *record.Decoder, venue string) (at time.Duration, ok bool) {
	for _, table := range []string{"sent/", "proofs/"} { // the records of both start with a time
		for range in.All(store.Table(table + venue)) {
			at = max(at, in.Past())
			ok = true
		}
	}
	return at, ok
}
