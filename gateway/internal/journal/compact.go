package journal

import (
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/internal/record"
)

// Overgrown reports whether the logs have grown enough for Compact to be worth its cost, or a file
// of an earlier version remains.
func (j *Journal) Overgrown() bool {
	// A start or a compaction needs memory for each change in the logs, hence the upper bound.
	const least, most = 32 << 20, 256 << 20
	j.mu.Lock()
	defer j.mu.Unlock()
	if time.Now().Before(j.compactAfter) {
		return false
	}
	worthwhile := min(max(j.snapshotSize/2, least), most)
	if j.room.Spare < j.room.Reserve { // early enough to win the room back before it runs out
		worthwhile = j.room.Reserve / 4
	}
	return j.outdated || j.earlierLogs+j.log.size > worthwhile
}

// Compact begins a new log, and folds all before it into a snapshot. Commits go on meanwhile. Any
// error but ErrNoRoom is final.
func (j *Journal) Compact() error {
	j.compacting.Lock()
	defer j.compacting.Unlock()
	began := time.Now()
	err := j.checkFit()
	if err == nil {
		err = j.rotate()
	}
	if err == nil {
		err = j.snapshot(j.log.generation)
	}
	if err != nil && !isNoRoom(err) {
		return j.fail(err)
	}
	j.reclaim()
	if err == nil {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.compactAfter = time.Now().Add(max(time.Second, 10*time.Since(began)))
	if j.err != nil {
		return j.err
	}
	return ErrNoRoom
}

// checkFit makes a dry run on a full disk, where a new log and half a snapshot would only waste room.
func (j *Journal) checkFit() error {
	j.mu.Lock()
	room := j.room
	j.mu.Unlock()
	if room.level == record.RoomEnough {
		return nil
	}
	c, _, err := j.dir.load(j.log.generation)
	if err == nil {
		_, err = c.writeTo(io.Discard, 0)
	}
	if err := errors.Join(err, c.close()); err != nil {
		return err
	}
	return j.dir.fitDrafts(c.written+room.stride(), room.Space) // commits go on meanwhile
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
	var spans map[uint64][]span
	if err == nil {
		err = j.dir.create(generation, snapshotSuffix, func(out io.Writer) (err error) {
			spans, err = c.writeTo(out, generation)
			return err
		})
	}
	if err := errors.Join(err, c.close()); err != nil {
		return err
	}
	j.mu.Lock()
	j.snapshotSize = c.written
	j.earlierLogs = 0
	j.outdated = false
	j.reindex(generation, spans)
	j.mu.Unlock()
	j.dir.removeBefore(generation)
	return nil
}

// reclaim moves the room that finished files did not use to the next drafts, before another program
// takes it.
func (j *Journal) reclaim() {
	for _, path := range []string{j.dir.snapshot(j.log.generation), j.dir.log(j.log.generation - 1)} {
		if info, err := os.Stat(path); err == nil {
			_ = os.Truncate(path, info.Size()) // which frees the blocks beyond the end
		}
	}
	j.mu.Lock()
	space := j.room.Space
	j.mu.Unlock()
	if space.Reserve > 0 { // SetAside has run
		j.takeRoom(space, true)
	}
}

// writeTo writes the frames of a snapshot: every record, one table to a frame, and a mark at the end.
// It returns where each table's records went.
func (c *contents) writeTo(out io.Writer, generation int) (map[uint64][]span, error) {
	const frameSize = 256 << 10
	spans := map[uint64][]span{}
	c.written = headerSize
	var w record.Writer
	endFrame := func(table, first uint64) error {
		s := span{first: first, generation: generation, inSnapshot: true, from: c.written, to: c.written + int64(len(w))}
		spans[table] = append(spans[table], s)
		c.written = s.to
		_, err := out.Write(finishFrame(w, 0, c.now))
		w = w[:0]
		return err
	}
	for _, table := range slices.Sorted(maps.Keys(c.tables)) {
		var first uint64
		for id, value := range c.all(table) {
			if len(w) >= frameSize {
				if err := endFrame(table, first); err != nil {
					return nil, err
				}
			}
			if len(w) == 0 {
				first = id
			}
			w = appendChange(w, opPut, table, id, value)
		}
		if len(w) > 0 {
			if err := endFrame(table, first); err != nil {
				return nil, err
			}
		}
	}
	w = appendChange(w, opMark, 0, markClosed, nil)
	return spans, errors.Join(endFrame(0, 0), c.in.Err)
}
