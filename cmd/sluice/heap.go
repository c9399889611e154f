package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// tuneCollector lets the heap grow by a sixth between collections, and by at least 48 MiB, unless
// the user has set GOGC. Go's default of doubling would collect a small heap so often that it shows
// in the latency, and let a million open orders take twice their size.
func tuneCollector() {
	if os.Getenv("GOGC") == "" {
		retune(0)
	}
}

func retune(previous uint64) {
	const leastGrowth, leastPercent, runtimeMinimum = 48 << 20, 17, 4 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := max(100*leastGrowth/max(live[0].Value.Uint64(), runtimeMinimum), leastPercent)
	if percent != previous {
		debug.SetGCPercent(int(percent))
	}
	runtime.AddCleanup(new(*int), retune, percent) // runs after the next collection
}
