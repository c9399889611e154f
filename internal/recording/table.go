package recording

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// column is something that a table can tell about an order message.
type column int

const (
	timeColumn column = iota
	typeColumn
	idColumn // the last that a table must have
	quantityColumn
	priceColumn
	sideColumn
	origIDColumn
	strategyColumn
	symbolColumn
	dateColumn
	columnCount
)

// headings are the names of each column, the better first. They match as keywords.
var headings = [columnCount][]string{
	timeColumn:     {"time", "timestamp", "datetime", "sendingtime", "transacttime", "ts", "seconds"},
	typeColumn:     {"type", "msgtype", "messagetype", "eventtype", "event", "action"},
	idColumn:       {"id", "clordid", "clientorderid", "orderid"},
	quantityColumn: {"quantity", "qty", "orderqty", "size"},
	priceColumn:    {"price", "px", "limitprice"},
	sideColumn:     {"side", "direction"},
	origIDColumn:   {"origid", "originalid", "origclordid", "originalclordid", "origorderid", "originalorderid", "orig"},
	strategyColumn: {"strategy", "sender", "sendercompid"},
	symbolColumn:   {"symbol", "ticker", "instrument"},
	dateColumn:     {"date", "tradedate"},
}

// timeUnits may end the time column's name, as in time_ms.
var timeUnits = map[string]time.Duration{
	"": 0, "utc": 0, "s": time.Second, "sec": time.Second, "seconds": time.Second,
	"ms": time.Millisecond, "us": time.Microsecond, "μs": time.Microsecond, "ns": time.Nanosecond,
}

// keyword reduces text to its letters and digits, in lower case.
func keyword(text []byte) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(string(text)))
}

// table is a CSV or LOBSTER file as its start has shown it to be.
type table struct {
	offset, line int // of the header or, if there is none, the first row
	skipped      int // lines of text above that
	separator    byte
	header       [][]byte
	at           [columnCount]int // the cell of each column, counted from 1; 0 if there is none
	unit         Time             // of a time that is a number; 0 if the header does not say

	*rows
	calendar     calendar
	numbers      numbers
	timed, dated bool // whether a time has been read, and had a date
}

var errFormat = errors.New("not a FIX log (no message starts with 8=FIX), a CSV with the columns time, type and id, " +
	"or a LOBSTER message file; spreadsheets must be saved as CSV, and of archives only gzip is read")

// findTable looks for a header or a LOBSTER row in the first lines of an input. If there is none,
// the error says what came closest.
func findTable(head []byte) (*table, error) {
	const maxTitleLines = 100
	closest := errFormat
	for lines, skipped, offset := 1, 0, 0; lines <= maxTitleLines && offset < len(head); lines++ {
		line := head[offset:]
		if end := bytes.IndexAny(line, "\r\n"); end >= 0 {
			line = line[:end]
		}
		for _, separator := range []byte(",;\t|") {
			r := newRows(bytes.NewReader(line), separator, lines)
			if !r.next() {
				continue
			}
			t := &table{offset: offset, line: lines, skipped: skipped, separator: separator}
			if isLobsterRow(r.cells) {
				t.at = lobsterColumns
				return t, nil
			}
			if err := t.readHeader(r.cells); err == nil {
				return t, nil
			} else if !errors.Is(err, errFormat) {
				closest = fmt.Errorf("line %d: %w", lines, err)
			}
		}
		if keyword(line) != "" {
			skipped++
		}
		if offset += len(line) + 1; bytes.HasPrefix(head[offset-1:], []byte("\r\n")) {
			offset++
		}
	}
	return nil, closest
}

func (t *table) readHeader(cells [][]byte) error {
	t.header = cells
	names := make([]string, len(cells))
	units := make([]time.Duration, len(cells))
	for i, cell := range cells {
		names[i] = keyword(cell)
		for _, heading := range headings[timeColumn] {
			if rest, ok := strings.CutPrefix(names[i], heading); ok {
				if unit, ok := timeUnits[rest]; ok {
					names[i], units[i] = heading, unit
					break
				}
			}
		}
	}
	known := 0
	for c, choices := range headings {
		for _, heading := range choices {
			i := slices.Index(names, heading)
			if i < 0 {
				continue
			}
			if slices.Contains(names[i+1:], heading) {
				return fmt.Errorf("the header has two columns named %s", heading)
			}
			t.at[c] = i + 1
			known++
			break
		}
	}
	if known < 2 {
		return errFormat
	}
	if t.at[timeColumn] == 0 {
		t.at[timeColumn], t.at[dateColumn] = t.at[dateColumn], 0
	}
	if c := slices.Index(t.at[:idColumn+1], 0); c >= 0 {
		return fmt.Errorf("the header has no column named %s; a CSV of orders needs time, type and id", headings[c][0])
	}
	t.unit = Time(units[t.at[timeColumn]-1])
	return nil
}

// readTable reads the rows of t, which starts somewhere in what text has buffered.
func (l *loader) readTable(t *table, text *bufio.Reader, name string) error {
	if _, err := text.Discard(t.offset); err != nil {
		return err
	}
	l.Stats.SkippedLines += t.skipped
	t.rows, t.numbers, t.calendar = newRows(text, t.separator, t.line), numbers{separator: t.separator}, calendar{order: l.opts.DateOrder}
	if t.header != nil {
		t.next()
	}
	var readRow func() error
	for t.next() {
		if readRow == nil {
			readRow = newCSV(l, t).readRow
			if t.holdsLobster() {
				readRow = newLobster(l, t, name).readRow
			}
		}
		if err := readRow(); err != nil {
			if !t.isAside() {
				return t.locate(err)
			}
			l.Stats.SkippedLines++
		}
	}
	if err := t.err(); err != nil {
		return fmt.Errorf("line %d: %w", t.rows.line, err)
	}
	return nil
}

// isAside reports whether a row that is no order is a comment, or the header again as in files
// that were joined.
func (t *table) isAside() bool {
	return slices.EqualFunc(t.cells, t.header, bytes.Equal) ||
		len(t.cells) == 1 && (t.cells[0][0] == '#' || bytes.HasPrefix(t.cells[0], []byte("```")))
}

func (t *table) locate(err error) error {
	if t.err() != nil {
		err = t.err() // which cut the row short
	} else if at, _ := findMessage(t.scanner.Bytes()); at >= 0 {
		err = errors.New("a FIX message in a table of orders") // and not quoted, since it may hold a secret
	}
	return fmt.Errorf("line %d: %w", t.rows.line, err)
}

// cell returns the current row's value of c, which may be empty.
func (t *table) cell(c column) []byte {
	if i := t.at[c] - 1; uint(i) < uint(len(t.cells)) {
		return t.cells[i]
	}
	return nil
}

// fault says what is wrong with the current row's value of c.
func (t *table) fault(c column, problem error) error {
	name := headings[c][0]
	if len(t.cell(c)) == 0 {
		return fmt.Errorf("%s is empty", name)
	}
	return fmt.Errorf("%s %.40q %w", name, t.cell(c), problem)
}

// number returns the value of c as FIX spells it, or nothing for an empty cell.
func (t *table) number(c column) ([]byte, error) {
	if len(t.cell(c)) == 0 {
		return nil, nil
	}
	plain, err := t.numbers.plain(t.cell(c))
	if err != nil {
		return nil, t.fault(c, err)
	}
	return plain, nil
}

// time returns the current row's time.
func (t *table) time() (Time, error) {
	at, err := t.parseTime(t.cell(timeColumn))
	if err != nil {
		return 0, t.fault(timeColumn, err)
	}
	if t.at[dateColumn] != 0 && !at.dated() {
		if at, err = t.calendar.on(t.cell(dateColumn), at); err != nil || !at.dated() {
			return 0, t.fault(dateColumn, err)
		}
	}
	if t.timed && t.dated != at.dated() {
		return 0, t.fault(timeColumn, errors.New("differs from the rows before it: either all times have a date, or none"))
	}
	t.timed, t.dated = true, at.dated()
	return at, nil
}

func (t *table) parseTime(cell []byte) (Time, error) {
	if t.numbers.mark == '.' {
		if at, ok := count(cell, t.unit); ok {
			return at, nil
		}
	}
	if bytes.IndexByte(cell, ':') >= 0 {
		return t.calendar.parse(cell)
	}
	plain, err := t.numbers.plain(cell)
	if at, ok := count(plain, t.unit); ok {
		return at, nil
	}
	if err == nil {
		err = errors.New("is neither seconds from a start nor a Unix time: for another unit, name the column time_ms, time_us or time_ns")
	} else if errors.Is(err, errNumber) {
		err = errClock
	}
	return 0, err
}
