package session

import (
	"bytes"
	"cmp"
	"time"

	"github.com/sluice/sluice/fix"
)

// The engine never sees a peer's bytes. It cannot parse data fields that hold SOH, wedges on a
// malformed field, panics on an empty number, and spends most of its time on a body that nobody asks
// it about. So it gets a stand-in with only the session's fields, while the message waits in an
// inbox until the engine accepts that.

// standIns holds the stand-ins that the engine has yet to read.
type standIns struct {
	bytes.Buffer
	bare fix.Builder
}

// add makes the stand-in for m, with the given type. It has no secrets, and no sub IDs, which
// would make the engine look for another session.
func (w *standIns) add(s *Session, m *fix.Message, as fix.Type) {
	as = cmp.Or(as, "?") // it will be rejected; if ignored, it would be resent for ever
	b := w.bare.Start(as).Echo(m, fix.MsgSeqNum, fix.PossDupFlag)
	b = echoTime(b, m, fix.OrigSendingTime)
	if s.acceptor || hasHeader(m) {
		b = b.Echo(m, fix.SenderCompID, fix.TargetCompID)
		b = echoTime(b, m, fix.SendingTime)
	} else { // the engine would reject it and move on, which must not happen to a venue's report
		b = b.String(fix.SenderCompID, cmp.Or(string(m.Get(fix.SenderCompID)), s.cfg.Target))
		b = b.String(fix.TargetCompID, cmp.Or(string(m.Get(fix.TargetCompID)), s.cfg.Sender))
		b = b.Time(fix.SendingTime, time.Now())
	}
	switch {
	case as == fix.Logon:
		b = b.Echo(m, fix.ResetSeqNumFlag).Int(fix.HeartBtInt, heartbeatSeconds(m))
		b = b.String(fix.DefaultApplVerID, s.cfg.ApplVerID) // the engine insists on one, and never uses it
	case as.IsSession():
		b = b.Echo(m, fix.GapFillFlag, fix.TestReqID)
		for _, tag := range []fix.Tag{fix.BeginSeqNo, fix.EndSeqNo, fix.NewSeqNo} {
			if n, ok := m.Int(tag); ok { // the engine's integers wrap
				b = b.Int(tag, n)
			}
		}
	}
	w.bare = b
	w.Write(fix.Builder(w.AvailableBuffer()).Frame(fix.Version(m.Get(fix.BeginString)), b))
}

func hasHeader(m *fix.Message) bool {
	_, err := fix.ParseTime(m.Get(fix.SendingTime))
	return err == nil && len(m.Get(fix.SenderCompID)) > 0 && len(m.Get(fix.TargetCompID)) > 0
}

// echoTime copies a timestamp in a form that the engine reads: with 0, 3, 6 or 9 decimals.
func echoTime(b fix.Builder, m *fix.Message, tag fix.Tag) fix.Builder {
	const nanos = "20060102-15:04:05.000000000"
	value := m.Get(tag)
	switch len(value) {
	case 0, len(nanos), len(nanos) - 3, len(nanos) - 6, len(nanos) - 10:
		return b.Echo(m, tag)
	}
	at, err := fix.ParseTime(value)
	if err != nil {
		return b.Bytes(tag, value)
	}
	return b.String(tag, at.Format(nanos))
}

// heartbeatSeconds stands in for an interval of 0, on which the engine disconnects at once.
func heartbeatSeconds(logon *fix.Message) int {
	const longest = 3600
	if n, _ := logon.Int(fix.HeartBtInt); n > 0 {
		return min(n, longest)
	}
	return usualHeartbeat
}
