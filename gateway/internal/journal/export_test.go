package journal

import (
	"os"
	"testing"
	"time"
)

// Machine stands in for the boot and the clocks that the journal reads.
type Machine struct {
	Boot         string
	Uptime, Wall time.Duration
}

// FakeMachine returns a machine that the test may change at will.
func FakeMachine(t testing.TB) *Machine {
	m := &Machine{Boot: "first"}
	original := readMachine
	readMachine = func() machineTime { return machineTime{m.Boot, m.Uptime, m.Wall} }
	t.Cleanup(func() { readMachine = original })
	return m
}

// PutBack makes files that a test has written pass for the very files of the last run.
func PutBack(t testing.TB) {
	original := readStamp
	readStamp = func(directory) string { return "always the same" }
	t.Cleanup(func() { readStamp = original })
}

// BeforeSync has every flush of a file or directory call a function first.
func BeforeSync(t testing.TB, before func(*os.File)) {
	original := syncFile
	syncFile = func(f *os.File) error {
		before(f)
		return original(f)
	}
	t.Cleanup(func() { syncFile = original })
}

// Frame returns a sound frame around any changes.
func Frame(changes []byte) []byte {
	return finishFrame(append(make([]byte, frameHeaderSize), changes...), 0, 0)
}

// Changes returns what each frame of a file holds.
func Changes(file []byte) (all [][]byte) {
	for rest := file[len(fileHeader):]; len(rest) > 0; {
		f, _ := readFrame(rest)
		all = append(all, f.changes)
		rest = rest[f.size():]
	}
	return all
}
