package journal

import (
	"cmp"
	"math"
	"os"
	"time"
)

// logFile is a log that this run writes to.
type logFile struct {
	file       *os.File
	generation int
	size       int64
	flushed    int64 // 0 until the log before is flushed as well
	lastFrame  int64 // where the last frame begins
	follows    int64 // the final length of the log before, until the first commit has recorded it

	floor       int64 // see raiseFloor
	riskAtFloor risk
}

func (l *logFile) close() {
	if l != nil {
		_ = l.file.Close() // it was flushed, or is given up
	}
}

// risk is a share in fixed point: in a sum of floats, a whole one could come to just under 1.
type risk uint64

const whole = 1 << 32

// Risk counts a share of what a power cut may lose. Due is signalled once the unflushed shares
// reach a half.
func (j *Journal) Risk(share float64) { j.risk += risk(math.Ceil(min(max(share, 0), 1) * whole)) }

// Due signals that Flush should run now, so that nothing need wait for it.
func (j *Journal) Due() <-chan struct{} { return j.due }

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Append writes all changes since the last commit, as a whole. Only a run's first commit waits for a
// flush. Once it has failed it always fails.
func (j *Journal) Append(now time.Duration) error {
	if j.opened != nil {
		return j.begin(now)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.err == nil && len(j.batch) > 0 {
		j.err = j.write(now)
	}
	j.batch = j.batch[:0]
	if cap(j.batch) > 1<<20 {
		j.batch = nil
	}
	j.risked += j.risk
	j.risk = 0
	j.raiseFloor()
	if j.risked-j.riskFlushed >= whole/2 {
		signal(j.due)
	}
	return j.err
}

func (j *Journal) write(now time.Duration) error {
	log := j.log
	if log.follows > 0 {
		j.change(opMark, markFollows, uint64(log.follows), nil)
		log.follows = 0
	}
	if _, err := log.file.Write(finishFrame(j.batch, log.flushed, now)); err != nil {
		return cannotWrite(err)
	}
	log.lastFrame = log.size
	log.size += int64(len(j.batch))
	j.tip.set(log.generation, log.size)
	j.indexBatch()
	j.commits.Add(1)
	if stride := j.room.stride(); stride > 0 && log.lastFrame/stride != log.size/stride {
		signal(j.grown)
	}
	return nil
}

// begin makes a run's first commit. It is flushed, or the run could pass for one that never began.
func (j *Journal) begin(now time.Duration) error {
	err := j.opened.close()
	j.opened = nil
	if err == nil && j.outdated {
		err = j.rotate() // an earlier release must not read this one's records
	}
	if err == nil {
		j.change(opMark, 0, markOpened, nil)
		j.Risk(1)
		err = j.appendAndFlush(now)
	}
	if err == nil {
		err = j.tip.claim(now, j.origin)
	}
	if err != nil {
		return j.fail(err)
	}
	return nil
}

func (j *Journal) appendAndFlush(now time.Duration) error { return cmp.Or(j.Append(now), j.Flush()) }

// raiseFloor keeps in the tip a flushed size beyond which the commits risk less than a whole, so that
// a log which is cut anywhere above it is no worse than a power cut. The last write may always be torn.
func (j *Journal) raiseFloor() {
	if j.err != nil { // the tip may be closed
		return
	}
	log := j.log
	if j.risked-log.riskAtFloor >= whole {
		log.floor = log.flushed
		log.riskAtFloor = j.riskFlushed
	}
	j.tip.setFloor(min(log.floor, log.lastFrame))
}

// Flush makes every commit so far survive a power cut. Commits go on meanwhile.
func (j *Journal) Flush() error {
	j.flushing.Lock()
	defer j.flushing.Unlock()

	j.mu.Lock()
	previous, log := j.previous, j.log
	size := log.size
	risked := j.risked
	commits := j.commits.Load()
	err := j.err
	j.mu.Unlock()
	if err != nil {
		return err
	}

	if previous != nil {
		err = syncFile(previous.file)
		previous.close()
	}
	if err == nil && size > log.flushed {
		err = syncFile(log.file)
	}
	if err != nil {
		return j.fail(err)
	}

	j.mu.Lock()
	defer j.mu.Unlock()
	if j.previous == previous {
		j.previous = nil
	}
	log.flushed = size
	j.riskFlushed = risked
	j.flushedCommits.Store(commits)
	j.raiseFloor()
	return j.err
}

// Progress counts this run's commits, and how many of them survive a power cut. An Append with no
// changes is no commit. Progress takes no lock.
func (j *Journal) Progress() (appended, flushed uint64) {
	flushed = j.flushedCommits.Load() // first, so that it is never the greater
	return j.commits.Load(), flushed
}

// Unflushed returns the file that commits go to, and the part of it that a power cut could lose.
func (j *Journal) Unflushed() (path string, from, to int64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.dir.log(j.log.generation), max(j.log.flushed, headerSize), j.log.size
}
