package core

import (
	"cmp"
	"maps"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/news"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/throttle"
	"github.com/sluice/sluice/gateway/status"
)

// Status describes all that the core knows. The state of the FIX sessions is the driver's to add.
func (c *Core) Status() status.Gateway {
	g := status.Gateway{Halted: c.halt.isOn(), ReduceOnly: c.halt.mode == reduceOnly, Stopping: c.stopping, Disk: status.Disk{Full: c.isDiskFull()}}
	for _, v := range c.venues {
		g.Venues = append(g.Venues, v.describe())
	}
	for _, s := range c.strategies {
		if s.isListed() {
			g.Strategies = append(g.Strategies, c.describe(s))
		}
	}
	return g
}

func (v *venue) describe() status.Venue {
	st := status.Venue{
		Name: v.name, State: v.link.State(), Halted: v.halt.isOn(), ReduceOnly: v.halt.mode == reduceOnly, Limits: v.limits.Usage(),
		Sent: v.sent, Received: v.received, Throttled: v.throttled, Unproved: int(v.limits.End() - v.limits.Proved()),
		External: v.router.External(), CatchingUp: v.recovery.IsCatchingUp(), MayHoldForgotten: v.recovery.MayHoldForgotten(),
	}
	st.Session.LoggedOn = v.link.IsConnected()
	if wait := v.link.LogonWait(); wait > 0 {
		st.Session.LastError = "a limit with admin holds back the Logon; " + news.SlotOpensIn(wait)
	}
	st.Orphaned, st.Orphans = v.router.Orphans()
	return st
}

func (c *Core) describe(s *strategy) status.Strategy {
	v, now := s.venue, c.clock.Now()
	stuck := c.stuckCancelsOf(s)
	st := status.Strategy{
		Name: s.cfg.Name, Venue: v.name, Embedded: s.cfg.Embedded, Limits: s.limits.Usage(),
		Halted: s.halt.isOn(), ReduceOnly: s.halt.mode == reduceOnly, HaltedFor: s.halt.why, Checks: s.risk.Usage(), Unbanded: s.risk.Unbanded(),
		Queued: s.line.Len(), Open: s.owner.Open(), Unknown: s.owner.Unknown(), Backlog: s.box.Waiting(),
		Blocked: c.blocked(s), Cancelling: s.line.Cancels() + v.cancels.Undrawn(s.owner),
		CancelWait: stuck.wait, StuckCancels: stuck.count(), Uncancellable: s.lacksWayOut(),
		Quoting: s.quoter.IsQuoting(), QuotesStuck: v.quotes.Trouble(s.quoter),
		Received: s.counts.received, Sent: s.counts.sent, Netted: s.counts.netted, OwnCancels: s.counts.ownCancels,
		Rejected: maps.Clone(s.counts.rejected), Waits: s.counts.waits,
	}
	refusals := v.router.Refusals(s.owner)
	st.VenueRejected = refusals.Count
	st.LastVenueReject = refusals.Last
	st.Session.LoggedOn = s.courier.attached || s.courier.loggedOn
	if oldest, _ := s.line.Oldest(); oldest != nil {
		st.OldestWait = now - oldest.Born
		st.WaitingFor = c.whyWaiting(c.waiting.Get(oldest.Number)).Detail
	}
	return st
}

func (c *Core) describeOrder(s *strategy, o *orders.Order, stuck stuckCancels) status.Order {
	terms := o.Terms()
	st := status.Order{
		Strategy: s.cfg.Name, Venue: s.venue.name, ClOrdID: s.owner.OwnID(o.ID()), OrderID: o.OrderID(),
		Symbol: terms.Symbol, Side: string(terms.Get(fix.Side)), Quantity: string(terms.Get(fix.OrderQty)),
		Price: o.Price(), Filled: cmp.Or(string(o.CumQty()), "0"), Number: uint32(o.Key()),
	}
	if born, ok := o.Born(); ok {
		st.Age = max(c.clock.Now()-born, 0)
	}
	_, st.LastAnswer = s.venue.cancels.Trouble(o)
	st.Stuck = stuck.has(o)
	st.NeedsOrderID = (st.Stuck || o.IsUnknown()) && !s.venue.dialect.CanCancel(o.OrderID())
	switch {
	case o.IsUnknown():
		st.State = "unknown"
	case o.LastCancel() != nil || o.NeedsCancel():
		st.State = "cancelling"
	case o.State() == orders.Queued:
		st.State = "queued"
	case o.Opening() != nil:
		st.State = "sent"
	default:
		st.State = "open"
	}
	return st
}

// blocked names a limit that holds up the strategy's new orders for longer than they may wait, if any does.
func (c *Core) blocked(s *strategy) string { return s.limits.Blocks(s.line.MaxWait, c.claims(s)) }

func (s *strategy) lacksWayOut() string {
	return s.limits.LacksWayOut(s.owner.Exposure().Untried + s.quoter.Exposure().Untried)
}

func (c *Core) claims(s *strategy) throttle.Claims {
	return func(ch *throttle.Charge) (own, others int) { return c.queue.Claims(&s.line, ch) }
}

// Queued returns how many messages wait.
func (c *Core) Queued() int { return c.waiting.Len() }
