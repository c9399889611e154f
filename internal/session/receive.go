package session

import (
	"errors"
	"fmt"

	"github.com/sluice/sluice/fix"
)

// These run on the engine's goroutine, as it works through the stand-ins.

// advance follows the engine to its next stand-in.
func (g *guard) advance() {
	s := g.session
	s.mu.Lock()
	expected := s.info.NextIn
	wasMissing := g.inbox.gap.ahead.highest >= expected
	a := g.inbox.advance(expected)
	a.epoch = s.info.Epoch
	patience := clientPatience
	if !s.acceptor {
		patience = venuePatience
	}
	isHeld := !s.mustReject(a) && s.held.note(a, expected)
	if a.Type() == fix.Logon {
		g.handshake.answered = true
	}
	if g.handshake.answered && g.outbox.awaitsLogon {
		g.outbox.endWaitForLogon()
		s.dispatch(true)
	}
	hopeless := a.behindGap && g.inbox.gap.isHopeless(patience)
	askAgain := g.inbox.gap.mustAskAgain(a)
	g.inbox.amnesiaDue = g.inbox.amnesiaDue || askAgain
	s.mu.Unlock()
	if a.behindGap && !wasMissing {
		s.cfg.Logger.Info("messages are missing, and later ones wait for their resend", "from", expected, "to", a.seq-1)
	}
	if askAgain {
		s.cfg.Logger.Warn("a resend has left a message out, so it is asked for again", "seq", expected)
	}
	if isHeld && !a.Type().IsSession() && s.cfg.Hold != nil {
		s.cfg.Hold(a.epoch, &a.Message)
	}
	if hopeless {
		g.abort(fmt.Errorf("the peer does not resend message %d", expected))
	}
}

// accept hands on the message whose stand-in the engine has accepted. An error rejects it.
func (s *Session) accept(seq int) error {
	var a *arrival
	var more bool
	s.mu.Lock()
	g := s.guard
	if g != nil {
		a = g.inbox.take(seq)
		more = g.inbox.more()
	}
	s.mu.Unlock()
	switch {
	case a == nil: // the engine held it from before a reset
		return errors.New("the message is from before the sequence reset")
	case s.mustReject(a):
		return a.malformed
	case a.Type() == fix.Logon: // it came late, and played a Heartbeat
		return nil
	}

	s.deliver(a, more)
	switch a.Type() {
	case fix.ResendRequest:
		// A replay cannot wait for the peer once it has begun, so it begins only when there is room.
		g.await(nil, func() bool { return g.backlog() < flooded })
	case fix.SequenceReset:
		s.deliverPassedOver(a)
	default:
	}
	return nil
}

// mustReject reports whether a message is too malformed to deliver. A client can mend its message and send
// it again. A venue's report is never dropped, so it passes with the fields that can be read, unless it does
// not even say what it is.
func (s *Session) mustReject(a *arrival) bool {
	return a.Type() == "" || a.malformed != nil && s.acceptor && !a.Type().IsSession()
}

// deliver gives the handler a message. more says that others are at hand.
func (s *Session) deliver(a *arrival, more bool) {
	s.handling = a
	s.more = more
	s.cfg.Handler.Received(s, &a.Message)
}

// deliverPassedOver delivers the messages that have come, but that a SequenceReset is about to skip.
func (s *Session) deliverPassedOver(reset *arrival) {
	next, _ := reset.Int(fix.NewSeqNo)
	s.mu.Lock()
	skipped := s.held.passedOver(s.info.NextIn, next)
	s.mu.Unlock()
	s.deliverSkipped(skipped)
}

// deliverFromBeforeReset delivers the messages that a reset caught behind a gap.
func (s *Session) deliverFromBeforeReset() {
	s.mu.Lock()
	skipped := s.held.fromBeforeReset
	s.held.fromBeforeReset = nil
	s.mu.Unlock()
	s.deliverSkipped(skipped)
}

func (s *Session) deliverSkipped(skipped []*arrival) {
	for _, a := range skipped {
		a.skipped = true
		s.deliver(a, false)
	}
}
