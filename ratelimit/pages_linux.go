package ratelimit

import (
	"syscall"
	"unsafe"
)

// preferHugePages asks the kernel to back a large table with few pages. Rows are read at random, and with
// ordinary pages nearly every look-up would first miss in the processor's cache of addresses.
func preferHugePages(rows []row) {
	const worthIt = 8 << 20
	size := len(rows) * int(unsafe.Sizeof(row{}))
	start := unsafe.Pointer(unsafe.SliceData(rows))
	if size >= worthIt {
		_ = syscall.Madvise(unsafe.Slice((*byte)(start), size), syscall.MADV_HUGEPAGE) // it is only a hint
	}
}
