package session

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"time"

	"github.com/quickfixgo/quickfix"

	"github.com/sluice/sluice/fix"
)

// sealTag carries a message through the engine in base64, beside the few fields that the engine
// needs. The engine cannot parse data fields that hold SOH, wedges on a malformed field, panics on
// an empty number, and corrupts repeating groups when it resends; it has no such trouble with this.
const sealTag fix.Tag = 999_999_998

func seal(b fix.Builder, message []byte) fix.Builder {
	return b.String(sealTag, base64.RawStdEncoding.EncodeToString(message))
}

// isSealed reports whether a frame may hold sealTag, which a peer must not be able to forge.
func isSealed(frame []byte) bool { return bytes.Contains(frame, []byte("999999998=")) }

func unseal(value []byte) []byte {
	message, _ := base64.RawStdEncoding.AppendDecode(nil, value) // only seal writes this tag
	return message
}

// opened returns a frame from forEngine as the peer sent it.
func opened(frame []byte) []byte {
	if isSealed(frame) {
		return unseal(fix.Find(frame, sealTag))
	}
	return frame
}

// forEngine appends an incoming frame in a form that is safe for the engine. A Logon loses its
// secrets, and its sub IDs, which would make the engine look for another session.
func (s *Session) forEngine(b fix.Builder, m *fix.Message, wellFormed bool) fix.Builder {
	msgType := cmp.Or(m.Type(), "?") // FromApp rejects it; ignored, it would be resent for ever
	mend := !s.acceptor && !hasHeader(m)
	if wellFormed && !mend && m.IsPlain() && !msgType.IsSession() && !isSealed(m.Bytes()) {
		return append(b, m.Bytes()...)
	}
	bare := fix.Builder(nil).Start(msgType)
	copyOf := func(tags ...fix.Tag) {
		for _, tag := range tags {
			bare = bare.String(tag, string(m.Get(tag)))
		}
	}
	copyOf(fix.MsgSeqNum, fix.PossDupFlag, fix.OrigSendingTime)
	if mend && msgType != fix.Logon {
		bare = bare.String(fix.SenderCompID, cmp.Or(string(m.Get(fix.SenderCompID)), s.cfg.Target)).
			String(fix.TargetCompID, cmp.Or(string(m.Get(fix.TargetCompID)), s.cfg.Sender)).Time(fix.SendingTime, time.Now())
	} else {
		copyOf(fix.SenderCompID, fix.TargetCompID, fix.SendingTime)
	}
	if msgType.IsSession() {
		copyOf(fix.ResetSeqNumFlag, fix.DefaultApplVerID, fix.GapFillFlag, fix.TestReqID)
		for _, tag := range []fix.Tag{fix.BeginSeqNo, fix.EndSeqNo, fix.NewSeqNo} {
			if n, ok := m.Int(tag); ok { // the engine's integers wrap
				bare = bare.Int(tag, n)
			}
		}
	}
	if msgType == fix.Logon {
		bare = bare.Int(fix.HeartBtInt, heartbeatSeconds(m))
	} else {
		bare = seal(bare, m.Bytes())
	}
	return b.Frame(fix.Version(m.Get(fix.BeginString)), bare)
}

// hasHeader reports whether the engine can read the header. If not it would reject the message and
// move on, which must not happen to a venue's report.
func hasHeader(m *fix.Message) bool {
	var sent quickfix.FIXUTCTimestamp
	return len(m.Get(fix.SenderCompID)) > 0 && len(m.Get(fix.TargetCompID)) > 0 && sent.Read(m.Get(fix.SendingTime)) == nil
}

// heartbeatSeconds stands in for an interval of 0, on which the engine disconnects at once.
func heartbeatSeconds(logon *fix.Message) int {
	const usual, longest = 30, 3600
	if n, _ := logon.Int(fix.HeartBtInt); n > 0 {
		return min(n, longest)
	}
	return usual
}
