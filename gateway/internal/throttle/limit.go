package throttle

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// Limit is one configured limit of a venue or a strategy.
type Limit struct {
	config.Limit
	name           string       // unique among its owner's
	Owner          status.Scope // one venue or one strategy
	label          string
	defaultReserve int // the most that it keeps for cancels, if it has no reserve of its own
	pool           *pool
}

// Name tells the limit from its owner's others, such as "50/1s".
func (l *Limit) Name() string { return l.name }

// Label names the limit for people, such as "50/1s of venue exch".
func (l *Limit) Label() string { return l.label }

// IsContested reports whether several strategies may draw on the limit.
func (l *Limit) IsContested() bool { return l.pool.senders > 1 || l.pool.remote }

// Senders returns how many of this gateway's strategies may draw on the limit.
func (l *Limit) Senders() int { return max(l.pool.senders, 1) }

// Span returns for how long, at most, a slot is held after its proof.
func (l *Limit) Span() time.Duration { return l.pool.span }

// Room returns how many slots orders can have, however large the reserve grows.
func (l *Limit) Room() int { return l.Max - l.Admin - l.Reserve - l.defaultReserve }

// Place is where an order trades, as far as limits are split by it.
type Place struct{ Symbol, Account string }

// key returns which of the limit's windows counts a message.
func (l *Limit) key(p Place) string {
	switch l.By {
	case config.BySymbol:
		return p.Symbol
	case config.ByAccount:
		return p.Account
	default:
		return ""
	}
}

// weight returns what one message, or one order of a list, costs.
func weight(l *config.Limit, t fix.Type) int {
	switch {
	case t.IsSession():
		return min(l.Admin, 1)
	case len(l.Types) > 0 && !slices.Contains(l.Types, t):
		return 0
	case len(l.Weights) > 0:
		return cmp.Or(l.Weights[t], 1)
	default:
		return 1
	}
}

func (l *Limit) weight(t fix.Type) int { return weight(&l.Limit, t) }

// weightAt is weight for a message whose order has an age.
func (l *Limit) weightAt(t fix.Type, age time.Duration) int {
	if age == 0 {
		return l.weight(t)
	}
	return l.WeightsByAge[t].At(age, l.weight(t))
}

func (l *Limit) heaviest() int {
	return slices.Max(append(slices.Collect(maps.Values(l.Weights)), 1))
}

// defaultReserve returns the most that a limit without a reserve keeps for cancels. A window that
// empties within a second needs none, so a full burst of orders still leaves at once.
func defaultReserve(l config.Limit) int {
	cancel := weight(&l, fix.OrderCancelRequest)
	if l.Reserve > 0 || l.NoReserve || cancel == 0 || l.Period() <= config.BriefPeriod {
		return 0
	}
	most := (l.Max + 1) / 2 // rounded down, one more order could rest than can be cancelled
	if !l.IsLong() {
		most = l.Max / 10
	}
	besideAnOrder := l.Max - l.Admin - max(weight(&l, fix.NewOrderSingle), 1)
	if cancel > besideAnOrder {
		return 0
	}
	return min(max(most, cancel), besideAnOrder)
}

// adminBesideCancels returns how many of admin's slots a first cancel leaves free. In a long window Heartbeats
// pile up, and if all of admin stayed free besides, they would come out of the reserve.
func (l *Limit) adminBesideCancels() int {
	if l.IsLong() {
		return min(l.Admin, config.LeastAdmin)
	}
	return l.Admin
}

// hasReserve reports whether the limit keeps any slots for cancels.
func (l *Limit) hasReserve() bool { return l.Reserve+l.defaultReserve > 0 }

// reserve returns how many slots are kept for cancels, if cancelling every open order costs so many.
func (l *Limit) reserve(toCancelAll int) int { return l.Reserve + min(toCancelAll, l.defaultReserve) }
