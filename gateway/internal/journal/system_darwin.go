package journal

import (
	"os"

	"golang.org/x/sys/unix"
)

// bootID names this boot of the machine, or is empty if that cannot be known.
func bootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

// preallocate gives a file more disk space, and keeps its length.
func preallocate(f *os.File, _, more int64) error {
	request := unix.Fstore_t{Flags: unix.F_ALLOCATEALL, Posmode: unix.F_PEOFPOSMODE, Length: more}
	return unix.FcntlFstore(f.Fd(), unix.F_PREALLOCATE, &request)
}

// beaconPrefix is the same for all users, unlike os.TempDir.
const beaconPrefix = "/tmp/"

func unlinkSocket(path string) { _ = os.Remove(path) }
