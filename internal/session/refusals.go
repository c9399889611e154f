package session

import "fmt"

// Refusals tells an operator of the Logons that named a session, and that its Acceptor turned away.
type Refusals struct {
	Count uint64
	Last  string // the cause, which holds nothing that the caller wrote
}

// Refusals returns them.
func (s *Session) Refusals() Refusals {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refusals
}

// refuse counts a refused Logon, and returns the error for the log.
func (s *Session) refuse(cause error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusals.Count++
	s.refusals.Last = cause.Error()
	return fmt.Errorf("%s: %w", s.cfg.Target, cause)
}
