package journal

import (
	"encoding/binary"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/gateway/internal/record"
)

// tip is a small file that holds all that ties a journal to a machine: how far the log was written,
// during which boot, and how the journal's clock stood to the machine's. That tells a killed
// process, which loses nothing, from a power cut. Without it the journal assumes the worst.
type tip struct {
	file   *os.File
	mapped []byte // generation, size and floor (8 bytes each), stored with each commit; then one frame

	// What the last run left, if known.
	known, sameBoot bool
	generation      int
	size, floor     int64
	now             time.Duration // on the journal's clock, no later than machine was read
	machine         machineTime
}

const tipPosition, tipSize = 24, 256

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

func openTip(path string) (t *tip, err error) {
	t = new(tip)
	if t.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return nil, err
	}
	// Writing the bytes back gives them disk space, so that a store to memory cannot fault later.
	old := make([]byte, tipSize)
	_, _ = t.file.ReadAt(old, 0)
	if _, err := t.file.WriteAt(old, 0); err != nil {
		return t, err
	}
	if f, ok := readFrame(old[tipPosition:]); ok {
		var in record.Reader
		t.generation, t.size = int(binary.LittleEndian.Uint64(old)), int64(binary.LittleEndian.Uint64(old[8:]))
		t.floor = int64(binary.LittleEndian.Uint64(old[16:]))
		t.now, t.machine = f.now, machineTime{in.Start(f.changes).Text(), time.Duration(in.Int()), time.Duration(in.Int())}
		t.known, t.sameBoot = true, t.machine.boot != "" && t.machine.boot == readMachine().boot
	}
	t.mapped, err = unix.Mmap(int(t.file.Fd()), 0, tipSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return t, err
}

// claim makes the tip this run's. It must follow the run's first commit, which holds what the owner
// made of a lost tail.
func (t *tip) claim(now time.Duration) error {
	m := readMachine()
	w := make(record.Writer, frameHeaderSize).String(m.boot).Int(int64(m.uptime)).Int(int64(m.wall))
	if _, err := t.file.WriteAt(finishFrame(w, 0, now), tipPosition); err != nil {
		return err
	}
	return t.file.Sync()
}

func (t *tip) set(generation int, size int64) {
	binary.LittleEndian.PutUint64(t.mapped[8:], uint64(size))
	binary.LittleEndian.PutUint64(t.mapped, uint64(generation))
}

// setFloor stores how much of the log a start cannot do without. That much must be flushed.
func (t *tip) setFloor(size int64) { binary.LittleEndian.PutUint64(t.mapped[16:], uint64(size)) }

// clock returns the time now, given that of the last commit, and never takes a pause for longer than
// it was. Within one boot the kernel's clock tells. After a reboot the pause is at least the uptime,
// unless the journal moved to another machine, which the wall clock would show.
func (t *tip) clock(last time.Duration) time.Duration {
	switch m := readMachine(); {
	case !t.known:
		return last
	case t.sameBoot:
		return max(last, t.now+m.uptime-t.machine.uptime)
	default:
		return max(last, min(last+m.uptime, t.now+m.wall-t.machine.wall))
	}
}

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
