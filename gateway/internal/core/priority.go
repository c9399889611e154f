package core

import (
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/throttle"
)

// keepsPriority reports whether a message that is about to leave may do so ahead of orders. An order's first cancel
// has paid for that with the order. A strategy's bulk cancel pays now: a slot that is kept for cancelling an open
// order, it may take only from an order of its own.
func (w *waiter) keepsPriority() bool {
	r, s := w.request, w.strategy
	if r.Kind() != dialect.Other || r.IsGatewayMade() || r.MayHaveLeft() || s.quoter.IsFirstCancel(r) {
		return true
	}
	if !s.desk.SpendPriority() {
		return false
	}
	if dialect.QuoteScopeOf(r.Type(), r.Message()) != dialect.NoQuotes { // it ends no order, not even of its own
		return !w.Cost.TakesWayOut() || s.venue.quotes.SpendSlot(s.quoter)
	}
	if !w.Cost.MayTakeOthersWayOut() {
		return true
	}
	place := s.limits.Split(w.Cost.Places[0])
	return s.venue.book.SpendFirstCancel(s.owner, func(p orders.Place) bool { return s.limits.Split(throttle.Place(p)) == place })
}

// demote queues a bulk cancel again, for an ordinary turn.
func (c *Core) demote(w *waiter) {
	v := w.strategy.venue
	v.book.TreatAsCancel(w.request, false)
	c.settle(v)
}
