package journal

import (
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/sluice/sluice/gateway/internal/record"
)

// Overgrown reports whether the log has grown enough for Compact to be worth its cost, or a file
// of an earlier version remains.
func (j *Journal) Overgrown() bool {
	const smallest = 32 << 20
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.outdated || j.earlierLogs+j.size > max(smallest, j.snapshotSize/2)
}

// Compact begins a new log, and folds all before it into a snapshot. Commits go on meanwhile.
func (j *Journal) Compact() error {
	j.compacting.Lock()
	defer j.compacting.Unlock()
	generation, err := j.rotate()
	if err == nil {
		err = j.snapshot(generation)
	}
	if err != nil {
		return j.fail(err)
	}
	return nil
}

func (j *Journal) rotate() (generation int, err error) {
	// Flushing first leaves little for the flush that holds up commits.
	if err := j.Flush(); err != nil {
		return 0, err
	}
	generation = j.generation + 1
	path := j.path(generation, logSuffix)
	if err := j.create(path, func(*os.File) error { return nil }); err != nil {
		return 0, err
	}
	next, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return 0, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := errors.Join(j.err, j.log.Sync(), j.log.Close()); err != nil {
		_ = next.Close()
		j.err = err
		return 0, err
	}
	j.log, j.generation, j.riskFlushed, j.earlierLogs = next, generation, j.risked, 0
	j.size, j.flushed = int64(len(fileHeader)), int64(len(fileHeader))
	j.floor, j.lastFrame, j.riskAtFloor = j.size, j.size, j.risked
	j.raiseFloor()
	j.flushedCommits.Store(j.commits.Load())
	return generation, nil
}

func (j *Journal) snapshot(generation int) error {
	c, end, err := j.load(generation - 1)
	if err == nil && len(end.rest) > 0 {
		err = damaged(j.path(end.generation, logSuffix), end.sound)
	}
	if err == nil {
		err = j.create(j.path(generation, snapshotSuffix), c.writeTo)
	}
	if err := errors.Join(err, c.close()); err != nil {
		return err
	}
	info, err := os.Stat(j.path(generation, snapshotSuffix))
	if err != nil {
		return err
	}
	j.mu.Lock()
	j.snapshotSize = info.Size()
	j.outdated = false
	j.mu.Unlock()
	j.removeBefore(generation)
	return nil
}

// removeBefore deletes the files that a snapshot has replaced. What it misses, the next call gets.
func (j *Journal) removeBefore(generation int) {
	for _, suffix := range []string{snapshotSuffix, logSuffix} {
		all, _ := j.generations(suffix)
		for _, n := range all {
			if n < generation {
				_ = os.Remove(j.path(n, suffix))
			}
		}
	}
}

// writeTo writes every record, one table to a frame, and marks the end.
func (c *contents) writeTo(f *os.File) (err error) {
	const frameSize = 256 << 10
	var w record.Writer
	flush := func() {
		if len(w) > 0 && err == nil {
			_, err = f.Write(finishFrame(w, 0, c.now))
		}
		w = w[:0]
	}
	for _, number := range slices.Sorted(maps.Keys(c.tables)) {
		for id, value := range c.all(number) {
			if w = appendChange(w, opPut, number, id, value); len(w) >= frameSize {
				flush()
			}
		}
		flush()
	}
	w = appendChange(w, opMark, 0, markClosed, nil)
	flush()
	return errors.Join(err, c.in.Err)
}
