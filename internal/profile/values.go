package profile

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/fix"
)

// field is one part of a text with pipes: "55", "39=8" or "58~unknown order".
type field struct {
	tag      fix.Tag
	operator string
	value    string
}

// parseFields splits a text at its pipes. operators holds those that may follow a tag, "" among them if it
// may stand alone.
func parseFields(text []byte, example string, operators ...string) (fields []field, err error) {
	for part := range strings.SplitSeq(string(text), "|") {
		part = strings.TrimSpace(part)
		if part == "" {
			continue
		}
		rest := strings.TrimLeft(part, "0123456789")
		tag, _ := strconv.ParseInt(part[:len(part)-len(rest)], 10, 32)
		rest = strings.TrimSpace(rest)
		f := field{tag: fix.Tag(tag)}
		if rest != "" {
			f.operator = rest[:1]
			f.value = strings.TrimSpace(rest[1:])
		}
		isPrintable := !strings.ContainsFunc(f.value, func(r rune) bool { return r < ' ' || r > '~' })
		if tag == 0 || !slices.Contains(operators, f.operator) || f.operator != "" && f.value == "" || !isPrintable {
			return nil, fmt.Errorf("%.40q is no field: write as in %q", part, example)
		}
		fields = append(fields, f)
	}
	return fields, nil
}

// Fields holds values by their tag. A file spells them as "9007=Y|9001=N".
type Fields struct{ Values map[fix.Tag]string }

// UnmarshalText implements encoding.TextUnmarshaler.
func (f *Fields) UnmarshalText(text []byte) error {
	fields, err := parseFields(text, "1028=N|25004=1", "=")
	f.Values = map[fix.Tag]string{}
	for _, each := range fields {
		f.Values[each.tag] = each.value
	}
	return err
}

// Match is conditions that must all hold. "39=8" asks for a value, and "58~unknown order" for a part of
// one, in any case. The empty Match never holds.
type Match struct{ conditions []field }

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Match) UnmarshalText(text []byte) (err error) {
	m.conditions, err = parseFields(text, "35=9|58~unknown order", "=", "~")
	return err
}

// IsEmpty reports whether there are no conditions.
func (m Match) IsEmpty() bool { return len(m.conditions) == 0 }

// Holds reports whether the conditions hold of the values that get returns.
func (m Match) Holds(get func(fix.Tag) []byte) bool {
	for _, c := range m.conditions {
		value := get(c.tag)
		if c.operator == "=" && string(value) != c.value {
			return false
		}
		if c.operator == "~" && !bytes.Contains(bytes.ToLower(value), []byte(strings.ToLower(c.value))) {
			return false
		}
	}
	return !m.IsEmpty()
}

// Words returns the parts of a value that the conditions look for.
func (m Match) Words() (words []string) {
	for _, c := range m.conditions {
		if c.operator == "~" {
			words = append(words, strings.ToLower(c.value))
		}
	}
	return words
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Rate) UnmarshalText(text []byte) error {
	count, per, _ := strings.Cut(string(text), "/")
	r.Count, _ = strconv.Atoi(strings.TrimSpace(count))
	r.Per, _ = time.ParseDuration(strings.TrimSpace(per))
	if r.Count <= 0 || r.Per <= 0 {
		return fmt.Errorf(`%.40q is no rate such as "15/30s"`, text)
	}
	return nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Period) UnmarshalText(text []byte) error {
	p.Duration, _ = time.ParseDuration(string(text))
	if p.Duration <= 0 {
		return fmt.Errorf(`%.40q is no duration such as "1s"`, text)
	}
	return nil
}
