package sim

import "github.com/sluice/sluice/fix"

// OpenOrders returns the latest ClOrdID of each open order of the session, oldest first.
func (s *Session) OpenOrders() []string {
	var ids []string
	for _, o := range s.client.Account.Open(s.client.Owns) {
		ids = append(ids, o.ClOrdID)
	}
	return ids
}

// EndUnseen cancels an open order and tells nobody, as when the report of its end is lost. It
// reports whether there was such an order.
func (s *Session) EndUnseen(clOrdID string) bool {
	o := s.client.Account.FindOpen([]byte(clOrdID))
	if o != nil {
		o.Cancel()
	}
	return o != nil
}

// Timeout is what really becomes of a request whose outcome the venue calls unknown.
type Timeout bool

// A request that times out is carried out, with no report to its session, or it is not.
const (
	Applied    Timeout = true
	NotApplied Timeout = false
)

// TimeOut makes the venue answer the next request with "outcome unknown", in its dialect's words.
// A dialect whose text has no such answer gives none at all. Each call is for one more request.
func (s *Session) TimeOut(t Timeout) { s.timeouts = append(s.timeouts, t) }

func (s *Session) timeOut(m *fix.Message, seq int) {
	if s.timeouts[0] == Applied {
		s.silent = true
		s.dialect.Receive(m, seq)
		s.silent = false
	}
	s.timeouts = s.timeouts[1:]
	s.dialect.TimedOut(m, seq)
}
