package recording

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/shopspring/decimal"
	"golang.org/x/text/unicode/norm"

	"github.com/sluice/sluice/fix"
)

var (
	errNumber  = errors.New("is not a number")
	errRounded = errors.New("has lost digits to a spreadsheet's rounding: save the column as text")

	// Numbers as they are written with either decimal mark.
	spellings = map[byte]*regexp.Regexp{
		'.': regexp.MustCompile(`^[-+]?(\d*|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?([eE][-+]?\d\d?)?$`),
		',': regexp.MustCompile(`^[-+]?(\d*|[1-9]\d{0,2}([. ']\d{3})+)(,\d*)?([eE][-+]?\d\d?)?$`),
	}
)

// numbers reads the numbers of one table, which must agree on their decimal mark. The first that
// has a point or a comma settles it, so that a wrong guess at "1,500" cannot pass beside "2.25".
type numbers struct {
	separator byte // of the table's cells
	mark      byte
}

// plain returns a number as FIX spells it.
func (n *numbers) plain(cell []byte) ([]byte, error) {
	if n.mark != ',' && fix.IsDecimal(cell) {
		if n.mark == 0 && bytes.IndexByte(cell, '.') >= 0 {
			n.mark = '.'
		}
		return cell, nil
	}
	if _, ok := whole(cell); ok {
		return cell, nil
	}
	text := strings.Trim(norm.NFKC.String(string(cell)), "$€£¥ ")
	text = strings.Replace(text, "\u2212", "-", 1)
	mark, err := n.markOf(text)
	if err != nil {
		return nil, err
	}
	d, err := decimal.NewFromString(strings.Map(func(r rune) rune {
		if r == rune(mark) {
			return '.'
		}
		if strings.ContainsRune(",. '", r) {
			return -1
		}
		return r
	}, text))
	if err != nil {
		return nil, errNumber
	}
	const digitsShown = 11 // spreadsheets shorten longer numbers to 1.71E+12
	plain := []byte(d.String())
	switch {
	case d.Exponent() > 0 && len(plain) > digitsShown:
		return nil, errRounded
	case !fix.IsDecimal(plain):
		return nil, errNumber
	default:
		return plain, nil
	}
}

func (n *numbers) markOf(text string) (byte, error) {
	if len(text) > maxCell {
		return 0, errNumber
	}
	point, comma := spellings['.'].MatchString(text), spellings[','].MatchString(text)
	switch {
	case !point && !comma:
		return 0, errNumber
	case !strings.ContainsAny(text, ".,"):
		return '.', nil
	case n.mark == '.' && !point, n.mark == ',' && !comma:
		return 0, fmt.Errorf("does not fit the numbers before it, whose decimal mark was read as %q: "+
			"save all with one decimal mark and no thousands separator", n.mark)
	case n.mark != 0:
	case comma && (!point || n.separator != ','):
		n.mark = ','
	default:
		n.mark = '.'
	}
	return n.mark, nil
}

// whole reads a number that has only digits.
func whole(text []byte) (n int64, ok bool) {
	const maxDigits = 18 // cannot overflow
	for _, c := range text {
		if !isDigit(c) {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	return n, len(text) > 0 && len(text) <= maxDigits
}
