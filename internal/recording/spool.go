package recording

import (
	"bufio"
	"bytes"
	"cmp"
	"container/heap"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// kind says what a record stands for and how its payload is laid out.
type kind uint8

const (
	logged   kind = iota // a bare FIX message
	resent               // no payload
	listed               // a row: a new order, a replace or a cancel
	reduced              // a row: a replace that lowers the order's quantity by the row's
	executed             // a row: a trade of the row's quantity
	ended                // a row: the venue reported the order finished
)

// isEvent reports whether k is an order message. The other kinds only tell which orders are open.
func (k kind) isEvent() bool { return k < executed }

// record is what the spool sorts.
type record struct {
	time    Time
	session uint16
	kind    kind
	msgType orderType
	payload []byte
}

const headerSize = 16

func (r *record) appendTo(b []byte) []byte {
	b = binary.LittleEndian.AppendUint64(b, uint64(r.time))
	b = binary.LittleEndian.AppendUint64(b, uint64(len(r.payload))|uint64(r.session)<<32|uint64(r.kind)<<48|uint64(r.msgType)<<56)
	return append(b, r.payload...)
}

// decodeHeader reads all but the payload, and returns the size of the whole record.
func (r *record) decodeHeader(b []byte) int {
	rest := binary.LittleEndian.Uint64(b[8:])
	r.time, r.session, r.kind, r.msgType = Time(binary.LittleEndian.Uint64(b)), uint16(rest>>32), kind(rest>>48), orderType(rest>>56)
	return headerSize + int(uint32(rest))
}

// runSize is how many bytes of records are sorted in memory at once.
const runSize = 2 << 20

// run is a stretch of records in order of time.
type run struct {
	offset, size int64
	first        Time
	shift        Time // added to each time
}

// spool is an external merge sort, stable for equal times.
type spool struct {
	runs   []run
	memory []byte   // holds the runs while they are small
	file   *os.File // and this once they are not
	size   int64

	pending, sorted []byte
	places          []place
}

// place locates a record in pending.
type place struct {
	time     Time
	from, to int32
}

func (s *spool) add(r *record) error {
	from := len(s.pending)
	s.pending = r.appendTo(s.pending)
	s.places = append(s.places, place{r.time, int32(from), int32(len(s.pending))})
	if len(s.pending) < runSize {
		return nil
	}
	return s.endRun()
}

func (s *spool) endRun() error {
	if len(s.places) == 0 {
		return nil
	}
	data := s.pending
	inOrder := func(a, b place) int {
		if a.time != b.time {
			return cmp.Compare(a.time, b.time)
		}
		return int(a.from - b.from)
	}
	if !slices.IsSortedFunc(s.places, inOrder) {
		slices.SortFunc(s.places, inOrder)
		s.sorted = s.sorted[:0]
		for _, p := range s.places {
			s.sorted = append(s.sorted, s.pending[p.from:p.to]...)
		}
		data = s.sorted
	}
	s.runs = append(s.runs, run{offset: s.size, size: int64(len(data)), first: s.places[0].time})
	s.pending, s.places = s.pending[:0], s.places[:0]
	if err := s.store(data); err != nil {
		return fmt.Errorf("keeping the messages in a temporary file (TMPDIR says where): %w", err)
	}
	return nil
}

func (s *spool) store(data []byte) (err error) {
	if s.size += int64(len(data)); s.size < runSize {
		s.memory = append(s.memory, data...)
		return nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "sluice-recording-"); err != nil {
			return err
		}
		// Without a name, the file is gone however the process ends.
		if err = os.Remove(s.file.Name()); err != nil {
			return err
		}
		data, s.memory = append(s.memory, data...), nil
	}
	_, err = s.file.Write(data)
	return err
}

// seal follows the last endRun. It moves the runs that have no date to the given day.
func (s *spool) seal(midnight Time) {
	s.pending, s.sorted, s.places = nil, nil, nil
	for i := range s.runs {
		if r := &s.runs[i]; !r.first.dated() {
			r.first, r.shift = r.first+midnight, midnight
		}
	}
	slices.SortStableFunc(s.runs, func(a, b run) int { return cmp.Compare(a.first, b.first) })
}

func (s *spool) close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}

// merge yields a spool's records in order. It opens a run only when that run's time has come, so
// its memory follows the number of runs that overlap.
type merge struct {
	data    io.ReaderAt
	waiting []run
	open    cursors
}

func (s *spool) merge() merge {
	if s.file != nil {
		return merge{data: s.file, waiting: s.runs}
	}
	return merge{data: bytes.NewReader(s.memory), waiting: s.runs}
}

// next returns a record that is valid until the next call, or io.EOF.
func (m *merge) next() (*record, error) {
	if len(m.open) > 0 {
		switch err := m.open[0].advance(); {
		case errors.Is(err, io.EOF):
			heap.Pop(&m.open)
		case err != nil:
			return nil, err
		case len(m.open) > 1:
			heap.Fix(&m.open, 0)
		}
	}
	for len(m.waiting) > 0 && (len(m.open) == 0 || m.waiting[0].first <= m.open[0].time) {
		const readSize = 16 << 10
		r := m.waiting[0]
		c := &cursor{run: r, in: bufio.NewReaderSize(io.NewSectionReader(m.data, r.offset, r.size), readSize)}
		if err := c.advance(); err != nil {
			return nil, err
		}
		m.waiting = m.waiting[1:]
		heap.Push(&m.open, c)
	}
	if len(m.open) == 0 {
		return nil, io.EOF
	}
	return &m.open[0].record, nil
}

// cursor stands on one record of a run.
type cursor struct {
	record
	run run
	in  *bufio.Reader
}

func (c *cursor) advance() error {
	header, err := c.in.Peek(headerSize)
	if err != nil {
		return err
	}
	size := c.decodeHeader(header)
	c.time += c.run.shift
	if size > c.in.Size() {
		c.in = bufio.NewReaderSize(c.in, 2*size)
	}
	whole, err := c.in.Peek(size)
	if err != nil {
		return err
	}
	c.payload = whole[headerSize:]
	_, err = c.in.Discard(size)
	return err
}

// cursors is a heap with the earliest record on top.
type cursors []*cursor

func (h cursors) Len() int      { return len(h) }
func (h cursors) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)   { *h = append(*h, c.(*cursor)) }

func (h cursors) Less(i, j int) bool {
	return h[i].time < h[j].time || h[i].time == h[j].time && h[i].run.offset < h[j].run.offset
}

func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
