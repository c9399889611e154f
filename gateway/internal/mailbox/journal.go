package mailbox

import (
	"bytes"
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/record"
	"github.com/sluice/sluice/internal/deque"
)

// The records below are a stored format, which docs/journal.md describes.

type tables struct {
	cursors    *record.Cell
	reports    record.Table
	readBack   record.Queue // the same table, or nil if the store has no disk
	first, end uint64       // of the reports that are stored

	numbers   record.Table
	runs      deque.Deque[run]
	savedRuns uint64 // the runs from here on have yet to be written

	buf record.Writer
}

// run gives the MsgSeqNums of reports that were stored before they were sent. To store each of them again
// would take as much room again, which a full disk lacks.
type run struct {
	first, count uint64
	seq          int // of the first
	at           int64
	resent       bool // they were marked PossResend(97)
}

// Open reads back a strategy's mailbox, which is to keep so many bytes of proved reports for resends.
func Open(store record.Store, in *record.Decoder, strategy string, history int, tailLost bool) *Mailbox {
	b := &Mailbox{history: history}
	t := &b.tables
	t.cursors = record.OpenCell(store, "mailbox/"+strategy, in, func() {
		b.cursors = cursors{in.Int(), uint64(in.Int()), uint64(in.Int()), uint64(in.Int()), in.Bool()}
	})
	t.reports = store.Table("mail/" + strategy)
	if disk, ok := store.(record.Disk); ok {
		t.readBack = disk.Queue("mail/" + strategy)
		t.reports = t.readBack
	}
	t.numbers = store.Table("numbers/" + strategy)
	b.restoreReports(in)
	t.first = b.reports.First()
	t.end = b.Posted()
	if in.Require(slices.IsSorted([]uint64{t.first, b.proved, b.sent, t.end, 1 << 62})) {
		b.restoreNumbers(in)
		b.countSent()
	}
	if tailLost || b.attached {
		b.seenBefore = b.Posted()
		b.attached = false
	}
	return b
}

// decode reads a report, whose message stays part of the record.
func decode(in *record.Decoder) report {
	r := report{seq: int(in.Int()), at: in.Int(), bare: in.Bytes()}
	in.Require(bytes.HasPrefix(r.bare, []byte("35=")) && r.bare[len(r.bare)-1] == fix.SOH)
	return r
}

func (b *Mailbox) restoreReports(in *record.Decoder) {
	b.reports.StartAt(b.proved)
	for n := range in.All(b.tables.reports) {
		r := decode(in)
		if b.mustSpill() {
			in.Require(n == b.Posted())
			b.spill.count++
			b.spill.bytes += len(r.bare)
			continue
		}
		record.Continues(in, &b.reports, n)
		r.bare = bytes.Clone(r.bare)
		b.reports.Push(r)
		if n >= b.sent {
			b.waitingBytes += len(r.bare)
		}
	}
}

func (b *Mailbox) restoreNumbers(in *record.Decoder) {
	t := &b.tables
	for id := range in.All(t.numbers) {
		record.Continues(in, &t.runs, id)
		sent := run{first: uint64(in.UpTo(1 << 61)), count: uint64(in.UpTo(1 << 61)), seq: int(in.Int()), at: in.Int(), resent: in.Bool()}
		t.runs.Push(sent)
		for n := max(sent.first, t.first); n < min(sent.first+sent.count, b.sent); n++ {
			r := b.reports.At(n)
			r.seq = sent.seq + int(n-sent.first)
			r.at = sent.at
			if sent.resent {
				r.bare = fix.MarkResent(r.bare)
			}
		}
	}
	t.savedRuns = t.runs.End()
}

func (b *Mailbox) countSent() {
	for n := b.reports.First(); n < b.sent; n++ {
		if size := len(b.reports.At(n).bare); n < b.proved {
			b.provedBytes += size
		} else {
			b.unprovedBytes += size
		}
	}
}

// Save writes what has changed to the journal.
func (b *Mailbox) Save() {
	t := &b.tables
	if !record.Keeps(t.reports) {
		return
	}
	first := b.reports.First()
	for t.end = max(t.end, first); t.end < b.reports.End(); t.end++ {
		t.write(*b.reports.At(t.end))
	}
	for _, bare := range b.spill.latest[b.spill.saved:] {
		t.write(report{bare: bare})
		t.end++
	}
	b.spill.saved = len(b.spill.latest)
	t.saveRuns(first)
	if first != t.first {
		t.first = first
		t.reports.Trim(first)
	}
	t.cursors.Set(t.cursors.Draft().Int(b.epoch).Int(int64(b.proved)).Int(int64(b.sent)).Int(int64(b.seenBefore)).Bool(b.attached))
}

func (t *tables) write(r report) {
	t.buf = t.buf[:0].Int(int64(r.seq)).Int(r.at).Bytes(fix.WithoutPasswords(r.bare))
	t.reports.Put(t.end, t.buf)
}

// saveRuns writes the new runs, and drops those of reports that are all below first.
func (t *tables) saveRuns(first uint64) {
	for ; t.savedRuns < t.runs.End(); t.savedRuns++ {
		r := t.runs.At(t.savedRuns)
		t.buf = t.buf[:0].Int(int64(r.first)).Int(int64(r.count)).Int(int64(r.seq)).Int(r.at).Bool(r.resent)
		t.numbers.Put(t.savedRuns, t.buf)
	}
	oldest := t.runs.First()
	// The last stays, so that the IDs go on from it after a restart.
	for t.runs.Len() > 1 && t.runs.Oldest().first+t.runs.Oldest().count <= first {
		t.runs.Pop()
	}
	if t.runs.First() != oldest {
		t.numbers.Trim(t.runs.First())
	}
}

// noteNumber has the next Save store the MsgSeqNum of a report, if the report was stored without it.
func (b *Mailbox) noteNumber(n uint64) {
	t := &b.tables
	if n >= t.end {
		return
	}
	r := b.reports.At(n)
	next := run{first: n, count: 1, seq: r.seq, at: r.at, resent: n < b.seenBefore}
	if t.savedRuns < t.runs.End() {
		if last := t.runs.At(t.runs.End() - 1); last.leadsTo(next) {
			last.count++
			return
		}
	}
	t.runs.Push(next)
}

func (r *run) leadsTo(next run) bool {
	return next.first == r.first+r.count && next.seq == r.seq+int(r.count) && next.at == r.at && next.resent == r.resent
}
