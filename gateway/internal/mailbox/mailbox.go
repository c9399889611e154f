// Package mailbox holds a strategy's reports until the strategy has proved that it got them, whatever
// happens to its connection or its sequence numbers.
package mailbox

import (
	"bytes"
	"sort"
	"sync"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/deque"
)

const (
	// unprovedBytes may be sent ahead of the strategy's receipts. They stay in memory, for resends. It is more
	// than the sockets' buffers hold, so it does not slow a strategy that answers.
	unprovedBytes = 24 << 20
	// backlogBytes of unsent reports make a mailbox full.
	backlogBytes = 32 << 20
)

// Mailbox holds, in order: reports that were proved, kept for resends; reports that were sent; and
// reports that wait, all but the first of which are on disk alone. Only Between may be called beside its other methods.
type Mailbox struct {
	// mu guards what Between reads. The engine calls that under its own locks, so nothing else is done under mu.
	mu      sync.Mutex
	reports deque.Deque[report]
	cursors

	history                                  int // bytes of proved reports to keep
	provedBytes, unprovedBytes, waitingBytes int // in memory
	spill                                    spill
	tables                                   tables
}

type cursors struct {
	epoch        int64 // of the session that numbered the reports
	proved, sent uint64
	seenBefore   uint64 // the strategy may already have the reports below this
	attached     bool   // an embedded strategy may be ahead of what is saved
}

type report struct {
	bare []byte
	seq  int
	at   int64 // of the send, in Unix nanoseconds
}

// Post adds a copy of a bare message.
func (b *Mailbox) Post(bare []byte) {
	bare = bytes.Clone(bare)
	if b.mustSpill() {
		b.spill.add(bare)
	} else {
		b.hold(bare)
	}
}

// hold adds a waiting report to those in memory.
func (b *Mailbox) hold(bare []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reports.Push(report{bare: bare})
	b.waitingBytes += len(bare)
}

// Posted returns how many reports there have ever been, and so the number of the next.
func (b *Mailbox) Posted() uint64 { return b.reports.End() + b.spill.count }

// Sent returns the number of the first report that waits.
func (b *Mailbox) Sent() uint64 { return b.sent }

// Waiting returns how many reports have not been sent.
func (b *Mailbox) Waiting() int { return int(b.Posted() - b.sent) }

// WaitingBytes returns their size.
func (b *Mailbox) WaitingBytes() int { return b.waitingBytes + b.spill.bytes }

// UnprovedBytes returns the size of those that were sent, and may not have arrived.
func (b *Mailbox) UnprovedBytes() int { return b.unprovedBytes }

// AwaitsReceipt reports whether so much is unproved that no more should be sent.
func (b *Mailbox) AwaitsReceipt() bool { return b.unprovedBytes >= unprovedBytes }

// IsFull reports whether the strategy is far behind.
func (b *Mailbox) IsFull() bool { return b.WaitingBytes() > backlogBytes }

// Next returns the oldest report that waits, which must exist. It fails if the disk cannot be read.
func (b *Mailbox) Next() ([]byte, error) {
	if b.sent == b.reports.End() {
		if err := b.refill(); err != nil {
			return nil, err
		}
	}
	r := b.reports.At(b.sent)
	if b.sent < b.seenBefore {
		b.waitingBytes -= len(r.bare)
		r.bare = fix.MarkResent(r.bare)
		b.waitingBytes += len(r.bare)
	}
	return r.bare, nil
}

// MarkSent notes that Next has left. An embedded strategy's reports have no MsgSeqNum.
func (b *Mailbox) MarkSent(seq int, at time.Time) {
	b.mu.Lock()
	r := b.reports.At(b.sent)
	r.seq = seq
	r.at = at.UnixNano()
	b.sent++
	b.mu.Unlock()
	if seq != 0 {
		b.noteNumber(b.sent - 1)
	}
	b.waitingBytes -= len(r.bare)
	b.unprovedBytes += len(r.bare)
}

// Prove notes that the strategy has the reports below a number.
func (b *Mailbox) Prove(end uint64) {
	for ; b.proved < end; b.proved++ {
		size := len(b.reports.At(b.proved).bare)
		b.unprovedBytes -= size
		b.provedBytes += size
	}
	b.trim(b.history)
}

func (b *Mailbox) trim(keep int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.provedBytes > keep {
		b.provedBytes -= len(b.reports.Pop().bare)
	}
}

// Renumber notes the epoch of the strategy's sequence numbers. If it is new, nobody can ask by number for
// the reports that are not proved, so they wait again.
func (b *Mailbox) Renumber(epoch int64) (isNew bool) {
	if epoch == b.epoch {
		return false
	}
	b.epoch = epoch
	b.rewind()
	return true
}

func (b *Mailbox) rewind() {
	b.trim(0)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.seenBefore = max(b.seenBefore, b.sent)
	b.sent = b.proved
	b.waitingBytes += b.unprovedBytes
	b.unprovedBytes = 0
}

// Attach notes that an embedded strategy takes the reports from now on.
func (b *Mailbox) Attach() {
	b.epoch = 0
	b.rewind()
	b.attached = true
}

// Detach notes that it has handled all that it took, and is gone.
func (b *Mailbox) Detach() {
	b.Prove(b.sent)
	b.attached = false
}

// Stored is a report that was sent.
type Stored struct {
	Seq  int
	At   time.Time
	Bare []byte
}

// Between returns the reports whose sequence numbers lie in a range, for a resend.
func (b *Mailbox) Between(from, to int) (found []Stored) {
	b.mu.Lock()
	defer b.mu.Unlock()
	first := b.reports.First()
	skipped := sort.Search(int(b.sent-first), func(i int) bool { return b.reports.At(first+uint64(i)).seq >= from })
	for n := first + uint64(skipped); n < b.sent && b.reports.At(n).seq <= to; n++ {
		r := b.reports.At(n)
		found = append(found, Stored{r.seq, time.Unix(0, r.at), r.bare})
	}
	return found
}
