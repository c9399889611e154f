package recording

import (
	"github.com/cespare/xxhash/v2"

	"github.com/sluice/sluice/internal/recording/fixlog"
)

// balance sets the messages of one type that left the gateway against those that came in. Totals would
// not do, since a request that the gateway refused would hide one that no strategy's log has. So messages
// are spread over counters by a hash, which takes the same memory for a log of any length.
type balance [1 << 18]int32

// weigh enters an order message of the gateway's own log.
func (l *loader) weigh(m *fixlog.Message, t *messageType, w way) {
	b := l.balances[t]
	if b == nil {
		b = new(balance)
		l.balances[t] = b
	}
	counter := &b[fingerprint(m)%uint64(len(b))]
	if w == outbound {
		*counter++
	} else {
		*counter--
	}
}

// fingerprint hashes fields that the gateway forwards unchanged. Of the ClOrdID that is only the end,
// since an id_prefix may be put before it.
func fingerprint(m *fixlog.Message) uint64 {
	id := m.Peek(fixlog.ClOrdID)
	hash := xxhash.Sum64(id[max(len(id)-1, 0):])
	for _, field := range [...]fixlog.Field{fixlog.Symbol, fixlog.Price, fixlog.TransactTime} {
		hash = 31*hash + xxhash.Sum64(m.Peek(field))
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
