package session

import (
	"github.com/sluice/sluice/fix"
)

// Of nearly every message the engine would only check the header and count it, at the price of two
// hand-overs between goroutines. So while it has nothing else in hand, the goroutine that read such a
// message delivers it directly. The engine keeps its numbers in the session's store, and so stays in step.

// deliverDirectly hands on a message that needs nothing of the engine, and reports whether a was one.
func (g *guard) deliverDirectly(a *arrival) bool {
	s := g.session
	isRoutine := !a.Type().IsSession() || a.Type() == fix.Heartbeat
	if !isRoutine || a.malformed != nil || s.checkHeader(&a.Message) != nil {
		return false
	}
	s.delivering.Lock()
	defer s.delivering.Unlock()
	if !g.isNext(a) {
		return false
	}
	s.deliver(a, g.reader.frames.HasNext())
	s.count(a)
	g.reader.engineBypassed = true
	return true
}

// isNext reports whether a is the message that a running session waits for, with none before or behind it
// in the engine's hands.
func (g *guard) isNext(a *arrival) bool {
	s := g.session
	s.mu.Lock()
	defer s.mu.Unlock()
	a.epoch = s.info.Epoch
	isRunning := s.guard == g && s.info.LoggedOn
	return isRunning && a.seq == s.info.NextIn && !g.inbox.busy && a.seq > g.inbox.gap.ahead.highest
}

// count uses up a message's number, unless the engine has reset the numbers meanwhile.
func (s *Session) count(a *arrival) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a.epoch == s.info.Epoch {
		s.info.NextIn++
	}
}
