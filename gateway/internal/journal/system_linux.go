package journal

import (
	"os"

	"golang.org/x/sys/unix"
)

// bootID names this boot of the machine, or is empty if that cannot be known.
func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(id)
}

// preallocate gives a file that has so many bytes of disk space more of it, and keeps its length.
func preallocate(f *os.File, has, more int64) error {
	const overlap = 256 << 10 // has includes the file system's own blocks
	from := max(has-overlap, 0)
	return unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_KEEP_SIZE, from, has+more-from)
}

// beaconPrefix names an abstract socket: it has no file, and is gone with its process.
const beaconPrefix = "@"

func unlinkSocket(string) {}
