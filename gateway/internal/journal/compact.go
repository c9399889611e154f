package journal

import (
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/sluice/sluice/gateway/internal/record"
)

// Overgrown reports whether the logs have grown enough for Compact to be worth its cost, or a file
// of an earlier version remains.
func (j *Journal) Overgrown() bool {
	const smallest = 32 << 20
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.outdated || j.earlierLogs+j.log.size > max(smallest, j.snapshotSize/2)
}

// Compact begins a new log, and folds all before it into a snapshot. Commits go on meanwhile.
func (j *Journal) Compact() error {
	j.compacting.Lock()
	defer j.compacting.Unlock()
	err := j.rotate()
	if err == nil {
		err = j.snapshot(j.log.generation)
	}
	if err != nil {
		return j.fail(err)
	}
	return nil
}

// rotate moves the commits to a new log, with the end of the old one still unflushed. The new log's
// first commit records how long the old one is, so a start can tell if a power cut took that end.
func (j *Journal) rotate() error {
	generation := j.log.generation + 1
	if err := j.Flush(); err != nil { // which also refuses a journal that has failed
		return err
	}
	if err := j.dir.createLog(generation); err != nil {
		return err
	}
	file, err := j.dir.openLog(generation)
	if err != nil {
		return err
	}

	j.mu.Lock()
	j.previous = j.log
	j.earlierLogs += j.previous.size
	j.log = &logFile{file: file, generation: generation, size: headerSize, follows: j.previous.size, riskAtFloor: j.riskFlushed}
	j.raiseFloor()
	j.mu.Unlock()
	return j.Flush()
}

func (j *Journal) snapshot(generation int) error {
	c, end, err := j.dir.load(generation - 1)
	if err == nil && end.isBroken() {
		err = damaged(j.dir.log(end.generation), end.sound)
	}
	var size int64
	if err == nil {
		size, err = j.dir.createSnapshot(generation, c.writeTo)
	}
	if err := errors.Join(err, c.close()); err != nil {
		return err
	}
	j.mu.Lock()
	j.snapshotSize = size
	j.earlierLogs = 0
	j.outdated = false
	j.mu.Unlock()
	j.dir.removeBefore(generation)
	return nil
}

// writeTo writes every record, one table to a frame, and marks the end.
func (c *contents) writeTo(out io.Writer) error {
	const frameSize = 256 << 10
	var w record.Writer
	endFrame := func() (err error) {
		if len(w) > 0 {
			_, err = out.Write(finishFrame(w, 0, c.now))
			w = w[:0]
		}
		return err
	}
	for _, number := range slices.Sorted(maps.Keys(c.tables)) {
		for id, value := range c.all(number) {
			w = appendChange(w, opPut, number, id, value)
			if len(w) < frameSize {
				continue
			}
			if err := endFrame(); err != nil {
				return err
			}
		}
		if err := endFrame(); err != nil {
			return err
		}
	}
	w = appendChange(w, opMark, 0, markClosed, nil)
	return errors.Join(endFrame(), c.in.Err)
}
