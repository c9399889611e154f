package timestamp

import (
	"errors"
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

var (
	errDate      = errors.New("has no valid date from 1980 to 2199, such as 2024-03-15")
	errDateOrder = errors.New("may have the day or the month first: say which with --date-order dmy or mdy")

	clearLayouts = []string{
		"20060102", "2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2.1.06",
		"2 Jan 2006", "2-Jan-2006", "2-Jan-06", "2/Jan/2006", "2 January 2006", "Jan 2, 2006", "Jan 2 2006", "January 2, 2006",
	}
	dayFirstLayouts   = []string{"2/1/2006", "2-1-2006", "2/1/06"}
	monthFirstLayouts = []string{"1/2/2006", "1-2-2006", "1/2/06"}
)

// On returns the time t after the midnight of date, which may be empty.
func (p *Parser) On(date []byte, t Time) (Time, error) {
	if len(date) == 0 {
		return (t + Day) % Day, nil // an offset may have moved it out of its day
	}
	if !p.date.holds(date, nil) {
		midnight, err := p.parseDate(strings.TrimRight(string(date), "Tt-_:, "))
		if err != nil {
			return 0, err
		}
		p.date = memo{before: string(date), time: midnight}
	}
	return p.date.time + t, nil
}

func (p *Parser) parseDate(text string) (Time, error) {
	if t, ok := tryLayouts(text, clearLayouts); ok {
		return t, nil
	}
	dayFirst, isDayFirst := tryLayouts(text, dayFirstLayouts)
	monthFirst, isMonthFirst := tryLayouts(text, monthFirstLayouts)
	isDayFirst = isDayFirst && p.Order != MonthFirst
	isMonthFirst = isMonthFirst && p.Order != DayFirst
	switch {
	case isDayFirst && isMonthFirst && dayFirst != monthFirst:
		return 0, errDateOrder
	case isDayFirst && isMonthFirst:
		return dayFirst, nil
	case isDayFirst:
		p.Order = DayFirst
		return dayFirst, nil
	case isMonthFirst:
		p.Order = MonthFirst
		return monthFirst, nil
	default:
		return 0, errDate
	}
}

func tryLayouts(text string, layouts []string) (Time, bool) {
	for _, layout := range layouts {
		t, err := time.Parse(layout, text)
		if err == nil && t.Year() >= 1980 && t.Year() < 2200 {
			return Time(t.UnixNano()), true
		}
	}
	return 0, false
}
