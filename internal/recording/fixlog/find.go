package fixlog

import (
	"bytes"
	"strconv"

	"github.com/sluice/sluice/fix"
)

// beginString is how every message starts.
const beginString = "8=FIX"

// HasMessage reports whether a FIX message starts anywhere in text.
func HasMessage(text []byte) bool {
	at, _ := findMessage(text)
	return at >= 0
}

// findMessage returns where the first FIX message in text starts, or -1, and what stands between
// its fields.
func findMessage(text []byte) (at int, separator []byte) {
	for from := 0; ; from = at + 1 {
		i := bytes.Index(text[from:], []byte(beginString))
		if i < 0 {
			return -1, nil
		}
		at = from + i
		separator, nextTag := cutSeparator(afterVersion(text[at+len(beginString):]))
		// After a digit this may be a field such as 58=FIX.4.4, which BodyLength never follows.
		followsDigit := at > 0 && isDigit(text[at-1])
		if len(separator) > 0 && (!followsDigit || nextTag == fix.BodyLength) {
			return at, separator
		}
	}
}

// afterVersion returns what follows a version such as ".4.4" or "T.1.1", or nil if there is none.
func afterVersion(text []byte) []byte {
	text = bytes.TrimPrefix(text, []byte("T"))
	if len(text) < len(".4.4") || text[0] != '.' || !isDigit(text[1]) || text[2] != '.' || !isDigit(text[3]) {
		return nil
	}
	text = text[len(".4.4"):]
	if len(text) > len("SP2") && bytes.HasPrefix(text, []byte("SP")) {
		return text[len("SP2"):]
	}
	return text
}

// cutSeparator splits the text between BeginString(8) and the next "=" into a separator and a tag.
// Many spellings of SOH end in digits themselves, as #001, \x01 and %01 do, so the tag is the longest
// run of final digits that is a header tag, or else all of them.
func cutSeparator(text []byte) (separator []byte, nextTag fix.Tag) {
	const reach = len(" <U+0001> 1128=")
	end := bytes.IndexByte(text[:min(reach, len(text))], '=')
	if end < 0 {
		return nil, 0
	}
	digits := end
	for digits > 0 && isDigit(text[digits-1]) {
		digits--
	}
	for start := digits; start < end; start++ {
		tag, _ := strconv.Atoi(string(text[start:end]))
		if text[start] != '0' && fix.Tag(tag).IsHeader() {
			return text[:start], fix.Tag(tag)
		}
	}
	if digits == end {
		return nil, 0
	}
	return text[:digits], 0
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
