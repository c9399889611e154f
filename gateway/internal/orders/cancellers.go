package orders

import "strconv"

// A new order may first cancel another, as Binance's XCN does. A refusal of that cancel names only the old
// order, and several new ones may be under way for it. So each is remembered under a numbered form of the ID.

// mostCancellers bounds the search. Past it the latest orders displace one another.
const mostCancellers = 64

func cancellerID(id string, n int) string {
	if n == 0 {
		return id
	}
	return id + "\x01" + strconv.Itoa(n)
}

// isOpening reports whether the ID leads to an order that the venue has yet to answer.
func (e Entry) isOpening() bool { return e.Order != nil && e.Order.Opening() != nil }

// RememberCanceller notes that a new order cancels the one with the given ID, and whether it is entered
// only if that succeeds.
func (b *Book) RememberCanceller(o *Order, id string, failsWithCancel bool) {
	n := 0
	for n < mostCancellers-1 && b.Lookup(cancelInOrder, cancellerID(id, n)).isOpening() {
		n++
	}
	if failsWithCancel {
		b.Remember(o, cancelInOrder, cancellerID(id, n))
	} else {
		b.RememberMention(o, cancelInOrder, cancellerID(id, n))
	}
}

// Canceller returns the oldest unanswered order that has left to cancel the one with the given ID, or nil,
// and whether it is entered only if that succeeds.
func (b *Book) Canceller(id string) (oldest *Order, failsWithCancel bool) {
	for n := range mostCancellers {
		e := b.Lookup(cancelInOrder, cancellerID(id, n))
		if e.Owner == nil {
			break
		}
		if e.isOpening() && e.Order.state != Queued && (oldest == nil || e.Order.key < oldest.key) {
			oldest = e.Order
			failsWithCancel = e.IsUsedBy(e.Owner)
		}
	}
	return oldest, failsWithCancel
}
