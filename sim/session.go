package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/deque"
	"github.com/sluice/sluice/sim/internal/dialect"
)

// Session is one client's standing with the venue. It outlasts connections: its orders stay in the
// book and its windows stay full while the client is away, unless its dialect says otherwise.
type Session struct {
	venue   *Venue
	profile Profile
	client  *dialect.Client
	dialect dialect.Session
	send    func(bare []byte)

	messages   int
	rolloverAt time.Duration // since the Unix epoch
	queued     deque.Deque[[]byte]

	timeouts []Timeout // for the next requests
	silent   bool      // it is carrying out a request that has timed out
}

// Logon vets a Logon that arrives at the given time, and reports whether it is accepted. It sends
// the venue's Logon, or else its refusal, after which the caller ends the connection. m needs its
// header, which the signatures cover.
//
// A caller may leave logons out. A session then connects with its first message, and has its
// venue's default options.
func (s *Session) Logon(m *fix.Message, at time.Duration) bool {
	admission := s.vet(m, at)
	if admission.Refusal != nil {
		s.send(admission.Refusal)
		return false
	}
	answer := fix.Builder{}.Start(fix.Logon).Int(fix.EncryptMethod, 0).Echo(m, fix.HeartBtInt, fix.ResetSeqNumFlag, fix.DefaultApplVerID)
	s.send(append(answer, admission.Fields...))
	s.connect()
	return true
}

func (s *Session) vet(logon *fix.Message, at time.Duration) dialect.Admission {
	s.setTime(at)
	if s.client.Now() >= s.rolloverAt {
		s.client.RolledOver = true
	}
	return s.dialect.Logon(logon)
}

func (s *Session) connect() {
	c := s.client
	c.LoggedOn = true
	c.RolledOver = false
	c.LogoutText = ""
	c.Connection++
	if rollover := s.profile.dialect().Rollover; rollover != nil {
		s.rolloverAt = time.Duration(rollover(c.Time()).UnixNano())
	}
	for s.queued.Len() > 0 {
		s.send(s.queued.Pop())
	}
}

// Disconnected tells the venue that the connection has ended. A dialect may then cancel the
// session's orders, and lose or queue its reports until it is back.
func (s *Session) Disconnected(at time.Duration) {
	if !s.client.LoggedOn {
		return
	}
	s.setTime(at)
	s.client.LoggedOn = false
	s.dialect.Disconnected()
}

// Receive counts a message with sequence number seq that arrives at the given time, and answers it.
// Times must not decrease. Of the session protocol it answers only TestRequest.
//
// If the verdict is [LoggedOut], the caller sends [Session.Logout], ends the connection and calls
// [Session.Disconnected]. Until then the dialect of a real venue ignores all messages.
func (s *Session) Receive(m *fix.Message, seq int, at time.Duration) Verdict {
	verdict := s.receive(m, seq, at)
	if m.Type() == fix.TestRequest && !s.isDismissed() {
		s.client.Send(s.client.Start(fix.Heartbeat).Bytes(fix.TestReqID, m.Get(fix.TestReqID)))
	}
	return verdict
}

func (s *Session) receive(m *fix.Message, seq int, at time.Duration) Verdict {
	c := s.client
	s.setTime(at)
	if !c.LoggedOn {
		s.connect()
	}
	if c.Now() >= s.rolloverAt {
		c.LogoutText = cmp.Or(c.LogoutText, "Scheduled end of the session")
	}
	if s.isDismissed() {
		return LoggedOut
	}
	if !m.Type().IsSession() {
		s.messages++
	}
	breaches := c.Breaches
	c.LogoutText = ""
	if len(s.timeouts) > 0 && dialect.IsRequest(m) {
		s.timeOut(m, seq)
	} else {
		s.dialect.Receive(m, seq)
	}
	switch {
	case c.LogoutText != "":
		return LoggedOut
	case c.Breaches > breaches:
		return Refused
	}
	return Accepted
}

// isDismissed reports whether a real venue has logged the client out.
func (s *Session) isDismissed() bool { return s.client.LogoutText != "" && s.profile.isReal() }

func (s *Session) setTime(at time.Duration) { s.venue.exchange.Now = s.venue.epoch + at }

// Logout returns the bare message with which the venue ends the connection after [LoggedOut].
func (s *Session) Logout() []byte {
	return fix.Builder{}.Start(fix.Logout).String(fix.Text, s.client.LogoutText)
}

func (s *Session) deliver(bare []byte) {
	const mostQueued = 200_000
	switch {
	case s.silent:
	case s.client.LoggedOn || s.profile.dialect().Missed == dialect.Resent:
		s.send(bare)
	case s.profile.dialect().Missed == dialect.Queued && s.client.Connection > 0:
		if s.queued.Len() == mostQueued {
			s.queued.Pop()
		}
		s.queued.Push(slices.Clone(bare))
	}
}

// Stats is what a session has seen.
type Stats struct {
	Counts
	Fills int `json:"fills"`
	Open  int `json:"open_orders"`
}

// Stats returns the session's totals.
func (s *Session) Stats() Stats {
	counts := Counts{Messages: s.messages, Breaches: s.client.Breaches}
	for _, use := range s.dialect.Limits() {
		counts.Limits = append(counts.Limits, Use(use))
	}
	return Stats{Counts: counts, Fills: s.client.Fills, Open: s.client.Open}
}
