// Package journal keeps what must survive a restart: named tables of numbered records, changed in
// atomic commits. docs/journal.md describes the files.
//
// A commit is written at once, so it survives the process. It survives a power cut once Flush has
// run. The journal starts no goroutine: its owner calls Flush and Compact in the background.
package journal

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/sluice/sluice/gateway/internal/record"
)

// Journal is an open journal. One goroutine at a time may change tables and commit; Flush and
// Compact may run beside it.
type Journal struct {
	dir      string
	lock     *flock.Flock
	tip      *tip
	tables   map[string]*table
	names    *table
	opened   *contents // until the first commit
	tailLost bool
	start    time.Duration
	due      chan struct{}

	batch record.Writer // the frame under construction
	risk  risk          // of batch

	mu                  sync.Mutex
	log                 *os.File
	generation          int
	size, flushed       int64
	risked, riskFlushed risk  // running sums, which may wrap
	floor, lastFrame    int64 // see raiseFloor
	riskAtFloor         risk
	snapshotSize        int64
	earlierLogs         int64 // bytes that a compaction which was cut short left behind
	outdated            bool  // a file of an earlier version remains
	err                 error

	commits, flushedCommits atomic.Uint64 // changed under mu

	compacting sync.Mutex
}

// risk is a share in fixed point: in a sum of floats, a whole one could come to just under 1.
type risk uint64

const whole = 1 << 32

// Open opens or creates the journal in dir, and locks it against other processes.
func Open(dir string) (j *Journal, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	j = &Journal{dir: dir, tables: map[string]*table{}, due: make(chan struct{}, 1)}
	j.lock = flock.New(filepath.Join(dir, "lock"), flock.SetPermissions(0o600))
	if locked, err := j.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	} else if !locked {
		return nil, fmt.Errorf("%s is locked: another gateway is using it", dir)
	}
	if err := j.recover(); err != nil {
		j.Abandon()
		return nil, err
	}
	return j, nil
}

// TailLost reports whether the last run's latest commits may be missing, as after a power cut.
func (j *Journal) TailLost() bool { return j.tailLost }

// Start returns the time at which the journal was opened, on a clock that runs on across restarts
// and never runs ahead of real time.
func (j *Journal) Start() time.Duration { return j.start }

// Table returns the named table. Its All is valid until the first commit.
func (j *Journal) Table(name string) record.Table {
	t := j.tables[name]
	if t == nil {
		t = &table{j, uint64(len(j.tables)) + 1}
		j.tables[name] = t
		j.names.Put(t.number, []byte(name))
	}
	return t
}

// Names returns the names of the tables, sorted.
func (j *Journal) Names() []string { return slices.Sorted(maps.Keys(j.tables)) }

// Risk counts a share of what a power cut may lose. Commit flushes before the shares reach 1.
func (j *Journal) Risk(share float64) { j.risk += risk(math.Ceil(min(max(share, 0), 1) * whole)) }

// Due signals that Flush should run now, so that a commit need not wait for it.
func (j *Journal) Due() <-chan struct{} { return j.due }

// Commit appends, and then flushes if the unflushed commits risk a whole.
func (j *Journal) Commit(now time.Duration) error {
	if err := j.Append(now); err != nil {
		return err
	}
	j.mu.Lock()
	atRisk := j.risked - j.riskFlushed
	j.mu.Unlock()
	if atRisk >= whole {
		return j.Flush()
	}
	return nil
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
		j.write(finishFrame(j.batch, j.flushed, now))
	}
	j.risked += j.risk
	j.raiseFloor()
	j.batch = j.batch[:0]
	j.risk = 0
	if cap(j.batch) > 1<<20 {
		j.batch = nil
	}
	if j.risked-j.riskFlushed >= whole/2 {
		select {
		case j.due <- struct{}{}:
		default:
		}
	}
	return j.err
}

// Progress counts this run's commits, and how many of them survive a power cut. An Append with no
// changes is no commit. Progress takes no lock.
func (j *Journal) Progress() (appended, flushed uint64) {
	flushed = j.flushedCommits.Load() // first, so that it is never the greater
	return j.commits.Load(), flushed
}

// begin makes a run's first commit. It is flushed, or the run could pass for one that never began.
func (j *Journal) begin(now time.Duration) error {
	err := j.opened.close()
	j.opened = nil
	if err == nil && j.outdated {
		_, err = j.rotate() // an earlier release must not read this one's records
	}
	if err == nil {
		j.change(opMark, 0, markOpened, nil)
		j.Risk(1)
		err = j.Commit(now)
	}
	if err == nil {
		err = j.tip.claim(now)
	}
	if err != nil {
		return j.fail(err)
	}
	return nil
}

func (j *Journal) write(frame []byte) {
	if _, err := j.log.Write(frame); err != nil {
		j.err = fmt.Errorf("cannot write the journal: %w", err)
		return
	}
	j.lastFrame = j.size
	j.size += int64(len(frame))
	j.tip.set(j.generation, j.size)
	j.commits.Add(1)
}

// raiseFloor keeps in the tip a flushed size beyond which the commits risk less than a whole, so that
// a log which is cut anywhere above it is no worse than a power cut. The last write may always be torn.
func (j *Journal) raiseFloor() {
	if j.risked-j.riskAtFloor >= whole {
		j.floor, j.riskAtFloor = j.flushed, j.riskFlushed
	}
	if j.err == nil { // or the tip may be closed
		j.tip.setFloor(min(j.floor, j.lastFrame))
	}
}

// Flush makes every commit so far survive a power cut.
func (j *Journal) Flush() error {
	j.mu.Lock()
	log, size, risked, err := j.log, j.size, j.risked, j.err
	commits := j.commits.Load()
	idle := size == j.flushed
	j.mu.Unlock()
	if err != nil {
		return err
	}
	if !idle {
		// A log that Compact has closed meanwhile was flushed by it.
		if err := log.Sync(); err != nil && !errors.Is(err, os.ErrClosed) {
			return j.fail(err)
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.log == log {
		j.flushed = max(j.flushed, size)
	}
	if j.risked-risked < j.risked-j.riskFlushed {
		j.riskFlushed = risked
	}
	j.raiseFloor()
	if j.err == nil {
		j.flushedCommits.Store(max(j.flushedCommits.Load(), commits))
	}
	return j.err
}

// Unflushed returns the file that commits go to, and the part of it that a power cut could lose.
func (j *Journal) Unflushed() (path string, from, to int64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.path(j.generation, logSuffix), j.flushed, j.size
}

func (j *Journal) fail(err error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.err == nil {
		j.err = fmt.Errorf("cannot write the journal: %w", err)
	}
	return j.err
}

// Close commits, flushes, marks the journal as complete, and unlocks it.
func (j *Journal) Close(now time.Duration) error {
	defer j.Abandon()
	if err := errors.Join(j.Commit(now), j.Flush()); err != nil {
		return j.fail(err)
	}
	j.change(opMark, 0, markClosed, nil)
	return cmp.Or(j.Commit(now), j.Flush())
}

// Abandon unlocks the journal and leaves it as a crash would.
func (j *Journal) Abandon() {
	j.compacting.Lock()
	defer j.compacting.Unlock()
	_ = j.fail(os.ErrClosed)
	if j.opened != nil {
		_ = j.opened.close()
		j.opened = nil
	}
	_ = j.log.Close()
	j.tip.close()
	_ = j.lock.Unlock()
}
