package sheet

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Keyword reduces text to its letters and digits, in lower case.
func Keyword(text []byte) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(string(text)))
}

// Vocabulary looks cells up as keywords, and remembers how a file spells them.
type Vocabulary[T any] struct{ words, spellings map[string]T }

// NewVocabulary takes the meanings of keywords. A word that is no keyword, as "-1", matches only as it is.
func NewVocabulary[T any](words map[string]T) Vocabulary[T] {
	return Vocabulary[T]{words, map[string]T{}}
}

// Find returns the meaning of a cell.
func (v Vocabulary[T]) Find(cell []byte) (T, bool) {
	const maxSpellings, maxLength = 1000, 64
	if meaning, ok := v.spellings[string(cell)]; ok {
		return meaning, true
	}
	meaning, ok := v.words[string(cell)]
	if !ok {
		meaning, ok = v.words[Keyword(cell)]
	}
	if ok && len(v.spellings) < maxSpellings && len(cell) <= maxLength {
		v.spellings[string(cell)] = meaning
	}
	return meaning, ok
}
