package session

import (
	"bytes"
	"encoding/base64"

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

// forEngine appends an incoming frame in a form that is safe for the engine. A Logon loses its
// secrets, and its sub IDs, which would make the engine look for another session.
func forEngine(b fix.Builder, m *fix.Message, wellFormed bool) fix.Builder {
	msgType := m.Type()
	if wellFormed && m.IsPlain() && !msgType.IsSession() && !isSealed(m.Bytes()) {
		return append(b, m.Bytes()...)
	}
	bare := fix.Builder(nil).Start(msgType)
	copyOf := func(tags ...fix.Tag) {
		for _, tag := range tags {
			bare = bare.String(tag, string(m.Get(tag)))
		}
	}
	copyOf(fix.MsgSeqNum, fix.SenderCompID, fix.TargetCompID, fix.SendingTime, fix.PossDupFlag, fix.OrigSendingTime)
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

// heartbeatSeconds stands in for an interval of 0, on which the engine disconnects at once.
func heartbeatSeconds(logon *fix.Message) int {
	const usual, longest = 30, 3600
	if n, _ := logon.Int(fix.HeartBtInt); n > 0 {
		return min(n, longest)
	}
	return usual
}
