package throttle

import (
	"cmp"
	"iter"
	"slices"
	"time"
)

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

// Past is a message that left before the limits were last configured.
type Past struct {
	Sender  int // in the order of AddSender
	Cost    Cost
	Receipt Receipt
}

// Contested returns the messages that can still count in a window that several strategies draw on, oldest first.
// Each is valid only until the next.
func (t *Throttle) Contested() iter.Seq[*Past] {
	var receipts []Receipt
	for _, s := range t.sessions {
		receipts = s.appendContested(receipts)
	}
	slices.SortStableFunc(receipts, func(a, b Receipt) int { return cmp.Compare(a.at, b.at) })
	return func(yield func(*Past) bool) {
		var past Past
		var place [1]Place
		for _, r := range receipts {
			e := r.session.history.entries.At(r.entry)
			place[0] = e.place
			m := Message{Type: e.msgType, Age: e.age, Places: place[:]}
			past = Past{e.sender.index, e.sender.Price(m, past.Cost.Charges[:0]), r}
			if !yield(&past) {
				return
			}
		}
	}
}

func (s *Session) appendContested(receipts []Receipt) []Receipt {
	if !slices.ContainsFunc(s.limits, (*Limit).IsContested) {
		return receipts
	}
	h := &s.history
	for n := h.entries.First(); n < h.entries.End(); n++ {
		e := h.entries.At(n)
		if r := (Receipt{s, n, e.at}); e.sender != nil && r.CountsFrom()+h.retain > s.clock.Now() {
			receipts = append(receipts, r)
		}
	}
	return receipts
}
