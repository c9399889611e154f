package journal

import (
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
	m, original := &Machine{Boot: "first"}, readMachine
	readMachine = func() machineTime { return machineTime{m.Boot, m.Uptime, m.Wall} }
	t.Cleanup(func() { readMachine = original })
	return m
}

// Log returns a log of one sound frame around any changes.
func Log(changes []byte, now time.Duration) []byte {
	return append(fileHeader[:len(fileHeader):len(fileHeader)], finishFrame(append(make([]byte, frameHeaderSize), changes...), 0, now)...)
}
