package journal_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/gateway/internal/journal"
)

const secondLog = "00000002.log"

// moment is a journal's files while one flush of a compaction is held up.
type moment struct {
	files     image
	flushed   map[string]int // how much of each log the disk has for sure
	commits   int
	confirmed int // commits that the journal calls flushed
}

// compactSlowly holds up each flush of a compaction until two more commits have been made.
func compactSlowly(t *testing.T, dir string) (moments []moment) {
	j := open(t, dir)
	defer j.Abandon()
	put(t, j, 1, "x")
	flushed := map[string]int{firstLog: len(capture(t, dir)[firstLog]), secondLog: headerSize}

	syncing, proceed := make(chan *os.File), make(chan struct{})
	holding := true
	journal.BeforeSync(t, func(f *os.File) {
		if holding {
			syncing <- f
			<-proceed
		}
	})
	done := make(chan error)
	go func() { done <- j.Compact() }()
	for commits := 1; ; {
		select {
		case err := <-done:
			check(t, err)
			holding = false
			return moments
		case f := <-syncing:
			info, err := f.Stat()
			check(t, err)
			for range 2 {
				commits++
				putWithoutWaiting(t, j, uint64(commits))
			}
			_, confirmed := j.Progress()
			now := map[string]int{firstLog: flushed[firstLog], secondLog: flushed[secondLog]}
			moments = append(moments, moment{capture(t, dir), now, commits, int(confirmed)})
			flushed[info.Name()] = int(info.Size())
			proceed <- struct{}{}
		}
	}
}

func putWithoutWaiting(t *testing.T, j *journal.Journal, id uint64) {
	j.Table("t").Put(id, []byte("x"))
	j.Risk(1)
	done := make(chan error, 1)
	go func() { done <- j.Append(0) }()
	select {
	case err := <-done:
		check(t, err)
	case <-time.After(20 * time.Second):
		t.Fatal("a commit waits for a flush")
	}
}

func firstCommits(n int) string {
	var records []string
	for id := 1; id <= n; id++ {
		records = append(records, fmt.Sprintf("%d=x", id))
	}
	return strings.Join(records, " ")
}

func TestAPowerCutDuringACompactionOnlyLosesTheTail(t *testing.T) {
	const stride = 11 // with commits of 33 bytes, it cuts both between them and within them
	machine, dir := journal.FakeMachine(t), scratch(t)
	moments := compactSlowly(t, dir)
	bothUnflushed := false
	for _, m := range moments {
		machine.Boot = "first"
		expect(t, m.files.into(t, dir), firstCommits(m.commits), false) // a kill

		first, second := m.files[firstLog], m.files[secondLog]
		bothUnflushed = bothUnflushed || len(first) > m.flushed[firstLog] && len(second) > headerSize
		for keptFirst := len(first); keptFirst >= m.flushed[firstLog]; keptFirst -= stride {
			for keptSecond := len(second); keptSecond >= min(len(second), m.flushed[secondLog]); keptSecond -= stride {
				machine.Boot = "second"
				j := open(t, m.files.with(firstLog, first[:keptFirst]).with(secondLog, second[:keptSecond]).into(t, dir))
				kept := 0
				for range j.Table("t").All() {
					kept++
				}
				if kept < m.confirmed || !j.TailLost() {
					t.Fatalf("%d commits are left of %d that were called flushed; tail lost: %v", kept, m.confirmed, j.TailLost())
				}
				put(t, j, uint64(kept+1), "x")
				j.Abandon()
				expect(t, dir, firstCommits(kept+1), false) // with no hole, and nothing come back
			}
		}
	}
	if !bothUnflushed {
		t.Error("no commit went to the new log before the old one was flushed")
	}
}

func TestAnEarlierLogThatLostFlushedCommitsIsRefused(t *testing.T) {
	machine, dir := journal.FakeMachine(t), scratch(t)
	moments := compactSlowly(t, dir)
	files := moments[len(moments)-2].files // the snapshot is not yet in place
	files = files.with(firstLog, files[firstLog][:len(moments[0].files[firstLog])])
	for _, machine.Boot = range []string{"first", "second"} {
		refused(t, files.into(t, dir), firstLog, "damaged")
		refused(t, files.with("tip", nil).into(t, dir), firstLog, "damaged")
	}
}
