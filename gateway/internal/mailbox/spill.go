package mailbox

import (
	"bytes"
	"cmp"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/record"
)

// memoryBytes of waiting reports are held in memory. The rest are read back from the journal in their turn.
const memoryBytes = 1 << 20

// spill is the waiting reports that follow those in memory.
type spill struct {
	count  uint64
	bytes  int
	latest [][]byte // the last of them, until the journal has them
	saved  int      // how many of latest are in the commit that is being made
}

func (b *Mailbox) mustSpill() bool {
	return b.spill.count > 0 || b.waitingBytes > memoryBytes && b.tables.readBack != nil
}

func (s *spill) add(bare []byte) {
	bare = fix.WithoutPasswords(bare) // as it will be read back
	s.latest = append(s.latest, bare)
	s.count++
	s.bytes += len(bare)
}

// Committed notes that the journal has all that Save gave it.
func (b *Mailbox) Committed() {
	s := &b.spill
	if s.saved > 0 {
		s.latest = append([][]byte(nil), s.latest[s.saved:]...)
		s.saved = 0
	}
}

// refill brings the next spilled reports into memory.
func (b *Mailbox) refill() error {
	s := &b.spill
	take := func(bare []byte) {
		s.count--
		s.bytes -= len(bare)
		b.hold(bare)
	}
	if s.count == uint64(len(s.latest)) { // none is on disk alone
		for _, bare := range s.latest {
			take(bare)
		}
		*s = spill{}
		return nil
	}
	var in record.Decoder
	err := b.tables.readBack.Read(b.reports.End(), func(value []byte) {
		if s.count > uint64(len(s.latest)) {
			in.Start(value)
			take(bytes.Clone(decode(&in).bare))
		}
	})
	return cmp.Or(err, in.Err)
}
