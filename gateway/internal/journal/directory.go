package journal

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Snapshot N holds the state before log N. The first log has no snapshot.
const (
	logSuffix      = ".log"
	snapshotSuffix = ".snapshot"
	lockName       = "lock"
	tipName        = "tip"
)

// syncFile is a variable so that tests can hold a flush up.
var syncFile = (*os.File).Sync

// directory is the path of a journal.
type directory string

func (d directory) file(name string) string { return filepath.Join(string(d), name) }

func (d directory) numbered(generation int, suffix string) string {
	return d.file(fmt.Sprintf("%08d%s", generation, suffix))
}

func (d directory) log(generation int) string      { return d.numbered(generation, logSuffix) }
func (d directory) snapshot(generation int) string { return d.numbered(generation, snapshotSuffix) }

// draft is where the next log or snapshot is written before it gets its number.
func (d directory) draft(suffix string) string { return d.file("next" + suffix) }

// generations lists the numbers of the files with a suffix, in order.
func (d directory) generations(suffix string) ([]int, error) {
	entries, err := os.ReadDir(string(d))
	var found []int
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), suffix); ok {
			if n, err := strconv.Atoi(name); err == nil {
				found = append(found, n)
			}
		}
	}
	slices.Sort(found)
	return found, err
}

// createLog makes an empty log appear.
func (d directory) createLog(generation int) error {
	return d.create(generation, logSuffix, func(io.Writer) error { return nil })
}

// create makes a file appear whole or not at all. It writes over the draft, to use the draft's room.
func (d directory) create(generation int, suffix string, fill func(io.Writer) error) error {
	f, err := os.OpenFile(d.draft(suffix), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err := f.Write(fileHeader); err != nil {
		return err
	}
	if err := fill(f); err != nil {
		return err
	}
	if err := dropRest(f); err != nil {
		return err
	}
	if err := syncFile(f); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), d.numbered(generation, suffix)); err != nil {
		return err
	}
	return syncPath(string(d))
}

// dropRest cuts off what an earlier, longer attempt left behind the last write.
func dropRest(f *os.File) error {
	end, err := f.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	info, err := f.Stat()
	if err != nil || info.Size() == end {
		return err
	}
	return f.Truncate(end)
}

func (d directory) openLog(generation int) (*os.File, error) {
	return os.OpenFile(d.log(generation), os.O_WRONLY|os.O_APPEND, 0)
}

// removeBefore deletes the files that a snapshot has replaced. What it misses, the next call gets.
func (d directory) removeBefore(generation int) {
	for _, suffix := range []string{snapshotSuffix, logSuffix} {
		all, _ := d.generations(suffix)
		for _, n := range all {
			if n < generation {
				_ = os.Remove(d.numbered(n, suffix))
			}
		}
	}
}

func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return syncFile(f)
}
