// Package logline is the format of the gateway's message logs: the names of the files, and their lines.
//
//	2027-01-04T14:30:00.001Z in 8=FIX.4.4|...
//	# 2027-01-04T14:30:00.213Z held 12 by 50/1s of venue exch
//	2027-01-04T14:30:00.213Z out 8=FIX.4.4|...|34=12|...
package logline

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// Kind is what a line records.
type Kind string

// A message that was read, one that was written, or that a limit has held up the one with some MsgSeqNum.
const (
	In   Kind = "in"
	Out  Kind = "out"
	Held Kind = "held"
)

// comment starts the lines that hold no message, so that readers of FIX logs pass over them.
const comment = "# "

// Start appends what precedes a line's text.
func Start(b []byte, at time.Time, kind Kind) []byte {
	b = at.UTC().AppendFormat(b, time.RFC3339Nano)
	b = append(b, ' ')
	b = append(b, kind...)
	return append(b, ' ')
}

// KindOfStart returns the kind of a line if text is just what Start appends, and otherwise "". It tells the
// gateway's lines from those of other programs.
func KindOfStart(text []byte) Kind {
	const day, shortest, longest = "2027-01-04", "2027-01-04T14:30:00Z", "2027-01-04T14:30:00.123456789Z"
	if len(text) <= len(shortest) || text[len(day)] != 'T' || text[len(text)-1] != ' ' {
		return ""
	}
	line, _ := Parse(text)
	isStamped := len(line.stamp) >= len(shortest) && len(line.stamp) <= len(longest) && bytes.HasSuffix(line.stamp, []byte("Z"))
	if !isStamped || len(line.Text) > 0 {
		return ""
	}
	return line.Kind
}

// AppendHold appends a whole line of kind Held.
func AppendHold(b []byte, at time.Time, seq int, limit string) []byte {
	b = Start(append(b, comment...), at, Held)
	return fmt.Appendf(b, "%d by %s\n", seq, limit)
}

// Line is a line, cut into its parts.
type Line struct {
	Kind  Kind
	Text  []byte
	stamp []byte
}

// Parse cuts a line, and reports whether it is one of a message log.
func Parse(text []byte) (line Line, ok bool) {
	text = bytes.TrimPrefix(text, []byte(comment))
	line.stamp, text, _ = bytes.Cut(text, []byte(" "))
	kind, text, _ := bytes.Cut(text, []byte(" "))
	line.Text = bytes.TrimRight(text, "\r\n")
	for _, line.Kind = range [...]Kind{In, Out, Held} {
		if string(kind) == string(line.Kind) {
			return line, true
		}
	}
	return Line{}, false
}

// Time returns when the line was written.
func (l Line) Time() time.Time {
	at, _ := time.Parse(time.RFC3339Nano, string(l.stamp)) // only a line that a crash tore has none
	return at
}

// Hold returns the parts of a line of kind Held.
func (l Line) Hold() (seq, limit string) {
	before, after, _ := bytes.Cut(l.Text, []byte(" by "))
	return string(before), string(after)
}

// Folder returns where a data directory has its logs.
func Folder(dataDir string) string { return filepath.Join(dataDir, "messages") }

// File returns the name of the file that a session is being logged to. role is "venue" or "strategy".
func File(role, name string) string { return role + "-" + name + ".log" }

// Files returns the paths of a session's logs, oldest first.
func Files(dir, role, name string) (paths []string, err error) {
	const rotatedAt = `-\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d\.\d{3}`
	pattern := regexp.MustCompile("^" + regexp.QuoteMeta(role+"-"+name) + "(" + rotatedAt + `)?\.log$`)
	entries, err := os.ReadDir(dir) // sorted, and "-" comes before "."
	for _, entry := range entries {
		if pattern.MatchString(entry.Name()) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}
