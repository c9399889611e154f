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
	unfinished     = "next.tmp"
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
	if c.first = first; first > 1 {
		path := j.path(first, snapshotSuffix)
		sound, rest, err := c.read(path, true)
		if err == nil && (len(rest) > 0 || !c.closed) {
			err = damaged(path, sound)
		}
		if c.closed = false; err != nil {
			return c, end, err
		}
		c.snapshotSize = int64(sound)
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
		c.earlierLogs += int64(end.sound)
		end = tail{n, sound, rest}
	}
	return c, end, nil
}

// recover reads the journal, judges its end, and gets it ready for commits.
func (j *Journal) recover() (err error) {
	if j.tip, err = openTip(filepath.Join(j.dir, "tip")); err != nil {
		return err
	}
	t := j.tip
	logs, err := j.generations(logSuffix)
	snapshots, _ := j.generations(snapshotSuffix)
	if err == nil && len(logs)+len(snapshots) == 0 && !t.known {
		err = j.create(j.path(1, logSuffix), func(*os.File) error { return nil })
	}
	if err != nil {
		return err
	}
	c, end, err := j.load(slices.Max(append(logs, 1, t.generation)))
	if j.opened = c; errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("a part of the journal is missing: %w; %s", err, remedy)
	} else if err != nil {
		return err
	}
	path := j.path(end.generation, logSuffix)
	if !isTorn(end, t.sameBoot) {
		return damaged(path, end.sound)
	}
	if err := j.checkFloor(end); err != nil {
		return err
	}
	if t.sameBoot { // the kernel has kept all that was written, unless someone took it away
		j.tailLost = end.generation < t.generation || end.generation == t.generation && int64(end.sound) < t.size
	} else {
		isNew := end.generation == 1 && end.sound == len(fileHeader) && !t.known
		j.tailLost = !isNew && (!c.closed || len(end.rest) > 0)
	}

	j.names = &table{j, 0}
	for number, name := range j.names.All() {
		if j.tables[string(name)] = (&table{j, number}); number != uint64(len(j.tables)) {
			return fmt.Errorf("the list of tables in %s is damaged: %s", j.dir, remedy)
		}
	}
	j.generation, j.size, j.flushed = end.generation, int64(end.sound), int64(end.sound)
	j.floor, j.lastFrame = j.size, j.size
	j.outdated = c.outdated
	j.snapshotSize, j.earlierLogs = c.snapshotSize, c.earlierLogs
	if j.log, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0); err != nil {
		return err
	}
	// What is cut off must be gone for good before new frames take its place.
	if err := errors.Join(j.log.Truncate(j.size), j.log.Sync(), j.syncDir()); err != nil {
		return err
	}
	j.removeBefore(c.first)
	_ = os.Remove(filepath.Join(j.dir, unfinished)) // there is rarely one
	j.start = t.clock(c.now)
	return nil
}

// checkFloor refuses a log that lacks more than the rules for a lost tail make up for.
func (j *Journal) checkFloor(end tail) error {
	t, sound := j.tip, int64(end.sound)
	if end.generation < t.generation {
		sound = int64(len(fileHeader))
	}
	if end.generation > t.generation || sound >= t.floor {
		return nil
	}
	return fmt.Errorf("%s is cut short or damaged at byte %d, though at least %d bytes were flushed, so halts, orders or used slots are missing: %s",
		j.path(t.generation, logSuffix), sound, t.floor, remedy)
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
	f, err := os.OpenFile(filepath.Join(j.dir, unfinished), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	defer os.Remove(f.Name()) // after a failure, a full disk needs the room
	if _, err := f.Write(fileHeader); err != nil {
		return err
	}
	if err := errors.Join(fill(f), f.Sync()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	return j.syncDir()
}

func (j *Journal) syncDir() error {
	dir, err := os.Open(j.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
