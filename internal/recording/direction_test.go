package recording_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/recording"
)

// logOf frames messages that are written as "SENDER>TARGET TYPE BODY", after any prefix that ends in ": ".
func logOf(messages ...string) string {
	var b strings.Builder
	for _, m := range messages {
		if prefix, rest, ok := strings.Cut(m, ": "); ok {
			b.WriteString("2024-03-15T09:30:00.001Z " + prefix + " ")
			m = rest
		}
		parts := strings.Fields(m)
		sender, target, _ := strings.Cut(parts[0], ">")
		b.WriteString(frame("35=" + parts[1] + "|49=" + sender + "|56=" + target + "|52=20240315-09:30:00|" + parts[2]))
		b.WriteByte('\n')
	}
	return b.String()
}

// sent lists the events as "SENDER>TARGET TYPE".
func sent(t *testing.T, rec *recording.Recording) string {
	var events []string
	each(t, rec, func(e *recording.Event) {
		s := rec.Sessions[e.Session]
		events = append(events, s.Sender+">"+s.Target+" "+string(e.Type))
	})
	return strings.Join(events, ", ")
}

func TestOnlyTheClientsSideIsPlayed(t *testing.T) {
	for name, c := range map[string]struct{ log, want, leftOut string }{
		"a venue's own types, both ways": {
			logOf("X>A XLR 6136=1", "A>X XCN 11=1", "X>A XAR 11=1", "A>X D 11=2", "A>X U1 11=3"),
			"A>X XCN, A>X D, A>X U1", "35=XAR (1), 35=XLR (1)",
		},
		"no standard order, but a report": {logOf("X>A XAR 11=1", "A>X XAK 11=2", "X>A 8 11=2"), "A>X XAK", "35=8 (1), 35=XAR (1)"},
		"neither":                         {logOf("A>X XAK 11=1", "X>A XAR 11=1"), "A>X XAK", "35=XAR (1)"},
		"a market maker's quotes":         {logOf("A>X i 117=1", "X>A b 117=1", "A>X Z 298=4"), "A>X i, A>X Z", "35=b (1)"},
		"a venue's quotes":                {logOf("A>X V 262=1", "X>A i 117=1"), "", "35=V (1), 35=i (1)"},
		"a drop copy":                     {logOf("X>A AE 571=1", "X>A 8 11=1"), "", "35=8 (1), 35=AE (1)"},
		"market data beside orders":       {logOf("A>X V 262=1", "A>X D 11=1", "A>X 0 112=1"), "A>X D", "35=0 (1), 35=V (1)"},
	} {
		t.Run(name, func(t *testing.T) {
			rec := load(t, c.log, recording.Options{})
			if got := sent(t, rec); got != c.want {
				t.Errorf("played %q, want %q", got, c.want)
			}
			if got := recording.ListCounts(rec.LeftOut); got != c.leftOut {
				t.Errorf("left out %q, want %q", got, c.leftOut)
			}
			if got := rec.Stats.Messages + rec.Stats.Others; got != strings.Count(c.log, "\n") {
				t.Errorf("counted %+v", rec.Stats)
			}
		})
	}
}

func TestAVenuesOwnTypeKeepsTheChainOfIDs(t *testing.T) {
	rec := load(t, logOf("A>X D 11=1", "A>X XCN 41=1|11=2", "A>X F 41=2|11=3"), recording.Options{})
	wantTranscript(t, rec, `
2024-03-15 09:30:00.000 A>X 35=D|11=1~1|
2024-03-15 09:30:00.000 A>X 35=XCN|41=1~1|11=2~2|
2024-03-15 09:30:00.000 A>X 35=F|41=2~2|11=3~3|
`)
}

func TestTheGatewaysOwnLogsCountEachOrderOnce(t *testing.T) {
	dataDir := t.TempDir()
	folder := filepath.Join(dataDir, "messages")
	files := map[string]string{
		"strategy-A.log": logOf("in: A>SLUICE D 11=1", "out: SLUICE>A 8 11=1", "in: A>SLUICE F 11=2|41=1"),
		"venue-x.log":    logOf("out: FIRM>X D 11=1", "in: X>FIRM 8 11=1"),
	}
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	strategy := filepath.Join(folder, "strategy-A.log")
	venue := filepath.Join(folder, "venue-x.log")
	joined := strings.Join(slices.Collect(maps.Values(files)), "")
	const wanted, paced = "A>SLUICE D, A>SLUICE F", "FIRM>X D"

	for name, c := range map[string]struct {
		names             []string
		asSent            bool
		want, input, note string
	}{
		"both":                 {[]string{venue, strategy}, false, wanted, strategy, "strategy logs are used"},
		"the folder":           {[]string{folder}, false, wanted, strategy, "strategy logs are used"},
		"data_dir":             {[]string{dataDir}, false, wanted, strategy, "strategy logs are used"},
		"joined in a pipe":     {[]string{"-"}, false, wanted, "standard input", "strategy logs are used"},
		"a file named twice":   {[]string{strategy, folder}, false, wanted, strategy, "named twice"},
		"the venue's":          {[]string{venue}, false, paced, venue, recording.PacedAdvice},
		"the folder, as sent":  {[]string{folder}, true, paced, venue, "venue logs are used"},
		"a strategy's as sent": {[]string{strategy}, true, wanted, strategy, "give messages/venue-*.log"},
	} {
		t.Run(name, func(t *testing.T) {
			rec := load(t, joined, recording.Options{AsSent: c.asSent}, c.names...)
			if got := sent(t, rec); got != c.want || rec.Paced != (got == paced) || rec.Stats.Messages != strings.Count(got, ">") {
				t.Errorf("played %q, paced %t, counted %+v; want %q", got, rec.Paced, rec.Stats, c.want)
			}
			if !slices.Equal(rec.Inputs, []string{c.input}) || !strings.Contains(rec.Notes()[0], c.note) {
				t.Errorf("inputs %q and notes %q", rec.Inputs, rec.Notes())
			}
		})
	}

	for _, prefix := range []string{"20240315-09:30:00.000 : ", "2024-03-15T09:30:00Z INFO out ", "2024-03-15T09:30:00Z out\n"} {
		if load(t, around(cleanLog, prefix+"$0"), recording.Options{}).Paced {
			t.Errorf("a log with the prefix %q is taken for the gateway's", prefix)
		}
	}
}

func TestTheGatewaysLogsBehindAPrefix(t *testing.T) {
	log := logOf("in: A>SLUICE D 11=1", "out: FIRM>X D 11=1")
	for _, prefix := range []string{"messages/strategy-BETA.log:", "a.log:12:", "a.log-12-", "    12\t", "\ufeff", "Mar 15 09:30:00 host tail[1]: ", `{"log":"`} {
		for asSent, want := range map[bool]string{false: "A>SLUICE D", true: "FIRM>X D"} {
			if got := sent(t, load(t, around(log, prefix+"$0"), recording.Options{AsSent: asSent})); got != want {
				t.Errorf("behind %q, played %q, want %q", prefix, got, want)
			}
		}
	}
	notes := load(t, logOf("A>SLUICE D 11=1", "FIRM>X D 11=1"), recording.Options{}).Notes()
	if len(notes) != 1 || !strings.Contains(notes[0], "each order counts twice") {
		t.Errorf("with the start of each line cut off, the notes are %q", notes)
	}
}

func TestRequestsInNoStrategysLogAreCounted(t *testing.T) {
	forwarded := logOf("in: A>SLUICE D 11=1|55=B", "out: FIRM>X D 11=a-1|55=B")
	const embedded = "out: FIRM>X D 11=e1|55=C"
	for name, c := range map[string]struct{ log, want string }{
		"an id_prefix":         {"", ""},
		"a resend":             {logOf("out: FIRM>X D 43=Y|11=a-1|55=B"), ""},
		"a venue's own answer": {logOf("out: SLUICE>A 8 11=1", "out: SLUICE>A XAR 11=1"), ""},
		"an embedded strategy": {logOf(embedded, "out: FIRM>X F 11=e2|41=e1"), "2"},
		"beside refused ones":  {logOf(embedded, "in: A>SLUICE D 11=2|55=C", "in: A>SLUICE D 11=11|55=B"), "1"},
	} {
		notes := strings.Join(load(t, forwarded+c.log, recording.Options{}).Notes(), "\n")
		_, count, _ := strings.Cut(notes, "in no strategy's log: ")
		if got, _, _ := strings.Cut(count, " "); got != c.want {
			t.Errorf("%s: counted %q, want %q, in\n%s", name, got, c.want, notes)
		}
	}
}
