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
		if more = err == nil; !more && !errors.Is(err, io.EOF) {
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
	msgType := f.peek("\x0135=")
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

// envelope is what the header of a message says.
type envelope struct {
	beginString, sender, target, sendingTime []byte
	resend, hasBody                          bool
}

// unwrap reads the current frame's header and, unless only times are wanted, makes the payload a
// bare message without secrets. Malformed fields are passed over: the message still took its slot.
func (f *fixLog) unwrap(msgType orderType) (e envelope) {
	bare := fix.Builder(f.payload).Start(orderTypes[msgType])
	for tag, value := range fix.Fields(f.frame.raw) {
		switch tag {
		case fix.BeginString:
			e.beginString = value
		case fix.SenderCompID:
			e.sender = value
		case fix.TargetCompID:
			e.target = value
		case fix.SendingTime:
			e.sendingTime = value
		case fix.PossDupFlag, fix.PossResend:
			e.resend = e.resend || string(value) == "Y"
		default:
			e.hasBody = e.hasBody || !tag.IsHeader()
			if !f.opts.TimesOnly && (!tag.IsHeader() || tag.IsRouting()) && !tag.IsSecret() && tag != fix.RawDataLength {
				bare = bare.Bytes(tag, value)
			}
		}
	}
	f.payload = bare
	return e
}

func (f *fixLog) takeOrder(msgType orderType) error {
	e := f.unwrap(msgType)
	t, err := f.time(e.sendingTime)
	switch {
	case err != nil:
		f.leaveOut("has no valid SendingTime(52); --log-time takes the log's own timestamps")
		return nil
	case !f.frame.complete && !e.hasBody:
		f.leaveOut("ends within its header")
		return nil
	case bytes.IndexByte(e.sender, '=') >= 0 || bytes.IndexByte(e.target, '=') >= 0: // and would be printed
		f.leaveOut("has fields that run together")
		return nil
	}
	rec := record{time: t, kind: logged, msgType: msgType}
	if rec.session, err = f.session(e.sender, e.target, nearestVersion(e.beginString)); err != nil {
		return err
	}
	if e.resend {
		rec.kind = resent
	} else if !f.opts.TimesOnly {
		rec.payload = f.payload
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

// peek returns the value that follows start, far more quickly than a parse. A data field could
// mislead it, so it serves only for MsgType(35), which precedes any, and for the end of an order.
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
