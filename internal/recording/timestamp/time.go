// Package timestamp reads and shows the times of recorded flow, as logs and spreadsheets write them.
package timestamp

import (
	"fmt"
	"time"
)

// Time counts nanoseconds from the Unix epoch or, in flow that has no dates, from midnight.
type Time int64

// Lengths of time.
const (
	Second = Time(time.Second)
	Day    = Time(24 * time.Hour)
)

const (
	// firstDate, in 1980, separates the times that have a date from those that have none.
	firstDate = 3652 * Day
	// lastDate, in 2199, leaves room to add any window or wait without overflow.
	lastDate = 84_000 * Day
)

// Dated reports whether t has a date.
func (t Time) Dated() bool { return t >= firstDate }

// Midnight returns the start of t's day.
func (t Time) Midnight() Time { return t - t%Day }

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
	case t.Dated():
		return at.Format(time.DateOnly + " " + layout)
	case t >= Day:
		return fmt.Sprintf("day %d %s", t/Day+1, at.Format(layout))
	default:
		return at.Format(layout)
	}
}

// MarshalText gives the same as String.
func (t Time) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// Zones is the set of time zones that some times are in.
type Zones uint8

// A time that names its zone is moved to UTC. Any other stays as it is written.
const (
	UTC Zones = 1 << iota
	AsWritten
)

func (z Zones) String() string {
	switch z {
	case UTC:
		return "UTC"
	case UTC | AsWritten:
		return "UTC and as written"
	default:
		return "as written"
	}
}
