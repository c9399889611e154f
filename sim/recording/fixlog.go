package recording

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/sluice/sluice/fix"
)

// fixLog reads the FIX messages out of any text. Its errors quote nothing, since any part of a log
// may be a secret.
type fixLog struct {
	*loader
	line          int
	lineIsText    bool // the current line holds other text
	lineIsMessage bool
	messages      int

	frame           frame
	message         fix.Message
	sending, stamps calendar
	lastOrder       Time
	lastStamp       Time
	leftOut         error // why the first order message was left out
}

// readLog returns notALog if text holds no FIX message.
func (l *loader) readLog(text io.Reader, notALog error) error {
	const maxPrefix = 4 << 10
	f := &fixLog{loader: l, line: 1, stamps: calendar{order: l.opts.DateOrder}}
	ordersBefore := l.Stats.Messages
	if l.window == nil {
		l.window = make([]byte, 3*maxMessage)
	}
	for kept, more := 0, true; more; {
		n, err := fill(text, l.window[kept:])
		if more = err == nil; !more && err != io.EOF {
			return fmt.Errorf("line %d: %w", f.line, err)
		}
		// A message is taken only while the longest one would fit into what has been read.
		rest, reserve := l.window[:kept+n], 0
		if more {
			reserve = maxMessage
		}
		for {
			at, separator := findMessage(rest)
			if at < 0 || len(rest)-at < reserve {
				break
			}
			f.skip(rest[:at])
			size := f.frame.cut(rest[at:min(at+maxMessage, len(rest))], separator)
			if err := f.take(rest[max(at-maxPrefix, 0):at]); err != nil {
				return fmt.Errorf("line %d: %w", f.line, err)
			}
			rest = rest[at+size:]
		}
		done := len(rest)
		if more {
			done = max(done-reserve-maxPrefix, 0)
		}
		f.skip(rest[:done])
		kept = copy(l.window, rest[done:])
	}
	f.skip([]byte("\n"))
	if f.messages == 0 {
		return notALog
	}
	if l.Stats.Messages == ordersBefore {
		return f.leftOut
	}
	return nil
}

// skip counts the lines of the text between messages.
func (f *fixLog) skip(text []byte) {
	for {
		part, rest, ended := bytes.Cut(text, []byte("\n"))
		f.lineIsText = f.lineIsText || len(bytes.TrimSpace(part)) > 0
		if !ended {
			return
		}
		if f.lineIsText && !f.lineIsMessage {
			f.Stats.SkippedLines++
		}
		f.line++
		f.lineIsText, f.lineIsMessage, text = false, false, rest
	}
}

// take handles the current frame, which follows prefix.
func (f *fixLog) take(prefix []byte) error {
	sharesLine := f.lineIsMessage
	f.messages++
	f.lineIsMessage = true
	if f.frame.badLength {
		f.Stats.BadLengths++
	}
	if f.frame.badChecksum {
		f.Stats.BadChecksums++
	}
	msgType := fix.Find(f.frame.raw, fix.MsgType)
	index := slices.Index(orderTypes[:], fix.Type(msgType))
	var stampErr error
	if f.opts.LogTime {
		stampErr = f.readStamp(prefix, sharesLine)
	}
	switch {
	case len(msgType) == 0:
		f.Stats.Unreadable++
		return nil
	case index >= 0 && stampErr != nil:
		return fmt.Errorf("the timestamp in front of the message, which --log-time asks for, %w", stampErr)
	case index >= 0:
		return f.takeOrder(orderType(index))
	}
	f.Stats.Others++
	if fix.Type(msgType) == fix.ExecutionReport && !f.opts.TimesOnly {
		return f.takeReport()
	}
	return nil
}

// readStamp sets lastStamp from the text before a message: on its own line or, as screen logs have
// it, on the line above. Messages back to back share one stamp.
func (f *fixLog) readStamp(prefix []byte, sharesLine bool) error {
	near, _ := f.sending.parse(fix.Find(f.frame.raw, fix.SendingTime))
	near = cmp.Or(near, f.lastStamp)
	above := prefix[:bytes.LastIndexByte(prefix, '\n')+1]
	t, err := f.stamps.stamp(prefix[len(above):], near)
	if errors.Is(err, errStamp) && len(above) > 0 {
		t, err = f.stamps.stamp(above[bytes.LastIndexByte(above[:len(above)-1], '\n')+1:], near)
	}
	if err == nil {
		f.lastStamp = t
	} else if sharesLine && len(above) == 0 && f.lastStamp != 0 {
		return nil
	}
	return err
}

func (f *fixLog) time(sendingTime []byte) (Time, error) {
	if f.opts.LogTime {
		return f.lastStamp, nil
	}
	return f.sending.parse(sendingTime)
}

func (f *fixLog) takeOrder(msgType orderType) error {
	m := &f.message
	_ = m.Parse(f.frame.raw) // a damaged message took a slot like any other, and its sound fields show
	sender, target := m.Get(fix.SenderCompID), m.Get(fix.TargetCompID)
	t, err := f.time(m.Get(fix.SendingTime))
	switch {
	case err != nil:
		f.leaveOut("has no valid SendingTime(52); --log-time takes the log's own timestamps")
		return nil
	case !f.frame.complete && len(m.Body()) == 0:
		f.leaveOut("ends within its header")
		return nil
	case bytes.IndexByte(sender, '=') >= 0 || bytes.IndexByte(target, '=') >= 0: // and would be printed
		f.leaveOut("has fields that run together")
		return nil
	}
	rec := record{time: t, kind: logged, msgType: msgType}
	if rec.session, err = f.session(sender, target, nearestVersion(m.Get(fix.BeginString))); err != nil {
		return err
	}
	if m.IsResent() {
		rec.kind = resent
	} else if !f.opts.TimesOnly {
		f.payload = m.AppendBare(f.payload[:0])
		if rec.payload = f.payload; !m.IsPlain() || m.HasPassword() {
			rec.payload = fix.Builder(nil).Copy(f.payload, func(t fix.Tag) bool { return !t.IsSecret() })
		}
	}
	f.lastOrder = t
	return f.add(&rec)
}

func (f *fixLog) leaveOut(why string) {
	f.Stats.Unreadable++
	if f.leftOut == nil {
		f.leftOut = fmt.Errorf("no order message can be read: the one on line %d %s", f.line, why)
	}
}

// takeReport notes the end of an order, so that it need not be remembered.
func (f *fixLog) takeReport() error {
	// A cancel that crossed the report on the wire should still find its order.
	const grace = 5 * second
	const filled, canceled, rejected, expired = '2', '4', '8', 'C'
	if status := f.peek("\x0139="); len(status) != 1 || !slices.Contains([]byte{filled, canceled, rejected, expired}, status[0]) {
		return nil
	}
	id := f.peek("\x0111=")
	session, known := f.knownSession(f.peek("\x0156="), f.peek("\x0149="))
	if !known || len(id) == 0 || len(id) > maxCell {
		return nil
	}
	t, _ := f.time(f.peek("\x0152="))
	// The venue's clock may be behind the sender's, but its report still follows the order.
	return f.addRow(record{time: max(t, f.lastOrder) + grace, session: session, kind: ended}, &row{id: id})
}

// peek returns the value that follows start. That is far quicker than parsing a long report, and a
// data field that misled it could only make an order be forgotten early or late.
func (f *fixLog) peek(start string) []byte {
	_, rest, _ := bytes.Cut(f.frame.raw, []byte(start))
	return rest[:max(bytes.IndexByte(rest, fix.SOH), 0)]
}

// nearestVersion returns the version that Sluice speaks in place of a recorded one.
func nearestVersion(beginString []byte) fix.Version {
	switch {
	case string(beginString) <= string(fix.FIX42):
		return fix.FIX42
	case string(beginString) <= string(fix.FIX44):
		return fix.FIX44
	default:
		return fix.FIXT11
	}
}
