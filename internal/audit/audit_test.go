package audit_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/internal/recording"
)

func limit(most int, per time.Duration) config.Limit {
	return config.Limit{Max: most, Per: config.Duration(per)}
}

func run(t *testing.T, flow string, opts audit.Options) *audit.Report {
	t.Helper()
	rec, err := recording.Load(t.Context(), []string{"-"}, recording.Options{AsSent: true, TimesOnly: true, Stdin: strings.NewReader(flow)})
	if err != nil {
		t.Fatal(err)
	}
	defer rec.Close()
	report, err := audit.Run(t.Context(), rec, opts)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestReport(t *testing.T) {
	var log strings.Builder
	for _, m := range []string{
		"35=D|49=A|56=X|52=20240315-09:30:00.000",
		"35=8|49=X|56=A|52=20240315-09:30:00.100",
		"35=D|49=A|56=X|52=20240315-09:30:00.500",
		"35=F|49=A|56=X|52=20240315-09:30:01.000", // the first has just left the window
		"35=D|49=B|56=X|52=20240315-09:30:01.000",
		"35=D|49=A|56=X|52=20240315-09:30:01.499|43=Y",
		"35=G|49=A|56=X|52=20240315-09:30:01.999", // the breach before it still counts
		"35=0|49=A|56=X|52=20240315-09:30:02.000",
		"35=D|49=A|56=X|52=20240315-09:30:09.000",
	} {
		log.WriteString("8=FIX.4.4|" + m + "|11=1\n")
	}
	opts := audit.Options{Limits: []config.Limit{limit(2, time.Second)}, Worst: 2}
	const want = `Input:    standard input
Settings: --limit 2/1s
Times:    UTC
Verdict:  2 breaches in 7 messages

A breach is a message that found a limit's window already full. The peak is the most that any
window held, and "over" is how many a window held beyond the limit.

A -> X: 6 order messages, 2024-03-15 09:30:00.000 to 2024-03-15 09:30:09.000
  counted: 35=D (4), 35=F (1), 35=G (1)
  limit 2/1s: peak 3, 2 breaches (33.3%), the first at 2024-03-15 09:30:01.499
    messages    over  fullest windows
           3       1  2024-03-15 09:30:00.500 to 2024-03-15 09:30:01.499
           1       0  2024-03-15 09:30:09.000 to 2024-03-15 09:30:09.000

B -> X: 1 order message, 2024-03-15 09:30:01.000 to 2024-03-15 09:30:01.000
  counted: 35=D (1)
  limit 2/1s: peak 1, 0 breaches
    messages    over  fullest windows
           1       0  2024-03-15 09:30:01.000 to 2024-03-15 09:30:01.000

In the input:
  resends among the order messages: 1
  FIX messages with a wrong BodyLength(9): 9
  FIX messages with a wrong or missing CheckSum(10): 9
  left out, being no order messages: 35=0 (1), 35=8 (1)
`
	if got := run(t, log.String(), opts).String(); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	opts.Combine = true
	if s := run(t, log.String(), opts).Sessions; len(s) != 1 || s[0].Sender != "*" || s[0].Messages != 7 || s[0].Peak != 4 || s[0].Breaches != 3 {
		t.Errorf("combined: %+v", s)
	}
}

func TestCountsWhatTheGatewayWould(t *testing.T) {
	var log strings.Builder
	for _, m := range []string{"35=E|66=1|73=3|11=1|11=2|11=3", "35=V|262=1", "35=XCN|11=4", "35=0|112=1"} {
		log.WriteString("8=FIX.4.4|49=A|56=X|52=20240315-09:30:00|" + m + "|10=000\n")
	}
	report := run(t, log.String(), audit.Options{Limits: []config.Limit{limit(4, time.Second)}})
	if s := report.Sessions[0]; s.Messages != 2 || s.OtherRequests != 1 || s.Peak != 5 || s.Breaches != 1 {
		t.Errorf("got %+v", s)
	}
	for _, want := range []string{
		"1 breach in 3 messages", "2 order messages and 1 other request,", "35=E (1), 35=V (1), 35=XCN (1)", "order messages: 35=0 (1)", "too coarse",
	} {
		if !strings.Contains(report.String(), want) {
			t.Errorf("no %q in\n%s", want, report)
		}
	}
}

func TestASmallShareIsNotNothing(t *testing.T) {
	flow := []byte("time,type,id\n0,new,1\n")
	for second := range 2000 {
		flow = fmt.Appendf(flow, "%d,new,1\n", second)
	}
	if got := run(t, string(flow), audit.Options{Limits: []config.Limit{limit(1, time.Second)}}).String(); !strings.Contains(got, "1 breach (under 0.1%)") {
		t.Error(got)
	}
}

func TestAgainstBruteForce(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		limits := []config.Limit{limit(1+random.IntN(6), 10*time.Second), limit(1+random.IntN(20), time.Minute)}
		times, flow := make([]recording.Time, 1+random.IntN(200)), "time,type,id\n"
		for i := range times {
			second := random.IntN(600)
			times[i], flow = recording.Time(second)*1e9, flow+fmt.Sprintf("%d,new,1\n", second)
		}
		slices.Sort(times)
		session := run(t, flow, audit.Options{Limits: limits, Worst: 4}).Sessions[0]

		breached := map[int]bool{}
		for k, l := range limits {
			peak, breaches := 0, 0
			for i, at := range times {
				held := countBetween(times[:i+1], at.Add(1-time.Duration(l.Per)), at)
				if peak = max(peak, held); held > l.Max {
					breaches, breached[i] = breaches+1, true
				}
			}
			got := session.Limits[k]
			if got.Peak != peak || got.Breaches != breaches || got.Worst[0].Messages != peak || len(got.Worst) > 4 {
				t.Fatalf("seed %d: got %+v, want peak %d and %d breaches", seed, got, peak, breaches)
			}
			for i, w := range got.Worst {
				clashes := func(v audit.Window) bool { return v.Messages < w.Messages || v.From <= w.To && w.From <= v.To }
				if w.To.Sub(w.From) >= time.Duration(l.Per) || countBetween(times, w.From, w.To) != w.Messages || slices.ContainsFunc(got.Worst[:i], clashes) {
					t.Fatalf("seed %d: window %d of %+v", seed, i, got.Worst)
				}
			}
		}
		if session.Breaches != len(breached) || session.Peak != session.Limits[0].Peak {
			t.Fatalf("seed %d: got %+v, want %d breaches", seed, session, len(breached))
		}
	}
}

func countBetween(times []recording.Time, from, to recording.Time) (n int) {
	for _, t := range times {
		if from <= t && t <= to {
			n++
		}
	}
	return n
}

func TestBucketOwesWhatHasNotRefilled(t *testing.T) {
	var log strings.Builder
	for _, at := range []string{"00.000", "00.000", "00.500", "01.000", "09.000"} {
		log.WriteString("8=FIX.4.4|35=D|49=A|56=X|52=20240315-09:30:" + at + "|11=1\n")
	}
	bucket := config.Limit{Max: 2, Refill: config.Rate{Count: 2, Per: config.Duration(time.Second)}}
	for refill, want := range map[int]string{2: "limit 2+2/1s: peak 2, 0 breaches", 1: "limit 2+1/1s: peak 3, 2 breaches"} {
		bucket.Refill.Count = refill
		if got := run(t, log.String(), audit.Options{Limits: []config.Limit{bucket}}).String(); !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}
