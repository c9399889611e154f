package spool

import (
	"bufio"
	"bytes"
	"container/heap"
	"encoding/binary"
	"errors"
	"io"

	"github.com/sluice/sluice/internal/recording/timestamp"
)

// Merge yields a spool's records in order. It opens a run only when that run's time has come, so
// its memory follows the number of runs that overlap.
type Merge struct {
	data    io.ReaderAt
	waiting []run
	open    cursors
}

// Merge starts at the first record.
func (s *Spool) Merge() *Merge {
	if s.file != nil {
		return &Merge{data: s.file, waiting: s.runs}
	}
	return &Merge{data: bytes.NewReader(s.memory), waiting: s.runs}
}

// Next returns a record, whose data is valid until the next call, or io.EOF.
func (m *Merge) Next() (timestamp.Time, []byte, error) {
	if err := m.dropCurrent(); err != nil {
		return 0, nil, err
	}
	for len(m.waiting) > 0 && (len(m.open) == 0 || m.waiting[0].first <= m.open[0].time) {
		const readSize = 16 << 10
		r := m.waiting[0]
		c := &cursor{run: r, in: bufio.NewReaderSize(io.NewSectionReader(m.data, r.offset, r.size), readSize)}
		if err := c.advance(); err != nil {
			return 0, nil, err
		}
		m.waiting = m.waiting[1:]
		heap.Push(&m.open, c)
	}
	if len(m.open) == 0 {
		return 0, nil, io.EOF
	}
	return m.open[0].time, m.open[0].data, nil
}

func (m *Merge) dropCurrent() error {
	if len(m.open) == 0 {
		return nil
	}
	err := m.open[0].advance()
	if errors.Is(err, io.EOF) {
		heap.Pop(&m.open)
		return nil
	}
	if len(m.open) > 1 {
		heap.Fix(&m.open, 0)
	}
	return err
}

// cursor stands on one record of a run.
type cursor struct {
	time timestamp.Time
	data []byte
	run  run
	in   *bufio.Reader
}

func (c *cursor) advance() error {
	header, err := c.in.Peek(headerSize)
	if err != nil {
		return err
	}
	c.time = timestamp.Time(binary.LittleEndian.Uint64(header)) + c.run.shift
	size := headerSize + int(binary.LittleEndian.Uint32(header[8:]))
	if size > c.in.Size() {
		c.in = bufio.NewReaderSize(c.in, 2*size)
	}
	record, err := c.in.Peek(size)
	if err != nil {
		return err
	}
	c.data = record[headerSize:]
	_, err = c.in.Discard(size)
	return err
}

// cursors is a heap with the earliest record on top.
type cursors []*cursor

func (h cursors) Len() int      { return len(h) }
func (h cursors) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)   { *h = append(*h, c.(*cursor)) }

func (h cursors) Less(i, j int) bool {
	if h[i].time != h[j].time {
		return h[i].time < h[j].time
	}
	return h[i].run.offset < h[j].run.offset
}

func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
