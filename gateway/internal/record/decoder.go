package record

import (
	"errors"
	"iter"
	"math"
	"time"

	"github.com/sluice/sluice/internal/deque"
)

// ErrInconsistent means that records are well formed, but cannot have been written by a gateway.
var ErrInconsistent = errors.New("its records contradict each other")

// Decoder reads tables back at a start. It trusts no record: a checksum does not show that it makes sense.
type Decoder struct {
	Reader
	Now time.Duration // the time of the start
}

// Require records an error unless a condition holds, and reports whether all is well so far.
func (in *Decoder) Require(holds bool) bool {
	if !holds && in.Err == nil {
		in.Err = ErrInconsistent
	}
	return in.Err == nil
}

// All yields a table's records up to the first error, each ready to be read.
func (in *Decoder) All(t Table) iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		for id, value := range t.All() {
			in.Start(value)
			if !in.Require(id < 1<<62) || !yield(id, value) {
				return
			}
		}
	}
}

// UpTo reads a number that must lie between 0 and most.
func (in *Decoder) UpTo(most int64) int {
	n := in.Int()
	in.Require(n >= 0 && n <= most)
	return int(n)
}

// Past reads a time that cannot be later than the start.
func (in *Decoder) Past() time.Duration { return min(time.Duration(in.UpTo(math.MaxInt64)), in.Now) }

// Continues requires id to be the next number of a queue that is being read back. An empty queue
// starts there.
func Continues[T any](in *Decoder, d *deque.Deque[T], id uint64) {
	if d.Len() == 0 {
		d.StartAt(id)
	}
	in.Require(id == d.End())
}
