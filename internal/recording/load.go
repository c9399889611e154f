package recording

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/sluice/sluice/internal/profile"
	"github.com/sluice/sluice/internal/recording/fixlog"
	"github.com/sluice/sluice/internal/recording/sheet"
	"github.com/sluice/sluice/internal/recording/table"
	"github.com/sluice/sluice/internal/recording/timestamp"
)

// headSize is how much of an input's start decides its format.
const headSize = 64 << 10

var errFormat = errors.New("not a FIX log (no message starts with 8=FIX and has something between its fields), " +
	"a CSV with the columns time, type and id, or a LOBSTER message file; " +
	"spreadsheets must be saved as CSV, and of archives only gzip and zstd are read")

// loader fills a Recording from one input after another.
type loader struct {
	*Recording
	ctx     context.Context
	sources []source
	current int // index into sources
	anyText bool

	keepsSessionMessages bool

	bytesRead, bytesInAll int64

	directions directions
	typeByName map[string]*messageType
	profiles   map[*direction]*profile.Profile // of the venues that have sent reports; nil for the standard
	balances   map[*messageType]*balance
	zones      timestamp.Zones
	scanner    fixlog.Scanner
	payload    []byte
}

func newLoader(ctx context.Context, opts Options) *loader {
	l := &loader{
		Recording:  &Recording{Options: opts, LeftOut: map[string]int{}},
		ctx:        ctx,
		directions: directions{byKey: map[directionKey]*direction{}},
		typeByName: map[string]*messageType{},
		profiles:   map[*direction]*profile.Profile{},
		balances:   map[*messageType]*balance{},

		keepsSessionMessages: opts.AsSent && opts.anyVenue(countsSessionMessages),
	}
	l.addType(newOrder)
	l.addType(replace)
	l.addType(cancel)
	return l
}

func (l *loader) loadAll(names []string) error {
	if err := l.findSources(names); err != nil {
		return err
	}
	l.bytesInAll = totalSize(l.sources)
	for i, s := range l.sources {
		l.current = i
		if err := l.load(s); err != nil {
			return fmt.Errorf("%s: %w", s.title(), err)
		}
	}
	err := l.chooseSessions()
	if !l.anyText {
		err = errors.New("the input is empty")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", strings.Join(l.Inputs, ", "), err)
	}
	l.sortAnnouncements()
	return l.seal()
}

func (l *loader) load(s source) error {
	switch {
	case s.file != nil:
		file, err := os.Open(s.name)
		if err != nil {
			return errors.Unwrap(err) // the caller adds the name
		}
		defer file.Close()
		return l.readText(file, s.name)
	case s.name == stdinName:
		return l.readText(l.Options.Stdin, s.name)
	default:
		l.anyText = true
		return l.generate(s.name)
	}
}

// readText hands an input to the reader of its format.
func (l *loader) readText(raw io.Reader, name string) error {
	in := newInput(l.ctx, raw, l.showProgress)
	defer in.stop()
	text := bufio.NewReaderSize(in, headSize)
	head, err := text.Peek(headSize)
	atEnd := errors.Is(err, io.EOF)
	if err != nil && !atEnd {
		return err
	}
	if atEnd && len(sheet.Trim(head)) == 0 {
		return nil // as a log is just after its rotation
	}
	l.anyText = true
	if fixlog.HasMessage(head) {
		return l.readLog(text, errFormat)
	}
	if !atEnd { // a row that is cut short would mislead
		head = head[:bytes.LastIndexAny(head, "\r\n")+1]
	}
	lay, notATable := table.Find(head)
	if errors.Is(notATable, table.ErrNoTable) {
		notATable = errFormat
	}
	if notATable != nil {
		return l.readLog(text, notATable) // whose first message may come later
	}
	return l.readTable(lay, text, name)
}

func (l *loader) showProgress(more int64) {
	l.bytesRead += more
	if l.Options.Progress != nil {
		l.Options.Progress(l.bytesRead, l.bytesInAll)
	}
}

// isSpooled reports whether a client's messages of type t are played.
func (l *loader) isSpooled(t *messageType) bool {
	return t.class.isOrder() || t.class == otherRequest && l.Options.AsSent || t.class == sessionMessage && l.keepsSessionMessages
}

// leaveOut counts messages or rows that are not played.
func (l *loader) leaveOut(label string, n int) {
	if n > 0 {
		l.Stats.Others += n
		l.LeftOut[label] += n
	}
}

// addRow adds a record whose payload is r.
func (l *loader) addRow(d *direction, rec *record, r *table.Row) (err error) {
	if !l.Options.TimesOnly {
		l.payload, err = appendRow(l.payload[:0], r)
		if err != nil {
			return err
		}
		rec.payload = l.payload
	}
	return l.add(d, rec)
}

func (l *loader) add(d *direction, rec *record) error {
	if rec.kind.isMessage() {
		d.count(rec.msgType, l.current)
		if rec.msgType.class.isOrder() {
			d.timeOrder(rec)
		}
	} else if l.Options.TimesOnly {
		return nil
	}
	rec.direction = d.index
	head := rec.head()
	return l.spool.Add(rec.time, head[:], rec.payload)
}

// finishOrder notes that an order is over, so that it need not be remembered.
func (l *loader) finishOrder(d *direction, at Time, id []byte) error {
	return l.addRow(d, &record{time: at, msgType: cancel, kind: finish}, &table.Row{ID: id})
}
