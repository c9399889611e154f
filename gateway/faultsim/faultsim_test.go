package faultsim

import (
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/gateway/internal/journal"
	"github.com/sluice/sluice/gateway/internal/record"
)

var (
	seeds = flag.Uint64("seeds", 300, "how many seeds to run")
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
	dir, first, last := scratch(t), uint64(1), *seeds
	var log func(string)
	if *only != 0 {
		first, last, log = *only, *only, func(line string) { t.Log(line) }
	}
	total, failures := map[event]int{}, 0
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
	for _, e := range events {
		if total[e] == 0 && last-first >= 99 {
			t.Errorf("no seed had any %s", e)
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

// sabotage breaks the gateway on purpose.
type sabotage struct {
	anchorSend   bool
	ignoreLoss   bool   // the core is not told of a lost tail
	ignoreLeases bool   // nothing waits for a flush
	reuseNumbers bool   // sessions skip no numbers after a lost tail
	dropTable    string // records of tables with this prefix are not written
}

// faultyJournal is the journal as the core sees it, with the crashes and the sabotage.
type faultyJournal struct {
	*journal.Journal
	g *gateway
}

func (j faultyJournal) Append(now time.Duration) error { return j.g.append(now) }

func (j faultyJournal) TailLost() bool { return j.Journal.TailLost() && !j.g.ignoreLoss }

func (j faultyJournal) Progress() (appended, flushed uint64) {
	appended, flushed = j.Journal.Progress()
	if j.g.ignoreLeases {
		return appended, appended
	}
	return appended, flushed
}

func (j faultyJournal) Risk(share float64) {
	if !j.g.ignoreLeases {
		j.Journal.Risk(share)
	}
}

func (j faultyJournal) Table(name string) record.Table {
	if j.g.dropTable != "" && strings.HasPrefix(name, j.g.dropTable) {
		return deafTable{j.Journal.Table(name)}
	}
	return j.Journal.Table(name)
}

type deafTable struct{ record.Table }

func (deafTable) Put(uint64, []byte) {}

func TestTheCheckersCatchSabotage(t *testing.T) {
	for name, c := range map[string]struct {
		sabotage
		want string
	}{
		"anchor send":          {sabotage{anchorSend: true}, breach},
		"windows dropped":      {sabotage{dropTable: "sent/"}, breach},
		"leases ignored":       {sabotage{ignoreLeases: true}, breach},
		"loss ignored, window": {sabotage{ignoreLoss: true}, breach},
		"loss ignored, resend": {sabotage{ignoreLoss: true}, sentTwice},
		"loss ignored, reject": {sabotage{ignoreLoss: true}, falseReject},
		"numbers reused":       {sabotage{reuseNumbers: true}, numberReused},
		"requests dropped":     {sabotage{dropTable: "requests/"}, unanswered},
		"reports dropped":      {sabotage{dropTable: "mail/"}, fillLost},
		"owners dropped":       {sabotage{dropTable: "orders/"}, notCancelled},
	} {
		t.Run(name, func(t *testing.T) {
			dir := scratch(t)
			for seed := range uint64(2000) {
				if w := simulate(dir, seed, c.sabotage, nil); strings.HasPrefix(w.failure, c.want) {
					t.Logf("seed %d: %s", seed, w.failure)
					return
				}
			}
			t.Errorf("no seed showed %q", c.want)
		})
	}
}
