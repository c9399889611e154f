package journal

import (
	"encoding/binary"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/gateway/journal/record"
)

// tip is a small file, mapped into memory, that says how far the log was written during which boot
// of the machine. That tells a killed process, which loses nothing, from a power cut.
type tip struct {
	mapped []byte // generation (8 bytes), size (8), boot ID
	boot   [tipSize - 16]byte
}

const tipSize = 64

func openTip(path string) (*tip, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	// Writing the bytes back gives them disk space, so that a store to memory cannot fault later.
	old := make([]byte, tipSize)
	_, _ = f.ReadAt(old, 0)
	if _, err := f.WriteAt(old, 0); err != nil {
		return nil, err
	}
	t := new(tip)
	copy(t.boot[:], bootID())
	t.mapped, err = unix.Mmap(int(f.Fd()), 0, tipSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return t, err
}

func (t *tip) get() (generation int, size int64, sameBoot bool) {
	le := binary.LittleEndian
	return int(le.Uint64(t.mapped)), int64(le.Uint64(t.mapped[8:])), t.boot[0] != 0 && string(t.mapped[16:]) == string(t.boot[:])
}

func (t *tip) set(generation int, size int64) {
	binary.LittleEndian.PutUint64(t.mapped[8:], uint64(size))
	binary.LittleEndian.PutUint64(t.mapped, uint64(generation))
	copy(t.mapped[16:], t.boot[:])
}

func (t *tip) close() {
	if t != nil && t.mapped != nil {
		_ = unix.Munmap(t.mapped)
		t.mapped = nil
	}
}

// startClock works out how long the journal was closed, never taking it for longer than it was.
// Within one boot the kernel's clock tells exactly. After a reboot it is at least the uptime, unless
// the journal moved to another machine, which the wall clock would show.
func (j *Journal) startClock(last time.Duration) {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts) // 0 errs on the safe side
	uptime, wall, boot := time.Duration(ts.Nano()), time.Duration(time.Now().UnixNano()), bootID()
	clock, in := j.Table("clock"), &j.opened.in
	for _, value := range clock.All() {
		sameBoot := in.Start(value).Text() == boot && boot != ""
		then, uptimeThen, wallThen := time.Duration(in.Int()), time.Duration(in.Int()), time.Duration(in.Int())
		if j.start = then + uptime - uptimeThen; !sameBoot {
			j.start = last + min(uptime, wall-wallThen-(last-then))
		}
	}
	j.start = max(j.start, last)
	clock.Put(0, record.Writer(nil).String(boot).Int(int64(j.start)).Int(int64(uptime)).Int(int64(wall)))
}
