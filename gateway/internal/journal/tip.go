package journal

import (
	"encoding/binary"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/gateway/internal/record"
)

// tip is a small file that holds all that ties a journal to a machine: how far the log was written,
// during which boot, and how the journal's clock stood to the machine's. That tells a killed
// process, which loses nothing, from a power cut. Without it the journal assumes the worst.
type tip struct {
	file    *os.File
	mapped  []byte // the three numbers below, stored with each commit
	lastRun lastRun
}

// Where the tip's parts begin. The frame is written once a run.
const (
	tipGeneration = 0
	tipSize       = 8
	tipFloor      = 16
	tipFrame      = 24
)

// lastRun is what a tip says of the run that wrote it.
type lastRun struct {
	known    bool
	sameBoot bool
	end      position
	floor    int64
	now      time.Duration // on the journal's clock, no later than machine was read
	machine  machineTime
	origin   origin // zero in version 1
}

type machineTime struct {
	boot         string
	uptime, wall time.Duration
}

// readMachine is a variable so that tests can reboot.
var readMachine = func() machineTime {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts) // 0 errs on the safe side
	return machineTime{bootID(), time.Duration(ts.Nano()), time.Duration(time.Now().UnixNano())}
}

// openTip returns a tip that must be closed, even with an error.
func openTip(path string) (*tip, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	t := &tip{file: file}
	stored, err := io.ReadAll(file)
	if err != nil {
		return t, err
	}
	t.lastRun = parseTip(stored)
	// Writing the bytes back gives them disk space, so that a store to memory cannot fault later.
	numbers := make([]byte, tipFrame)
	copy(numbers, stored)
	if _, err := file.WriteAt(numbers, 0); err != nil {
		return t, err
	}
	t.mapped, err = unix.Mmap(int(file.Fd()), 0, tipFrame, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return t, err
}

func parseTip(stored []byte) lastRun {
	f, ok := readFrame(stored[min(tipFrame, len(stored)):])
	if !ok {
		return lastRun{}
	}
	number := func(at int) int64 { return int64(binary.LittleEndian.Uint64(stored[at:])) }
	in := new(record.Reader).Start(f.changes)
	last := lastRun{
		known:   true,
		end:     position{int(number(tipGeneration)), number(tipSize)},
		floor:   number(tipFloor),
		now:     f.now,
		machine: machineTime{boot: in.Text(), uptime: time.Duration(in.Int()), wall: time.Duration(in.Int())},
	}
	if in.More() {
		last.origin = origin{journal: in.Text(), path: in.Text(), stamp: in.Text()}
	}
	last.sameBoot = last.machine.boot != "" && last.machine.boot == readMachine().boot
	return last
}

// claim makes the tip this run's. It must follow the run's first commit, which holds what the owner
// made of a lost tail.
func (t *tip) claim(now time.Duration, o origin) error {
	m := readMachine()
	w := make(record.Writer, frameHeaderSize).String(m.boot).Int(int64(m.uptime)).Int(int64(m.wall))
	w = w.String(o.journal).String(o.path).String(o.stamp)
	if _, err := t.file.WriteAt(finishFrame(w, 0, now), tipFrame); err != nil {
		return err
	}
	return syncFile(t.file)
}

// set stores how far the log is written. A kill between the two stores leaves an earlier position.
func (t *tip) set(generation int, size int64) {
	binary.LittleEndian.PutUint64(t.mapped[tipSize:], uint64(size))
	binary.LittleEndian.PutUint64(t.mapped[tipGeneration:], uint64(generation))
}

// setFloor stores how much of the log a start cannot do without. That much must be flushed.
func (t *tip) setFloor(size int64) { binary.LittleEndian.PutUint64(t.mapped[tipFloor:], uint64(size)) }

func (t *tip) close() {
	if t == nil {
		return
	}
	if t.mapped != nil {
		_ = unix.Munmap(t.mapped)
		t.mapped = nil
	}
	_ = t.file.Close()
}

// clock returns the time now, given that of the last commit, and never takes a pause for longer than
// it was. Within one boot the kernel's clock tells. After a reboot the pause is at least the uptime,
// unless the journal moved to another machine, which the wall clock would show.
func (r lastRun) clock(lastCommit time.Duration) time.Duration {
	m := readMachine()
	switch {
	case !r.known:
		return lastCommit
	case r.sameBoot:
		return max(lastCommit, r.now+m.uptime-r.machine.uptime)
	default:
		return max(lastCommit, min(lastCommit+m.uptime, r.now+m.wall-r.machine.wall))
	}
}

// longestSince returns how long ago the last commit may have been. Unlike clock, it errs on the long side.
func (r lastRun) longestSince(lastCommit time.Duration) time.Duration {
	byWallClock := r.now + readMachine().wall - r.machine.wall
	return max(r.clock(lastCommit), byWallClock) - lastCommit
}
