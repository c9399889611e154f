package recording

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"strings"
	"time"
)

// DateOrder says how to read a date such as 01/02/2024.
type DateOrder string

// Without one of these, such a date is refused unless an earlier one in its file has shown the order.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

// lastTime, in 2199, leaves room to add any window or wait without overflow.
const lastTime = 84_000 * day

var (
	errClock     = errors.New("is not a time with seconds, such as 09:30:00.125 or 2024-03-15 09:30:00.125")
	errDate      = errors.New("has no valid date from 1980 to 2199, such as 2024-03-15")
	errDateOrder = errors.New("may have the day or the month first: say which with --date-order dmy or mdy")
	errZone      = errors.New("ends in something other than AM, PM, Z, UTC or an offset such as -05:00")
)

// calendar reads the timestamps of one input. It takes the time of day apart itself, because
// time.Parse would cost more than all other work on a message, and parses a date when it changes.
type calendar struct {
	order    DateOrder
	date     []byte // the last one read
	midnight Time   // of that date
}

// parse reads a time of day, with or without a date before it and a zone after it.
func (c *calendar) parse(text []byte) (Time, error) {
	date, t, rest, ok := cutClock(text)
	if !ok {
		return 0, errClock
	}
	if len(rest) > 0 {
		if t, rest = applySuffix(t, rest); len(rest) > 0 {
			return 0, errZone
		}
	}
	return c.on(date, t)
}

// on returns the time t after the midnight of date, which may be empty.
func (c *calendar) on(date []byte, t Time) (Time, error) {
	if len(date) == 0 {
		return (t + day) % day, nil // a zone may have moved it out of its day
	}
	if !bytes.Equal(date, c.date) {
		midnight, err := c.parseDate(strings.TrimRight(string(date), "Tt-_:, "))
		if err != nil {
			return 0, err
		}
		c.date, c.midnight = append(c.date[:0], date...), midnight
	}
	return c.midnight + t, nil
}

var dateLayouts = []string{
	"20060102", "2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006",
	"2 Jan 2006", "2-Jan-2006", "2-Jan-06", "2/Jan/2006", "2 January 2006", "Jan 2, 2006", "Jan 2 2006", "January 2, 2006",
}

func (c *calendar) parseDate(text string) (Time, error) {
	if t, ok := firstLayout(text, dateLayouts...); ok {
		return t, nil
	}
	dayFirst, isDayFirst := firstLayout(text, "2/1/2006", "2-1-2006", "2/1/06")
	monthFirst, isMonthFirst := firstLayout(text, "1/2/2006", "1-2-2006", "1/2/06")
	isDayFirst, isMonthFirst = isDayFirst && c.order != MonthFirst, isMonthFirst && c.order != DayFirst
	switch {
	case isDayFirst && isMonthFirst && dayFirst != monthFirst:
		return 0, errDateOrder
	case isDayFirst && isMonthFirst:
		return dayFirst, nil
	case isDayFirst:
		c.order = DayFirst
		return dayFirst, nil
	case isMonthFirst:
		c.order = MonthFirst
		return monthFirst, nil
	default:
		return 0, errDate
	}
}

func firstLayout(text string, layouts ...string) (Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil && t.Year() >= 1980 && t.Year() < 2200 {
			return Time(t.UnixNano()), true
		}
	}
	return 0, false
}

// cutClock finds the first H:MM:SS, with any fraction, and returns what stands before and after it.
func cutClock(text []byte) (before []byte, t Time, after []byte, found bool) {
	for i := 1; i+len(":MM:SS") <= len(text); i++ {
		if text[i] != ':' || text[i+3] != ':' {
			continue
		}
		from := i - 1
		if from > 0 && isDigit(text[from-1]) {
			from--
		}
		h, okH := whole(text[from:i])
		m, okM := whole(text[i+1 : i+3])
		s, okS := whole(text[i+4 : i+6])
		if !okH || !okM || !okS || h > 23 || m > 59 || s > 60 || from > 0 && isDigit(text[from-1]) {
			continue
		}
		t, after = Time(h*3600+m*60+s)*second, text[i+6:]
		if len(after) > 1 && (after[0] == '.' || after[0] == ',' || after[0] == ':') && isDigit(after[1]) {
			var part Time
			part, after = cutFraction(after[1:], second)
			t += part
		}
		return text[:from], t, after, true
	}
	return nil, 0, nil, false
}

// cutFraction reads the digits that follow a decimal mark as a part of unit.
func cutFraction(text []byte, unit Time) (t Time, rest []byte) {
	i := 0
	for ; i < len(text) && isDigit(text[i]); i++ {
		unit /= 10
		t += Time(text[i]-'0') * unit
	}
	return t, text[i:]
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// applySuffix applies the AM or PM and the zone that text starts with, and returns the rest.
func applySuffix(t Time, text []byte) (Time, []byte) {
	const noon = day / 2
	text = trim(text)
	if rest, ok := cutWord(text, "AM"); ok {
		t, text = t%noon, rest
	} else if rest, ok := cutWord(text, "PM"); ok {
		t, text = t%noon+noon, rest
	}
	for _, utc := range [...]string{"Z", "UTC", "GMT"} {
		text, _ = cutWord(text, utc)
	}
	if len(text) < len("+HH") || text[0] != '+' && text[0] != '-' {
		return t, text
	}
	hours, ok := whole(text[1:3])
	if !ok || hours > 14 {
		return t, text
	}
	offset, rest := Time(hours)*3600*second, text[3:]
	if digits := bytes.TrimPrefix(rest, []byte(":")); len(digits) >= 2 {
		if minutes, ok := whole(digits[:2]); ok {
			offset, rest = offset+Time(minutes)*60*second, digits[2:]
		}
	}
	if text[0] == '-' {
		offset = -offset
	}
	return t - offset, rest
}

// cutWord removes a word, in either case, and the spaces after it from the start of text.
func cutWord(text []byte, word string) ([]byte, bool) {
	n := len(word)
	if len(text) < n || !bytes.EqualFold(text[:n], []byte(word)) || len(text) > n && (text[n]|0x20)-'a' < 26 {
		return text, false
	}
	return trim(text[n:]), true
}

// count reads a plain number of units. A unit of 0 stands for seconds from some start, or else for
// whichever unit makes the number a date.
func count(text []byte, unit Time) (Time, bool) {
	const (
		maxDigits = 19 // fits a uint64
		// A larger number is more likely the time of day in a smaller unit.
		maxSeconds = uint64(200 * day / second)
	)
	var n uint64
	i := 0
	for ; i < len(text) && isDigit(text[i]); i++ {
		n = n*10 + uint64(text[i]-'0')
	}
	if i == 0 || i > maxDigits {
		return 0, false
	}
	if n <= maxSeconds {
		unit = cmp.Or(unit, second)
	} else if unit = unitOfLarge(n, unit); unit == 0 {
		return 0, false
	}
	t := Time(n) * unit
	if i == len(text) {
		return t, true
	}
	part, rest := cutFraction(text[i+1:], unit)
	return t + part, text[i] == '.' && len(rest) == 0
}

// unitOfLarge returns the unit in which n is a time, or 0.
func unitOfLarge(n uint64, given Time) Time {
	for unit := second; unit > 0; unit /= 1000 {
		if n <= uint64(lastTime/unit) && (unit == given || given == 0 && n >= uint64(firstDate/unit)) {
			return unit
		}
	}
	return 0
}

var (
	// dateAtEnd finds the date in what stands before the time of day in a log.
	dateAtEnd = regexp.MustCompile(`(?:^|\D)(\d{8}|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[-/ ][A-Za-z]{3}[-/ ]\d{4})[-T_:, ]+$`)
	errStamp  = errors.New("is missing")
)

// stamp reads the timestamp that a log has in front of a message. A time of day without a date is
// placed on the day that brings it closest to near.
func (c *calendar) stamp(prefix []byte, near Time) (Time, error) {
	before, t, after, ok := cutClock(prefix)
	if !ok {
		word := bytes.TrimLeft(prefix, "[(< ")
		if end := bytes.IndexFunc(word, func(r rune) bool { return r != '.' && (r < '0' || r > '9') }); end >= 0 {
			word = word[:end]
		}
		if t, ok := count(word, 0); ok && t.dated() {
			return t, nil
		}
		return 0, errStamp
	}
	t, _ = applySuffix(t, after)
	if len(c.date) > 0 && bytes.HasSuffix(before, c.date) {
		return c.midnight + t, nil
	}
	if at := dateAtEnd.FindSubmatchIndex(before); at != nil {
		return c.on(before[at[2]:], t)
	}
	return t + max(near-t+day/2, 0)/day*day, nil
}
