package core

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/status"
)

// Listing answers a query for orders. It takes short steps, between which the core may handle events,
// so that a search among a million orders holds none of them up.
type Listing struct {
	Orders []status.Order
	Total  int // of the orders that match, listed or not

	core  *Core
	query status.OrderQuery
	left  []*strategy // the first is being searched
	next  orders.Key  // from this key on
	start *strategy   // nothing before this one is listed; nil once it is passed
	keys  []orders.Key
}

// List begins a listing.
func (c *Core) List(q status.OrderQuery) (*Listing, error) {
	r, err := c.reachOf(q.Scope)
	if err != nil {
		return nil, err
	}
	l := &Listing{core: c, query: q, left: slices.Clone(r.strategies)}
	if q.FromStrategy != "" {
		i := slices.IndexFunc(l.left, func(s *strategy) bool { return s.cfg.Name == q.FromStrategy })
		if i < 0 {
			return nil, fmt.Errorf("the list cannot start at strategy %q, which is not in it", q.FromStrategy)
		}
		l.start = l.left[i]
	}
	return l, nil
}

// Orders takes all the steps of a listing at once.
func (c *Core) Orders(scope status.Scope, unknownOnly bool, most int) (listed []status.Order, total int, err error) {
	l, err := c.List(status.OrderQuery{Scope: scope, Unknown: unknownOnly, Most: most})
	if err != nil {
		return nil, 0, err
	}
	for l.Step() {
	}
	return l.Orders, l.Total, nil
}

// Step goes on with the listing, and reports whether there is more to do.
func (l *Listing) Step() bool {
	if len(l.left) == 0 {
		return false
	}
	s := l.left[0]
	if !l.stepIn(s) {
		l.left = l.left[1:]
		l.next = 0
		if s == l.start {
			l.start = nil
		}
	}
	return len(l.left) > 0
}

// stepIn reports whether there is more to do for the strategy.
func (l *Listing) stepIn(s *strategy) (more bool) {
	stuck := l.core.stuckCancelsOf(s)
	count, isExact := l.bound(s, stuck)
	if count == 0 || isExact && !l.isListing(s) {
		l.Total += count
		return false
	}
	from := orders.Key(0)
	if s == l.start {
		from = orders.Key(l.query.FromNumber)
	}
	if isExact {
		l.next = max(l.next, from) // the orders before it need no counting
	}
	l.keys, l.next, more = s.owner.Search(l.keys[:0], l.filter(stuck), l.next)
	for _, key := range l.keys {
		if key >= from && l.isListing(s) {
			l.Orders = append(l.Orders, l.core.describeOrder(s, s.owner.Peek(key), stuck))
		}
	}
	switch {
	case !isExact:
		l.Total += len(l.keys)
	case !more:
		l.Total += count
	}
	return more
}

// isListing reports whether the strategy's orders are to be listed, and not only counted.
func (l *Listing) isListing(s *strategy) bool {
	return len(l.Orders) < l.query.Most && (l.start == nil || l.start == s)
}

// bound returns how many of a strategy's orders match at most, and whether it is just so many.
func (l *Listing) bound(s *strategy, stuck stuckCancels) (most int, isExact bool) {
	q := l.query
	most = s.owner.Open()
	if q.Unknown {
		most = s.owner.Unknown()
	}
	if q.Stuck {
		most = min(most, stuck.count())
	}
	return most, q.Search == "" && (!q.Unknown || !q.Stuck)
}

func (l *Listing) filter(stuck stuckCancels) orders.Filter {
	q := l.query
	f := orders.Filter{Text: q.Search}
	if q.Unknown || q.Stuck {
		f.Busy = func(o *orders.Order) bool { return (!q.Unknown || o.IsUnknown()) && (!q.Stuck || stuck.has(o)) }
	}
	return f
}
