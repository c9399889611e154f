package journal

import "os"

// bootID names this boot of the machine, or is empty if that cannot be known.
func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(id)
}
