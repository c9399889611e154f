// Package fixlog finds the FIX messages in any text: behind any prefix, with any spelling of SOH, whole
// or damaged. Its errors quote nothing, since any part of a log may be a secret.
package fixlog

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

const (
	maxMessage = 1 << 20
	maxPrefix  = 4 << 10
)

// Message is one message of a log. It is valid until the next is found.
type Message struct {
	Raw        []byte // with SOH between its fields
	Prefix     []byte // the text since the previous message, or its last 4 KiB
	Line       int
	SharesLine bool // the previous message is on the same line

	Complete               bool // it ends with CheckSum(10)
	BadLength, BadChecksum bool

	translated []byte // holds Raw, if the log spells SOH another way
}

// Lines counts the lines that hold no message.
type Lines struct {
	Garbled int // they have 8=FIX, but no fields after it
	Other   int // not empty
}

// Scanner reads one log after another. The zero value is ready.
type Scanner struct {
	window  []byte
	message Message
	lines   Lines

	line    int
	content content // of that line so far
}

// content is what a line holds. A later value outweighs an earlier one.
type content uint8

const (
	nothing content = iota
	otherText
	garbledMessage
	message
)

// Scan calls visit with each message in text. An error names its line.
func (s *Scanner) Scan(text io.Reader, visit func(*Message) error) (Lines, error) {
	if s.window == nil {
		s.window = make([]byte, 3*maxMessage)
	}
	*s = Scanner{window: s.window, line: 1}
	if err := s.scan(text, visit); err != nil {
		return Lines{}, fmt.Errorf("line %d: %w", s.line, err)
	}
	return s.lines, nil
}

func (s *Scanner) scan(text io.Reader, visit func(*Message) error) error {
	kept := 0
	for {
		n, err := io.ReadFull(text, s.window[kept:])
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return s.scanLast(s.window[:kept+n], visit)
		}
		if err != nil {
			return err
		}
		// A message is taken only while the longest one would fit into what has been read.
		rest, err := s.takeMessages(s.window, maxMessage, visit)
		if err != nil {
			return err
		}
		done := max(len(rest)-maxMessage-maxPrefix, 0)
		s.skip(rest[:done])
		kept = copy(s.window, rest[done:])
	}
}

func (s *Scanner) scanLast(text []byte, visit func(*Message) error) error {
	rest, err := s.takeMessages(text, 0, visit)
	if err != nil {
		return err
	}
	s.skip(rest)
	s.endLine()
	return nil
}

// takeMessages visits the messages that start at least margin bytes before the end of text, and
// returns what follows them.
func (s *Scanner) takeMessages(text []byte, margin int, visit func(*Message) error) (rest []byte, err error) {
	for {
		at, separator := findMessage(text)
		if at < 0 || len(text)-at < margin {
			return text, nil
		}
		s.skip(text[:at])
		m := &s.message
		m.Prefix = text[max(at-maxPrefix, 0):at]
		m.Line = s.line
		m.SharesLine = s.content == message
		size := m.cut(text[at:min(at+maxMessage, len(text))], separator)
		s.content = message
		if err := visit(m); err != nil {
			return nil, err
		}
		text = text[at+size:]
	}
}

// skip counts the lines of the text between messages.
func (s *Scanner) skip(text []byte) {
	for line := range bytes.Lines(text) {
		switch {
		case s.content >= garbledMessage:
		case bytes.Contains(line, []byte(beginString)):
			s.content = garbledMessage
		case len(bytes.TrimSpace(line)) > 0 && line[0] != '#': // a comment is no loss
			s.content = otherText
		}
		if line[len(line)-1] == '\n' {
			s.endLine()
		}
	}
}

func (s *Scanner) endLine() {
	switch s.content {
	case garbledMessage:
		s.lines.Garbled++
	case otherText:
		s.lines.Other++
	}
	s.line++
	s.content = nothing
}
