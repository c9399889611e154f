package core

import (
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/deque"
)

// Limits count messages, but a connection carries bytes, in order. So that one strategy's large messages cannot hold up
// the others' on a slow link, only so many bytes of them may be under way.

const mostUnderWay = 512 << 10

var awaitsLargeMessages = orders.Because(status.RateLimit, "the venue has yet to read this strategy's earlier large messages")

// largeMessages are those of a strategy that the venue has not proved.
type largeMessages struct {
	sent  deque.Deque[largeMessage]
	bytes int
}

type largeMessage struct {
	position uint64
	bytes    int
}

func (l *largeMessages) add(position uint64, bytes int) {
	l.sent.Push(largeMessage{position, bytes})
	l.bytes += bytes
}

// hogsLink reports whether a strategy must wait for the venue to read on.
func (s *strategy) hogsLink() bool {
	l := &s.large
	for l.sent.Len() > 0 && l.sent.Oldest().position <= s.venue.limits.Proved() {
		l.bytes -= l.sent.Pop().bytes
	}
	return l.bytes >= mostUnderWay && len(s.venue.strategies) > 1
}
