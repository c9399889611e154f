package recording

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/recording/fixlog"
	"github.com/sluice/sluice/internal/recording/timestamp"
)

// logFile turns the messages of one FIX log into records. Its errors quote nothing, since any part
// of a log may be a secret.
type logFile struct {
	*loader
	sendingTimes timestamp.Parser
	logTimes     timestamp.Parser
	lastLogTime  Time
	lastOrder    Time

	found, orders, unreadable int
	whyUnreadable             error // of the first order message that was
}

// readLog returns notALog if text holds no FIX message.
func (l *loader) readLog(text io.Reader, notALog error) error {
	f := &logFile{loader: l, logTimes: timestamp.Parser{Order: l.Options.DateOrder}}
	lines, err := l.scanner.Scan(text, f.take)
	switch {
	case err != nil:
		return err
	case f.found == 0:
		return notALog
	case f.orders == 0 && f.whyUnreadable != nil:
		return f.whyUnreadable
	case f.unreadable == f.found:
		return errors.New("no message can be read: they are cut short, or have no MsgType(35)")
	}
	l.HasLogs = true
	l.Stats.SkippedLines += lines.Other
	l.Stats.Unreadable += f.unreadable + lines.Garbled
	if l.Options.LogTime {
		l.zones |= f.logTimes.Zones
	} else {
		l.zones |= timestamp.UTC // as FIX defines SendingTime
	}
	return nil
}

func (f *logFile) take(m *fixlog.Message) error {
	f.found++
	if m.BadLength {
		f.Stats.BadLengths++
	}
	if m.BadChecksum {
		f.Stats.BadChecksums++
	}
	var logTimeErr error
	if f.Options.LogTime {
		logTimeErr = f.readLogTime(m)
	}
	t := f.messageType(m.Peek(fixlog.MsgType))
	if t != nil && t.mayAnnounce {
		f.takeAnnouncement(m)
	}
	switch {
	case t == nil:
		f.unreadable++
		return nil
	case t.class == sessionMessage && !f.keepsSessionMessages:
		f.leaveOut(t.label, 1)
		return nil
	case !f.isSpooled(t):
		return f.takeOther(m, t)
	case logTimeErr != nil:
		return fmt.Errorf("the timestamp in front of the message, which --log-time asks for, %w", logTimeErr)
	default:
		return f.takeRequest(m, t)
	}
}

// readLogTime sets lastLogTime from the text before a message: on its own line or, as screen logs
// have it, on the line above. Messages back to back share one timestamp.
func (f *logFile) readLogTime(m *fixlog.Message) error {
	sent, _ := f.sendingTimes.Parse(m.Peek(fixlog.SendingTime))
	near := cmp.Or(sent, f.lastLogTime)
	above, line := cutLastLine(m.Prefix)
	t, err := f.logTimes.Find(line, near)
	if errors.Is(err, timestamp.ErrMissing) && len(above) > 0 {
		_, line = cutLastLine(above)
		t, err = f.logTimes.Find(line, near)
	}
	if err == nil {
		f.lastLogTime = t
	}
	if m.SharesLine && f.lastLogTime != 0 {
		return nil
	}
	return err
}

func cutLastLine(text []byte) (above, line []byte) {
	end := bytes.LastIndexByte(text, '\n')
	return text[:max(end, 0)], text[end+1:]
}

func (f *logFile) timeOf(sendingTime []byte) (Time, error) {
	if f.Options.LogTime {
		return f.lastLogTime, nil
	}
	return f.sendingTimes.Parse(sendingTime)
}

// envelope is what the header of a message says, and the little that is counted of its body.
type envelope struct {
	beginString, sender, target, sendingTime []byte
	resend, hasBody                          bool
	clOrdIDs                                 int
	terms                                    terms
}

func (e *envelope) isWhole() bool { return e.sender != nil && e.target != nil && e.sendingTime != nil }

// unwrap reads a message's header and, unless only times are wanted, makes the payload a bare
// message without secrets. Malformed fields are passed over: the message still took its slot.
func (f *logFile) unwrap(m *fixlog.Message, t *messageType) (e envelope) {
	needsBody := !f.Options.TimesOnly || t.name == fix.NewOrderList
	bare := fix.Builder(f.payload).Start(t.name)
	for tag, value := range fix.Fields(m.Raw) {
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
		case fix.ClOrdID:
			e.clOrdIDs++
			e.terms.id = value
		case fix.Symbol:
			e.terms.symbol = value
		case fix.Price:
			e.terms.price = value
		case fix.TransactTime:
			e.terms.transactTime = value
		}
		if !e.hasBody && !tag.IsHeader() {
			e.hasBody = true
			if !needsBody && e.isWhole() { // it is not, in a log that sorts fields by tag
				break
			}
		}
		if !f.Options.TimesOnly && isReplayed(tag) && t.class != sessionMessage {
			bare = bare.Bytes(tag, value)
		}
	}
	f.payload = bare
	return e
}

func isReplayed(tag fix.Tag) bool {
	return (!tag.IsHeader() || tag.IsRouting()) && !tag.IsSecret() && tag != fix.RawDataLength
}

// takeRequest spools a message that is played if its sender turns out to be a client.
func (f *logFile) takeRequest(m *fixlog.Message, t *messageType) error {
	e := f.unwrap(m, t)
	at, err := f.timeOf(e.sendingTime)
	var fault string
	switch {
	case err != nil:
		fault = "has no valid SendingTime(52); --log-time takes the log's own timestamps"
	case !m.Complete && !e.hasBody:
		fault = "ends within its header"
	case bytes.IndexByte(e.sender, '=') >= 0 || bytes.IndexByte(e.target, '=') >= 0: // and would be printed
		fault = "has fields that run together"
	}
	if fault != "" {
		f.unreadable++
		if f.whyUnreadable == nil && t.class.isOrder() {
			f.whyUnreadable = fmt.Errorf("no order message can be read: the one on line %d %s", m.Line, fault)
		}
		return nil
	}

	d, err := f.directions.get(e.sender, e.target, wayOf(m.Prefix))
	if err != nil {
		return err
	}
	if !d.sent[t.class] {
		d.Version = nearestVersion(e.beginString)
	}
	rec := record{time: at, msgType: t, kind: logged}
	if t.name == fix.NewOrderList {
		rec.orders = e.clOrdIDs
	}
	if e.resend {
		rec.kind = resend
	}
	if !f.Options.TimesOnly && (!e.resend || f.Options.AsSent) {
		rec.payload = f.payload
	}
	if t.class.isOrder() {
		f.orders++
		f.lastOrder = at
	}
	if t.class.isOrder() && d.key.way != otherLog && !e.resend && !f.Options.AsSent {
		f.weigh(&e.terms, t, d.key.way)
	}
	return f.add(d, &rec)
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
