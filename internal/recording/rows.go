package recording

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"
)

var errQuote = errors.New("a quoted value does not end with its closing quote")

// rows cuts text into rows of trimmed cells, as RFC 4180 has it but with any line end. Unlike
// encoding/csv it allocates nothing for a row, and it bounds what an unclosed quote can swallow.
type rows struct {
	scanner   *bufio.Scanner
	separator byte
	cells     [][]byte // of the current row, without the empty ones at its end
	line      int      // on which the current row starts
	nextLine  int
}

func newRows(text io.Reader, separator byte, firstLine int) *rows {
	r := &rows{scanner: bufio.NewScanner(text), separator: separator, nextLine: firstLine}
	r.scanner.Buffer(nil, maxMessage)
	r.scanner.Split(r.split)
	return r
}

// next moves to the next row that holds anything.
func (r *rows) next() bool {
	for r.scanner.Scan() {
		if len(r.cells) > 0 {
			return true
		}
	}
	return false
}

func (r *rows) err() error {
	if errors.Is(r.scanner.Err(), bufio.ErrTooLong) {
		return errors.New("the row is longer than 1 MiB, or a quote is not closed")
	}
	return r.scanner.Err()
}

func (r *rows) split(data []byte, atEOF bool) (advance int, row []byte, err error) {
	r.cells, r.line = r.cells[:0], r.nextLine
	if len(data) == 0 {
		return 0, nil, nil
	}
	separator, start, end, lines, quotes, quoted := r.separator, 0, 0, 1, false, false
scan:
	for ; end < len(data); end++ {
		switch c := data[end]; {
		case c > '"' && c != separator:
		case c == '"' && (quotes || len(trim(data[start:end])) == 0):
			quotes, quoted = true, !quoted
		case quoted:
			if c == '\n' {
				lines++
			}
		case c == separator:
			r.cells, start, quotes = append(r.cells, data[start:end]), end+1, false
		case c == '\n' || c == '\r':
			break scan
		}
	}
	if end+1 >= len(data) && !atEOF {
		return 0, nil, nil // the row, or its CR LF, may go on
	}
	if quoted {
		return 0, nil, errQuote
	}
	r.cells = append(r.cells, data[start:end])
	if advance = min(end+1, len(data)); advance < len(data) && data[end] == '\r' && data[advance] == '\n' {
		advance++
	}
	r.nextLine += lines
	return advance, data[:end], r.tidy()
}

func (r *rows) tidy() error {
	used := 0
	for i, cell := range r.cells {
		if cell = trim(cell); len(cell) > 0 && cell[0] == '"' {
			if cell[len(cell)-1] != '"' {
				return errQuote
			}
			if cell = trim(cell[1 : len(cell)-1]); bytes.IndexByte(cell, '"') >= 0 {
				cell = bytes.ReplaceAll(cell, []byte(`""`), []byte(`"`))
			}
		}
		if r.cells[i] = cell; len(cell) > 0 {
			used = i + 1
		}
	}
	r.cells = r.cells[:used]
	return nil
}

// trim removes spaces of any kind, and the marks and padding that show as none.
func trim(cell []byte) []byte {
	const printable = utf8.RuneSelf - '!'
	if len(cell) == 0 || cell[0]-'!' < printable && cell[len(cell)-1]-'!' < printable {
		return cell
	}
	return trimBlanks(cell)
}

func trimBlanks(cell []byte) []byte {
	return bytes.TrimFunc(cell, func(r rune) bool {
		return r <= ' ' || r == '\u00a0' || r == '\u202f' || r == '\u3000' || r == '\u200b' || r == '\ufeff'
	})
}
