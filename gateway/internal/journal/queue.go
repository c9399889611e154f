package journal

import (
	"fmt"
	"os"
	"slices"
	"sort"

	"github.com/sluice/sluice/gateway/internal/record"
)

// span is a run of frames in one file. It holds a table's records from an ID up to the next span's.
type span struct {
	first      uint64
	generation int
	inSnapshot bool
	from, to   int64
}

// index finds the records of a queue. It has about one span for each spanSize of the files.
type index struct {
	spans []span
	next  uint64 // while the files are loaded: above every ID so far
}

const spanSize = 64 << 10

// add notes a frame whose first new record is s.first.
func (x *index) add(s span) {
	if len(x.spans) > 0 {
		last := &x.spans[len(x.spans)-1]
		sameFile := last.generation == s.generation && last.inSnapshot == s.inSnapshot
		if sameFile && (s.to-last.from <= spanSize || s.to == last.to) {
			last.to = s.to
			return
		}
	}
	x.spans = append(x.spans, s)
}

// queue is a record.Queue.
type queue struct {
	*table
	index index // under the journal's mu

	inBatch    bool
	batchFirst uint64 // the first ID that the commit under construction puts
}

// Queue returns the named table, with a way to read it back. The first call must precede the first
// commit or come during Reread, unless the table is new.
func (j *Journal) Queue(name string) record.Queue {
	t := j.table(name)
	j.mu.Lock()
	defer j.mu.Unlock()
	q := j.queues[t.number]
	if q == nil {
		q = &queue{table: t}
		if c := j.readable(); c != nil {
			q.index = c.table(t.number).index
		}
		j.queues[t.number] = q
	}
	return q
}

func (q *queue) Put(id uint64, value []byte) {
	q.table.Put(id, value)
	if !q.inBatch {
		q.inBatch = true
		q.batchFirst = id
		q.j.batchQueues = append(q.j.batchQueues, q)
	}
}

// indexBatch notes where the batch's records were written.
func (j *Journal) indexBatch() {
	for _, q := range j.batchQueues {
		q.index.add(span{first: q.batchFirst, generation: j.log.generation, from: j.log.lastFrame, to: j.log.size})
		q.inBatch = false
	}
	j.batchQueues = j.batchQueues[:0]
}

// reindex has the queues read from a new snapshot what it has replaced.
func (j *Journal) reindex(generation int, written map[uint64][]span) {
	for number, q := range j.queues {
		later := slices.DeleteFunc(q.index.spans, func(s span) bool { return s.generation < generation })
		q.index.spans = slices.Concat(written[number], later)
	}
}

func (q *queue) Read(id uint64, each func(value []byte)) error {
	file, s, err := q.locate(id)
	if err != nil {
		return err
	}
	defer file.Close()
	b := make([]byte, s.to-s.from)
	if _, err := file.ReadAt(b, s.from); err != nil {
		return err
	}
	var in record.Reader
	next := id
	for len(b) > 0 {
		f, ok := readFrame(b)
		if !ok {
			return damaged(file.Name(), s.to-int64(len(b)))
		}
		for c := range changes(&in, f) {
			if c.op == opPut && c.table == q.number && c.id == next {
				each(c.value)
				next++
			}
		}
		b = b[f.size():]
	}
	if next == id {
		return damaged(file.Name(), s.from)
	}
	return nil
}

// locate opens the file that holds a record. It does so under the lock, or a compaction might remove it.
func (q *queue) locate(id uint64) (*os.File, span, error) {
	q.j.mu.Lock()
	defer q.j.mu.Unlock()
	spans := q.index.spans
	after := sort.Search(len(spans), func(i int) bool { return spans[i].first > id })
	if after == 0 {
		return nil, span{}, fmt.Errorf("the journal has no record %d in table %d", id, q.number)
	}
	s := spans[after-1]
	path := q.j.dir.log(s.generation)
	if s.inSnapshot {
		path = q.j.dir.snapshot(s.generation)
	}
	file, err := os.Open(path)
	return file, s, err
}
