package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2/unstable"
)

// source knows what decoding forgets: which keys a file gives, where, and how they are written.
// The zero value stands for a configuration built in code.
type source struct {
	name    string
	entries map[string]entry // by path, such as ".venue.0.limits.1.max"
	clash   error            // the decoder ignores case, so "Max" would silently replace "max"
	text    []byte
	starts  []int // offset of each line
}

type entry struct {
	line     int
	spelling string
	unquoted string // the text of a number or a boolean
	tables   int    // how many [[tables]] of this name there are so far
}

// indexSource stops at a syntax error, which is the decoder's to report.
func indexSource(name string, text []byte) *source {
	s := &source{name: name, entries: map[string]entry{}, text: text, starts: []int{0}}
	for offset, c := range text {
		if c == '\n' {
			s.starts = append(s.starts, offset+1)
		}
	}
	var parser unstable.Parser
	parser.Reset(text)
	for table := ""; parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			s.addValue(s.addKey(table, node), node.Value())
		} else {
			table = s.addKey("", node)
		}
	}
	return s
}

// maxPath is far beyond any real key. Longer paths are cut, so that deep nesting costs no more
// than its size.
const maxPath = 256

func child(path, key string) string {
	if len(path) > maxPath {
		return path
	}
	return path + "." + key
}

// addKey records a dotted key or a table's header, and returns its path.
func (s *source) addKey(path string, node *unstable.Node) string {
	for parts := node.Key(); parts.Next(); {
		key, line := string(parts.Node().Data), s.lineOf(parts.Node())
		if strings.HasSuffix(path, ".weights") || strings.HasSuffix(path, ".quickfix") {
			path = child(path, key)
		} else {
			path = child(path, strings.ToLower(key))
		}
		e, seen := s.entries[path]
		if !seen {
			e = entry{line: line, spelling: key}
		} else if e.spelling != key && s.clash == nil {
			s.clash = s.errorAt(line, fmt.Sprintf("%q is spelled %q on line %d", key, e.spelling, e.line))
		}
		opens := node.Kind == unstable.ArrayTable && parts.IsLast()
		if opens {
			e.tables++
		}
		s.entries[path] = e
		if e.tables > 0 {
			path = child(path, strconv.Itoa(e.tables-1))
		}
		if opens {
			s.entries[path] = entry{line: line}
		}
	}
	return path
}

func (s *source) addValue(path string, value *unstable.Node) {
	switch value.Kind {
	case unstable.InlineTable:
		for pairs := value.Children(); pairs.Next(); {
			s.addValue(s.addKey(path, pairs.Node()), pairs.Node().Value())
		}
	case unstable.Array:
		for i, items := 0, value.Children(); items.Next(); i++ {
			if item := items.Node(); item.Kind == unstable.InlineTable {
				itemPath := child(path, strconv.Itoa(i))
				s.entries[itemPath] = entry{line: s.lineOf(item)}
				s.addValue(itemPath, item)
			}
		}
	case unstable.Integer, unstable.Float, unstable.Bool:
		e := s.entries[path]
		e.unquoted = string(value.Data)
		s.entries[path] = e
	}
}

func (s *source) lineOf(node *unstable.Node) int {
	line, _ := slices.BinarySearch(s.starts, int(node.Raw.Offset)+1)
	return line
}

// runeAt returns the character at a position of the decoder's, or 0 at the end of the file.
func (s *source) runeAt(line, column int) rune {
	if r, size := utf8.DecodeRune(s.text[s.starts[line-1]+column-1:]); size > 0 {
		return r
	}
	return 0
}

// line returns the line of a key or, if the file leaves it out, of the table around it.
func (s *source) line(path string) int {
	for ; path != ""; path = path[:strings.LastIndexByte(path, '.')] {
		if e, ok := s.entries[path]; ok {
			return e.line
		}
	}
	return 0
}

func (s *source) firstUnquoted(text string) (first entry) {
	for _, e := range s.entries {
		if e.unquoted == text && (first.line == 0 || e.line < first.line) {
			first = e
		}
	}
	return first
}

func (s *source) errorAt(line int, cause string) error {
	switch {
	case s.name == "":
		return errors.New(cause)
	case line == 0:
		return fmt.Errorf("%s: %s", s.name, cause)
	default:
		return fmt.Errorf("%s:%d: %s", s.name, line, cause)
	}
}
