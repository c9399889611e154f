package table

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/recording/fixlog"
	"github.com/sluice/sluice/internal/recording/sheet"
	"github.com/sluice/sluice/internal/recording/timestamp"
)

// table stands on one row of a CSV or LOBSTER file, and reads its cells by column.
type table struct {
	Layout
	opts     Options
	sink     Sink
	row      Row // the one that is being read
	skipped  int // lines
	rows     *sheet.Rows
	times    timestamp.Parser
	numbers  sheet.Numbers
	hasTimes bool // a time has been read
	hasDates bool // and it had a date
}

func (t *table) readRows() error {
	if t.header != nil {
		t.rows.Next()
	}
	var readRow func() error
	for t.rows.Next() {
		if t.isAside() {
			t.skipped++
			continue
		}
		if readRow == nil {
			readRow = t.chooseFormat()
		}
		if err := readRow(); err != nil {
			return t.explain(err)
		}
	}
	return t.rows.Err()
}

// chooseFormat returns the reader of a row, given the first.
func (t *table) chooseFormat() (readRow func() error) {
	switch {
	case t.holdsLobster():
		return newLobster(t).readRow
	case t.holdsSerialDates():
		return func() error { return t.fault(timeColumn, errSerialDate) }
	case t.holdsMBO():
		return newMBO(t).readRow
	default:
		return newCSV(t, actionWords).readRow
	}
}

var errSerialDate = errors.New("looks like a spreadsheet's serial date: format the column as a date and time " +
	"with milliseconds before saving or, if it holds seconds, name it time_s")

// holdsSerialDates recognises days since 1900, which would otherwise pass for seconds after midnight.
// A spreadsheet saves 15 digits of them, so ten decimals: one more than nanoseconds have.
func (t *table) holdsSerialDates() bool {
	const year2000, year2050 = 36526, 54789
	longest := 0
	for cell := range t.sampleCells(t.at[timeColumn]) {
		days, fraction, _ := bytes.Cut(cell, []byte{t.numbers.Mark})
		if n := sheet.Whole(days); n < year2000 || n > year2050 {
			return false
		}
		longest = max(longest, len(fraction))
	}
	return t.unit == 0 && longest == 10
}

// isAside reports whether the row is a comment, or the header again as in files that were joined.
func (t *table) isAside() bool {
	cells := t.rows.Cells
	isComment := len(cells) == 1 && (cells[0][0] == '#' || bytes.HasPrefix(cells[0], []byte("```")))
	return isComment || slices.EqualFunc(cells, t.header, bytes.Equal)
}

// explain returns the true cause of a fault in the current row.
func (t *table) explain(err error) error {
	switch {
	case t.rows.Err() != nil:
		return t.rows.Err() // which cut the row short
	case fixlog.HasMessage(t.rows.Text()):
		return errors.New("a FIX message in a table of orders") // and not quoted, since it may hold a secret
	default:
		return err
	}
}

// cell returns the current row's value of c, which may be empty.
func (t *table) cell(c column) []byte {
	if i := t.at[c] - 1; uint(i) < uint(len(t.rows.Cells)) {
		return t.rows.Cells[i]
	}
	return nil
}

// fault says what is wrong with the current row's value of c.
func (t *table) fault(c column, problem error) error {
	if len(t.cell(c)) == 0 {
		return fmt.Errorf("%s is empty", t.name(c))
	}
	return fmt.Errorf("%s %.40q %w", t.name(c), t.cell(c), problem)
}

// number returns the value of c as FIX spells it, or nothing for an empty cell.
func (t *table) number(c column) ([]byte, error) {
	if len(t.cell(c)) == 0 {
		return nil, nil
	}
	plain, err := t.numbers.Plain(t.cell(c))
	if err != nil {
		return nil, t.fault(c, err)
	}
	return plain, nil
}

// time returns the current row's time.
func (t *table) time() (timestamp.Time, error) {
	at, err := t.parseTime(t.cell(timeColumn))
	if err != nil {
		return 0, t.fault(timeColumn, err)
	}
	if t.at[dateColumn] != 0 && !at.Dated() {
		at, err = t.times.On(t.cell(dateColumn), at)
		if err != nil || !at.Dated() {
			return 0, t.fault(dateColumn, err)
		}
	}
	if t.hasTimes && t.hasDates != at.Dated() {
		return 0, t.fault(timeColumn, errors.New("differs from the rows before it: either all times have a date, or none"))
	}
	t.hasTimes = true
	t.hasDates = at.Dated()
	return at, nil
}

func (t *table) parseTime(cell []byte) (timestamp.Time, error) {
	if bytes.IndexByte(cell, ':') >= 0 {
		return t.times.Parse(cell)
	}
	if t.numbers.Mark == '.' { // then most numbers need no second look
		if at, ok := t.times.Count(cell, t.unit); ok {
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
	at, ok := t.times.Count(plain, t.unit)
	if !ok {
		return 0, errors.New("is neither seconds from a start nor a Unix time: for another unit, name the column time_ms, time_us or time_ns")
	}
	return at, nil
}

// zones returns the zones of the times that were read. A heading such as time_utc names theirs.
func (t *table) zones() timestamp.Zones {
	if t.header != nil && strings.HasSuffix(sheet.Keyword(t.header[t.at[timeColumn]-1]), "utc") {
		return timestamp.UTC
	}
	return t.times.Zones
}

// appendShifted appends a whole number of small units as a decimal: 5853300 with 4 places is 585.33.
// It only moves the point, which is far quicker than arithmetic.
func appendShifted(b, number []byte, places int) []byte {
	digits, negative := bytes.CutPrefix(number, []byte("-"))
	if negative {
		b = append(b, '-')
	}
	point := len(digits) - places
	if point > 0 {
		b = append(b, digits[:point]...)
		b = append(b, '.')
		b = append(b, digits[point:]...)
	} else {
		b = append(b, "0.000000000"[:len("0.")-point]...)
		b = append(b, digits...)
	}
	return trimZeros(b)
}

// trimZeros shortens a number that has a decimal point.
func trimZeros(number []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimRight(number, "0"), []byte("."))
}
