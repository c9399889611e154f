package journal_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/sluice/sluice/gateway/internal/journal"
)

// unrecorded opens a directory, and returns for how long its original may have run on.
func unrecorded(t *testing.T, dir string) time.Duration {
	t.Helper()
	j := open(t, dir)
	defer j.Abandon()
	if j.Unrecorded() > 0 != j.TailLost() {
		t.Fatalf("%v are unrecorded; tail lost: %v", j.Unrecorded(), j.TailLost())
	}
	return j.Unrecorded()
}

func TestACopyOfARunningJournal(t *testing.T) {
	machine, dir := journal.FakeMachine(t), t.TempDir()
	j := open(t, dir)
	put(t, j, 1, "a")
	j.Table("t").Put(2, []byte("b"))
	check(t, j.Append(time.Minute))
	files := capture(t, dir)
	check(t, j.Compact())
	j.Risk(1)
	put(t, j, 3, "c")
	laterTip := capture(t, dir)["tip"]
	machine.Uptime, machine.Wall = time.Hour, time.Hour

	copied := files.into(t, t.TempDir())
	refused(t, copied, "is a copy of "+dir, "running")
	j.Abandon()
	for name, dir := range map[string]string{
		"beside the original":    copied,
		"with a tip copied late": files.with("tip", laterTip).into(t, t.TempDir()),
		"restored in its place":  files.into(t, dir),
	} {
		if got := unrecorded(t, dir); got != 59*time.Minute {
			t.Errorf("%s: %v are unrecorded, want 59m", name, got)
		}
	}

	*machine = journal.Machine{Boot: "another machine", Uptime: time.Second, Wall: 2 * time.Hour}
	if got := unrecorded(t, copied); got != 119*time.Minute {
		t.Errorf("on another machine %v are unrecorded, want 119m", got)
	}
	j = open(t, copied)
	put(t, j, 4, "d")
	j.Abandon()
	expect(t, copied, "1=a 2=b 4=d", false) // it is a journal of its own now
}

func TestABackupThatIsWrittenOverTheFilesIsACopy(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir)
	put(t, j, 1, "a")
	backup := capture(t, dir)
	put(t, j, 2, "b")
	j.Abandon()
	time.Sleep(20 * time.Millisecond) // the grain of a file's change time
	for name, content := range backup {
		check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	if unrecorded(t, dir) == 0 {
		t.Error("it passed for the original")
	}
}

func TestAClosedJournalCanBeCopiedUntilItRunsAgain(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir)
	put(t, j, 1, "a")
	check(t, j.Close(0))
	copied := capture(t, dir).into(t, t.TempDir())
	expect(t, copied, "1=a", false)

	j = open(t, dir)
	put(t, j, 2, "b")
	refused(t, copied, "is a copy of "+dir)
	check(t, j.Close(0))
	if unrecorded(t, copied) == 0 {
		t.Error("the original has run on, and the copy passed for whole")
	}

	check(t, os.RemoveAll(dir))
	j = open(t, dir) // another journal, in the original's place
	defer j.Abandon()
	put(t, j, 1, "a longer record than the copy has")
	expect(t, copied, "1=a", false)
}

func TestAKilledJournalCanBeRenamed(t *testing.T) {
	parent := t.TempDir()
	j := open(t, filepath.Join(parent, "old"))
	put(t, j, 1, "a")
	j.Abandon()
	check(t, os.Rename(filepath.Join(parent, "old"), filepath.Join(parent, "new")))
	expect(t, filepath.Join(parent, "new"), "1=a", false)
}

func TestACopyIsRefusedWhereverItsRunningOriginalHasBeenMoved(t *testing.T) {
	parent := t.TempDir()
	first, second := filepath.Join(parent, "first"), filepath.Join(parent, "second")
	j := open(t, first)
	put(t, j, 1, "a")
	copied := capture(t, first).into(t, t.TempDir())
	check(t, os.Rename(first, second))
	refused(t, copied, "is a copy of "+first, "running")

	j.Abandon()
	j = open(t, second) // a run of which the copy knows nothing
	put(t, j, 2, "b")
	refused(t, copied, "is a copy of "+first, "running")

	j.Abandon()
	if unrecorded(t, copied) == 0 {
		t.Error("the copy passed for whole")
	}
}
