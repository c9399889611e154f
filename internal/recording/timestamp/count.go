package timestamp

import (
	"cmp"
	"math"
)

// Count reads a time that is a plain number of units. A unit of 0 stands for seconds from some
// start, or else for whichever unit makes the number a Unix time.
func (p *Parser) Count(text []byte, unit Time) (Time, bool) {
	t, ok := count(text, unit)
	switch {
	case !ok:
		return 0, false
	case t.Dated():
		p.Zones |= UTC
	default:
		p.Zones |= AsWritten
	}
	return t, true
}

func count(text []byte, unit Time) (Time, bool) {
	// A larger number is more likely the time of day in a smaller unit.
	const maxSeconds = uint64(200 * Day / Second)
	n, rest, ok := cutNumber(text)
	if n <= maxSeconds {
		unit = cmp.Or(unit, Second)
	} else {
		unit = unitOfLarge(n, unit)
	}
	if !ok || unit == 0 {
		return 0, false
	}
	t := Time(n) * unit
	if len(rest) == 0 {
		return t, true
	}
	fraction, after := cutFraction(rest[1:], unit)
	return t + fraction, rest[0] == '.' && len(after) == 0
}

// unitOfLarge returns the unit in which n is a time, or 0.
func unitOfLarge(n uint64, given Time) Time {
	for unit := Second; unit > 0; unit /= 1000 {
		isUnixTime := given == 0 && n >= uint64(firstDate/unit)
		if n <= uint64(lastDate/unit) && (unit == given || isUnixTime) {
			return unit
		}
	}
	return 0
}

// cutNumber reads the digits that text starts with.
func cutNumber(text []byte) (n uint64, rest []byte, ok bool) {
	const tooLarge = math.MaxUint64 / 10 // for another digit, and for any time
	end := 0
	for ; end < len(text) && isDigit(text[end]) && n < tooLarge; end++ {
		n = n*10 + uint64(text[end]-'0')
	}
	rest = text[end:]
	return n, rest, end > 0 && (len(rest) == 0 || !isDigit(rest[0]))
}

// cutFraction reads the digits that follow a decimal mark as a part of unit. A float would round
// them, and so could move a message across the edge of a window.
func cutFraction(text []byte, unit Time) (t Time, rest []byte) {
	end := 0
	left := uint64(unit) // a tenth for each digit
	for ; end < len(text) && isDigit(text[end]); end++ {
		left /= 10
		t += Time(uint64(text[end]-'0') * left)
	}
	return t, text[end:]
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
