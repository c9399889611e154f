package timestamp

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
	"time"
)

// Errors read as the end of a sentence that starts with the value.
var (
	ErrClock   = errors.New("is not a time with seconds, such as 09:30:00.125 or 2024-03-15 09:30:00.125")
	ErrMissing = errors.New("is missing")
	errZone    = errors.New("ends in something other than AM, PM, Z, UTC or an offset such as -05:00")
)

// Parser reads the timestamps of one input. It calls time.Parse only when the minute changes: a
// call for each timestamp makes a whole audit a quarter slower.
type Parser struct {
	Order DateOrder // settled by the first date that shows it, unless given
	Zones Zones     // of the times read so far

	// Carry is the day, back or forth, by which an offset moved the last time without a date that Parse read.
	Carry Time

	minute memo
	date   memo
}

// memo holds what a text was last read as.
type memo struct {
	before, after string // the text on either side of the part that varies
	time          Time
}

func (m *memo) holds(before, after []byte) bool {
	return string(before) == m.before && string(after) == m.after
}

// Parse reads a time of day, with or without a date before it and a zone after it.
func (p *Parser) Parse(text []byte) (Time, error) {
	c, ok := findClock(text)
	if !ok {
		return 0, ErrClock
	}
	if p.minute.holds(c.upToMinute, c.after) {
		return p.minute.time + c.seconds, nil
	}
	t, rest, err := p.timeOfDay(c)
	if err != nil {
		return 0, err
	}
	if len(rest) > 0 {
		return 0, errZone
	}
	minute, err := p.On(c.upToMinute[:c.hourAt], t)
	if err != nil {
		return 0, err
	}
	if !minute.Dated() {
		p.Carry = t - minute
	}
	p.minute = memo{string(c.upToMinute), string(c.after), minute}
	return minute + c.seconds, nil
}

// dateAtEnd finds the date in what stands before the time of day in a log.
var dateAtEnd = regexp.MustCompile(`(?:^|\D)(\d{8}|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[-/ ][A-Za-z]{3}[-/ ]\d{4})[-T_:, ]+$`)

// Find reads the timestamp in the text that a log has in front of a message. A time of day without
// a date is placed on the day that brings it closest to near.
func (p *Parser) Find(prefix []byte, near Time) (Time, error) {
	c, ok := findClock(prefix)
	if !ok {
		return p.leadingUnixTime(prefix)
	}
	// Text further off is no part of the timestamp, and would differ from line to line.
	c.after = c.after[:min(len(c.after), len(" PM GMT +01:00"))]
	if !p.minute.holds(c.upToMinute, c.after) {
		t, _, err := p.timeOfDay(c)
		if err != nil {
			return 0, err
		}
		if date := dateAtEnd.FindSubmatch(c.upToMinute[:c.hourAt]); date != nil {
			t, err = p.On(date[1], t)
			if err != nil {
				return 0, err
			}
		}
		p.minute = memo{string(c.upToMinute), string(c.after), t}
	}
	t := p.minute.time + c.seconds
	if t.Dated() {
		return t, nil
	}
	return t + max(near-t+Day/2, 0).Midnight(), nil
}

func (p *Parser) leadingUnixTime(prefix []byte) (Time, error) {
	text := bytes.TrimLeft(prefix, "[(< ")
	rest := bytes.TrimLeft(text, "0123456789.")
	t, ok := count(text[:len(text)-len(rest)], 0)
	if !ok || !t.Dated() {
		return 0, ErrMissing
	}
	p.Zones |= UTC
	return t, nil
}

// suffix matches what may follow the seconds: AM or PM, a name for UTC, and an offset.
var suffix = regexp.MustCompile(`(?i)^[\s\pZ]*([AP]M\b)?\s*((?:Z|UTC|GMT)\b)?\s*([+-](?:0\d|1[0-4])(?::?[0-5]\d)?)?(?: UTC)?`)

// timeOfDay reads the hour, the minute and the suffix of c, and returns the text after those. An
// offset may move the result out of its day.
func (p *Parser) timeOfDay(c clock) (t Time, rest []byte, err error) {
	parts := suffix.FindSubmatch(c.after)
	half := strings.ToUpper(string(parts[1]))
	offset := strings.ReplaceAll(string(parts[3]), ":", "")
	layout := "2006 15:04" + "PM"[:len(half)] + "-0700"[:len(offset)]
	at, err := time.Parse(layout, "1970 "+string(c.upToMinute[c.hourAt:])+half+offset)
	if err != nil {
		return 0, nil, ErrClock
	}
	if len(parts[2]) > 0 || offset != "" {
		p.Zones |= UTC
	} else {
		p.Zones |= AsWritten
	}
	return Time(at.UnixNano()), c.after[len(parts[0]):], nil
}

// clock is a text cut around the seconds of its H:MM:SS.
type clock struct {
	upToMinute []byte
	hourAt     int  // in upToMinute
	seconds    Time // with any fraction
	after      []byte
}

// findClock finds the first H:MM:SS in text.
func findClock(text []byte) (clock, bool) {
	const leapSecond = 60
	for colon := 1; colon+len(":MM:SS") <= len(text); colon++ {
		if text[colon] != ':' || text[colon+3] != ':' {
			continue
		}
		hourAt := colon
		for hourAt > 0 && isDigit(text[hourAt-1]) {
			hourAt--
		}
		seconds, after, ok := cutNumber(text[colon+4:])
		hasHour := colon-hourAt == 1 || colon-hourAt == 2
		if !hasHour || !ok || seconds > leapSecond || len(text[colon:])-len(after) != len(":MM:SS") {
			continue
		}
		c := clock{upToMinute: text[:colon+3], hourAt: hourAt, seconds: Time(seconds) * Second, after: after}
		if len(after) > 1 && strings.IndexByte(".,:", after[0]) >= 0 && isDigit(after[1]) {
			fraction, rest := cutFraction(after[1:], Second)
			c.seconds += fraction
			c.after = rest
		}
		return c, true
	}
	return clock{}, false
}
