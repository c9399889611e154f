package pacer

import (
	"errors"
	"iter"
	"math"
	"time"

	"github.com/sluice/sluice/gateway/internal/record"
	"github.com/sluice/sluice/internal/deque"
)

var errInconsistent = errors.New("its records contradict each other")

// reader reads the pacer's records, and trusts none: a checksum does not show that they make sense.
type reader struct {
	record.Reader
	now time.Duration
}

func (in *reader) require(holds bool) bool {
	if !holds && in.Err == nil {
		in.Err = errInconsistent
	}
	return in.Err == nil
}

// all yields a table's records up to the first error, each ready to be read.
func (in *reader) all(t record.Table) iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		for id, value := range t.All() {
			if in.Start(value); !in.require(id < 1<<62) || !yield(id, value) {
				return
			}
		}
	}
}

func (in *reader) upTo(most int64) int {
	n := in.Int()
	in.require(n >= 0 && n <= most)
	return int(n)
}

// past reads a time that cannot be later than now.
func (in *reader) past() time.Duration { return min(time.Duration(in.upTo(math.MaxInt64)), in.now) }

// continues numbers an empty queue from n, and checks that n is next in it.
func continues[T any](in *reader, d *deque.Deque[T], n uint64) {
	if d.Len() == 0 {
		d.StartAt(n)
	}
	in.require(n == d.End())
}
