package messagelog_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/messagelog"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/secrets"
)

const day = 24 * time.Hour

// folder is a directory of logs, with files from earlier days.
type folder struct {
	*messagelog.Folder
	t   *testing.T
	dir string
}

func open(t *testing.T, cfg config.MessageLog) folder {
	dir := t.TempDir()
	logs, err := messagelog.Open(dir, cfg, new(secrets.Set), slog.New(slog.DiscardHandler))
	fixtest.Check(t, err)
	t.Cleanup(logs.Close)
	return folder{logs, t, dir}
}

// plant makes a file of 1,000 bytes that was last written so long ago. A * in its name stands for that time.
func (f folder) plant(name string, age time.Duration) string {
	at := time.Now().Add(-age).UTC()
	name = strings.Replace(name, "*", at.Format("2006-01-02T15-04-05.000"), 1)
	fixtest.Check(f.t, os.WriteFile(filepath.Join(f.dir, name), make([]byte, 1000), 0o600))
	fixtest.Check(f.t, os.Chtimes(filepath.Join(f.dir, name), at, at))
	return name
}

func (f folder) names() (names []string) {
	entries, err := os.ReadDir(f.dir)
	fixtest.Check(f.t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func (f folder) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(f.dir, name))
	return string(text)
}

func send(l *messagelog.Log, id string) {
	l.Add(true, fix.Builder(nil).Frame(fix.FIX44, fix.Pipes("35=D|11="+id+"|")))
	l.Write()
}

func TestLogsGiveWayOldestFirstAndThenStop(t *testing.T) {
	const current, notALog = "venue-exch.log", "notes.txt"
	f := open(t, config.MessageLog{MaxMB: 100, Keep: 10})
	f.plant(notALog, 9*day)
	f.plant("strategy-GONE-*.log", 3*day)
	newer := f.plant("venue-exch-*.log", day)
	f.plant("venue-exch-*.log", 2*day)
	f.plant(current, 4*day)
	log := f.Log("venue", "exch")
	for _, step := range []struct {
		spare   int64
		left    []string
		stopped bool
	}{
		{8500, []string{notALog, newer, current}, false},
		{3000, []string{notALog, current}, true},
		{9000, []string{notALog, current}, true},
		{-1, []string{notALog}, true},
		{10_000, []string{notALog}, false},
	} {
		f.GiveWay(messagelog.Disk{Dir: f.dir, Size: 1 << 40, Spare: step.spare, Headroom: 10_000})
		if !slices.Equal(f.names(), step.left) || f.Stopped() != step.stopped {
			t.Fatalf("with %d bytes spare %q are left; stopped: %v", step.spare, f.names(), f.Stopped())
		}
		if step.stopped {
			send(log, "left-out")
		}
	}
	send(log, "kept")
	if text := f.read(current); strings.Count(text, "\n") != 1 || !strings.Contains(text, "11=kept") {
		t.Errorf("the log holds %q", text)
	}
}

func TestLogsAreKeptByAge(t *testing.T) {
	f := open(t, config.MessageLog{MaxMB: 100, KeepDays: 30})
	old := f.plant("venue-exch-*.log", 31*day)
	for age := 2 * day; age < 30*day; age += day {
		f.plant("venue-exch-*.log", age)
	}
	f.plant("venue-exch.log", day)
	send(f.Log("venue", "exch"), "today")
	fixtest.Await(t, "the old file is gone", func() bool { return !slices.Contains(f.names(), old) })
	if names := f.names(); len(names) != 30 {
		t.Errorf("want a file for each of 30 days, got %q", names)
	}
	if text := f.read("venue-exch.log"); strings.Contains(text, "\x00") || !strings.Contains(text, "11=today") {
		t.Errorf("today's file holds %q", text)
	}
}

// BenchmarkLine times what the log adds to an order's way out.
func BenchmarkLine(b *testing.B) {
	var known secrets.Set
	known.AddPassword("correct-horse")
	logs, err := messagelog.Open(b.TempDir(), config.MessageLog{MaxMB: 100, Keep: 1}, &known, slog.New(slog.DiscardHandler))
	fixtest.Check(b, err)
	defer logs.Close()
	log := logs.Log("venue", "exch")
	frame := fix.Builder(nil).Frame(fix.FIX44, fix.Pipes(fixtest.Order("ORDER-1")+"|"))
	b.Run("noted", func(b *testing.B) {
		for b.Loop() {
			log.Add(true, frame)
		}
	})
	b.Run("written", func(b *testing.B) {
		for b.Loop() {
			log.Add(true, frame)
			log.Write()
		}
	})
}
