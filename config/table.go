package config

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Bounds that keep every sum of counts or durations far from overflow.
const (
	maxCount    = 1_000_000_000
	maxDuration = Duration(31 * 24 * time.Hour)
)

// maxErrors is how many faults one error lists.
const maxErrors = 20

// table checks the keys of one table of the configuration, and collects its faults.
type table struct {
	file   *source
	faults *[]error
	path   string // in file
	label  string // what precedes a key in an error, such as `venue "exch": logon.`
}

func (t table) fail(key, format string, args ...any) {
	if len(*t.faults) < maxErrors {
		cause := t.label + key + ": " + fmt.Sprintf(format, args...)
		*t.faults = append(*t.faults, t.file.errorAt(t.file.line(child(t.path, key)), cause))
	}
}

func (t table) sub(key string) table {
	t.path = child(t.path, key)
	t.label += key + "."
	return t
}

// item returns one table of a list.
func (t table) item(key string, i int, label string) table {
	if _, listed := t.file.entries[child(child(t.path, key), strconv.Itoa(i))]; listed {
		key = child(key, strconv.Itoa(i)) // else the file has [key] for a list of one
	}
	t.path = child(t.path, key)
	t.label += label + ": "
	return t
}

// named returns one table of a list, labelled by its name or else by its place.
func (t table) named(key string, i int, name string) table {
	if name == "" {
		return t.item(key, i, fmt.Sprintf("%s %d", key, i+1))
	}
	return t.item(key, i, fmt.Sprintf("%s %q", key, name))
}

// given reports whether the file sets key, which tells an explicit zero from a default.
func (t table) given(key string) bool {
	_, ok := t.file.entries[child(t.path, key)]
	return ok
}

// orDefault fills in a key that is left out.
func orDefault[T comparable](t table, key string, value *T, fallback T) {
	if *value == *new(T) && !t.given(key) {
		*value = fallback
	}
}

// oneOf checks a choice, whose default is the first.
func oneOf[T ~string](t table, key string, value *T, choices ...T) {
	orDefault(t, key, value, choices[0])
	if !slices.Contains(choices, *value) {
		t.fail(key, "%q is not one of %q", *value, choices)
	}
}

// count checks a whole number. A fallback below least makes the key mandatory.
func (t table) count(key string, n *int, least, fallback int) {
	orDefault(t, key, n, fallback)
	if *n < least || *n > maxCount {
		t.fail(key, "must be a whole number from %d to %d", least, maxCount)
	}
}

// duration checks a positive duration. A zero fallback makes the key mandatory.
func (t table) duration(key string, d *Duration, fallback time.Duration) {
	orDefault(t, key, d, Duration(fallback))
	if *d == 0 {
		t.fail(key, `must be a duration above zero, such as "1s"`)
		return
	}
	t.durationOrZero(key, *d)
}

func (t table) durationOrZero(key string, d Duration) {
	switch {
	case d != 0 && t.file.entries[child(t.path, key)].unquoted != "": // the decoder took it for nanoseconds
		t.fail(key, "must be %s", wantDuration)
	case d < 0 || d > maxDuration:
		t.fail(key, "must not be negative or above %s (31 days)", maxDuration)
	}
}

var (
	namePattern     = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)
	fieldPattern    = regexp.MustCompile(`^([!-~]([ -~]{0,254}[!-~])?)?$`)
	variablePattern = regexp.MustCompile(`^([A-Za-z_][A-Za-z0-9_]*)?$`)
)

// name checks text that becomes part of file names, FIX fields and metric labels.
func (t table) name(key, value string) {
	if !namePattern.MatchString(value) {
		t.fail(key, "must be 1 to 64 letters, digits, '_', '.' or '-', and start with a letter or digit")
	}
}

// field checks text that goes into a FIX field.
func (t table) field(key, value string) {
	if !fieldPattern.MatchString(value) {
		t.fail(key, "must be at most 256 printable ASCII characters, with no space at either end")
	}
}

func (t table) required(key, value string) {
	if value == "" {
		t.fail(key, "is missing")
	}
}

// address checks a host and port, and returns the host.
func (t table) address(key, value string, leastPort uint64) (host string, ok bool) {
	host, port, err := net.SplitHostPort(value)
	n, portErr := strconv.ParseUint(port, 10, 16)
	if err != nil || portErr != nil || n < leastPort || strings.ContainsAny(host, " /@") {
		t.fail(key, `must be a host and a port, such as "127.0.0.1:9878"`)
		return "", false
	}
	return host, true
}

// secret checks the pair of keys that say where a secret is, and reports whether one is set.
func (t table) secret(kind, env, file string) bool {
	if env != "" && file != "" {
		t.fail(kind+"_file", "give %s_env or %[1]s_file, not both", kind)
	}
	if !variablePattern.MatchString(env) {
		t.fail(kind+"_env", "must be the name of an environment variable, without $, and not the %s itself", kind)
	}
	return env != "" || file != ""
}
