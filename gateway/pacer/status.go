package pacer

import (
	"maps"
	"math"
	"strings"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// Status describes all that the pacer knows. Sessions and backlogs are the driver's to add.
func (p *Pacer) Status(now time.Duration) status.Gateway {
	p.at(now)
	g := status.Gateway{Halted: p.halted, Stopping: p.stopping}
	for _, v := range p.venues {
		g.Venues = append(g.Venues, status.Venue{
			Name: v.cfg.Name, State: v.state(), Halted: v.halted, Limits: p.usage(v.limits),
			Sent: v.sent, Received: v.heard, Throttled: v.throttled, Unproved: int(v.entries.End() - v.proved),
			Orphaned: v.orphans.count, Orphans: v.orphans.latest(),
		})
	}
	for _, s := range p.strategies {
		st := status.Strategy{
			Name: s.cfg.Name, Venue: s.venue.cfg.Name, Halted: s.halted, Limits: p.usage(s.ownLimits()),
			Queued: s.queued[0] + s.queued[1], Open: s.open, Unknown: s.unknown,
			Received: s.received, Sent: s.sent, Netted: s.netted, Rejected: maps.Clone(s.rejected), Waits: s.waits,
		}
		if r := s.oldest(); r != nil {
			st.OldestWait = p.now - r.born
			_, st.WaitingFor = s.venue.whyWaiting(r)
		}
		g.Strategies = append(g.Strategies, st)
	}
	return g
}

// oldest returns the request that has waited longest.
func (s *strategy) oldest() *request {
	oldest := s.aging.first
	consider := func(ln *lane) {
		if r := ln.requests.first; r != nil && (oldest == nil || r.born < oldest.born) {
			oldest = r
		}
	}
	for _, classes := range s.classes {
		for _, c := range classes {
			consider(&c.only)
			for _, ln := range c.lanes {
				consider(ln)
			}
		}
	}
	return oldest
}

func (p *Pacer) usage(limits []*limit) []status.Limit {
	all := make([]status.Limit, len(limits))
	for i, l := range limits {
		use := status.Limit{Name: l.name, Max: l.Max, Per: time.Duration(l.Per)}
		l.pool.window(nil, p.now) // there may be none yet to show what is assumed
		for key, w := range l.pool.windows {
			isFuller := func() bool { return w.bound > use.Used || w.bound == use.Used && key < use.Key }
			if isFuller() {
				w.bound = l.Max - w.left(p.now)
			}
			if isFuller() {
				use.Used, use.Key = w.bound, key
			}
		}
		all[i] = use
	}
	return all
}

func (os *orphans) latest() []string {
	const shown, longest = 20, 2000
	latest := []string{}
	for n := os.reports.End(); n > os.reports.First() && len(latest) < shown; n-- {
		if report := *os.reports.At(n - 1); report != nil {
			latest = append(latest, strings.ReplaceAll(string(report[:min(len(report), longest)]), string(fix.SOH), "|"))
		}
	}
	return latest
}

// Orders lists at most the given number of open orders, oldest first for each strategy, and counts all.
func (p *Pacer) Orders(scope status.Scope, unknownOnly bool, most int) (orders []status.Order, total int, err error) {
	strategies, _, err := p.inScope(scope)
	for _, s := range strategies {
		count, oldest := s.open, func(most int) []*order { return s.oldestOpen(most, anyOrder) }
		if unknownOnly {
			count, oldest = s.unknown, s.oldestUnknown
		}
		if total += count; count == 0 || len(orders) >= most {
			continue
		}
		for _, o := range oldest(most - len(orders)) {
			orders = append(orders, o.describe())
		}
	}
	return orders, total, err
}

func (o *order) describe() status.Order {
	s, state := o.owner, "open"
	switch {
	case o.is(unknown):
		state = "unknown"
	case o.cancel != nil || o.is(doomed):
		state = "cancelling"
	case o.isQueued():
		state = "queued"
	case o.opening() != nil:
		state = "sent"
	}
	return status.Order{
		Strategy: s.cfg.Name, Venue: s.venue.cfg.Name, ClOrdID: strings.TrimPrefix(o.id, s.cfg.IDPrefix), OrderID: o.orderID,
		Symbol: string(symbolOf(o.terms)), Side: string(fix.Find(o.terms, fix.Side)),
		Quantity: string(fix.Find(o.terms, fix.OrderQty)), State: state,
	}
}

// Budget returns how many new orders for a symbol and account a strategy could send at once, and
// if none, about how long until one. It knows only this gateway's use of a limit that is held
// elsewhere.
func (p *Pacer) Budget(strategy int, symbol, account string, now time.Duration) (orders int, wait time.Duration) {
	p.at(now)
	s := p.strategies[strategy]
	terms := p.buf[:0].String(fix.Symbol, symbol).String(fix.Account, account)
	orders, wait = math.MaxInt, max(s.venue.pausedUntil-p.now, 0)
	for _, l := range s.limits {
		if weight := l.weight(fix.NewOrderSingle); weight > 0 {
			w, keep := l.pool.window(l.key(terms), p.now), l.keep(false)
			orders = min(orders, max(w.left(p.now)-keep, 0)/weight)
			wait = max(wait, w.opens(weight+keep, l.pool.span, p.now)-p.now)
		}
	}
	if s.venue.state() != status.Up || s.isHalted() {
		orders = 0
	}
	return orders, wait
}

// State returns the state of a strategy's venue.
func (p *Pacer) State(strategy int) status.State { return p.strategies[strategy].venue.state() }
