package recording_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/recording"
)

func tryLoad(t testing.TB, text string, opts recording.Options, names ...string) (*recording.Recording, error) {
	t.Helper()
	opts.Stdin = strings.NewReader(text)
	if len(names) == 0 {
		names = []string{"-"}
	}
	rec, err := recording.Load(t.Context(), names, opts)
	if err == nil {
		t.Cleanup(func() { _ = rec.Close() })
	}
	return rec, err
}

// load reads the named inputs or, if there are none, text.
func load(t testing.TB, text string, opts recording.Options, names ...string) *recording.Recording {
	t.Helper()
	rec, err := tryLoad(t, text, opts, names...)
	if err != nil {
		t.Fatal(err)
	}
	return rec
}

func each(t testing.TB, rec *recording.Recording, visit func(*recording.Event)) {
	t.Helper()
	r := rec.Read()
	defer r.Close()
	for {
		e, err := r.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		if err != nil {
			t.Fatal(err)
		}
		visit(e)
	}
}

// transcript shows each event on a line. Suffixes count up from 1 as they appear, and
// TransactTime is left out.
func transcript(t *testing.T, rec *recording.Recording) string {
	t.Helper()
	var b strings.Builder
	suffixes := map[string]int{"~0": 0}
	each(t, rec, func(e *recording.Event) {
		s := rec.Sessions[e.Session]
		fmt.Fprintf(&b, "%s %s>%s ", e.Time, s.Sender, s.Target)
		if e.Resend {
			b.WriteString("resent " + string(e.Type))
		}
		for tag, value := range fix.Fields(e.Message) {
			id := recording.RecordedID(value)
			if suffix := string(value[len(id):]); suffix != "" {
				if _, seen := suffixes[suffix]; !seen {
					suffixes[suffix] = len(suffixes)
				}
				fmt.Fprintf(&b, "%d=%s~%d|", tag, id, suffixes[suffix])
			} else if tag != fix.TransactTime {
				fmt.Fprintf(&b, "%d=%s|", tag, value)
			}
		}
		b.WriteByte('\n')
	})
	return b.String()
}

func wantTranscript(t *testing.T, rec *recording.Recording, want string) {
	t.Helper()
	if got, want := transcript(t, rec), strings.TrimPrefix(want, "\n"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return b.String()
}

func zstdPacked(t *testing.T, text string) string {
	w, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	return string(w.EncodeAll([]byte(text), nil))
}

func TestInputsMergeByTime(t *testing.T) {
	log := framed("D", "A", "20240315-09:30:02.000", "11=L") + "\n"
	rec := load(t, "time,type,id\n09:30:03,new,C\n09:30:01,cancel,C\n", recording.Options{},
		write(t, "a.log.gz", zipped(log)), write(t, "rotated.log", ""), "-", write(t, "l.csv", "34202,3,7,10,10000,1\n"))
	wantTranscript(t, rec, `
2024-03-15 09:30:01.000 STRATEGY>VENUE 35=F|41=C~0|11=C~1|55=SYMBOL|54=1|38=1|
2024-03-15 09:30:02.000 A>EXCH 35=D|11=L~2|
2024-03-15 09:30:02.000 STRATEGY>VENUE 35=F|41=7~0|11=7~3|55=SYMBOL|54=1|38=10|
2024-03-15 09:30:03.000 STRATEGY>VENUE 35=D|11=C~4|55=SYMBOL|54=1|38=1|40=2|44=99|
`)
	if got := fmt.Sprint(rec.First, rec.Last); got != "2024-03-15 09:30:01.000 2024-03-15 09:30:03.000" {
		t.Errorf("First and Last are %s", got)
	}
}

func TestAnyDisorderIsSortedAndTiesKeepTheirOrder(t *testing.T) {
	const n = 200_000 // several runs, in a temporary file
	type order struct{ second, id int }
	random := rand.New(rand.NewPCG(1, 2))
	want := make([]order, n)
	text := []byte("time,type,id\n")
	for i := range want {
		want[i] = order{random.IntN(1000), i}
		text = fmt.Appendf(text, "%d,cancel,%d\n", want[i].second, i)
	}
	slices.SortStableFunc(want, func(a, b order) int { return cmp.Compare(a.second, b.second) })
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	rec := load(t, string(text), recording.Options{})
	for range 2 {
		i := 0
		each(t, rec, func(e *recording.Event) {
			id := string(recording.RecordedID(fix.Find(e.Message, fix.ClOrdID)))
			if w := want[i]; int(e.Time/1e9) != w.second || id != fmt.Sprint(w.id) {
				t.Fatalf("event %d is %s at %s, want %v", i, id, e.Time, w)
			}
			i++
		})
		if i != n {
			t.Fatalf("%d events, want %d", i, n)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("the temporary file has a name: %v", left)
	}
	t.Setenv("TMPDIR", filepath.Join(dir, "missing"))
	_, err := tryLoad(t, string(text), recording.Options{})
	wantError(t, err, "TMPDIR")
}

// shortLives is a LOBSTER file whose orders end in turn by a cancel and by trades.
func shortLives(orders int) (text []byte) {
	for i := range orders {
		text = fmt.Appendf(text, "%d.5,1,%d,100,5853300,1\n%[1]d.6,2,%[2]d,30,5853300,1\n%[1]d.7,%[3]d,%[2]d,70,5853300,1\n", i, i+1, 3+i%2)
	}
	return text
}

func TestMemoryFollowsOpenOrders(t *testing.T) {
	const orders = 100_000
	rec := load(t, "", recording.Options{}, write(t, "l.csv", string(shortLives(orders))))
	var early, late runtime.MemStats
	n := 0
	each(t, rec, func(*recording.Event) {
		if n++; n == orders/2 || n == 2*orders {
			runtime.GC()
			early = late
			runtime.ReadMemStats(&late)
		}
	})
	if grown := int64(late.HeapAlloc - early.HeapAlloc); early.HeapAlloc == 0 || grown > 1<<20 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	if allocations := late.Mallocs - early.Mallocs; allocations > orders/100 {
		t.Errorf("%d allocations", allocations)
	}
}

func TestInputsThatCannotBeRead(t *testing.T) {
	whole := zipped(string(shortLives(20_000)))
	for want, text := range map[string]string{
		"standard input: the input is empty": " \n",
		"not a FIX log":                      "PK\x03\x04 a workbook",
		"compressed data is cut short":       whole[:len(whole)/2],
		"gzip: invalid header":               "\x1f\x8b is all that it has of gzip",
	} {
		_, err := tryLoad(t, text, recording.Options{})
		wantError(t, err, want)
	}
	for want, name := range map[string]string{
		"absent.log: no such file": "absent.log", "the folder holds no files": t.TempDir(), "there are gen:market-maker": "gen:other",
	} {
		_, err := tryLoad(t, "not a recording", recording.Options{}, "-", name) // names are checked first
		wantError(t, err, want)
	}
}

func TestLoadEndsWithItsContext(t *testing.T) {
	silent, w := io.Pipe()
	defer w.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(w, "time,type,id\n")
		cancel()
	}()
	if _, err := recording.Load(ctx, []string{"-"}, recording.Options{Stdin: silent}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestProgressCountsTheBytesOnDisk(t *testing.T) {
	text := zipped(string(shortLives(20_000)))
	var read, total int64
	load(t, "", recording.Options{Progress: func(r, t int64) { read, total = r, t }}, write(t, "l.gz", text))
	if size := int64(len(text)); read != size || total != size {
		t.Errorf("%d of %d, want %d", read, total, size)
	}
}

func TestGeneratorsAreSeededAndTheirChainsWhole(t *testing.T) {
	for _, name := range recording.Generators() {
		rec := load(t, "", recording.Options{Seed: 7}, name)
		flow := transcript(t, rec)
		if flow != transcript(t, load(t, "", recording.Options{Seed: 7}, name)) || flow == transcript(t, load(t, "", recording.Options{Seed: 8}, name)) {
			t.Errorf("%s does not follow its seed", name)
		}
		open, changes := map[string]bool{}, 0
		each(t, rec, func(e *recording.Event) {
			if orig := string(fix.Find(e.Message, fix.OrigClOrdID)); e.Type != fix.NewOrderSingle {
				if changes++; !open[orig] {
					t.Fatalf("%s names %q, which is not open", name, orig)
				}
				delete(open, orig)
			}
			open[string(fix.Find(e.Message, fix.ClOrdID))] = e.Type != fix.OrderCancelRequest
		})
		if changes < 100 {
			t.Errorf("%s has %d cancels and replaces", name, changes)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(cleanLog, true)
	f.Add(strings.ReplaceAll(cleanLog, "\x01", "^A"), false)
	f.Add(cleanCSV, false)
	f.Add(cleanLobster, false)
	f.Add(cleanMBO, false)
	f.Fuzz(func(t *testing.T, text string, logTime bool) {
		rec, err := tryLoad(t, text, recording.Options{LogTime: logTime})
		if err != nil {
			return
		}
		n, last := 0, rec.First
		each(t, rec, func(e *recording.Event) {
			var m fix.Message
			if err := m.Parse(e.Message); !e.Resend && (err != nil || m.Type() != e.Type) || e.Time < last || e.Time < 0 {
				t.Fatalf("%q at %s, after %s: %v", e.Message, e.Time, last, err)
			}
			n, last = n+1, e.Time
		})
		if n != rec.Stats.Messages || last != rec.Last {
			t.Errorf("%d events up to %s; counted %d up to %s", n, last, rec.Stats.Messages, rec.Last)
		}
	})
}

func BenchmarkLoadAndRead(b *testing.B) {
	inputs := map[string]string{"lobster": string(shortLives(200_000)), "log": strings.Repeat(cleanLog, 100_000)}
	const order = " D 11=o1|55=X|54=1|38=1|40=2|44=1|60=20240315-09:30:00.001"
	inputs["gateway"] = strings.Repeat(logOf("in: A>SLUICE"+order, "out: FIRM>X"+order), 100_000)
	for name, text := range inputs {
		for _, timesOnly := range []bool{true, false} {
			b.Run(fmt.Sprintf("%s/timesOnly=%t", name, timesOnly), func(b *testing.B) {
				n := 0
				for b.Loop() {
					each(b, load(b, text, recording.Options{TimesOnly: timesOnly}), func(*recording.Event) { n++ })
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(n), "ns/order-message")
			})
		}
	}
}
