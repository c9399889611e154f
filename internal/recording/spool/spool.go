// Package spool sorts more records by time than memory should hold. It is an external merge sort:
// records are sorted in runs, the runs go to a temporary file once they outgrow a small buffer, and
// a [Merge] reads them back in order. Records with equal times keep their order.
package spool

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"slices"

	"github.com/sluice/sluice/internal/recording/timestamp"
)

const (
	runSize    = 2 << 20 // bytes of records that are sorted in memory at once
	headerSize = 8 + 4   // a record's time, and the length of its data
)

// Spool takes records until Seal, and can then be merged any number of times. The zero value is empty.
type Spool struct {
	runs   []run
	memory []byte   // holds the runs while they are small
	file   *os.File // and this once they are not
	size   int64

	pending []byte // the run being filled
	places  []place
	sorted  []byte
}

// run is a stretch of records in order of time. Either all of them have a date, or none.
type run struct {
	offset, size int64
	first        timestamp.Time
	shift        timestamp.Time // added to each time
}

// place locates a record in the pending run.
type place struct {
	time     timestamp.Time
	from, to int32
}

// Add stores a record, whose data is head followed by body.
func (s *Spool) Add(t timestamp.Time, head, body []byte) error {
	if len(s.pending) >= runSize || len(s.places) > 0 && s.places[0].time.Dated() != t.Dated() {
		if err := s.endRun(); err != nil {
			return err
		}
	}
	from := len(s.pending)
	b := binary.LittleEndian.AppendUint64(s.pending, uint64(t))
	b = binary.LittleEndian.AppendUint32(b, uint32(len(head)+len(body)))
	b = append(b, head...)
	b = append(b, body...)
	s.pending = b
	s.places = append(s.places, place{t, int32(from), int32(len(s.pending))})
	return nil
}

func (s *Spool) endRun() error {
	if len(s.places) == 0 {
		return nil
	}
	data := s.sortPending()
	s.runs = append(s.runs, run{offset: s.size, size: int64(len(data)), first: s.places[0].time})
	s.pending = s.pending[:0]
	s.places = s.places[:0]
	if err := s.store(data); err != nil {
		return fmt.Errorf("keeping the messages in a temporary file (TMPDIR says where): %w", err)
	}
	return nil
}

func (s *Spool) sortPending() []byte {
	inOrder := func(a, b place) int {
		if a.time != b.time {
			return cmp.Compare(a.time, b.time)
		}
		return int(a.from - b.from)
	}
	if slices.IsSortedFunc(s.places, inOrder) {
		return s.pending
	}
	slices.SortFunc(s.places, inOrder)
	s.sorted = s.sorted[:0]
	for _, p := range s.places {
		s.sorted = append(s.sorted, s.pending[p.from:p.to]...)
	}
	return s.sorted
}

func (s *Spool) store(data []byte) error {
	s.size += int64(len(data))
	if s.size < runSize {
		s.memory = append(s.memory, data...)
		return nil
	}
	if s.file == nil {
		if err := s.moveToFile(); err != nil {
			return err
		}
	}
	_, err := s.file.Write(data)
	return err
}

func (s *Spool) moveToFile() (err error) {
	s.file, err = os.CreateTemp("", "sluice-recording-")
	if err != nil {
		return err
	}
	// Without a name, the file is gone however the process ends.
	if err := os.Remove(s.file.Name()); err != nil {
		return err
	}
	_, err = s.file.Write(s.memory)
	s.memory = nil
	return err
}

// Seal follows the last Add. It moves the records that have no date to the day that starts at midnight.
func (s *Spool) Seal(midnight timestamp.Time) error {
	if err := s.endRun(); err != nil {
		return err
	}
	*s = Spool{runs: s.runs, memory: s.memory, file: s.file} // lets go of the buffers
	for i := range s.runs {
		if r := &s.runs[i]; !r.first.Dated() {
			r.first += midnight
			r.shift = midnight
		}
	}
	slices.SortStableFunc(s.runs, func(a, b run) int { return cmp.Compare(a.first, b.first) })
	return nil
}

// Close removes the temporary file, if there is one.
func (s *Spool) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}
