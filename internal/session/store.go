package session

import (
	"errors"
	"time"

	"github.com/quickfixgo/quickfix"

	"github.com/sluice/sluice/fix"
)

// stores gives the engine a store for each session. Its own stores race, sync on every message, or
// keep the Logon with its password.
type stores struct{ *engine }

func (f stores) Create(id quickfix.SessionID) (quickfix.MessageStore, error) {
	return store{f.sessions[id]}, nil
}

type store struct{ *Session }

func (s store) update(change func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	return nil
}

func (s store) numbers() Numbers {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.info.Numbers
}

func (s store) NextSenderMsgSeqNum() int { return s.numbers().NextOut }
func (s store) NextTargetMsgSeqNum() int { return s.numbers().NextIn }
func (s store) CreationTime() time.Time  { return time.Unix(0, s.numbers().Epoch) }

func (s store) IncrNextTargetMsgSeqNum() error { return s.update(func() { s.info.NextIn++ }) }

func (s store) SetNextTargetMsgSeqNum(next int) error {
	return s.update(func() { s.info.NextIn = next })
}

func (s store) SaveMessageAndIncrNextSenderMsgSeqNum(seq int, frame []byte) error {
	return s.take(seq, frame)
}

// Reset also stops Send until the Logon that follows, when the owner learns of the new numbers.
func (s store) Reset() error {
	return s.update(func() {
		s.info.Numbers, s.info.LoggedOn, s.consumed, s.kept = firstNumbers(), false, 0, nil
		if s.guard != nil {
			s.guard.inbox.gap = gap{}
		}
		s.wake()
	})
}

// IterateMessages feeds a replay. It always ends on the last number asked for, if need be with a
// Heartbeat, because the engine fills gaps only up to the last message that it is shown.
func (s store) IterateMessages(from, to int, resend func([]byte) error) error {
	g := s.connection()
	if g == nil || from < 1 || from > to {
		return nil
	}
	_ = s.update(func() { g.replayEnd = to })
	messages := s.sent(from, to)
	if len(messages) == 0 || messages[len(messages)-1].Seq < to {
		messages = append(messages, Stored{to, time.Now(), fix.Builder(nil).Start(fix.Heartbeat)})
	}
	for _, m := range messages {
		// A peer that asks and does not read holds up only its own session, until the spool gives up.
		g.await(nil, func() bool { return len(messages) == 1 || g.backlog() < congested })
		if cause := g.spool.broken.Load(); cause != nil {
			s.fail((*cause).Error())
			return *cause
		}
		bare := fix.Builder(nil).Bytes(fix.MsgType, fix.Find(m.Bare, fix.MsgType)).Int(fix.MsgSeqNum, m.Seq).
			String(fix.SenderCompID, s.cfg.Sender).String(fix.TargetCompID, s.cfg.Target).Time(fix.SendingTime, m.At)
		if err := resend(fix.Builder(nil).Frame(s.cfg.Version, seal(bare, m.Bare))); err != nil {
			return err
		}
	}
	return nil
}

func (store) Refresh() error            { return nil }
func (store) Close() error              { return nil }
func (store) SetCreationTime(time.Time) {}

// With the settings that Sluice allows, the engine calls none of the rest.

func (store) IncrNextSenderMsgSeqNum() error         { return errors.ErrUnsupported }
func (store) SetNextSenderMsgSeqNum(int) error       { return errors.ErrUnsupported }
func (store) SaveMessage(int, []byte) error          { return errors.ErrUnsupported }
func (store) GetMessages(int, int) ([][]byte, error) { return nil, errors.ErrUnsupported }
