package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Snapshot N holds the state before log N. The first log has no snapshot.
const (
	logSuffix      = ".log"
	snapshotSuffix = ".snapshot"
	unfinished     = ".tmp"
)

func (j *Journal) path(generation int, suffix string) string {
	return filepath.Join(j.dir, fmt.Sprintf("%08d%s", generation, suffix))
}

// generations lists the numbers of the files with a suffix, in order.
func (j *Journal) generations(suffix string) ([]int, error) {
	entries, err := os.ReadDir(j.dir)
	var found []int
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), suffix); ok {
			if n, err := strconv.Atoi(name); err == nil {
				found = append(found, n)
			}
		}
	}
	slices.Sort(found)
	return found, err
}

// tail is the end of the last log that holds anything.
type tail struct {
	generation, sound int
	rest              []byte
}

// load reads the latest snapshot and the logs from it up to the given one.
func (j *Journal) load(last int) (c *contents, end tail, err error) {
	c = &contents{tables: map[uint64]*tableContents{}}
	snapshots, err := j.generations(snapshotSuffix)
	if err != nil {
		return c, end, err
	}
	first := slices.Max(append(snapshots, 1))
	if first > 1 {
		path := j.path(first, snapshotSuffix)
		sound, rest, err := c.read(path, true)
		if err == nil && (len(rest) > 0 || !c.closed) {
			err = damaged(path, sound)
		}
		if c.closed = false; err != nil {
			return c, end, err
		}
		j.mu.Lock()
		j.snapshotSize = int64(sound)
		j.mu.Unlock()
	}
	for n := first; n <= max(last, first); n++ {
		sound, rest, err := c.read(j.path(n, logSuffix), false)
		if err != nil {
			return c, end, err
		}
		if n > first && sound == len(fileHeader) && len(rest) == 0 {
			continue // made ready for a compaction that never began
		}
		if len(end.rest) > 0 { // a log is flushed before the next is begun
			return c, end, damaged(j.path(end.generation, logSuffix), end.sound)
		}
		end = tail{n, sound, rest}
	}
	return c, end, nil
}

// recover reads the journal, judges its end, and gets it ready for commits.
func (j *Journal) recover() (err error) {
	if j.tip, err = openTip(filepath.Join(j.dir, "tip")); err != nil {
		return err
	}
	logs, err := j.generations(logSuffix)
	snapshots, _ := j.generations(snapshotSuffix)
	tipGeneration, tipSize, sameBoot := j.tip.get()
	if err == nil && len(logs)+len(snapshots) == 0 && tipGeneration == 0 {
		err = j.create(j.path(1, logSuffix), func(*os.File) error { return nil })
	}
	if err != nil {
		return err
	}
	c, end, err := j.load(slices.Max(append(logs, 1)))
	if j.opened = c; errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("a part of the journal is missing: %w", err)
	} else if err != nil {
		return err
	}
	path := j.path(end.generation, logSuffix)
	if !isTorn(end, sameBoot) {
		return damaged(path, end.sound)
	}
	isNew := end.generation == 1 && end.sound == len(fileHeader)
	if sameBoot { // the kernel has kept all that was written, unless someone took it away
		j.tailLost = end.generation < tipGeneration || end.generation == tipGeneration && int64(end.sound) < tipSize
	} else {
		j.tailLost = !c.closed && !isNew
	}

	j.generation, j.size = end.generation, int64(end.sound)
	j.names = &table{j, 0}
	for number, name := range j.names.All() {
		j.tables[string(name)] = &table{j, number}
	}
	j.startClock(c.now)
	if j.log, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0); err != nil {
		return err
	}
	return j.log.Truncate(j.size)
}

// isTorn reports whether what follows the last sound frame can be an unfinished write. A power cut
// can leave sound frames after a hole, but none that knew of the hole being flushed.
func isTorn(end tail, sameBoot bool) bool {
	for i := 1; i < len(end.rest); i++ {
		if f, ok := readFrame(end.rest[i:]); ok {
			if sameBoot || f.flushed > int64(end.sound) {
				return false
			}
			i += f.size() - 1
		}
	}
	return true
}

// create makes a file appear whole or not at all.
func (j *Journal) create(path string, fill func(*os.File) error) error {
	f, err := os.OpenFile(filepath.Join(j.dir, "next"+unfinished), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err := f.Write(fileHeader); err != nil {
		return err
	}
	if err := errors.Join(fill(f), f.Sync()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(j.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
