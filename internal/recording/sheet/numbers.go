package sheet

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
	"golang.org/x/text/unicode/norm"

	"github.com/sluice/sluice/fix"
)

// Errors read as the end of a sentence that starts with the value.
var (
	ErrNumber  = errors.New("is not a number")
	errRounded = errors.New("has lost digits to a spreadsheet's rounding: save the column as text")
)

// Numbers as they are written with either decimal mark.
var (
	withPoint = regexp.MustCompile(`^[-+]?(\d*|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?([eE][-+]?\d\d?)?$`)
	withComma = regexp.MustCompile(`^[-+]?(\d*|[1-9]\d{0,2}([. ']\d{3})+)(,\d*)?([eE][-+]?\d\d?)?$`)

	typography = strings.NewReplacer("\u2212", "-", "\u2019", "'")
)

// Numbers reads the numbers of one file, which must agree on their decimal mark. Unless Preview has
// settled that, the first number with a point or a comma does, so that a wrong guess at "1,500"
// cannot pass beside "2.25".
type Numbers struct {
	Separator byte // of the file's cells
	Mark      byte // 0 until it is settled
}

// Preview settles the decimal mark by a number that is yet to be read, if that leaves no doubt.
func (n *Numbers) Preview(cell []byte) {
	if n.Mark != 0 || !bytes.ContainsAny(cell, ".,") {
		return
	}
	switch text := normal(cell); {
	case withPoint.MatchString(text) == withComma.MatchString(text):
	case withPoint.MatchString(text):
		n.Mark = '.'
	default:
		n.Mark = ','
	}
}

// normal takes currency signs and typography out of a number.
func normal(cell []byte) string {
	return typography.Replace(strings.Trim(norm.NFKC.String(string(cell)), "$€£¥ "))
}

// Plain returns a number as FIX spells it.
func (n *Numbers) Plain(cell []byte) ([]byte, error) {
	if fix.IsDecimal(cell) {
		if n.Mark == '.' || bytes.IndexByte(cell, '.') < 0 {
			return cell, nil
		}
		if n.Mark == 0 {
			n.Mark = '.'
			return cell, nil
		}
	}
	return n.respell(cell)
}

func (n *Numbers) respell(cell []byte) ([]byte, error) {
	text := normal(cell)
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
		return nil, ErrNumber
	}
	const digitsShown = 11 // spreadsheets shorten longer numbers to 1.71E+12
	plain := []byte(d.String())
	switch {
	case d.Exponent() > 0 && len(plain) > digitsShown:
		return nil, errRounded
	case !fix.IsDecimal(plain):
		return nil, ErrNumber
	default:
		return plain, nil
	}
}

// markOf returns the decimal mark of a number, and settles the file's if need be.
func (n *Numbers) markOf(text string) (byte, error) {
	const maxLength = 255
	if len(text) > maxLength {
		return 0, ErrNumber
	}
	fitsPoint := withPoint.MatchString(text)
	fitsComma := withComma.MatchString(text)
	switch {
	case !fitsPoint && !fitsComma:
		return 0, ErrNumber
	case !strings.ContainsAny(text, ".,"):
		return '.', nil
	case n.Mark == '.' && !fitsPoint, n.Mark == ',' && !fitsComma:
		return 0, fmt.Errorf("does not fit the numbers before it, whose decimal mark was read as %q: "+
			"save all with one decimal mark and no thousands separator", n.Mark)
	case n.Mark != 0:
	case fitsComma && (!fitsPoint || n.Separator != ','):
		n.Mark = ','
	default:
		n.Mark = '.'
	}
	return n.Mark, nil
}

// IsNumber reports whether a cell is a number in any spelling.
func IsNumber(cell []byte) bool {
	_, err := new(Numbers).Plain(cell)
	return err == nil
}

// IsDigits reports whether text is one or more digits.
func IsDigits(text []byte) bool {
	for _, c := range text {
		if c-'0' > 9 {
			return false
		}
	}
	return len(text) > 0
}

// TrimPointZero turns 12.0 into 12. Data frames save whole numbers so if their column has an empty cell.
func TrimPointZero(text []byte) []byte {
	if !bytes.HasSuffix(text, []byte("0")) {
		return text
	}
	whole, zeros, _ := bytes.Cut(text, []byte("."))
	if len(bytes.TrimLeft(zeros, "0")) == 0 && IsDigits(bytes.TrimPrefix(whole, []byte("-"))) {
		return whole
	}
	return text
}

// Whole returns the value of a whole number without a sign, and 0 for any other text.
func Whole(text []byte) int64 {
	n, err := strconv.ParseUint(string(TrimPointZero(text)), 10, 63)
	if err != nil {
		return 0
	}
	return int64(n)
}
