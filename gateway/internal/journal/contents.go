package journal

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/gateway/internal/record"
)

// contents is a snapshot with the logs that follow it, mapped into memory and indexed by table.
type contents struct {
	files    [][]byte
	tables   map[uint64]*tableContents
	now      time.Duration
	closed   bool // the last frame says so
	outdated bool // a file is of an earlier version
	in       record.Reader
	resident int // about how much of the files has been read since they were last let go

	written      int64 // by writeTo
	first        int   // the generation of the snapshot and the first log
	snapshotSize int64
	earlierLogs  int64 // bytes in all logs but the last
}

type tableContents struct {
	snapshot []frame // sorted by id
	updates  updates
	index    index
}

func (c *contents) table(number uint64) *tableContents {
	t := c.tables[number]
	if t == nil {
		t = new(tableContents)
		c.tables[number] = t
	}
	return t
}

// latest bounds the journal's clock far below where sums of times would overflow.
const latest = 100 * 365 * 24 * time.Hour

// open maps a file and checks its header.
func (c *contents) open(path string) ([]byte, error) {
	file, err := mapFile(path)
	if err != nil {
		return nil, err
	}
	c.files = append(c.files, file)
	version, err := readHeader(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	c.outdated = c.outdated || version < Version
	return file, nil
}

func (c *contents) readSnapshot(path string) error {
	file, err := c.open(path)
	if err != nil {
		return err
	}
	complete := false
	c.snapshotSize, err = c.readFrames(path, file, func(f frame, from, to int64) {
		for first := range changes(&c.in, f) {
			complete = first.closes()
			if !complete {
				t := c.table(first.table) // a snapshot's frame holds one table
				t.snapshot = append(t.snapshot, f)
				t.index.add(span{first: first.id, generation: c.first, inSnapshot: true, from: from, to: to})
			}
			break
		}
	})
	if err == nil && (c.snapshotSize < int64(len(file)) || !complete) {
		return damaged(path, c.snapshotSize)
	}
	for _, t := range c.tables {
		for ch := range changes(&c.in, t.snapshot[len(t.snapshot)-1]) {
			t.index.next = ch.id + 1
		}
		t.updates.inSnapshot = t.index.next
	}
	return err
}

// readLog adds the commits of the file that was opened last, and returns how much of it is sound.
func (c *contents) readLog(path string, file []byte, generation int) (sound int64, err error) {
	return c.readFrames(path, file, func(f frame, from, to int64) {
		for ch := range changes(&c.in, f) {
			if ch.statesLength() {
				continue
			}
			c.closed = ch.closes()
			t := c.table(ch.table)
			c.apply(t, ch, file)
			if ch.op == opPut && ch.id >= t.index.next {
				t.index.next = ch.id + 1
				t.index.add(span{first: ch.id, generation: generation, from: from, to: to})
			}
		}
	})
}

func (c *contents) readFrames(path string, file []byte, each func(f frame, from, to int64)) (sound int64, err error) {
	sound = headerSize
	for {
		f, ok := readFrame(file[sound:])
		if !ok {
			return sound, nil
		}
		each(f, sound, sound+int64(f.size()))
		if c.in.Err != nil || f.now < 0 || f.now > latest {
			return 0, damaged(path, sound)
		}
		c.now = max(c.now, f.now)
		sound += int64(f.size())
		c.touched(f.size())
	}
}

func (c *contents) apply(t *tableContents, ch change, file []byte) {
	switch ch.op {
	case opPut:
		t.updates.add(update{id: ch.id, offset: offsetOf(ch.value, file), length: int32(len(ch.value)), file: int32(len(c.files) - 1)})
	case opDelete:
		t.updates.add(update{id: ch.id, length: -1})
	case opTrim:
		t.updates.trim(ch.id)
	case opMark:
	}
}

// offsetOf returns where part, which was sliced from whole, begins.
func offsetOf(part, whole []byte) int64 { return int64(cap(whole) - cap(part)) }

// all merges a table's snapshot with its updates.
func (c *contents) all(number uint64) iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		t := c.table(number)
		updates := t.updates.cursor()
		floor := t.updates.floor
		// yieldUpdate reports whether to go on.
		yieldUpdate := func(u *update) bool {
			if u.deletes() || u.id < floor {
				return true
			}
			c.touched(int(u.length) + logStride)
			return yield(u.id, c.files[u.file][u.offset:][:u.length])
		}
		var in record.Reader
		for _, f := range t.snapshot {
			for ch := range changes(&in, f) {
				replaced := false
				for u := updates.takeUpTo(ch.id); u != nil; u = updates.takeUpTo(ch.id) {
					replaced = u.id == ch.id
					if !yieldUpdate(u) {
						return
					}
				}
				if !replaced && ch.id >= floor && !yield(ch.id, ch.value) {
					return
				}
			}
			c.touched(f.size())
		}
		c.in.Err = cmp.Or(c.in.Err, in.Err)
		for u := updates.takeUpTo(math.MaxUint64); u != nil; u = updates.takeUpTo(math.MaxUint64) {
			if !yieldUpdate(u) {
				return
			}
		}
	}
}

func (c *contents) close() error {
	err := c.in.Err
	for _, file := range c.files {
		if len(file) > 0 {
			err = errors.Join(err, unix.Munmap(file))
		}
	}
	c.files = nil
	return err
}

func mapFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || info.Size() == 0 {
		return nil, err
	}
	return unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
}

// logStride is about how far apart in a log the records of one table lie.
const logStride = 512

// touched lets go of the files' pages every so often, so that they are never resident as a whole.
func (c *contents) touched(bytes int) {
	const most = 4 << 20
	c.resident += bytes
	if c.resident > most {
		c.resident = 0
		for _, file := range c.files {
			_ = unix.Madvise(file, unix.MADV_DONTNEED) // only advice
		}
	}
}
