package journal_test

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/gateway/internal/journal"
)

const firstLog, headerSize = "00000001.log", 12

type fataler interface {
	Helper()
	Fatal(args ...any) // as testing.TB declares it
}

func check(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scratch returns a directory, in memory if possible, for tests that flush thousands of times. Files
// that the test writes there do not count as a copy.
func scratch(t testing.TB) string {
	journal.PutBack(t)
	dir, err := os.MkdirTemp("/dev/shm", "journal")
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func open(t fataler, dir string) *journal.Journal {
	t.Helper()
	j, err := journal.Open(dir)
	check(t, err)
	return j
}

// put commits one record of table t.
func put(t fataler, j *journal.Journal, id uint64, value string) {
	t.Helper()
	j.Table("t").Put(id, []byte(value))
	check(t, j.Append(0))
}

// expect opens a journal and compares table t, written as "1=a 2=b", and whether a tail was lost.
func expect(t *testing.T, dir, want string, lost bool) {
	t.Helper()
	j := open(t, dir)
	defer j.Abandon()
	var records []string
	for id, value := range j.Table("t").All() {
		records = append(records, fmt.Sprintf("%d=%s", id, value))
	}
	if got := strings.Join(records, " "); got != want || j.TailLost() != lost {
		t.Fatalf("got %q with tail lost %v, want %q with %v", got, j.TailLost(), want, lost)
	}
}

func refused(t *testing.T, dir string, words ...string) {
	t.Helper()
	j, err := journal.Open(dir)
	if err == nil {
		j.Abandon()
		t.Fatalf("opened, want an error with %q", words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Fatalf("error %q lacks %q", err, word)
		}
	}
}

// image is the files of a directory.
type image map[string][]byte

func capture(t fataler, dir string) image {
	entries, err := os.ReadDir(dir)
	check(t, err)
	files := image{}
	for _, entry := range entries {
		files[entry.Name()], err = os.ReadFile(filepath.Join(dir, entry.Name()))
		check(t, err)
	}
	return files
}

// with returns a copy in which one file is changed, or with nil, missing.
func (files image) with(name string, content []byte) image {
	files = maps.Clone(files)
	files[name] = content
	if content == nil {
		delete(files, name)
	}
	return files
}

func (files image) into(t fataler, dir string) string {
	check(t, os.RemoveAll(dir))
	check(t, os.Mkdir(dir, 0o700))
	for name, content := range files {
		check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return dir
}

func flipped(file []byte, at int) []byte {
	file = bytes.Clone(file)
	file[at] ^= 0x10
	return file
}

func TestOnlyAPowerCutLosesTheTail(t *testing.T) {
	machine, dir := journal.FakeMachine(t), scratch(t)
	expect(t, dir, "", false)
	j := open(t, dir)
	put(t, j, 1, "a")
	put(t, j, 2, "b")
	j.Table("t").Put(3, []byte("not committed"))
	j.Abandon()
	expect(t, dir, "1=a 2=b", false)

	machine.Boot = "second"
	expect(t, dir, "1=a 2=b", true)
	expect(t, dir, "1=a 2=b", true) // until a run has committed what it made of that
	check(t, open(t, dir).Close(0))
	machine.Boot = "third"
	expect(t, dir, "1=a 2=b", false)

	j = open(t, dir)
	check(t, j.Append(0)) // even an empty first commit ends the closed state on disk
	put(t, j, 3, "c")
	path, flushed, _ := j.Unflushed()
	j.Abandon()
	check(t, os.Truncate(path, flushed))
	machine.Boot = "fourth"
	expect(t, dir, "1=a 2=b", true)
}

func TestATornWriteAtEveryByte(t *testing.T) {
	machine, dir := journal.FakeMachine(t), scratch(t)
	j := open(t, dir)
	put(t, j, 1, "a")
	before := capture(t, dir)
	j.Table("t").Delete(1)
	put(t, j, 2, "both changes or neither")
	j.Abandon()
	after := capture(t, dir)
	log := after[firstLog]
	for size := len(before[firstLog]); size < len(log); size++ {
		zeroed := append(bytes.Clone(log[:size]), make([]byte, len(log)-size)...)
		for _, c := range []struct {
			files image
			boot  string
			lost  bool
		}{
			{before.with(firstLog, log[:size]), "first", false}, // killed in the write, so nothing was sent
			{after.with(firstLog, log[:size]), "first", true},
			{after.with(firstLog, log[:size]), "second", true},
			{after.with(firstLog, zeroed), "second", true},
		} {
			machine.Boot = c.boot
			expect(t, c.files.into(t, dir), "1=a", c.lost)
			j := open(t, dir)
			put(t, j, 3, "c")
			j.Abandon()
			expect(t, dir, "1=a 3=c", false)
		}
	}
}

func TestAHoleIsTornOnlyIfItWasNeverFlushed(t *testing.T) {
	machine, dir := journal.FakeMachine(t), scratch(t)
	j := open(t, dir)
	put(t, j, 1, "a")
	put(t, j, 2, "b")
	put(t, j, 3, "c")
	_, hole, _ := j.Unflushed()
	unflushed := capture(t, dir)
	check(t, j.Flush())
	put(t, j, 4, "d")
	j.Abandon()
	flushed := capture(t, dir)
	holed := func(files image) string {
		return files.with(firstLog, flipped(files[firstLog], int(hole))).into(t, dir)
	}

	refused(t, holed(unflushed), firstLog, "damaged at byte "+strconv.FormatInt(hole, 10))
	machine.Boot = "second"
	expect(t, holed(unflushed), "1=a", true)
	refused(t, holed(flushed), firstLog, "damaged")
}

// compacted returns the files of a closed journal before and after a compaction.
func compacted(t *testing.T, dir string) (before, after image) {
	j := open(t, dir)
	put(t, j, 1, "a")
	check(t, j.Compact())
	put(t, j, 2, "b")
	before = capture(t, dir)
	check(t, j.Compact())
	put(t, j, 3, "c")
	check(t, j.Close(0))
	return before, capture(t, dir)
}

func TestDamageAtEveryOtherByteIsRefused(t *testing.T) {
	const lastFrame = 30
	machine, dir := journal.FakeMachine(t), scratch(t)
	_, files := compacted(t, dir)
	log, snapshot := "00000003.log", "00000003.snapshot"
	for _, machine.Boot = range []string{"first", "second"} {
		for at := range len(files[log]) - lastFrame {
			damaged := files.with(log, flipped(files[log], at))
			refused(t, damaged.into(t, dir), log)
			if !bytes.Equal(capture(t, dir)[log], damaged[log]) {
				t.Fatal("a damaged file was changed")
			}
		}
		for at := range files[snapshot] {
			refused(t, files.with(snapshot, flipped(files[snapshot], at)).into(t, dir), snapshot)
			refused(t, files.with(snapshot, files[snapshot][:at]).into(t, dir), snapshot)
		}
	}
	for at := range files["tip"][24:] { // a damaged tip counts as none
		expect(t, files.with("tip", flipped(files["tip"], 24+at)).into(t, dir), "1=a 2=b 3=c", false)
	}
}

func TestMissingAndForeignFilesAreRefused(t *testing.T) {
	dir := scratch(t)
	before, files := compacted(t, dir)
	log, snapshot := "00000003.log", "00000003.snapshot"
	refused(t, files.with(log, nil).into(t, dir), "missing", log)
	refused(t, files.with(snapshot, nil).into(t, dir), "missing")
	refused(t, files.with(snapshot, nil).with(log, nil).into(t, dir), "missing")
	refused(t, before.with("tip", files["tip"]).into(t, dir), "missing", log)
	refused(t, files.with(log, []byte("8=FIX.4.4\x019=5\x0135=0\x01")).into(t, dir), log, "not a Sluice journal")
	newer := bytes.Clone(files[log])
	newer[8] = 3
	refused(t, files.with(log, newer).into(t, dir), log, "format version 3", "reads versions 1 to 2")
}

func TestACrashAtEachStepOfACompaction(t *testing.T) {
	dir := scratch(t)
	before, after := compacted(t, dir)
	log, snapshot := after["00000003.log"], after["00000003.snapshot"]
	rotated := before.with("00000003.log", log).with("tip", after["tip"])
	written := rotated.with("00000003.snapshot", snapshot)
	for name, c := range map[string]struct {
		files image
		want  string
	}{
		"making the log":       {before.with("next.log", log[:5]), "1=a 2=b"},
		"log made":             {before.with("00000003.log", log[:headerSize]), "1=a 2=b"},
		"log in use":           {rotated, "1=a 2=b 3=c"},
		"writing the snapshot": {rotated.with("next.snapshot", bytes.Repeat(snapshot, 9)), "1=a 2=b 3=c"},
		"snapshot written":     {written, "1=a 2=b 3=c"},
		"removing":             {written.with("00000002.snapshot", nil), "1=a 2=b 3=c"},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, c.files.into(t, dir), c.want, false)
			j := open(t, dir)
			put(t, j, 4, "d")
			check(t, j.Compact())
			check(t, j.Close(0))
			expect(t, dir, c.want+" 4=d", false)
			if files := capture(t, dir); len(files) != 4 {
				t.Errorf("left %v, want a lock, a tip, a snapshot and a log", slices.Sorted(maps.Keys(files)))
			}
		})
	}
}

func TestCompactionBesideCommitsBoundsTheFiles(t *testing.T) {
	const records, commits, size, bound = 100, 12_000, 16 << 10, 40 << 20
	dir := t.TempDir()
	j := open(t, dir)
	compactions := 0
	done := make(chan error, 1)
	done <- nil
	for n := range uint64(commits) {
		put(t, j, n%records, fmt.Sprintf("%-*d", size, n))
		if j.Overgrown() {
			check(t, <-done)
			if !j.Overgrown() { // the last one had yet to begin
				done <- nil
				continue
			}
			compactions++
			go func() { done <- j.Compact() }()
		}
	}
	check(t, <-done)
	j.Abandon()
	total := 0
	for _, file := range capture(t, dir) {
		total += len(file)
	}
	if compactions < 4 || total > bound {
		t.Errorf("%d bytes are left after %d compactions", total, compactions)
	}
	j = open(t, dir)
	defer j.Abandon()
	next := commits - records
	for _, value := range j.Table("t").All() {
		if got := string(bytes.TrimSpace(value)); got != strconv.Itoa(next) {
			t.Fatalf("read commit %s, want %d", got, next)
		}
		next++
	}
	if next != commits || j.TailLost() {
		t.Errorf("read up to commit %d; tail lost: %v", next, j.TailLost())
	}
}

func TestAFlushIsDueFromHalfARisk(t *testing.T) {
	j := open(t, scratch(t))
	defer j.Abandon()
	put(t, j, 0, "the first commit is always flushed")
	<-j.Due()
	for range 2 {
		for n, want := range []bool{false, true, true} {
			j.Risk(0.3)
			put(t, j, 0, "a")
			due := len(j.Due()) > 0
			if due != want {
				t.Errorf("after commit %d a flush is due: %v", n, due)
			}
			if due {
				<-j.Due()
			}
		}
		check(t, j.Flush())
	}
}

func TestAppendLeavesTheFlushToItsCaller(t *testing.T) {
	j := open(t, scratch(t))
	defer j.Abandon()
	progress := func(wantAppended, wantFlushed uint64) {
		t.Helper()
		if appended, flushed := j.Progress(); appended != wantAppended || flushed != wantFlushed {
			t.Fatalf("%d of %d commits are flushed, want %d of %d", flushed, appended, wantFlushed, wantAppended)
		}
	}
	check(t, j.Append(0))
	progress(1, 1)
	j.Table("t").Put(1, []byte("a"))
	j.Risk(1)
	check(t, j.Append(0))
	check(t, j.Append(0)) // nothing has changed
	progress(2, 1)
	check(t, j.Flush())
	progress(2, 2)
}

func TestVersion1IsReadAndThenReplaced(t *testing.T) {
	dir := capture(t, "../../compat/testdata/v1/data/journal").into(t, scratch(t))
	j := open(t, dir)
	names := j.Names()
	if !slices.Contains(names, "venue/exch") {
		t.Fatalf("the tables are %q", names)
	}
	put(t, j, 1, "a")
	path, _, _ := j.Unflushed()
	if version := capture(t, dir)[filepath.Base(path)][8]; version != journal.Version || !j.Overgrown() {
		t.Errorf("commits go to a file of version %d; overgrown: %v", version, j.Overgrown())
	}
	check(t, j.Compact())
	check(t, j.Close(0))
	j = open(t, dir)
	defer j.Abandon()
	if j.Overgrown() || len(j.Names()) != len(names)+1 {
		t.Errorf("after a compaction the tables are %q; overgrown: %v", j.Names(), j.Overgrown())
	}
}

func TestTheClockNeverRunsAhead(t *testing.T) {
	const m = time.Minute
	for name, c := range map[string]struct {
		then journal.Machine
		want time.Duration
	}{
		"restart":               {journal.Machine{Boot: "first", Uptime: 130 * m, Wall: 1030 * m}, 30 * m},
		"wall clock stepped":    {journal.Machine{Boot: "first", Uptime: 130 * m, Wall: 9000 * m}, 30 * m},
		"reboot":                {journal.Machine{Boot: "second", Uptime: 2 * m, Wall: 1030 * m}, 12 * m},
		"reboot, clock ahead":   {journal.Machine{Boot: "second", Uptime: 2 * m, Wall: 9000 * m}, 12 * m},
		"reboot, clock behind":  {journal.Machine{Boot: "second", Uptime: 2 * m}, 10 * m},
		"moved to a busy host":  {journal.Machine{Boot: "other", Uptime: 5000 * m, Wall: 1011 * m}, 11 * m},
		"boot cannot be told":   {journal.Machine{Uptime: 130 * m, Wall: 1030 * m}, 30 * m},
		"kernel clock is stuck": {journal.Machine{Boot: "first", Wall: 1030 * m}, 10 * m},
	} {
		t.Run(name, func(t *testing.T) {
			machine, dir := journal.FakeMachine(t), scratch(t)
			j := open(t, dir)
			machine.Uptime, machine.Wall = 100*m, 1000*m // a slow start must not count as time that passed
			check(t, j.Append(j.Start()))
			check(t, j.Close(10*m))
			*machine = c.then
			j = open(t, dir)
			defer j.Abandon()
			if j.Start() != c.want {
				t.Errorf("starts at %v, want %v", j.Start(), c.want)
			}
		})
	}
}

func TestFilesArePrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "journal")
	_, files := compacted(t, dir)
	for name := range files.with(".", []byte{}) {
		info, err := os.Stat(filepath.Join(dir, name))
		check(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}

// inChild runs the calling test again in a process of its own, where it returns dir.
func inChild(t *testing.T, dir string) (childDir string) {
	const key = "JOURNAL_TEST_DIR"
	if dir := os.Getenv(key); dir != "" {
		return dir
	}
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), key+"="+dir)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return ""
}

func TestASecondProcessIsLockedOut(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir)
	put(t, j, 1, "a")
	if dir := inChild(t, dir); dir != "" {
		refused(t, dir, dir, "another gateway")
	}
	put(t, j, 2, "b")
	j.Abandon()
	expect(t, dir, "1=a 2=b", false)
}

func TestAFailedWriteIsFinal(t *testing.T) {
	dir := t.TempDir()
	childDir := inChild(t, dir)
	if childDir == "" {
		expect(t, dir, "1=a", false)
		return
	}
	j := open(t, childDir)
	put(t, j, 1, "a")
	var usual unix.Rlimit
	check(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &usual))
	check(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1000, Max: usual.Max})) // as a full disk
	j.Table("t").Put(2, make([]byte, 2000))
	first := j.Append(0)
	check(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &usual))
	j.Table("t").Put(3, []byte("c"))
	for i, err := range []error{first, j.Append(0), j.Flush(), j.Compact(), j.Close(0)} {
		if err == nil || !strings.HasPrefix(err.Error(), "cannot write the journal") {
			t.Errorf("call %d: %v", i, err)
		}
	}
}
