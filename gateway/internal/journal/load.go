package journal

import (
	"fmt"
	"slices"
)

// remedy does not suggest a backup, since an old journal knows nothing of what was sent since.
const remedy = "move the journal's directory away, and reconcile open orders and sequence numbers with the venue"

func damaged(path string, offset int64) error {
	return fmt.Errorf("%s is damaged at byte %d: %s", path, offset, remedy)
}

// position is a place in the logs.
type position struct {
	generation int
	sound      int64 // bytes of that log
}

func (p position) before(q position) bool {
	return p.generation < q.generation || p.generation == q.generation && p.sound < q.sound
}

// tail is where the unbroken run of commits ends, and what lies beyond.
type tail struct {
	position
	rest  []byte   // of that log
	later [][]byte // the logs after it, without their headers
}

func (t tail) isBroken() bool {
	return len(t.rest) > 0 || slices.ContainsFunc(t.later, func(log []byte) bool { return len(log) > 0 })
}

// load reads the latest snapshot and the logs from it up to the given one. The caller closes the
// contents, even after an error.
func (d directory) load(last int) (c *contents, end tail, err error) {
	c = &contents{tables: map[uint64]*tableContents{}}
	snapshots, err := d.generations(snapshotSuffix)
	if err != nil {
		return c, end, err
	}
	c.first = slices.Max(append(snapshots, 1))
	if c.first > 1 {
		if err := c.readSnapshot(d.snapshot(c.first)); err != nil {
			return c, end, err
		}
	}
	for n := c.first; n <= max(last, c.first); n++ {
		file, err := c.open(d.log(n))
		if err != nil {
			return c, end, err
		}
		if n > c.first && !continues(file, end) {
			end.later = append(end.later, file[headerSize:])
			continue
		}
		sound, err := c.readLog(d.log(n), file, n)
		if err != nil {
			return c, end, err
		}
		c.earlierLogs += end.sound
		end = tail{position: position{n, sound}, rest: file[sound:]}
	}
	return c, end, nil
}

// continues reports whether a log's commits follow on from those read so far.
func continues(log []byte, end tail) bool {
	first, ok := readFrame(log[headerSize:])
	if !ok || end.isBroken() {
		return false
	}
	length, stated := first.follows()
	return !stated || length == end.sound
}
