package core

import (
	"slices"

	"github.com/sluice/sluice/gateway/internal/orders"
)

// The gateway's messages about a whole session wait in the line of its first strategy, with the priority of a cancel.

func (v *venue) queueOwn(messages ...[]byte) (queued []*orders.Request) {
	for _, message := range messages {
		if message != nil && len(v.strategies) > 0 {
			queued = append(queued, v.book.QueueOwnMessage(v.strategies[0].owner, message))
		}
	}
	return queued
}

// withdrawOwn takes back those of such messages that have not left.
func (v *venue) withdrawOwn(queued []*orders.Request) {
	for _, r := range queued {
		v.book.EndUnsent(r)
	}
}

// owesAfterLogon reports whether a message that must follow the Logon is still queued. Cancels do not wait for a
// limit that holds only that: one that the venue refuses does less harm than one that is kept back.
func (v *venue) owesAfterLogon() bool {
	return slices.ContainsFunc(v.afterLogon, func(r *orders.Request) bool { return r.Stage() == orders.Waiting })
}

// massCancel speeds up a halt of all of a session's strategies. The venue need not reach every order by it, so
// the single cancels still follow, for those that have not ended by their turn.
func (c *Core) massCancel(v *venue, halted []*strategy) {
	open := 0
	for _, s := range v.strategies {
		if !slices.Contains(halted, s) || c.haltOf(s).mode != noOrders {
			return
		}
		open += s.owner.Open()
	}
	if open > 1 {
		v.withdrawOwn(v.massCancel)
		v.massCancel = v.queueOwn(v.dialect.MassCancel())
		c.settle(v)
	}
}
