// Package recording reads order flow from FIX logs, CSV files, LOBSTER message files and built-in
// generators, and plays it back in order of time.
//
// [Load] streams through its inputs once, so that every fault is found, and every session known,
// before anything is played. It keeps the order messages in sorted runs, which go to a temporary
// file once they outgrow a small buffer. [Recording.Read] merges those runs, as often as wanted.
package recording

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/sluice/sluice/fix"
)

// Options say how to load a recording.
type Options struct {
	// TimesOnly leaves Event.Message empty, which is quicker and needs less space.
	TimesOnly bool
	// LogTime takes a FIX message's time from the timestamp in front of it, not from SendingTime(52).
	LogTime bool
	// DateOrder settles dates such as 01/02/2024.
	DateOrder DateOrder
	// Seed decides what the generators produce.
	Seed uint64
	// Stdin is what the name "-" reads.
	Stdin io.Reader
	// Progress, if set, is told the bytes read so far and their total, which is -1 if unknown.
	Progress func(read, total int64)
}

// Session is one direction of a FIX session that carries order messages. In flow that is not a FIX
// log, the sender is the strategy.
type Session struct {
	Sender, Target string
	Version        fix.Version
}

// Stats counts what the inputs held.
type Stats struct {
	Messages     int `json:"messages"`      // order messages, resends included
	Resends      int `json:"resends"`       // those among them with 43=Y or 97=Y
	Others       int `json:"others"`        // FIX messages and LOBSTER rows that are not order messages
	SkippedLines int `json:"skipped_lines"` // lines of other text
	Unreadable   int `json:"unreadable"`    // FIX messages left out: cut short, or without a type or a time
	BadLengths   int `json:"bad_lengths"`
	BadChecksums int `json:"bad_checksums"`
	OutOfOrder   int `json:"out_of_order"` // order messages timed before their session's previous one
}

// Notes describes the oddities among the counts, one phrase each.
func (s Stats) Notes() []string {
	var notes []string
	for _, n := range []struct {
		count int
		what  string
	}{
		{s.Resends, "resends among the order messages"},
		{s.OutOfOrder, "order messages out of time order, now sorted"},
		{s.BadLengths, "FIX messages with a wrong BodyLength(9)"},
		{s.BadChecksums, "FIX messages with a wrong or missing CheckSum(10)"},
		{s.Unreadable, "FIX messages left out, being cut short or without a type or a time"},
		{s.SkippedLines, "lines of other text skipped"},
	} {
		if n.count > 0 {
			notes = append(notes, fmt.Sprintf("%s: %d", n.what, n.count))
		}
	}
	return notes
}

// Recording is loaded flow. It does not change, and any number of Readers may play it at once.
type Recording struct {
	Sessions    []Session // in order of appearance
	Stats       Stats
	First, Last Time // of the order messages

	spool spool
}

// Load reads the named inputs: files, "-" for standard input, and the names in [Generators]. It
// tells formats apart by their content. Close the result.
func Load(ctx context.Context, names []string, opts Options) (*Recording, error) {
	if o := opts.DateOrder; o != "" && o != DayFirst && o != MonthFirst {
		return nil, fmt.Errorf("date order %q is not %s or %s", o, DayFirst, MonthFirst)
	}
	l := newLoader(ctx, names, opts)
	if err := l.loadAll(names); err != nil {
		_ = l.Close() // the first error is the one that matters
		return nil, err
	}
	return l.Recording, nil
}

// Close removes the temporary file, if there is one.
func (r *Recording) Close() error { return r.spool.close() }

// Time counts nanoseconds from the Unix epoch or, in flow that has no dates, from midnight.
type Time int64

const (
	second = Time(time.Second)
	day    = Time(24 * time.Hour)
	// firstDate, in 1980, parts the times that have a date from those that have none.
	firstDate = 3652 * day
)

func (t Time) dated() bool { return t >= firstDate }

// Sub returns the time from u to t.
func (t Time) Sub(u Time) time.Duration { return time.Duration(t - u) }

// Add returns the time d after t.
func (t Time) Add(d time.Duration) Time { return t + Time(d) }

// String shows t as a clock would, to the last digit that matters, after its date if it has one.
func (t Time) String() string {
	layout := "15:04:05.000000000"
	switch {
	case t%Time(time.Millisecond) == 0:
		layout = "15:04:05.000"
	case t%Time(time.Microsecond) == 0:
		layout = "15:04:05.000000"
	}
	at := time.Unix(0, int64(t)).UTC()
	switch {
	case t.dated():
		return at.Format(time.DateOnly + " " + layout)
	case t >= day:
		return fmt.Sprintf("day %d %s", t/day+1, at.Format(layout))
	default:
		return at.Format(layout)
	}
}

// MarshalText gives the same as String.
func (t Time) MarshalText() ([]byte, error) { return []byte(t.String()), nil }
