package sheet

import (
	"bytes"
	"unicode"
)

// Printable keeps a name from steering the terminal that shows it.
func Printable(name []byte) string {
	return string(bytes.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, name))
}
