package recording_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/recording"
)

// ordersAt returns a CSV with an order at each of the times, whose IDs are a, b, c and so on.
func ordersAt(heading, times string) string {
	var csv strings.Builder
	csv.WriteString(heading + ";type;id\n")
	for i, at := range strings.Fields(times) {
		fmt.Fprintf(&csv, "%s;new;%c\n", at, 'a'+i)
	}
	return csv.String()
}

func wantTimes(t *testing.T, text, want, note string) {
	t.Helper()
	rec := load(t, text, recording.Options{})
	var times []string
	each(t, rec, func(e *recording.Event) { times = append(times, e.Time.String()) })
	if got := strings.Join(times, ", "); got != want {
		t.Errorf("%q has the times %s, want %s", text, got, want)
	}
	if got := strings.Join(rec.Notes(), "\n"); !strings.Contains(got, note) || note == "" && got != "" {
		t.Errorf("%q has the notes %q, want %q", text, got, note)
	}
}

func TestTimesThatPassMidnight(t *testing.T) {
	const crossed, note = "23:59:59.500, day 2 00:00:00.100", "standard input: line 3: the times pass midnight"
	for _, c := range []struct{ times, want, note string }{
		{"23:59:59.5 00:00:00.1", crossed, note},
		{"11:59:59.5PM 12:00:00.1AM", crossed, note},
		{"86399.5 0.1", crossed, note},
		{"08:59:59.5+09:00 09:00:00.1+09:00", crossed, note},
		{"23:59:59 00:00:01 23:59:59.5 00:00:02", "23:59:59.000, 23:59:59.500, day 2 00:00:01.000, day 2 00:00:02.000", note},
		{"23:59:00 00:01:00 23:00:00 23:59:00 00:01:00", "23:59:00.000, day 2 00:01:00.000, day 2 23:00:00.000, day 2 23:59:00.000, day 3 00:01:00.000", note},
		{"04:00:00 20:00:00", "04:00:00.000, 20:00:00.000", ""},
		{"20:00:00 04:00:00", "04:00:00.000, 20:00:00.000", "line 3: the times go back by over 12 hours"},
		{"90000 1", "00:00:01.000, day 2 01:00:00.000", "out of time order"},
	} {
		wantTimes(t, ordersAt("time", c.times), c.want, c.note)
	}
	_, err := tryLoad(t, ordersAt("time", "00:00:00.1 23:59:59.5"), recording.Options{})
	wantError(t, err, `line 3: time "23:59:59.5" may be just before the midnight`)
}

func TestAnOffsetMovesTheDateOfAnotherColumn(t *testing.T) {
	wantTimes(t, ordersAt("date;time", "2024-03-15;00:30:00+01:00 2024-03-15;19:30:00-05:00"),
		"2024-03-14 23:30:00.000, 2024-03-16 00:30:00.000", "")
}

func TestDaysAreNotTakenForSeconds(t *testing.T) {
	wide := ordersAt("time", "") + strings.Repeat("45366.39583;new;"+strings.Repeat("x", 53)+"\n", 1000)
	texts := []string{ordersAt("date;time", "2024-03-15;0.395833333")}
	for shift := range 70 { // the first 64 KiB end anywhere in a row
		texts = append(texts, strings.Repeat("\n", shift)+wide)
	}
	for _, times := range []string{
		"45366.39583 45366.39584", "45366,39583 45400,5", "45366.3958333333", "0.395833333 0.395834490", "0,395833333333333",
	} {
		texts = append(texts, ordersAt("time", times), ordersAt("time", times)+"# end\n"+ordersAt("time", times))
	}
	for _, text := range texts {
		_, err := tryLoad(t, text, recording.Options{})
		wantError(t, err, "serial date or fraction of a day")
	}
	wantTimes(t, ordersAt("time_s", "0.395833"), "00:00:00.395833", "")
	wantTimes(t, ordersAt("seconds", "45366.39583"), "12:36:06.395830", "")
	wantTimes(t, ordersAt("time", "45366.395"), "12:36:06.395", "")
	wantTimes(t, ordersAt("time", "45366.395833"), "12:36:06.395833", "")
	wantTimes(t, ordersAt("time", "0.000125 0.059125"), "00:00:00.000125, 00:00:00.059125", "")
	wantTimes(t, ordersAt("time", "0.000125 1.5"), "00:00:00.000125, 00:00:01.500", "")
}

func TestTheFinerOfTwoTimeColumnsIsUsed(t *testing.T) {
	const coarse, fine = "2024-03-15 09:30:00.000, 2024-03-15 09:30:00.000", "2024-03-15 09:30:00.000, 2024-03-15 09:30:00.033"
	for _, c := range []struct{ headings, times, want, note string }{
		{"timestamp;microtimestamp", "1710495000;1710495000000000 1710495000;1710495000033000", fine, "those of microtimestamp, since timestamp has"},
		{"ts_ms;time", "1710495000000;20240315-09:30:00 1710495000033;20240315-09:30:00", fine, "those of ts_ms"},
		{"time;ts", "1710495000;1710495000.5 1710495000.033;1710495000.6", fine, ""},
		{"time;seconds", "1710495000;0.25 1710495000;0.5", coarse, ""},
	} {
		wantTimes(t, ordersAt(c.headings, c.times), c.want, c.note)
	}
}
