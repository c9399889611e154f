package config

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/fix"
)

// String spells d in the largest unit that divides it: "1m", "90s", "250ms".
func (d Duration) String() string {
	units := []struct {
		size time.Duration
		name string
	}{{time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}, {time.Millisecond, "ms"}}
	for _, unit := range units {
		if d != 0 && time.Duration(d)%unit.size == 0 {
			return strconv.FormatInt(int64(time.Duration(d)/unit.size), 10) + unit.name
		}
	}
	return time.Duration(d).String()
}

// MarshalText returns d's String.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

const wantDuration = `a duration with its unit, in quotes, such as "250ms", "1s", "5m" or "24h"`

// UnmarshalText reads what time.ParseDuration reads.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		return &valueError{string(text), wantDuration}
	}
	*d = Duration(parsed)
	return nil
}

// UnmarshalText reads a number's own digits, so that it never passes through a float.
func (d *Decimal) UnmarshalText(text []byte) (err error) {
	digits := strings.ReplaceAll(strings.TrimPrefix(string(text), "+"), "_", "")
	if d.Decimal, err = fix.ParseDecimal([]byte(digits)); err != nil {
		return &valueError{string(text), "a plain decimal number of at most 40 characters, such as 2500.50"}
	}
	return nil
}

// UnmarshalText takes a number or a boolean as it is written. Validate respells it.
func (s *Setting) UnmarshalText(text []byte) error {
	*s = Setting(text)
	return nil
}

// valueError is a value that its type cannot read.
type valueError struct{ text, want string }

func (e *valueError) Error() string { return fmt.Sprintf("%q is not %s", e.text, e.want) }

// ParseLimit reads a window written as MAX/PER, such as "50/1s", "50/s" or "500/1m", or a bucket
// written as MAX+REFILL/PER, such as "60+1/1s".
func ParseLimit(text string) (Limit, error) {
	count, per, ok := cutRate(text)
	l := Limit{Per: per}
	if size, refill, isBucket := strings.Cut(text, "+"); isBucket && size != "" {
		count = strings.TrimSpace(size)
		l.Per = 0
		ok = l.Refill.UnmarshalText([]byte(refill)) == nil && l.IsBucket()
	}
	most, err := strconv.Atoi(count)
	if err != nil || !ok {
		return Limit{}, fmt.Errorf("limit %q is not MAX/PER, such as 50/1s, 500/1m or 10/100ms, nor a bucket such as 60+1/1s", text)
	}
	l.Max = most
	if !l.Rate().isInRange() || !(Rate{l.Max, Duration(l.Period())}).isInRange() {
		return Limit{}, fmt.Errorf("limit %q: MAX must be from 1 to %d, and PER above zero and at most %s, as must a bucket's time to refill",
			text, maxCount, maxDuration)
	}
	return l, nil
}

// Size spells the limit as ParseLimit reads it.
func (l Limit) Size() string {
	if l.IsBucket() {
		return fmt.Sprintf("%d+%s", l.Max, l.Refill)
	}
	return l.Rate().String()
}

// String names the limit by its size and what it counts: "50/1s", "20/1m [types D,G; by symbol]".
func (l Limit) String() string {
	var notes []string
	if len(l.Types) > 0 {
		types := make([]string, len(l.Types))
		for i, t := range l.Types {
			types[i] = string(t)
		}
		notes = append(notes, "types "+strings.Join(types, ","))
	}
	if l.By != "" {
		notes = append(notes, "by "+string(l.By))
	}
	if l.Shared != "" {
		notes = append(notes, "shared "+l.Shared)
	}
	if len(notes) == 0 {
		return l.Size()
	}
	return fmt.Sprintf("%s [%s]", l.Size(), strings.Join(notes, "; "))
}

// sortedKeys makes errors come in the same order on every run.
func sortedKeys[K ~string, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
