package journal

import "golang.org/x/sys/unix"

// bootID names this boot of the machine, or is empty if that cannot be known.
func bootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}
