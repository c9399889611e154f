// Package script drives the bare limiters from text, in logical time.
//
// The first line is the number of commands, and the second the window and the maximum. A command is
// "allow CLIENT TIME", which prints true or false, or "check COUNT TIME", which prints how many were
// accepted. Blank lines are skipped.
package script

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice/sluice/ratelimit"
)

// MaxLine is the length of the longest line, in bytes.
const MaxLine = 1 << 20

// Run reads a script and writes a line for each command. It stops at the first fault, which it
// reports with its line number, after writing the answers so far.
func Run(in io.Reader, out io.Writer) error {
	lines := bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, MaxLine)
	s := state{out: bufio.NewWriter(out), announced: -1, now: math.MinInt64}
	return errors.Join(s.read(lines), s.out.Flush())
}

type state struct {
	out             *bufio.Writer // keeps its first error for Flush
	announced, done int64         // commands; announced is -1 until the first line
	now             time.Duration
	batch           *ratelimit.RateLimit
	clients         *ratelimit.SlidingWindowLimiter
}

func (s *state) read(lines *bufio.Scanner) error {
	number := 1
	for lines.Scan() {
		for line := range strings.SplitSeq(lines.Text(), "\r") { // a lone CR ends a line too
			if err := s.line(strings.Fields(line)); err != nil {
				return fmt.Errorf("line %d: %w", number, err)
			}
			number++
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d: longer than %d bytes", number, MaxLine)
	case err != nil:
		return fmt.Errorf("line %d: %w", number, err)
	case s.batch == nil:
		return fmt.Errorf("line %d: the script ends before it has given the number of commands, the window and the maximum", number)
	case s.done < s.announced:
		return fmt.Errorf("line %d: the script ends after %d of its %d commands", number, s.done, s.announced)
	}
	return nil
}

func (s *state) line(words []string) (err error) {
	switch {
	case len(words) == 0:
		return nil
	case s.announced < 0:
		if len(words) != 1 {
			return malformed(words, "the number of commands alone")
		}
		s.announced, err = integer("number of commands", words[0], 0)
		return err
	case s.batch == nil:
		return s.limit(words)
	case s.done == s.announced:
		return fmt.Errorf("more than the %d commands that the script announced", s.announced)
	}
	s.done++
	return s.command(words)
}

func (s *state) limit(words []string) error {
	if len(words) != 2 {
		return malformed(words, `"WINDOW MAXIMUM"`)
	}
	window, err := integer("window", words[0], 1)
	if err != nil {
		return err
	}
	most, err := integer("maximum", words[1], 1)
	if err != nil {
		return err
	}
	if s.batch, err = ratelimit.New(int(most), time.Duration(window)); err != nil {
		return err
	}
	s.clients, err = ratelimit.NewSlidingWindowLimiter(time.Duration(window), int(most))
	return err
}

func (s *state) command(words []string) error {
	verb := strings.ToLower(words[0])
	if len(words) != 3 || verb != "allow" && verb != "check" {
		return malformed(words, `"allow CLIENT TIME" or "check COUNT TIME"`)
	}
	ts, err := integer("time", words[2], math.MinInt64)
	if err != nil {
		return err
	}
	// Each limiter sees only its own commands, so neither can check the order of the whole script.
	if time.Duration(ts) < s.now {
		return fmt.Errorf("%w: %d is before %d", ratelimit.ErrTimeBack, ts, s.now)
	}
	s.now = time.Duration(ts)
	if verb == "allow" {
		allowed, err := s.clients.Allow(words[1], s.now)
		return s.answer(strconv.FormatBool(allowed), err)
	}
	count, err := integer("count", words[1], 0)
	if err != nil {
		return err
	}
	accepted, err := s.batch.CheckRateLimit(int(count), s.now)
	return s.answer(strconv.Itoa(accepted), err)
}

func (s *state) answer(text string, err error) error {
	if err == nil {
		_, _ = s.out.WriteString(text + "\n")
	}
	return err
}

func integer(name, word string, least int64) (int64, error) {
	n, err := strconv.ParseInt(word, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("the %s must be a 64-bit integer in plain digits, not %.60q", name, word)
	}
	if n < least {
		return 0, fmt.Errorf("the %s must be at least %d, not %d", name, least, n)
	}
	return n, nil
}

func malformed(words []string, want string) error {
	return fmt.Errorf("want %s, got %.60q", want, strings.Join(words, " "))
}
