// Package recording reads order flow from FIX logs, CSV files, LOBSTER message files and built-in
// generators, and plays it back in order of time.
//
// [Load] streams through its inputs once, so that every fault is found, and every session known,
// before anything is played. It keeps the messages in a spool, sorted by time. [Recording.Read]
// plays that spool, as often as wanted.
package recording

import (
	"context"
	"fmt"
	"io"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/recording/spool"
	"github.com/sluice/sluice/internal/recording/timestamp"
)

// Time counts nanoseconds from the Unix epoch or, in flow that has no dates, from midnight.
type Time = timestamp.Time

// Options say how to load a recording.
type Options struct {
	// AsSent asks for all that the venue got, and not for the orders that strategies wanted to send.
	// Of the gateway's own logs it prefers the venues', and it keeps the other requests of a session
	// that sends orders, such as those for market data.
	AsSent bool
	// Config, if set, has a FIX log read in the dialect of each session's venue, with the limits that the
	// venue announces. Under AsSent, session messages are then kept too, if a limit can count them.
	Config *config.Config
	// TimesOnly leaves Event.Message empty, which is quicker and needs less space.
	TimesOnly bool
	// LogTime takes a FIX message's time from the timestamp in front of it, not from SendingTime(52).
	LogTime bool
	// DateOrder settles dates such as 01/02/2024.
	DateOrder timestamp.DateOrder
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

// Recording is loaded flow. It does not change, and any number of Readers may play it at once.
type Recording struct {
	Options     Options   // that it was loaded with
	Inputs      []string  // the names of those in use
	Sessions    []Session // in order of appearance
	First, Last Time      // of the order messages
	Zone        string    // of all times: "UTC", "as written" or "UTC and as written"
	HasLogs     bool      // some input is a FIX log
	Stats       Stats
	// LeftOut counts the messages and rows that give no event, by type: "35=8", "trade".
	LeftOut map[string]int
	// Paced says that the flow is from the gateway's own log of a venue session. It has been through
	// a limit already, and so cannot show what limit the strategies need: see [PacedAdvice].
	Paced bool
	// Announcements are the limits that venues told of, oldest first. They are read only under Options.Config.
	Announcements []Announcement

	warnings  []string
	spool     spool.Spool
	types     []*messageType // by a record's index
	sessionOf []int          // by a record's direction; unused if that is not played
}

// unused stands for the session of a direction that is not played.
const unused = -1

// Load reads the named inputs: files, folders, "-" for standard input, and the names in [Generators].
// It tells formats apart by their content. Close the result.
func Load(ctx context.Context, names []string, opts Options) (*Recording, error) {
	if o := opts.DateOrder; o != "" && o != timestamp.DayFirst && o != timestamp.MonthFirst {
		return nil, fmt.Errorf("date order %q is not %s or %s", o, timestamp.DayFirst, timestamp.MonthFirst)
	}
	l := newLoader(ctx, opts)
	if err := l.loadAll(names); err != nil {
		_ = l.Close() // the first error is the one that matters
		return nil, err
	}
	return l.Recording, nil
}

// Close removes the temporary file, if there is one.
func (r *Recording) Close() error { return r.spool.Close() }
