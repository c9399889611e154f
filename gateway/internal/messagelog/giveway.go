package messagelog

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/sys/unix"
)

// Disk is the state of the file system that holds the journal, in bytes.
type Disk struct {
	Dir      string // any directory on it
	Size     int64
	Spare    int64 // free beyond the journal's needs, or below 0 by what the journal lacks
	Headroom int64 // how much the logs are to leave spare
}

// Stopped reports whether nothing is logged, for lack of room.
func (f *Folder) Stopped() bool { return f.stopped.Load() }

// GiveWay makes room for the journal. Rotated files go first, the oldest first. Then logging stops. The
// sessions' current files go only if the journal would otherwise lack room.
func (f *Folder) GiveWay(disk Disk) {
	if !sameDisk(f.dir, disk.Dir) {
		return
	}
	// On a small disk, files are small, so that deleting one does not take all the history.
	const (
		filesOnDisk = 32
		leastMB     = 2 // a line can have 1 MB
	)
	for _, l := range f.all() {
		l.limit(min(f.cfg.MaxMB, max(int(disk.Size>>20)/filesOnDisk, leastMB)))
	}

	spare := disk.Spare
	if spare < disk.Headroom {
		rotated, current := f.files()
		spare += f.remove(rotated, disk.Headroom-spare)
		if spare < disk.Headroom/2 && !f.cfg.Off && !f.stopped.Swap(true) {
			f.log.Warn("the disk is nearly full: messages are no longer logged", "dir", f.dir)
		}
		spare += f.remove(current, -spare)
	}
	if spare >= disk.Headroom && f.stopped.Swap(false) {
		f.log.Info("the disk has room again: messages are logged", "dir", f.dir)
	}
}

func sameDisk(a, b string) bool {
	var statA, statB unix.Stat_t
	return unix.Stat(a, &statA) == nil && unix.Stat(b, &statB) == nil && statA.Dev == statB.Dev
}

// files lists the logs, oldest first.
func (f *Folder) files() (rotated, current []os.FileInfo) {
	entries, _ := os.ReadDir(f.dir) // what cannot be listed cannot be deleted
	var all []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && logName.MatchString(entry.Name()) && info.Mode().IsRegular() {
			all = append(all, info)
		}
	}
	slices.SortFunc(all, func(a, b os.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, info := range all {
		if rotatedName.MatchString(info.Name()) {
			rotated = append(rotated, info)
		} else {
			current = append(current, info)
		}
	}
	return rotated, current
}

var (
	logName     = regexp.MustCompile(`^(venue|strategy)-.+\.log$`)
	rotatedName = regexp.MustCompile(`-\d{4}-\d\d-\d\dT[\d.-]+\.log$`)
)

func (f *Folder) writerOf(info os.FileInfo) *Log {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.logs[filepath.Join(f.dir, info.Name())]
}

// remove deletes files in order until so many bytes are freed, and returns how many were.
func (f *Folder) remove(files []os.FileInfo, wanted int64) (freed int64) {
	for _, info := range files {
		if freed >= wanted {
			break
		}
		if os.Remove(filepath.Join(f.dir, info.Name())) != nil {
			continue
		}
		if l := f.writerOf(info); l != nil {
			l.close() // an open file keeps its blocks
		}
		freed += info.Size()
		f.log.Warn("a message log was deleted to leave the journal room", "file", info.Name())
	}
	return freed
}
