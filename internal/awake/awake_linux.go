package awake

import (
	"context"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// A thread that always finds a descriptor ready never looks at the timers of Go's idle processors, which would then
// fire some 10 ms late. So this often it yields, which wakes another thread to look.
const timersEvery = 500 * time.Microsecond

// Keeper keeps the scheduler awake on request.
type Keeper struct {
	origin  time.Time
	until   atomic.Int64 // since origin
	resting atomic.Bool
	poked   chan struct{}
}

// New returns a keeper, which has no effect until Run.
func New() *Keeper { return &Keeper{origin: time.Now(), poked: make(chan struct{}, 1)} }

// Keep asks for the scheduler to stay awake for d from now.
func (k *Keeper) Keep(d time.Duration) {
	k.until.Store(int64(time.Since(k.origin) + d))
	if d > 0 && k.resting.Load() {
		select {
		case k.poked <- struct{}{}:
		default:
		}
	}
}

// Run serves Keep until ctx ends. It waits, over and over, on a descriptor that it has just made
// ready. So every other goroutine and socket gets its turn, which a plain loop would deny them.
func (k *Keeper) Run(ctx context.Context) error {
	fd, err := unix.Eventfd(0, unix.EFD_NONBLOCK|unix.EFD_CLOEXEC)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), "eventfd")
	defer file.Close()
	event, err := file.SyscallConn()
	one := [8]byte{0: 1}
	var timersAt time.Duration
	poll := func(uintptr) (done bool) {
		now := time.Since(k.origin)
		if int64(now) > k.until.Load() || ctx.Err() != nil {
			return true
		}
		if now > timersAt {
			timersAt = now + timersEvery
			runtime.Gosched()
		}
		_, err := unix.Write(fd, one[:])
		unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) // other processes may need the core more
		return err != nil
	}
	for err == nil {
		k.resting.Store(true)
		select {
		case <-k.poked:
			k.resting.Store(false)
			err = event.Read(poll)
		case <-ctx.Done():
			return nil
		}
	}
	return err
}
