package recording

import (
	"bytes"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/framing"
)

// findMessage returns where the first FIX message in text starts, or -1, and what stands between
// its fields.
func findMessage(text []byte) (at int, separator []byte) {
	for from := 0; ; from = at + 1 {
		i := bytes.Index(text[from:], []byte("8=FIX"))
		if i < 0 {
			return -1, nil
		}
		at = from + i
		separator, nextTag := cutBeginString(text[at:])
		// After a digit this may be a field such as 58=FIX.4.4, which BodyLength never follows.
		if len(separator) > 0 && (at == 0 || !isDigit(text[at-1]) || string(nextTag) == "9") {
			return at, separator
		}
	}
}

// cutBeginString returns the separator and the tag that follow BeginString(8).
func cutBeginString(text []byte) (separator, nextTag []byte) {
	const reach = len(" <SOH> 1128=")
	text = bytes.TrimPrefix(text[len("8=FIX"):], []byte("T"))
	if len(text) < len(".4.4") || text[0] != '.' || !isDigit(text[1]) || text[2] != '.' || !isDigit(text[3]) {
		return nil, nil
	}
	if text = text[len(".4.4"):]; len(text) > len("SP2") && string(text[:2]) == "SP" {
		text = text[len("SP2"):]
	}
	end := bytes.IndexByte(text[:min(reach, len(text))], '=')
	if end < 0 {
		return nil, nil
	}
	// An escape such as \x01 ends in digits too.
	start := end
	for start > 0 && isDigit(text[start-1]) && (text[0] != '\\' || !bytes.HasSuffix(text[:start], []byte("01"))) {
		start--
	}
	if start == end {
		return nil, nil
	}
	return text[:start], text[start:end]
}

// frame is a message as a log has it, with SOH between its fields.
type frame struct {
	raw                    []byte
	complete               bool // it ends with CheckSum(10)
	badLength, badChecksum bool

	scratch []byte
}

// cut takes the message that text starts with, and returns how many bytes it had there.
func (f *frame) cut(text, separator []byte) int {
	if len(separator) == 1 && f.cutIntact(text, separator[0]) {
		return len(f.raw)
	}
	if next, _ := findMessage(text[1:]); next >= 0 {
		text = text[:1+next]
	}
	for _, lineEnd := range [...]byte{'\n', '\r'} {
		if end := bytes.IndexByte(text, lineEnd); end >= 0 {
			text = text[:end]
		}
	}
	size := f.translate(text, separator)
	f.badLength, f.badChecksum = announcedEnd(f.raw, fix.SOH) != len(f.raw), !framing.CheckSumHolds(f.raw)
	return size
}

// cutIntact takes a message whose length and checksum are right. Such a one may hold anything: line
// ends, or another message.
func (f *frame) cutIntact(text []byte, separator byte) bool {
	f.raw = text[:announcedEnd(text, separator)]
	if separator != fix.SOH {
		f.scratch = append(f.scratch[:0], f.raw...)
		b := f.scratch
		for i, c := range b {
			if c == separator {
				c = fix.SOH
			}
			b[i] = c
		}
		f.raw = b
	}
	f.complete, f.badLength, f.badChecksum = true, false, false
	return framing.CheckSumHolds(f.raw)
}

// translate copies fields up to CheckSum(10), or else all of text, and returns how far it came.
func (f *frame) translate(text, separator []byte) (size int) {
	b := f.scratch[:0]
	for f.complete = false; size < len(text); {
		rest := text[size:]
		if bytes.HasPrefix(rest, []byte("10=")) {
			end := len("10=")
			for end < len(rest) && isDigit(rest[end]) {
				end++
			}
			b, size, f.complete = append(append(b, rest[:end]...), fix.SOH), size+end, true
			break
		}
		field, after, found := bytes.Cut(rest, separator)
		b, size = append(b, field...), len(text)-len(after)
		if found && len(trim(after)) > 0 && !startsField(after) && separator[0] != fix.SOH {
			b = append(b, separator...) // part of a value
		} else {
			b = append(b, fix.SOH)
		}
		if size < len(text) && text[size] == ' ' && startsField(text[size+1:]) {
			size++
		}
	}
	f.scratch, f.raw = b, b
	return size
}

// startsField reports whether text starts with a tag, perhaps after a space.
func startsField(text []byte) bool {
	if len(text) > 0 && text[0] == ' ' {
		text = text[1:]
	}
	for i, c := range text {
		if !isDigit(c) {
			return c == '=' && i > 0
		}
	}
	return false
}

// announcedEnd returns where BodyLength(9) says that the message ends, or 0 if no trailer is there.
func announcedEnd(text []byte, separator byte) int {
	size, _ := framing.Size(text, separator)
	end := size - framing.TrailerSize
	if size == 0 || end > len(text) || text[end-1] != separator || !bytes.HasPrefix(text[end:], []byte("10=")) {
		return 0
	}
	if size = bytes.IndexByte(text[end:min(end+framing.TrailerSize, len(text))], separator); size < 0 {
		return 0
	}
	return end + size + 1
}
