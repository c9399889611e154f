package table

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/recording/sheet"
	"github.com/sluice/sluice/internal/recording/timestamp"
)

// time returns the current row's time.
func (t *table) time() (timestamp.Time, error) {
	at, err := t.parseTime(t.cell(timeColumn), t.unit)
	if err != nil {
		return 0, t.fault(timeColumn, err)
	}
	if t.at[dateColumn] != 0 && !at.Dated() {
		at, err = t.times.On(t.cell(dateColumn), at+t.times.Carry)
		if err != nil || !at.Dated() {
			return 0, t.fault(dateColumn, err)
		}
	}
	if t.hasTimes && t.hasDates != at.Dated() {
		return 0, t.fault(timeColumn, errors.New("differs from the rows before it: either all times have a date, or none"))
	}
	if !at.Dated() {
		at, err = t.placeOnDay(at)
	}
	t.hasTimes = true
	t.hasDates = at.Dated()
	return at, err
}

func (t *table) parseTime(cell []byte, unit timestamp.Time) (timestamp.Time, error) {
	if bytes.IndexByte(cell, ':') >= 0 {
		return t.times.Parse(cell)
	}
	if t.numbers.Mark == '.' { // then most numbers need no second look
		if at, ok := t.times.Count(cell, unit); ok {
			return at, nil
		}
	}
	plain, err := t.numbers.Plain(cell)
	if errors.Is(err, sheet.ErrNumber) {
		return 0, timestamp.ErrClock
	}
	if err != nil {
		return 0, err
	}
	at, ok := t.times.Count(plain, unit)
	if !ok {
		return 0, errors.New("is neither seconds from a start nor a Unix time: for another unit, name the column time_ms, time_us or time_ns")
	}
	return at, nil
}

// calendar follows times that have no date from one day to the next.
type calendar struct {
	previous timestamp.Time // as it was written
	midnight timestamp.Time // of its day
	runsOn   bool           // the times go beyond 24 hours, so they do not start again at midnight

	noted []string // each doubt is said once
}

var errDayBefore = errors.New("may be just before the midnight that the row above follows, or late on the same day: " +
	"sort the rows oldest first, or give them dates")

// placeOnDay puts a time without a date on its day. Rows need not be sorted, so only a short step
// over midnight changes the day.
func (t *table) placeOnDay(at timestamp.Time) (timestamp.Time, error) {
	const overMidnight = timestamp.Day - timestamp.Time(time.Hour)
	const lastDay = 200 * timestamp.Day // as for seconds from a start
	c := &t.calendar
	step := at - c.previous
	c.previous = at
	c.runsOn = c.runsOn || isBeyondDay(at)
	switch {
	case !t.hasTimes || c.runsOn:
	case step < -overMidnight && c.midnight == lastDay:
		return 0, t.fault(timeColumn, errors.New("passes midnight more than 200 times: give the rows dates"))
	case step < -overMidnight:
		c.midnight += timestamp.Day
		t.noteDay("the times pass midnight, and are read as the next day's")
	case step > overMidnight && c.midnight == 0:
		return 0, t.fault(timeColumn, errDayBefore)
	case step > overMidnight:
		c.midnight -= timestamp.Day
		t.noteDay("the times go back over midnight, and are read as the day before's")
	case step < -timestamp.Day/2:
		t.noteDay("the times go back by over 12 hours, and are read as the same day's")
	}
	return c.midnight + at, nil
}

func (t *table) noteDay(text string) {
	if c := &t.calendar; !slices.Contains(c.noted, text) {
		c.noted = append(c.noted, text)
		t.note(text + "; if they are not, give them dates")
	}
}

// isBeyondDay reports whether a time is no time of day, even with a leap second.
func isBeyondDay(at timestamp.Time) bool { return !at.Dated() && at > timestamp.Day+timestamp.Second }

// sampleRunsOn reports whether the sample already shows that the times do not start again at midnight.
func (t *table) sampleRunsOn() bool {
	return slices.ContainsFunc(t.sample, func(cells [][]byte) bool { return isBeyondDay(t.sampleTime(cells, t.at[timeColumn])) })
}

var errDays = errors.New("may be seconds, or a spreadsheet's serial date or fraction of a day: format the column as " +
	"a time with milliseconds before saving or, if it holds seconds, name it time_s")

// mayHoldDays reports whether the times could be a spreadsheet's: days since 1900, or parts of one day.
// As seconds they would make any flow a burst. Clocks write 3, 6 or 9 decimals, and times from a start begin near 0.
func (t *table) mayHoldDays() bool {
	const year2000, year2050 = 36526, 54789
	const sixInTheMorning = 0.25
	if t.unit != 0 || t.names[t.at[timeColumn]-1] == "seconds" {
		return false
	}
	numbers := t.numbers // a copy, so that no decimal mark is settled
	least := math.Inf(1)
	most := 0.0
	decimals := 0
	for cell := range t.sampleCells(t.at[timeColumn]) {
		if bytes.IndexByte(cell, ':') >= 0 {
			continue // a clock's time, which need not be tried as a number
		}
		plain, err := numbers.Plain(cell)
		if err != nil {
			continue // a comment, or the header again
		}
		days, _ := strconv.ParseFloat(string(plain), 64)
		least = min(least, days)
		most = max(most, days)
		_, fraction, _ := bytes.Cut(plain, []byte("."))
		decimals = max(decimals, len(fraction))
	}
	// A spreadsheet saves 10 digits, as it shows them, or all 15.
	areDates := least >= year2000 && most < year2050 && (decimals == 5 || decimals == 10)
	areFractions := least >= sixInTheMorning && most < 1 && (decimals == 9 || decimals == 15)
	return areDates || areFractions
}

// preferFinerTimes leaves a time column of whole seconds for another that has the same times with fractions.
func (t *table) preferFinerTimes() {
	for i, name := range t.names {
		if i+1 == t.at[timeColumn] || !slices.Contains(headings[timeColumn], name) {
			continue
		}
		if _, own := t.firstFraction(t.at[timeColumn]); own != 0 {
			return
		}
		cells, fine := t.firstFraction(i + 1)
		if fine == 0 || fine.Sub(t.sampleTime(cells, t.at[timeColumn])).Abs() >= time.Second {
			continue
		}
		coarse := t.name(timeColumn)
		t.at[timeColumn] = i + 1
		t.unit = t.units[i]
		t.notes = append(t.notes, fmt.Sprintf("the times are those of %s, since %s has only whole seconds", t.name(timeColumn), coarse))
		return
	}
}

// firstFraction returns the first row of the sample whose time in a cell is no whole second, and that time or 0.
func (t *table) firstFraction(at int) ([][]byte, timestamp.Time) {
	for _, cells := range t.sample {
		if when := t.sampleTime(cells, at); when%timestamp.Second != 0 {
			return cells, when
		}
	}
	return nil, 0
}

// sampleTime returns the time in a cell, counted from 1, or 0. It leaves the zone and the date order unsettled.
func (t *table) sampleTime(cells [][]byte, at int) timestamp.Time {
	if at > len(cells) {
		return 0
	}
	trial := table{times: t.times, numbers: t.numbers}
	when, _ := trial.parseTime(cells[at-1], t.units[at-1])
	return when
}

// zones returns the zones of the times that were read. A heading such as time_utc names theirs.
func (t *table) zones() timestamp.Zones {
	if t.header != nil && strings.HasSuffix(sheet.Keyword(t.header[t.at[timeColumn]-1]), "utc") {
		return timestamp.UTC
	}
	return t.times.Zones
}
