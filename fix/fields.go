package fix

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"
	"math/bits"
	"time"

	"github.com/shopspring/decimal"
)

// scanner walks a run of fields, taking data fields at their announced length. Declare it
// outside a for clause: there it would be copied on each turn, which more than doubles the cost of a field.
type scanner struct {
	raw     []byte
	pos     int
	dataTag Tag // of the data field that the last field gave the length of, or 0
	dataLen int
}

// next returns the next field's tag and the bounds of its value. For a malformed field the tag is
// 0 and the bounds cover all of it.
func (s *scanner) next() (tag Tag, from, to int) {
	rest := s.raw[s.pos:]
	if len(rest) > 2 && rest[2] == '=' && s.dataTag == 0 { // most tags have two digits
		tens, ones := rest[0]-'0', rest[1]-'0'
		tag = Tag(tens*10 + ones)
		end := endOfValue(rest, 3)
		if tens-1 < 9 && ones <= 9 && !tag.has(dataLength) && end < len(rest) {
			start := s.pos
			s.pos += end + 1
			return tag, start + 3, start + end
		}
	}
	return s.nextOfAnyForm()
}

func (s *scanner) nextOfAnyForm() (tag Tag, from, to int) {
	const maxTagDigits = 9
	raw := s.raw
	start := s.pos
	dataTag := s.dataTag
	s.dataTag = 0
	from = start
	for from < len(raw) && raw[from]-'0' <= 9 {
		tag = tag*10 + Tag(raw[from]-'0')
		from++
	}
	wellFormed := tag != 0 && from-start <= maxTagDigits && from < len(raw) && raw[from] == '='
	if wellFormed {
		from++
		if tag == dataTag {
			if s.dataLen < len(raw)-from && raw[from+s.dataLen] == SOH {
				s.pos = from + s.dataLen + 1
				return tag, from, from + s.dataLen
			}
			wellFormed = false
		}
	}
	to = endOfValue(raw, from)
	s.pos = to + 1
	if !wellFormed || to == len(raw) {
		return 0, start, to
	}
	if tag.has(dataLength) {
		n, ok := parseInt(raw[from:to])
		if !ok {
			return 0, start, to
		}
		s.dataTag = tag.data()
		s.dataLen = n
	}
	return tag, from, to
}

// endOfValue returns the place of the next SOH, or the length of raw. Values are short, so looking at eight
// bytes at once beats both a call of IndexByte and a plain loop.
func endOfValue(raw []byte, i int) int {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(raw); i += 8 {
		zeroAtSOH := binary.LittleEndian.Uint64(raw[i:]) ^ ones*SOH
		if zeros := (zeroAtSOH - ones) &^ zeroAtSOH & highBits; zeros != 0 {
			return i + bits.TrailingZeros64(zeros)/8
		}
	}
	for i < len(raw) && raw[i] != SOH {
		i++
	}
	return i
}

// strayLength reports whether the field just read is a length that its data does not follow.
func (s *scanner) strayLength() bool {
	if s.dataTag == 0 {
		return false
	}
	ahead := *s
	tag, _, _ := ahead.next()
	return tag != s.dataTag
}

// Fields yields the well-formed fields of a message, or of any run of fields, in order.
func Fields(raw []byte) iter.Seq2[Tag, []byte] {
	return func(yield func(Tag, []byte) bool) {
		s := scanner{raw: raw}
		for s.pos < len(raw) {
			if tag, from, to := s.next(); tag != 0 && !yield(tag, raw[from:to:to]) {
				return
			}
		}
	}
}

// Find returns the first value of tag in a run of fields, or nil.
func Find(raw []byte, tag Tag) []byte {
	for t, value := range Fields(raw) {
		if t == tag {
			return value
		}
	}
	return nil
}

// Split cuts a run of fields before each occurrence of tag, as a repeating group is cut into
// entries. It also returns what precedes the first.
func Split(raw []byte, tag Tag) (before []byte, entries [][]byte) {
	end := len(raw)
	last := -1 // where the latest entry starts
	s := scanner{raw: raw}
	for s.pos < len(raw) {
		start := s.pos
		if t, _, _ := s.next(); t != tag {
			continue
		}
		if last < 0 {
			end = start
		} else {
			entries[len(entries)-1] = raw[last:start]
		}
		entries = append(entries, raw[start:])
		last = start
	}
	return raw[:end], entries
}

func parseInt(value []byte) (n int, ok bool) {
	const maxDigits = 18 // cannot overflow
	if len(value) == 0 || len(value) > maxDigits {
		return 0, false
	}
	for _, c := range value {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + int(c-'0')
	}
	return n, true
}

var errNotDecimal = errors.New("not a plain decimal number of at most 40 characters")

// ParseDecimal reads a price or quantity. It takes only FIX's plain form, because an exponent such
// as 1e999999999 would make any later comparison take minutes.
func ParseDecimal(value []byte) (decimal.Decimal, error) {
	if !IsDecimal(value) {
		return decimal.Decimal{}, errNotDecimal
	}
	return decimal.NewFromString(string(value))
}

// IsDecimal reports whether ParseDecimal accepts value.
func IsDecimal(value []byte) bool {
	const maxLength = 40
	var digits, points int
	for _, c := range bytes.TrimPrefix(value, []byte("-")) {
		switch {
		case c-'0' <= 9:
			digits++
		case c == '.':
			points++
		default:
			return false
		}
	}
	return digits > 0 && points <= 1 && len(value) <= maxLength
}

// ParseTime reads a UTCTimestamp of any precision.
func ParseTime(value []byte) (time.Time, error) {
	return time.Parse("20060102-15:04:05", string(value))
}

// WithoutPasswords returns a run of fields with no Password(554) or NewPassword(925), for storing.
func WithoutPasswords(raw []byte) []byte {
	if !bytes.Contains(raw, []byte("554=")) && !bytes.Contains(raw, []byte("925=")) {
		return raw
	}
	return Builder(nil).Copy(raw, func(t Tag) bool { return t != Password && t != NewPassword })
}
