package faultsim

import (
	"flag"
	"maps"
	"os"
	"slices"
	"testing"
)

var (
	seeds = flag.Uint64("seeds", 200, "how many seeds to run")
	from  = flag.Uint64("from", 1, "the first of them")
	only  = flag.Uint64("seed", 0, "run this seed alone, and log every event")
)

// scratch returns a directory, in memory if possible, since the journal flushes for real.
func scratch(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "faultsim")
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func TestSeeds(t *testing.T) {
	dir := scratch(t)
	first, last := *from, *from+*seeds-1
	var log func(string)
	if *only != 0 {
		first, last = *only, *only
		log = func(line string) { t.Log(line) }
	}
	total := map[event]int{}
	failures := 0
	for seed := first; seed <= last && failures < 10; seed++ {
		w := simulate(dir, seed, sabotage{}, log)
		if w.failure != "" {
			failures++
			t.Errorf("seed %d: %s\nrepeat with: go test ./gateway/faultsim -run Seeds -seed %d -v", seed, w.failure, seed)
		}
		for e, n := range w.counts {
			total[e] += n
		}
	}
	for _, e := range slices.Sorted(maps.Keys(total)) {
		t.Logf("%9d %s", total[e], e)
	}
	for _, p := range parts {
		for _, e := range p.events {
			if total[e] == 0 && last-first >= 99 {
				t.Errorf("no seed had any %s", e)
			}
		}
	}
}

func TestASeedRepeatsExactly(t *testing.T) {
	dir := scratch(t)
	for seed := range uint64(10) {
		var runs [2][]string
		for i := range runs {
			simulate(dir, seed, sabotage{}, func(line string) { runs[i] = append(runs[i], line) })
		}
		if !slices.Equal(runs[0], runs[1]) {
			t.Errorf("seed %d took two courses", seed)
		}
	}
}
