package config

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Rate is so many in a length of time, which the file spells as "47/1s".
type Rate struct {
	Count int
	Per   Duration
}

// String spells r as the file does.
func (r Rate) String() string { return fmt.Sprintf("%d/%s", r.Count, r.Per) }

// MarshalText returns r's String, or nothing for the zero value.
func (r Rate) MarshalText() ([]byte, error) {
	if r == (Rate{}) {
		return nil, nil
	}
	return []byte(r.String()), nil
}

const wantRate = `a count above zero and a duration, in quotes, such as "5/1s" or "2.34/1s"`

var decimalCount = regexp.MustCompile(`^(\d{1,9})(?:\.(\d{1,3}))?$`)

// UnmarshalText reads COUNT/PER. A fraction is scaled to a whole number: "2.34/1s" is 234 in 100s.
func (r *Rate) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*r = Rate{}
		return nil
	}
	count, per, ok := cutRate(string(text))
	digits := decimalCount.FindStringSubmatch(count)
	if !ok || digits == nil || per <= 0 || per > maxDuration {
		return &valueError{string(text), wantRate}
	}
	fraction := strings.TrimRight(digits[2], "0")
	whole, _ := strconv.Atoi(digits[1] + fraction)
	if whole == 0 {
		return &valueError{string(text), wantRate}
	}
	*r = Rate{whole, per * Duration(math.Pow10(len(fraction)))}
	return nil
}

// cutRate splits COUNT/PER, where PER may be a bare unit.
func cutRate(text string) (count string, per Duration, ok bool) {
	count, length, _ := strings.Cut(text, "/")
	length = strings.TrimSpace(length)
	if !strings.ContainsAny(length, "0123456789") {
		length = "1" + length
	}
	err := per.UnmarshalText([]byte(length))
	return strings.TrimSpace(count), per, err == nil
}

// TimeFor returns how long so many take at this rate, rounded up.
func (r Rate) TimeFor(n int) time.Duration {
	const beyondAnyLimit = 1 << 61
	return time.Duration(min(math.Ceil(float64(n)*float64(r.Per)/float64(r.Count)), beyondAnyLimit))
}

// PerSecond returns the rate as a number.
func (r Rate) PerSecond() float64 { return float64(r.Count) / time.Duration(r.Per).Seconds() }

func (r Rate) isInRange() bool {
	return r.Count >= 1 && r.Count <= maxCount && r.Per > 0 && r.Per <= maxDuration
}
