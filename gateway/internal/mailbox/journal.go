package mailbox

import (
	"bytes"
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/record"
)

// The records below are a stored format, which docs/journal.md describes.

type tables struct {
	cursors    *record.Cell
	reports    record.Table
	first, end uint64 // of the reports that are stored
	buf        record.Writer
}

// Open reads back a strategy's mailbox, which is to keep so many bytes of proved reports for resends.
func Open(store record.Store, in *record.Decoder, strategy string, history int, tailLost bool) *Mailbox {
	b := &Mailbox{history: history}
	t := &b.tables
	t.cursors = record.OpenCell(store, "mailbox/"+strategy, in, func() {
		b.cursors = cursors{in.Int(), uint64(in.Int()), uint64(in.Int()), uint64(in.Int()), in.Bool()}
	})
	t.reports = store.Table("mail/" + strategy)
	b.reports.StartAt(b.proved)
	for n := range in.All(t.reports) {
		record.Continues(in, &b.reports, n)
		r := report{seq: int(in.Int()), at: in.Int(), bare: bytes.Clone(in.Bytes())}
		in.Require(bytes.HasPrefix(r.bare, []byte("35=")) && r.bare[len(r.bare)-1] == fix.SOH)
		b.reports.Push(r)
		switch {
		case n < b.proved:
			b.provedBytes += len(r.bare)
		case n < b.sent:
			b.unprovedBytes += len(r.bare)
		default:
			b.waitingBytes += len(r.bare)
		}
	}
	t.first = b.reports.First()
	t.end = b.reports.End()
	in.Require(slices.IsSorted([]uint64{t.first, b.proved, b.sent, t.end, 1 << 62}))
	if tailLost || b.attached {
		b.seenBefore = b.reports.End()
		b.attached = false
	}
	return b
}

// Save writes what has changed to the journal.
func (b *Mailbox) Save() {
	t := &b.tables
	if !record.Keeps(t.reports) {
		return
	}
	first := b.reports.First()
	for t.end = max(t.end, first); t.end < b.reports.End(); t.end++ {
		b.write(t.end)
	}
	if first != t.first {
		t.first = first
		t.reports.Trim(first)
	}
	t.cursors.Set(t.cursors.Draft().Int(b.epoch).Int(int64(b.proved)).Int(int64(b.sent)).Int(int64(b.seenBefore)).Bool(b.attached))
}

// rewrite stores a report again, if Save has already stored it.
func (b *Mailbox) rewrite(n uint64) {
	if n < b.tables.end {
		b.write(n)
	}
}

func (b *Mailbox) write(n uint64) {
	t, r := &b.tables, b.reports.At(n)
	t.buf = t.buf[:0].Int(int64(r.seq)).Int(r.at).Bytes(fix.WithoutPasswords(r.bare))
	t.reports.Put(n, t.buf)
}
