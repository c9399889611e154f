package throttle

import "time"

// Receipt tells from when the window of a message that has left counts.
type Receipt struct {
	session *Session
	entry   uint64
	at      time.Duration // of the send
}

// Receipt returns that of the message, which must be the last that its session has taken.
func (c *Cost) Receipt() Receipt {
	s := c.sender.session
	return Receipt{s, s.End() - 1, s.clock.Now()}
}

// ReceiptAt returns a receipt that counts from a given time.
func ReceiptAt(at time.Duration) Receipt { return Receipt{at: at} }

// CountsFrom returns the time of the proof. Until there is one it guesses that it takes a second, so that
// nobody waits for ever on a session that has stalled.
func (r Receipt) CountsFrom() time.Duration {
	switch s := r.session; {
	case s == nil || r.entry < s.history.entries.First():
		return r.at
	case r.entry < s.Proved():
		return s.history.entries.At(r.entry).at
	default:
		return r.at + longestHold
	}
}
