package table

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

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
	calendar calendar
	notes    []string
}

func (t *table) readRows() error {
	if t.header != nil {
		t.rows.Next()
	}
	var readRow func() error
	for t.rows.Next() {
		if t.rows.Lines > 1 && t.swallowsRows() {
			return fmt.Errorf("a quote opens here and closes on line %d, and so hides the rows between: remove it, "+
				"or close it on this line", t.rows.Line+t.rows.Lines-1)
		}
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
	case t.mayHoldDays():
		return func() error { return t.fault(timeColumn, errDays) }
	case t.holdsMBO():
		return newMBO(t).readRow
	default:
		return newCSV(t, actionWords).readRow
	}
}

// swallowsRows reports whether several lines of the current row are rows themselves. Two stray quotes
// make valid CSV, so only that tells them from a value with line breaks.
func (t *table) swallowsRows() bool {
	rows := 0
	for rest := t.rows.Text(); len(rest) > 0; {
		var line []byte
		line, rest = cutLine(rest)
		cells := bytes.Split(line, []byte{t.separator})
		if len(cells) < max(t.at[actionColumn], t.at[timeColumn]) {
			continue
		}
		action := sheet.Keyword(cells[t.at[actionColumn]-1])
		hasAction := isAction(action) || sheet.IsDigits([]byte(action)) // as in LOBSTER
		if hasAction && bytes.ContainsAny(cells[t.at[timeColumn]-1], "0123456789") {
			rows++
		}
	}
	return rows > 1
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

// note adds a remark on the current row for the reader of the results.
func (t *table) note(text string) {
	t.notes = append(t.notes, fmt.Sprintf("line %d: %s", t.rows.Line, text))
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
