package journal

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// origin tells the directory that a run used from a copy of it.
type origin struct {
	journal string // drawn at the first start, and the same in every copy
	path    string
	stamp   string // what no copy can have: see readStamp
}

// readStamp names the very files of a directory. A copy has other inodes, or, if it was written over
// the original, another change time: the lock file is never written to. The device is left out, since
// a reboot may renumber it. It is a variable so that tests can put files back as a crash left them.
var readStamp = func(d directory) string {
	var lock, tip unix.Stat_t
	_ = unix.Stat(d.file(lockName), &lock) // both are open
	_ = unix.Stat(d.file(tipName), &tip)
	return fmt.Sprint(lock.Ino, lock.Ctim.Nano(), tip.Ino)
}

// originAfter describes the directory for the run that follows last.
func (d directory) originAfter(last lastRun) origin {
	o := origin{journal: last.origin.journal, stamp: readStamp(d)}
	o.path, _ = filepath.Abs(string(d)) // without it the original cannot be seen, which is allowed for
	if o.journal == "" {
		o.journal = rand.Text()
	}
	return o
}

// isCopy reports whether the last run used other files than these.
func (j *Journal) isCopy(last lastRun) bool {
	return last.origin.stamp != "" && last.origin.stamp != j.origin.stamp
}

// Unrecorded returns for how long, at most, a gateway may have run on since the last commit, because
// the directory is a copy. It is 0 for any other lost tail, which the leases bound.
func (j *Journal) Unrecorded() time.Duration { return j.unrecorded }

// judgeCopy tells whether the original may hold commits that this copy lacks, and refuses the copy if
// the original is running.
func (j *Journal) judgeCopy(end tail, last lastRun) (tailLost bool, err error) {
	original := directory(last.origin.path)
	stored, _ := os.ReadFile(original.file(tipName)) // it may be gone, or on another machine
	theirs := parseTip(stored)
	visible := theirs.origin.journal == last.origin.journal && !sameFile(original.file(lockName), j.dir.file(lockName))
	// The beacon cannot be seen from another container, and the lock not once the original has been moved.
	if last.origin.isLit() || visible && isLocked(original) {
		return false, fmt.Errorf("%s is a copy of %s, and a gateway is running on that, there or where it was moved: "+
			"both would use the same slots and sequence numbers", j.dir, original)
	}
	// A copy can end anywhere, even in an earlier log, but a bad frame within a log is damage.
	if !isTorn(tail{position: end.position, rest: end.rest}, false) {
		return false, damaged(j.dir.log(end.generation), end.sound)
	}
	ranOn := end.before(last.end) || visible && end.before(theirs.end)
	if j.opened.closed && !end.isBroken() && !ranOn {
		return false, nil
	}
	j.unrecorded = max(last.longestSince(j.opened.now), time.Nanosecond)
	return true, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func isLocked(d directory) bool {
	lock := flock.New(d.file(lockName), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	got, err := lock.TryRLock()
	return err == nil && !got
}
