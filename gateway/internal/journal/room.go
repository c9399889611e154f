package journal

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/gateway/internal/record"
)

// Room is set aside as disk blocks beyond the ends of three files: the log, the next log and the next
// snapshot. Unlike a file that is deleted in need, no other program can get them first.

// Space describes the journal's file system, in bytes.
type Space struct {
	Size    int64
	Free    int64
	Reserve int64 // how much a log can grow once the disk is full
	Spare   int64 // what is free beyond the journal's needs. Below 0 the disk counts as full
}

// room is what SetAside last found.
type room struct {
	Space
	level record.Room
}

// ErrNoRoom means that a compaction did not fit on the disk. The journal is as it was.
var ErrNoRoom = errors.New("the disk has no room to compact the journal")

func isNoRoom(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

// Grown signals that SetAside should run now.
func (j *Journal) Grown() <-chan struct{} { return j.grown }

// stride is by how much the files' room grows at a time.
func (s Space) stride() int64 { return s.Reserve / 16 }

// claim is the disk space that one file should have.
type claim struct {
	path  string
	bytes int64
}

// Space measures the disk.
func (j *Journal) Space() (Space, error) {
	idle := j.compacting.TryLock() // or else a compaction is using the drafts
	if idle {
		defer j.compacting.Unlock()
	}
	space, _, err := j.survey(idle)
	return space, err
}

// SetAside tops up the room that the journal keeps for a full disk, and reports how things stand.
func (j *Journal) SetAside() (record.Room, error) {
	idle := j.compacting.TryLock()
	if idle {
		defer j.compacting.Unlock()
	}
	space, _, err := j.survey(idle)
	if err != nil {
		return 0, err
	}
	refused := j.takeRoom(space, idle)
	space, logRoom, err := j.survey(idle)
	if err != nil {
		return 0, err
	}
	if refused { // as by a quota, which the free space does not show
		space.Spare = min(space.Spare, -1)
	}

	j.mu.Lock()
	defer j.mu.Unlock()
	wasFull := j.room.level != record.RoomEnough
	j.room.Space = space
	switch {
	case space.Spare >= space.Reserve/4, space.Spare >= 0 && !wasFull: // the gap keeps it from flapping
		j.room.level = record.RoomEnough
	case logRoom >= space.Reserve/2 || !refused && logRoom+space.Free >= space.Reserve/2:
		j.room.level = record.RoomReserve
	default:
		j.room.level = record.RoomLastHalf
	}
	return j.room.level, nil
}

// survey measures the disk, and the room that is left in the log.
func (j *Journal) survey(withDrafts bool) (space Space, logRoom int64, err error) {
	const leastReserve, mostReserve = 1 << 20, 32 << 20
	var fs unix.Statfs_t
	if err := unix.Statfs(string(j.dir), &fs); err != nil {
		return space, 0, &os.PathError{Op: "statfs", Path: string(j.dir), Err: err}
	}
	space.Size = int64(fs.Blocks * uint64(fs.Bsize))
	space.Free = int64(fs.Bavail * uint64(fs.Bsize))
	space.Reserve = min(max(space.Size/16, leastReserve), mostReserve)
	space.Spare = space.Free - space.Reserve/4
	for i, c := range j.claims(space, withDrafts) {
		has := allocated(c.path)
		space.Spare -= max(c.bytes-has, 0)
		if i == 0 {
			logRoom = has - (c.bytes - space.Reserve)
		}
	}
	if !withDrafts { // what a compaction frees is not spare until the next drafts have their room
		j.mu.Lock()
		space.Spare = min(space.Spare, j.room.Spare)
		j.mu.Unlock()
	}
	return space, logRoom, nil
}

// claims lists what the files should have, the log first. A snapshot is no larger than what it replaces.
func (j *Journal) claims(space Space, withDrafts bool) []claim {
	j.mu.Lock()
	defer j.mu.Unlock()
	all := []claim{{j.dir.log(j.log.generation), j.log.size + space.Reserve}}
	if withDrafts {
		all = append(all,
			claim{j.dir.draft(logSuffix), space.Reserve},
			claim{j.dir.draft(snapshotSuffix), j.snapshotSize + j.earlierLogs + j.log.size})
	}
	return all
}

// takeRoom gives the files what they claim, in order, and reports whether the disk refused. On a file
// system that cannot preallocate, the claims stay unmet, and so count against the free space.
func (j *Journal) takeRoom(space Space, withDrafts bool) (refused bool) {
	for _, c := range j.claims(space, withDrafts) {
		if isNoRoom(c.meet(space.stride())) {
			return true
		}
	}
	return false
}

// meet allocates in strides, so that a commit never waits long for the file, and a disk with too
// little room gives what it has.
func (c claim) meet(stride int64) error {
	has := allocated(c.path)
	if has >= c.bytes {
		return nil
	}
	f, err := os.OpenFile(c.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	for ; has < c.bytes; has += stride {
		if err := preallocate(f, has, stride); err != nil {
			return err
		}
	}
	return nil
}

// fitDrafts shares out the drafts' room, so that the next snapshot has so much and the next log can
// last until the old files are gone.
func (d directory) fitDrafts(snapshotSize int64, space Space) error {
	log := claim{d.draft(logSuffix), space.Reserve / 2}
	snapshot := claim{d.draft(snapshotSuffix), snapshotSize}
	logSurplus := allocated(log.path) - log.bytes
	snapshotSurplus := allocated(snapshot.path) - snapshot.bytes
	switch {
	case logSurplus+snapshotSurplus+space.Free < 0:
		return unix.ENOSPC
	case snapshotSurplus+space.Free < 0:
		_ = os.Truncate(log.path, 0) // a failure shows below
	case logSurplus+space.Free < 0:
		_ = os.Truncate(snapshot.path, 0)
	}
	const finely = 64 << 10
	for _, c := range []claim{snapshot, log} {
		if err := c.meet(finely); isNoRoom(err) {
			return err
		}
	}
	_ = claim{log.path, space.Reserve}.meet(space.stride()) // whatever is left
	return nil
}

// allocated returns how much disk space a file has.
func allocated(path string) int64 {
	const blockSize = 512 // of stat(2), whatever the file system's
	var stat syscall.Stat_t
	if syscall.Stat(path, &stat) != nil {
		return 0
	}
	return stat.Blocks * blockSize
}
