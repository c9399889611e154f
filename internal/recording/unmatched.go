package recording

import "github.com/cespare/xxhash/v2"

// balance sets the messages of one type that left the gateway against those that came in. Totals would
// not do, since a request that the gateway refused would hide one that no strategy's log has. So messages
// are spread over counters by a hash, which takes the same memory for a log of any length.
type balance [1 << 18]int32

// weigh enters an order message of the gateway's own log.
func (l *loader) weigh(request *terms, t *messageType, w way) {
	b := l.balances[t]
	if b == nil {
		b = new(balance)
		l.balances[t] = b
	}
	counter := &b[request.hash()%uint64(len(b))]
	if w == outbound {
		*counter++
	} else {
		*counter--
	}
}

// terms are fields by which a request is known on both sides of the gateway.
type terms struct{ id, symbol, price, transactTime []byte }

// hash takes only the end of the ClOrdID, since an id_prefix may be put before it.
func (t *terms) hash() (hash uint64) {
	for _, field := range [...][]byte{t.id[max(len(t.id)-1, 0):], t.symbol, t.price, t.transactTime} {
		hash = 31*hash + xxhash.Sum64(field)
	}
	return hash
}

// unmatched counts the order messages of the venues' logs that no strategy's log has. It may find too
// few, where one shares its counter with a request that never left.
func (l *loader) unmatched() (total int) {
	for t, b := range l.balances {
		if !l.wentToAVenue(t) {
			continue // it is a venue's answer, in a type of its own
		}
		for _, surplus := range b {
			total += int(max(surplus, 0))
		}
	}
	return total
}

func (l *loader) wentToAVenue(t *messageType) bool {
	for _, d := range l.directions.list {
		if d.hasOrders() && d.leg() == venueLeg && int(t.index) < len(d.counts) && d.counts[t.index] > 0 {
			return true
		}
	}
	return false
}
