package journal

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
)

// recover reads the journal, judges its end, and gets it ready for commits.
func (j *Journal) recover() (err error) {
	j.tip, err = openTip(j.dir.file(tipName))
	if err != nil {
		return err
	}
	last := j.tip.lastRun
	j.origin = j.dir.originAfter(last)
	end, err := j.read(last)
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("a part of the journal is missing: %w; %s", err, remedy)
	}
	if err != nil {
		return err
	}
	j.tailLost, err = j.judge(end, last)
	if err != nil {
		return err
	}
	j.putOut = j.origin.lightBeacon()
	if err := j.readNames(); err != nil {
		return err
	}
	j.start = last.clock(j.opened.now)
	j.snapshotSize = j.opened.snapshotSize
	j.earlierLogs = j.opened.earlierLogs
	j.outdated = j.opened.outdated
	return j.resume(end)
}

// read loads the files. In a new directory it makes the first.
func (j *Journal) read(last lastRun) (end tail, err error) {
	logs, err := j.dir.generations(logSuffix)
	if err != nil {
		return end, err
	}
	snapshots, err := j.dir.generations(snapshotSuffix)
	if err == nil && len(logs)+len(snapshots) == 0 && !last.known {
		err = j.dir.createLog(1)
	}
	if err != nil {
		return end, err
	}
	if !j.isCopy(last) { // a copy's files may each be from another moment
		logs = append(logs, last.end.generation)
	}
	j.opened, end, err = j.dir.load(slices.Max(append(logs, 1)))
	return end, err
}

// judge tells whether commits may be missing, and refuses a loss that no crash explains.
func (j *Journal) judge(end tail, last lastRun) (tailLost bool, err error) {
	if j.isCopy(last) {
		return j.judgeCopy(end, last)
	}
	if !isTorn(end, last.sameBoot) {
		return false, damaged(j.dir.log(end.generation), end.sound)
	}
	if last.floor > headerSize && end.before(position{last.end.generation, last.floor}) {
		return false, fmt.Errorf("%s is cut short or damaged at byte %d, though at least %d bytes of %s were flushed, so halts, orders or used slots are missing: %s",
			j.dir.log(end.generation), end.sound, last.floor, j.dir.log(last.end.generation), remedy)
	}
	if last.sameBoot { // the kernel has kept all that was written, unless someone took it away
		return end.before(last.end), nil
	}
	isNew := end.position == position{1, headerSize} && !last.known
	return !isNew && (!j.opened.closed || end.isBroken()), nil
}

// isTorn reports whether what follows the last sound commit can be unfinished writes. A power cut
// can leave sound frames after a hole, but none that knew of the hole being flushed.
func isTorn(end tail, sameBoot bool) bool {
	for f := range framesAmid(end.rest) {
		if sameBoot || f.flushed > end.sound {
			return false
		}
	}
	for _, log := range end.later {
		for f := range framesAmid(log) {
			if sameBoot || f.flushed > 0 {
				return false
			}
		}
	}
	return true
}

// framesAmid yields the sound frames among damaged bytes.
func framesAmid(b []byte) iter.Seq[frame] {
	return func(yield func(frame) bool) {
		for len(b) > 0 {
			f, ok := readFrame(b)
			if !ok {
				b = b[1:]
				continue
			}
			if !yield(f) {
				return
			}
			b = b[f.size():]
		}
	}
}

func (j *Journal) readNames() error {
	j.names = &table{j: j}
	for number, name := range j.names.All() {
		j.tables[string(name)] = &table{j: j, number: number}
		if number != uint64(len(j.tables)) {
			return fmt.Errorf("the list of tables in %s is damaged: %s", j.dir, remedy)
		}
	}
	return nil
}

// resume cuts off what lies beyond the end, and flushes what stays: a killed process may not have.
// What is cut off must be gone for good before new frames take its place.
func (j *Journal) resume(end tail) error {
	for i, log := range end.later {
		if err := keep(j.dir.log(end.generation+1+i), headerSize, len(log) > 0); err != nil {
			return err
		}
	}
	for n := j.opened.first; n <= end.generation; n++ {
		if err := keep(j.dir.log(n), end.sound, n == end.generation && len(end.rest) > 0); err != nil {
			return err
		}
	}
	if err := syncPath(string(j.dir)); err != nil {
		return err
	}
	j.dir.removeBefore(j.opened.first)
	_ = os.Remove(j.dir.file("next.tmp")) // version 1's draft; there is rarely one

	file, err := j.dir.openLog(end.generation)
	if err != nil {
		return err
	}
	j.log = &logFile{file: file, generation: end.generation, size: end.sound, flushed: end.sound, lastFrame: end.sound, floor: end.sound}
	return nil
}

// keep flushes a log, after cutting it to a size if cut is set.
func keep(path string, size int64, cut bool) error {
	if cut {
		if err := os.Truncate(path, size); err != nil {
			return err
		}
	}
	return syncPath(path)
}
