package session

import (
	"bytes"
	"errors"
	"time"

	"github.com/quickfixgo/quickfix/config"

	"github.com/sluice/sluice/fix"
)

// The engine builds a header in maps, which takes a fifth of all the time that an order costs. So the
// session frames a plain application message itself, to the same bytes and under the engine's send lock.

// hasPlainHeader reports whether the settings leave the header as the engine writes it by default.
func (c *Config) hasPlainHeader() bool {
	precision := c.Settings[config.TimeStampPrecision]
	return (precision == "" || precision == "MILLIS") && c.Settings[config.EnableLastMsgSeqNumProcessed] != "Y"
}

// plainBody returns the type and body of an application message that has no other header field.
func plainBody(bare []byte) (msgType fix.Type, body []byte, ok bool) {
	first, body, _ := bytes.Cut(bare, []byte{fix.SOH})
	value, isType := bytes.CutPrefix(first, []byte("35="))
	msgType = fix.Type(value)
	for tag := range fix.Fields(body) {
		return msgType, body, isType && !msgType.IsSession() && !tag.IsHeader()
	}
	return "", nil, false
}

// sendPlain needs the sender's lock and the engine's.
func (s *Session) sendPlain(msgType fix.Type, body []byte) int {
	const framing = len("8=FIXT.1.1|9=1000000|10=000|")
	const senderLocationID, targetLocationID = 142, 143
	c := &s.cfg
	w := &s.sender
	seq := s.Info().NextOut
	w.bare = w.bare.Start(msgType).Int(fix.MsgSeqNum, seq).String(fix.SenderCompID, c.Sender).String(fix.SenderSubID, c.SenderSub).
		Time(fix.SendingTime, time.Now()).String(fix.TargetCompID, c.Target).String(fix.TargetSubID, c.TargetSub).
		String(senderLocationID, c.SenderLoc).String(targetLocationID, c.TargetLoc)
	w.bare = append(w.bare, body...)
	frame := make(fix.Builder, 0, len(w.bare)+framing).Frame(c.Version, w.bare)
	if errors.Is(s.takeOwners(seq, msgType, frame), errLoggedOut) {
		return 0
	}
	return seq
}
