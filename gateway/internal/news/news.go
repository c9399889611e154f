// Package news decides when a strategy is told that a limit has filled, and that it has cleared. A FIX
// strategy has no other way to see the limit.
package news

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/throttle"
)

// interval is the least time from one "limit full" to the next.
const interval = time.Second

// Lookout watches the limits for one strategy, as they would count its next order or replace.
type Lookout struct {
	next      throttle.Message // like its last; the zero value stands for a new order
	place     [1]throttle.Place
	charges   [4]throttle.Charge
	full      string // the limit that it was last told is full, until it is told otherwise
	quietTill time.Duration
}

// Notice is the Headline(148) and Text(58) of a News message.
type Notice struct{ Headline, Text string }

// Follow notes a message that the strategy has sent.
func (l *Lookout) Follow(cost *throttle.Cost) {
	if cost.Urgency == throttle.Ordinary && cost.Type != fix.OrderStatusRequest {
		l.next = throttle.Message{Type: cost.Type, OpensOrder: cost.OpensOrder}
		l.place[0] = cost.Places[0]
	}
}

// Expected returns the cost of the message that the strategy is taken to send next.
func (l *Lookout) Expected(sender *throttle.Sender) throttle.Cost {
	m := l.next
	if m.Type == "" {
		m = throttle.Message{Type: fix.NewOrderSingle, OpensOrder: true}
	}
	m.Places = l.place[:]
	return sender.Price(m, l.charges[:0])
}

// See takes the charge of that message whose window is full, or nil, and when that opens. It returns what
// the strategy is to be told, if anything, and when to look again.
func (l *Lookout) See(full *throttle.Charge, opens, now time.Duration) (notice Notice, again time.Duration) {
	switch {
	case full == nil && l.full == "":
		return Notice{}, clock.Never
	case full == nil:
		notice = Notice{"limit clear", l.full + " has room"}
		l.full = ""
		return notice, clock.Never
	case l.full != "":
		return Notice{}, opens
	case now < l.quietTill:
		return Notice{}, l.quietTill
	}
	l.full = "limit " + full.Limit.Label()
	if full.IsSplit() {
		l.full += " for " + full.Key()
	}
	l.quietTill = now + interval
	return Notice{"limit full", l.full + " is full; " + SlotOpensIn(opens-now)}, opens
}

// SlotOpensIn words a wait for a strategy. It rounds up, so that one which waits that long finds the slot open.
func SlotOpensIn(wait time.Duration) string {
	return fmt.Sprintf("a slot opens in %dms", (wait + time.Millisecond - 1).Milliseconds())
}
