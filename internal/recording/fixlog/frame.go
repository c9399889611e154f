package fixlog

import (
	"bytes"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/framing"
)

const checkSumTag = "10="

// cut takes the message that text starts with, and returns how many bytes it has there.
func (m *Message) cut(text, separator []byte) int {
	if len(separator) == 1 && m.cutIntact(text, separator[0]) {
		return len(m.Raw)
	}
	if next, _ := findMessage(text[1:]); next >= 0 {
		text = text[:1+next]
	}
	text, _, _ = bytes.Cut(text, []byte("\n"))
	text, _, _ = bytes.Cut(text, []byte("\r"))
	size := m.translate(text, separator)
	announced, _ := framing.Size(m.Raw, fix.SOH)
	m.BadLength = !m.Complete || announced != len(m.Raw)
	m.BadChecksum = !framing.CheckSumHolds(m.Raw)
	return size
}

// cutIntact takes a message whose length and checksum are right. Such a one may hold anything: line
// ends, or another message.
func (m *Message) cutIntact(text []byte, separator byte) bool {
	size, _ := framing.Size(text, separator)
	if size == 0 || size > len(text) || !bytes.HasPrefix(text[size-framing.TrailerSize:], []byte(checkSumTag)) {
		return false
	}
	m.Raw = text[:size]
	if separator != fix.SOH {
		m.translated = append(m.translated[:0], m.Raw...)
		m.Raw = m.translated
		replaceByte(m.Raw, separator, fix.SOH)
	}
	m.Complete = true
	m.BadLength = false
	m.BadChecksum = false
	return framing.CheckSumHolds(m.Raw)
}

func replaceByte(text []byte, from, to byte) {
	for i, c := range text {
		if c == from {
			c = to
		}
		text[i] = c
	}
}

// translate copies the fields up to CheckSum(10), or else all of text, with SOH between them. It
// returns how many bytes of text that took.
func (m *Message) translate(text, separator []byte) int {
	b := m.translated[:0]
	rest := text
	for len(rest) > 0 && !bytes.HasPrefix(rest, []byte(checkSumTag)) {
		field, after, _ := bytes.Cut(rest, separator)
		b = append(b, field...)
		rest = bytes.TrimPrefix(after, []byte(" "))
		if separator[0] == fix.SOH || startsWithTag(rest) || len(bytes.TrimSpace(rest)) == 0 {
			b = append(b, fix.SOH)
		} else {
			b = append(b, separator...) // part of a value, as in 58=a|b
			rest = after
		}
	}
	m.Complete = len(rest) > 0
	if m.Complete {
		end := len(checkSumTag)
		for end < min(len(rest), len("10=000")) && isDigit(rest[end]) {
			end++
		}
		b = append(b, rest[:end]...)
		b = append(b, fix.SOH)
		rest = bytes.TrimPrefix(rest[end:], separator)
	}
	m.translated = b
	m.Raw = b
	return len(text) - len(rest)
}

func startsWithTag(text []byte) bool {
	for i, c := range text {
		if !isDigit(c) {
			return c == '=' && i > 0
		}
	}
	return false
}
