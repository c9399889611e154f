package session

import (
	"bytes"
	"encoding/base64"
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/framing"
)

// sealTag carries a stored message through the engine's resend in base64. The engine would corrupt
// its repeating groups, and give up on the whole resend at a data field that holds SOH.
const sealTag fix.Tag = 999_999_998

// history holds the latest application messages that were sent, by rising number.
type history []sentFrame

type sentFrame struct {
	seq   int
	frame []byte
}

// remember keeps an application message for resends. It needs the mutex.
func (s *Session) remember(seq int, frame []byte) {
	const mostWithoutStore = 200_000
	switch {
	case s.cfg.Store == nil:
		if len(s.history) == mostWithoutStore {
			s.history = s.history[1:]
		}
		s.history = append(s.history, sentFrame{seq, slices.Clone(frame)}) // without the engine's spare room
	case s.acceptor:
		// A resend may come before Send has told the owner this number, and would then skip the report.
		s.history = append(s.history[:0], sentFrame{seq, frame})
	}
}

func (h history) between(from, to int) history {
	bySeq := func(f sentFrame, seq int) int { return f.seq - seq }
	first, _ := slices.BinarySearchFunc(h, from, bySeq)
	end, _ := slices.BinarySearchFunc(h, to+1, bySeq)
	return slices.Clone(h[first:max(first, end)])
}

func (f sentFrame) stored() Stored {
	at, _ := fix.ParseTime(fix.Find(f.frame, fix.SendingTime))
	bare := fix.Builder(nil).Copy(f.frame, func(t fix.Tag) bool {
		return t == fix.MsgType || t == fix.PossResend || t.IsRouting() || !t.IsHeader()
	})
	return Stored{Seq: f.seq, At: at, Bare: bare}
}

// replay shows the engine the messages of a range, for it to resend them and fill the gaps between.
// The engine holds a lock meanwhile that Send may need, so replay never waits.
func (s *Session) replay(from, to int, resend func([]byte) error) error {
	s.mu.Lock()
	g := s.guard
	if g != nil && g.outbox.awaitsLogon {
		to = min(to, g.handshake.logonSeq) // later messages have not left, and will
	}
	if g == nil || from < 1 || from > to {
		s.mu.Unlock()
		return nil
	}
	g.outbox.replayEnd = to
	latest := s.history.between(from, to) // before the Store is asked, so that none falls between the two
	s.mu.Unlock()

	var messages []Stored
	if s.cfg.Store != nil {
		messages = slices.Clip(s.cfg.Store.Sent(from, to))
	}
	lacks := func(seq int) bool { return len(messages) == 0 || messages[len(messages)-1].Seq < seq }
	for _, f := range latest {
		if lacks(f.seq) {
			messages = append(messages, f.stored())
		}
	}
	if lacks(to) { // the engine fills gaps only up to the last message that it is shown
		messages = append(messages, Stored{Seq: to, At: time.Now(), Bare: fix.Builder(nil).Start(fix.Heartbeat)})
	}
	for _, m := range messages {
		if cause := g.socket.Err(); cause != nil {
			g.fail(cause.Error())
			return cause
		}
		if err := resend(s.seal(m)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) seal(m Stored) []byte {
	bare := fix.Builder(nil).Bytes(fix.MsgType, fix.Find(m.Bare, fix.MsgType)).Int(fix.MsgSeqNum, m.Seq).
		String(fix.SenderCompID, s.cfg.Sender).String(fix.TargetCompID, s.cfg.Target).Time(fix.SendingTime, m.At).
		String(sealTag, base64.RawStdEncoding.EncodeToString(m.Bare))
	return fix.Builder(nil).Frame(s.cfg.Version, bare)
}

// unseal returns the stored message under the header that the engine gave it.
func (s *Session) unseal(m *fix.Message) []byte {
	stored, _ := base64.RawStdEncoding.AppendDecode(nil, m.Get(sealTag)) // only seal writes this tag
	_, afterMsgType, _ := bytes.Cut(stored, []byte{fix.SOH})
	_, sealed := framing.Cut(m.Bytes())
	header := fix.Builder(nil).Copy(sealed, func(t fix.Tag) bool { return t != sealTag })
	return fix.Builder(nil).Frame(s.cfg.Version, append(header, afterMsgType...))
}

// takeResent sees each frame that the engine writes, and takes those of a replay, which the engine
// does not store again.
func (s *Session) takeResent(frame []byte) {
	var m fix.Message
	if m.Parse(frame) != nil || m.Char(fix.PossDupFlag) != 'Y' {
		return
	}
	out := outgoing{frame: frame, unasked: m.Type().IsSession()}
	last, _ := m.Int(fix.MsgSeqNum)
	if next, isGapFill := m.Int(fix.NewSeqNo); isGapFill {
		last = next - 1
	} else {
		out.frame = s.unseal(&m)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.guard != nil {
		s.guard.outbox.addResent(out, last)
		s.dispatch(true)
	}
}
