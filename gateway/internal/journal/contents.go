package journal

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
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

	first                     int // generation
	snapshotSize, earlierLogs int64
}

type tableContents struct {
	snapshot []frame // sorted by id
	updates  []update
	floor    uint64
}

// update is a change in a log. It names its value by position, so that the collector need not scan it.
type update struct {
	id     uint64
	offset int64
	length int32 // negative: deleted
	file   int32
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

// read adds a file, and returns how much of it is sound, and the rest.
func (c *contents) read(path string, isSnapshot bool) (sound int, rest []byte, err error) {
	file, err := mapFile(path)
	if err != nil {
		return 0, nil, err
	}
	c.files = append(c.files, file)
	version, err := readHeader(file)
	if err != nil {
		return 0, nil, fmt.Errorf("%s: %w", path, err)
	}
	c.outdated = c.outdated || version < Version
	for sound = len(fileHeader); ; {
		f, ok := readFrame(file[sound:])
		if !ok {
			return sound, file[sound:], nil
		}
		if f.now < 0 || f.now > latest {
			return 0, nil, damaged(path, sound)
		}
		c.now = max(c.now, f.now)
		for ch := range changes(&c.in, f) {
			t := c.table(ch.table)
			if c.closed = ch.op == opMark && ch.id == markClosed; isSnapshot && !c.closed {
				t.snapshot = append(t.snapshot, f) // a snapshot's frame holds one table
				break
			}
			c.apply(t, ch, file)
		}
		if c.in.Err != nil {
			return 0, nil, damaged(path, sound)
		}
		sound += f.size()
		c.touched(f.size())
	}
}

func (c *contents) apply(t *tableContents, ch change, file []byte) {
	switch ch.op {
	case opPut:
		t.updates = append(t.updates, update{ch.id, offsetOf(ch.value, file), int32(len(ch.value)), int32(len(c.files) - 1)})
	case opDelete:
		t.updates = append(t.updates, update{id: ch.id, length: -1})
	case opTrim:
		t.floor = max(t.floor, ch.id)
		for len(t.updates) > 0 && t.updates[0].id < t.floor {
			t.updates = t.updates[1:]
		}
	case opMark:
	}
}

// offsetOf returns where part, which was sliced from whole, begins.
func offsetOf(part, whole []byte) int64 { return int64(cap(whole) - cap(part)) }

// remedy does not suggest a backup, since an old journal would reuse sequence numbers and slots.
const remedy = "move the journal's directory away, and reconcile open orders and sequence numbers with the venue"

func damaged(path string, offset int) error {
	return fmt.Errorf("%s is damaged at byte %d: %s", path, offset, remedy)
}

// all merges a table's snapshot with its updates.
func (c *contents) all(number uint64) iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		t := c.table(number)
		slices.SortStableFunc(t.updates, func(a, b update) int { return cmp.Compare(a.id, b.id) })
		updates := t.updates
		// through yields the updates up to an id, and reports whether that id had one.
		through := func(id uint64) (updated, more bool) {
			for ; len(updates) > 0 && updates[0].id <= id; updates = updates[1:] {
				u := updates[0]
				updated = u.id == id
				if superseded := len(updates) > 1 && updates[1].id == u.id; !superseded && u.length >= 0 && u.id >= t.floor {
					if !yield(u.id, c.files[u.file][u.offset:][:u.length]) {
						return updated, false
					}
					c.touched(int(u.length) + logStride)
				}
			}
			return updated, true
		}
		var in record.Reader
		for _, f := range t.snapshot {
			for ch := range changes(&in, f) {
				if updated, more := through(ch.id); !more || !updated && ch.id >= t.floor && !yield(ch.id, ch.value) {
					return
				}
			}
			c.touched(f.size())
		}
		c.in.Err = cmp.Or(c.in.Err, in.Err)
		through(1<<64 - 1)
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
	const most = 8 << 20
	if c.resident += bytes; c.resident > most {
		c.resident = 0
		for _, file := range c.files {
			_ = unix.Madvise(file, unix.MADV_DONTNEED) // only advice
		}
	}
}
