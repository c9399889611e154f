// Package sheet reads the cells and numbers of a CSV file, as spreadsheets save it and people type it.
package sheet

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"unicode"
	"unicode/utf8"
)

const maxRow = 1 << 20

var (
	errQuote   = errors.New("a quoted value does not end with its closing quote")
	errLongRow = errors.New("the row is longer than 1 MiB, or a quote is not closed")
)

// Rows cuts text into rows of trimmed cells, as RFC 4180 has it. encoding/csv would make a whole
// audit a quarter slower. It also refuses a lone CR as a line end and a space after a closing quote,
// and lets an unclosed quote swallow a file of any size.
type Rows struct {
	Cells [][]byte // of the current row, without the empty ones at its end
	Line  int      // on which the current row starts
	Lines int      // that it takes: several if a quoted value has line breaks

	scanner   *bufio.Scanner
	separator byte
	nextLine  int
}

// NewRows starts before the first row of text.
func NewRows(text io.Reader, separator byte, firstLine int) *Rows {
	r := &Rows{scanner: bufio.NewScanner(text), separator: separator, nextLine: firstLine}
	r.scanner.Buffer(nil, maxRow)
	r.scanner.Split(r.split)
	return r
}

// Next moves to the next row that holds anything. At the end, see Err.
func (r *Rows) Next() bool {
	for r.scanner.Scan() {
		if len(r.Cells) > 0 {
			return true
		}
	}
	return false
}

// Text returns the current row as it was written.
func (r *Rows) Text() []byte { return r.scanner.Bytes() }

// Err returns what ended the rows early, if anything did.
func (r *Rows) Err() error {
	if errors.Is(r.scanner.Err(), bufio.ErrTooLong) {
		return errLongRow
	}
	return r.scanner.Err()
}

// split is a bufio.SplitFunc.
func (r *Rows) split(data []byte, atEOF bool) (advance int, row []byte, err error) {
	r.Line = r.nextLine
	cells, end, lines, closed := r.cut(data)
	r.Cells = cells
	switch {
	case len(data) == 0, end+1 >= len(data) && !atEOF: // the row, or its CR LF, may go on
		return 0, nil, nil
	case !closed:
		return 0, nil, errQuote
	}
	r.Lines = lines
	r.nextLine += lines
	advance = min(end+1, len(data))
	if bytes.HasPrefix(data[end:], []byte("\r\n")) {
		advance++
	}
	return advance, data[:end], r.unquote()
}

// cut returns the untrimmed cells of the first row in data, where that row ends, how many lines it
// takes, and whether its quotes are closed.
func (r *Rows) cut(data []byte) (cells [][]byte, end, lines int, closed bool) {
	var (
		start              int // of the current cell
		isQuoted, inQuotes bool
	)
	separator := r.separator
	cells = r.Cells[:0]
	lines = 1
	for i := skipPlain(data, 0, separator); i < len(data); i = skipPlain(data, i+1, separator) {
		switch c := data[i]; {
		case c == '"' && (isQuoted || len(Trim(data[start:i])) == 0):
			isQuoted = true
			inQuotes = !inQuotes
		case inQuotes:
			if c == '\r' || c == '\n' && data[i-1] != '\r' {
				lines++
			}
		case c == separator:
			cells = append(cells, data[start:i])
			start = i + 1
			isQuoted = false
		case c == '\n' || c == '\r':
			return append(cells, data[start:i]), i, lines, true
		}
	}
	return append(cells, data[start:]), len(data), lines, !inQuotes
}

// skipPlain returns the place of the next byte that may end a cell, or be a quote. It looks at eight at
// once: a subtraction sets the high bit of the first byte that is too low.
func skipPlain(data []byte, i int, separator byte) int {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(data); i += 8 {
		word := binary.LittleEndian.Uint64(data[i:])
		zeroAtSeparator := word ^ ones*uint64(separator)
		if found := ((word-ones*('"'+1))&^word | (zeroAtSeparator-ones)&^zeroAtSeparator) & highBits; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for uint(i) < uint(len(data)) && data[i] > '"' && data[i] != separator {
		i++
	}
	return i
}

// unquote trims the cells, takes their quotes off, and drops the empty ones at the end.
func (r *Rows) unquote() error {
	used := 0
	for i, cell := range r.Cells {
		if len(cell) > 0 && isPlain(cell[0]) && isPlain(cell[len(cell)-1]) { // as most are
			used = i + 1
			continue
		}
		cell = Trim(cell)
		if len(cell) > 0 && cell[0] == '"' {
			if cell[len(cell)-1] != '"' {
				return errQuote
			}
			cell = Trim(cell[1 : len(cell)-1])
			if bytes.IndexByte(cell, '"') >= 0 {
				cell = bytes.ReplaceAll(cell, []byte(`""`), []byte(`"`))
			}
		}
		r.Cells[i] = cell
		if len(cell) > 0 {
			used = i + 1
		}
	}
	r.Cells = r.Cells[:used]
	return nil
}

// Trim removes spaces of any kind, and the marks and padding that show as none.
func Trim(cell []byte) []byte {
	if len(cell) == 0 || isVisibleASCII(cell[0]) && isVisibleASCII(cell[len(cell)-1]) {
		return cell
	}
	return bytes.TrimFunc(cell, isBlank)
}

func isPlain(c byte) bool { return c > '"' && c < utf8.RuneSelf }

func isVisibleASCII(c byte) bool { return c > ' ' && c < utf8.RuneSelf }

func isBlank(r rune) bool { return r <= ' ' || unicode.In(r, unicode.Zs, unicode.Cf) }
