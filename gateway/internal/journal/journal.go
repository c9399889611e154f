// Package journal keeps what must survive a restart: named tables of numbered records, changed in
// atomic commits. docs/journal.md describes the files.
//
// A commit is written at once, so it survives the process. It survives a power cut once Flush has
// run. The journal starts no goroutine: its owner calls Flush, SetAside and Compact in the background.
package journal

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/sluice/sluice/gateway/internal/record"
)

// Journal is an open journal. One goroutine at a time may change tables and commit; Flush,
// SetAside and Compact may run beside it.
type Journal struct {
	dir        directory
	lock       *flock.Flock
	tables     map[string]*table
	names      *table
	opened     *contents // until the first commit
	reread     *contents // during Reread
	origin     origin
	putOut     func() // the beacon
	tailLost   bool
	unrecorded time.Duration
	start      time.Duration
	due        chan struct{}
	grown      chan struct{}

	batch       record.Writer // the commit under construction
	risk        risk          // of batch
	batchQueues []*queue      // that batch adds to

	// The locks are taken in this order.
	compacting sync.Mutex // also guards the drafts
	flushing   sync.Mutex

	// mu is the only lock that a commit takes. Nobody holds it while waiting for the disk to flush.
	mu           sync.Mutex
	tip          *tip
	log          *logFile
	previous     *logFile // the log before, until it is flushed
	risked       risk     // a running sum, which may wrap
	riskFlushed  risk     // how much of that sum is flushed
	snapshotSize int64
	earlierLogs  int64     // bytes in the logs between the snapshot and the current one
	outdated     bool      // a file of an earlier version remains
	compactAfter time.Time // the last one did not fit
	room         room
	queues       map[uint64]*queue // by number
	err          error

	commits, flushedCommits atomic.Uint64 // changed under mu
}

// Open opens or creates the journal in dir, and locks it against other processes.
func Open(dir string) (*Journal, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	j := &Journal{
		dir:    directory(dir),
		lock:   flock.New(filepath.Join(dir, lockName), flock.SetPermissions(0o600)),
		tables: map[string]*table{},
		queues: map[uint64]*queue{},
		due:    make(chan struct{}, 1),
		grown:  make(chan struct{}, 1),
		putOut: func() {},
	}
	locked, err := j.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	if !locked {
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

// fail makes the journal refuse all further work, and returns the first reason.
func (j *Journal) fail(err error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.err = cmp.Or(j.err, cannotWrite(err))
	return j.err
}

func cannotWrite(err error) error { return fmt.Errorf("cannot write the journal: %w", err) }

// Close commits, flushes, marks the journal as complete, and unlocks it.
func (j *Journal) Close(now time.Duration) error {
	defer j.Abandon()
	if err := j.appendAndFlush(now); err != nil {
		return err
	}
	j.change(opMark, 0, markClosed, nil)
	return j.appendAndFlush(now)
}

// Abandon unlocks the journal and leaves it as a crash would.
func (j *Journal) Abandon() {
	j.compacting.Lock()
	defer j.compacting.Unlock()
	j.flushing.Lock()
	defer j.flushing.Unlock()
	_ = j.fail(os.ErrClosed)
	if j.opened != nil {
		_ = j.opened.close()
		j.opened = nil
	}
	j.previous.close()
	j.log.close()
	j.tip.close()
	j.putOut()
	_ = j.lock.Unlock()
}
