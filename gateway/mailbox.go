package gateway

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/journal"
	"github.com/sluice/sluice/gateway/internal/record"
	"github.com/sluice/sluice/internal/deque"
	"github.com/sluice/sluice/internal/session"
)

const (
	// historyBytes of reports that are known to have arrived are kept for resends, shared among the
	// strategies.
	historyBytes, leastHistoryBytes = 16 << 20, 128 << 10
	// unprovedBytes bounds what is kept for a strategy that reads but never answers a TestRequest.
	// It is more than the sockets' buffers hold.
	unprovedBytes = 24 << 20
	// backlogBytes of unsent reports make the gateway stop taking a strategy's requests.
	backlogBytes = 32 << 20
	// overflowBytes of them make it stop reading the venue, which then has to keep the rest. That
	// holds up the venue's other strategies, so it is the last resort before running out of memory.
	overflowBytes = 256 << 20
)

// mailbox holds a strategy's reports until the strategy has proved that it got them, whatever
// happens to its connection or its sequence numbers. In order it holds: letters that were proved,
// kept for resends; letters that were sent; and letters that wait.
type mailbox struct {
	letters deque.Deque[letter]
	cursors
	history                                  int // bytes of proved letters to keep
	provedBytes, unprovedBytes, waitingBytes int

	state, table record.Table
	saved        cursors
	savedFirst   uint64
	savedEnd     uint64
	w            record.Writer
}

type cursors struct {
	epoch        int64 // of the session that numbered the letters
	proved, sent uint64
	seenBefore   uint64 // the strategy may already have the letters below this
	attached     bool   // an embedded strategy may be ahead of what is saved
}

type letter struct {
	bare []byte
	seq  int
	at   int64 // Unix nanoseconds
}

func (b *mailbox) open(j *journal.Journal, name string, history int) error {
	b.state, b.table, b.history = j.Table("mailbox/"+name), j.Table("mail/"+name), history
	var in record.Reader
	for _, value := range b.state.All() {
		b.cursors = cursors{in.Start(value).Int(), uint64(in.Int()), uint64(in.Int()), uint64(in.Int()), in.Bool()}
	}
	b.saved = b.cursors
	b.letters.StartAt(b.proved)
	sound := true
	for n, value := range b.table.All() {
		if b.letters.Len() == 0 {
			b.letters.StartAt(n)
		}
		l := letter{seq: int(in.Start(value).Int()), at: in.Int(), bare: bytes.Clone(in.Bytes())}
		sound = sound && n == b.letters.End() && isBare(l.bare)
		b.letters.Push(l)
		switch {
		case n < b.proved:
			b.provedBytes += len(l.bare)
		case n < b.sent:
			b.unprovedBytes += len(l.bare)
		default:
			b.waitingBytes += len(l.bare)
		}
	}
	b.savedFirst, b.savedEnd = b.letters.First(), b.letters.End()
	if !sound || !slices.IsSorted([]uint64{b.savedFirst, b.proved, b.sent, b.savedEnd, 1 << 62}) {
		return cmp.Or(in.Err, fmt.Errorf("the stored reports of %s contradict each other", name))
	}
	if j.TailLost() || b.attached {
		b.seenBefore, b.attached = b.letters.End(), false
	}
	return in.Err
}

func isBare(message []byte) bool {
	return bytes.HasPrefix(message, []byte("35=")) && message[len(message)-1] == fix.SOH
}

func (b *mailbox) post(bare []byte) {
	b.letters.Push(letter{bare: bytes.Clone(bare)})
	b.waitingBytes += len(bare)
}

func (b *mailbox) waiting() int { return int(b.letters.End() - b.sent) }

func (b *mailbox) isFull() bool { return b.waitingBytes > backlogBytes }

// next returns the oldest letter that waits.
func (b *mailbox) next() []byte {
	l := b.letters.At(b.sent)
	if b.sent < b.seenBefore {
		b.waitingBytes -= len(l.bare)
		l.bare = fix.MarkResent(l.bare)
		b.waitingBytes += len(l.bare)
	}
	return l.bare
}

// markSent notes that next has left. An embedded strategy's letters have no number.
func (b *mailbox) markSent(seq int, at time.Time) {
	l := b.letters.At(b.sent)
	if l.seq, l.at = seq, at.UnixNano(); seq != 0 && b.sent < b.savedEnd {
		b.write(b.sent)
	}
	b.sent++
	b.waitingBytes -= len(l.bare)
	for b.unprovedBytes += len(l.bare); b.unprovedBytes > unprovedBytes; {
		b.prove(b.proved + 1)
	}
}

func (b *mailbox) prove(end uint64) {
	for ; b.proved < end; b.proved++ {
		size := len(b.letters.At(b.proved).bare)
		b.unprovedBytes -= size
		b.provedBytes += size
	}
	b.trim(b.history)
}

func (b *mailbox) trim(keep int) {
	for b.provedBytes > keep {
		b.provedBytes -= len(b.letters.Pop().bare)
	}
}

// rewind makes the letters that are not proved wait again, since nobody can ask for them by number.
func (b *mailbox) rewind(epoch int64) {
	b.trim(0)
	b.epoch, b.seenBefore, b.sent = epoch, max(b.seenBefore, b.sent), b.proved
	b.waitingBytes, b.unprovedBytes = b.waitingBytes+b.unprovedBytes, 0
}

// between returns the letters whose sequence numbers lie in a range.
func (b *mailbox) between(from, to int) (found []session.Stored) {
	first := b.letters.First()
	n := first + uint64(sort.Search(int(b.sent-first), func(i int) bool { return b.letters.At(first+uint64(i)).seq >= from }))
	for ; n < b.sent && b.letters.At(n).seq <= to; n++ {
		l := b.letters.At(n)
		found = append(found, session.Stored{Seq: l.seq, At: time.Unix(0, l.at), Bare: l.bare})
	}
	return found
}

// save journals what has changed.
func (b *mailbox) save() {
	first := b.letters.First()
	for b.savedEnd = max(b.savedEnd, first); b.savedEnd < b.letters.End(); b.savedEnd++ {
		b.write(b.savedEnd)
	}
	if first != b.savedFirst {
		b.savedFirst = first
		b.table.Trim(first)
	}
	if b.cursors != b.saved {
		b.saved = b.cursors
		b.w = b.w[:0].Int(b.epoch).Int(int64(b.proved)).Int(int64(b.sent)).Int(int64(b.seenBefore)).Bool(b.attached)
		b.state.Put(0, b.w)
	}
}

func (b *mailbox) write(n uint64) {
	l := b.letters.At(n)
	b.w = b.w[:0].Int(int64(l.seq)).Int(l.at).Bytes(fix.WithoutPasswords(l.bare))
	b.table.Put(n, b.w)
}
