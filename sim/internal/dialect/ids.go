package dialect

import (
	"fmt"
	"strconv"
)

// UUID spells one of the venue's numbers as a version 4 UUID.
func UUID(n int) string {
	digits := fmt.Sprintf("%015x", n)
	return "00000000-0000-4000-8" + digits[:3] + "-" + digits[3:]
}

// FromUUID returns the number that UUID spelled as id, or 0.
func FromUUID(id []byte) int {
	if len(id) != len(UUID(0)) {
		return 0
	}
	n, _ := strconv.ParseUint(string(id[20:23])+string(id[24:]), 16, 60)
	if UUID(int(n)) != string(id) {
		return 0
	}
	return int(n)
}
