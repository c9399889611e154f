package session

import (
	"errors"
	"time"

	"github.com/quickfixgo/quickfix"
)

// stores gives the engine a store for each session. Its own stores race, sync on every message, or
// keep the Logon with its password.
type stores struct{ *engine }

func (f stores) Create(id quickfix.SessionID) (quickfix.MessageStore, error) {
	return store{f.sessions[id]}, nil
}

// store is called under the engine's locks, which Send needs too. Its methods wait for nothing but
// the session's mutex.
type store struct{ *Session }

func (s store) update(change func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	return nil
}

func (s store) NextSenderMsgSeqNum() int { return s.Info().NextOut }
func (s store) CreationTime() time.Time  { return time.Unix(0, s.Info().Epoch) }

func (s store) NextTargetMsgSeqNum() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.guard != nil && s.guard.inbox.amnesia {
		return beyondAllGaps
	}
	return s.info.NextIn
}

func (s store) IncrNextTargetMsgSeqNum() error {
	return s.update(func() {
		if s.guard == nil || !s.guard.inbox.uncounted {
			s.info.NextIn++
		}
	})
}

func (s store) SetNextTargetMsgSeqNum(next int) error {
	return s.update(func() { s.info.NextIn = next })
}

func (s store) SaveMessageAndIncrNextSenderMsgSeqNum(seq int, frame []byte) error {
	return s.take(seq, frame)
}

// Reset also stops Send until the Logon that follows, when the owner learns of the new numbers.
func (s store) Reset() error {
	return s.update(func() {
		s.held.reset(s.info.NextIn)
		s.info.Numbers = firstNumbers()
		s.info.LoggedOn = false
		s.consumed = 0
		s.history = nil
		if s.guard != nil {
			s.guard.inbox.gap = gap{}
		}
		s.wake()
	})
}

func (s store) IterateMessages(from, to int, resend func([]byte) error) error {
	return s.replay(from, to, resend)
}

func (store) Refresh() error            { return nil }
func (store) Close() error              { return nil }
func (store) SetCreationTime(time.Time) {}

// With the settings that Sluice allows, the engine calls none of the rest.

func (store) IncrNextSenderMsgSeqNum() error         { return errors.ErrUnsupported }
func (store) SetNextSenderMsgSeqNum(int) error       { return errors.ErrUnsupported }
func (store) SaveMessage(int, []byte) error          { return errors.ErrUnsupported }
func (store) GetMessages(int, int) ([][]byte, error) { return nil, errors.ErrUnsupported }
