package recording

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"unicode"

	"github.com/sluice/sluice/fix"
)

const (
	maxMessage  = 1 << 20 // also the longest row
	bufferSize  = 64 << 10
	maxSessions = 10_000

	// The names of the two sides in flow that does not name them.
	defaultSender, defaultTarget = "STRATEGY", "VENUE"
)

// loader fills a Recording from one input after another.
type loader struct {
	*Recording
	ctx         context.Context
	opts        Options
	read, total int64

	sessions map[string]uint16 // by sender, SOH, target
	previous []Time            // of each session's last message in this input
	dated    bool              // whether the current run's times have dates
	spans    [2]span           // of the order messages without a date, and with one
	key      []byte
	payload  []byte
	window   []byte // on a FIX log
	anyInput bool
}

type span struct{ first, last Time }

var noSpan = span{math.MaxInt64, -1}

func newLoader(ctx context.Context, names []string, opts Options) *loader {
	l := &loader{Recording: new(Recording), ctx: ctx, opts: opts, sessions: map[string]uint16{}, spans: [2]span{noSpan, noSpan}}
	for _, name := range names {
		info, err := os.Stat(name)
		if err != nil || !info.Mode().IsRegular() {
			l.total = -1
			break
		}
		l.total += info.Size()
	}
	return l
}

func (l *loader) loadAll(names []string) error {
	for _, name := range names {
		clear(l.previous)
		if err := l.load(name); err != nil {
			return fmt.Errorf("%s: %w", title(name), err)
		}
	}
	if !l.anyInput {
		return fmt.Errorf("%s: the input is empty", title(strings.Join(names, ", ")))
	}
	if err := l.spool.endRun(); err != nil {
		return err
	}
	// Flow without dates joins the first day of the flow that has them.
	undated, all, midnight := l.spans[0], l.spans[1], Time(0)
	if all != noSpan {
		midnight = all.first - all.first%day
	}
	if undated != noSpan {
		all = span{min(all.first, undated.first+midnight), max(all.last, undated.last+midnight)}
	}
	if all != noSpan {
		l.First, l.Last = all.first, all.last
	}
	l.spool.seal(midnight)
	return nil
}

func title(name string) string {
	if name == "-" {
		return "standard input"
	}
	return name
}

func (l *loader) load(name string) error {
	if strings.HasPrefix(name, generatorPrefix) {
		l.anyInput = true
		return l.generate(name)
	}
	if name == "-" && l.opts.Stdin != nil {
		return l.readText(l.opts.Stdin, "")
	}
	file, err := os.Open(name)
	if err != nil {
		return errors.Unwrap(err) // the caller adds the name
	}
	defer file.Close()
	return l.readText(file, name)
}

// readText hands an input to the reader of its format.
func (l *loader) readText(source io.Reader, name string) error {
	in := newInput(l.ctx, source, func(n int64) {
		if l.read += n; l.opts.Progress != nil {
			l.opts.Progress(l.read, l.total)
		}
	})
	defer in.stop()
	text := bufio.NewReaderSize(in, bufferSize)
	head, err := text.Peek(bufferSize)
	if err != nil && err != io.EOF {
		return err
	}
	if len(trim(head)) == 0 && err == io.EOF {
		return nil // as a log is just after its rotation
	}
	l.anyInput = true
	if at, _ := findMessage(head); at >= 0 {
		return l.readLog(text, errFormat)
	}
	t, notATable := findTable(head)
	if notATable != nil {
		return l.readLog(text, notATable) // whose first message may come later
	}
	return l.readTable(t, text, name)
}

// knownSession returns the index of a session that has been seen.
func (l *loader) knownSession(sender, target []byte) (uint16, bool) {
	l.key = append(append(append(l.key[:0], sender...), fix.SOH), target...)
	i, ok := l.sessions[string(l.key)]
	return i, ok
}

// session returns the index of a session, which it adds if need be.
func (l *loader) session(sender, target []byte, version fix.Version) (uint16, error) {
	if i, ok := l.knownSession(sender, target); ok {
		return i, nil
	}
	if len(l.Sessions) == maxSessions {
		return 0, fmt.Errorf("more than %d sessions or strategies", maxSessions)
	}
	if max(len(sender), len(target)) > maxCell {
		return 0, errLongCell
	}
	i := uint16(len(l.Sessions))
	l.sessions[string(l.key)] = i
	l.Sessions = append(l.Sessions, Session{printable(sender, defaultSender), printable(target, defaultTarget), version})
	l.previous = append(l.previous, 0)
	return i, nil
}

// printable keeps a name from steering the terminal that shows it.
func printable(name []byte, ifEmpty string) string {
	if len(name) == 0 {
		return ifEmpty
	}
	return string(bytes.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, name))
}

// addRow adds a record whose payload is r.
func (l *loader) addRow(rec record, r *row) (err error) {
	if !l.opts.TimesOnly {
		if l.payload, err = r.appendTo(l.payload[:0]); err != nil {
			return err
		}
		rec.payload = l.payload
	}
	return l.add(&rec)
}

func (l *loader) add(rec *record) error {
	if rec.time.dated() != l.dated {
		if err := l.spool.endRun(); err != nil {
			return err
		}
		l.dated = !l.dated
	}
	if rec.kind.isEvent() {
		l.count(rec)
	} else if l.opts.TimesOnly {
		return nil
	}
	return l.spool.add(rec)
}

func (l *loader) count(rec *record) {
	l.Stats.Messages++
	if rec.kind == resent {
		l.Stats.Resends++
	}
	if rec.time < l.previous[rec.session] {
		l.Stats.OutOfOrder++
	}
	l.previous[rec.session] = rec.time
	s := &l.spans[0]
	if l.dated {
		s = &l.spans[1]
	}
	s.first, s.last = min(s.first, rec.time), max(s.last, rec.time)
}
