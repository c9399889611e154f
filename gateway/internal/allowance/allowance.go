// Package allowance keeps a strategy's fruitless requests from using up a long limit. Turns and shares cannot:
// a slot of a daily limit that has gone to one is gone for the day.
//
// For each kind of them a strategy has a tenth of the limit, which comes back over the limit's period. The last
// of it goes ever more slowly, so it never quite runs out, and each order that is filled or cancelled gives some back.
package allowance

import (
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/throttle"
)

const oneIn = 10

// Kind is a kind of request that has an allowance.
type Kind uint8

// The kinds.
const (
	// Retries are repeated cancels of open orders, but for one of each: see run.
	Retries Kind = iota
	// Queries are a strategy's other requests that cannot trade, such as status requests and cancels of unknown orders.
	Queries
	// Refused are orders and replaces that the venue has refused, with none accepted between.
	Refused
)

func (k Kind) String() string {
	return [...]string{"repeated cancels", "requests that neither trade nor cancel an open order", "orders that the venue has refused"}[k]
}

// curve returns the shortest wait, below which it is waived, and the least factor from one to the next. Retries only
// wait, where the others are rejected, so they can be slowed sooner and more gently.
func (k Kind) curve() (leastWait time.Duration, leastStep float64) {
	if k == Retries {
		return 100 * time.Millisecond, math.Sqrt2
	}
	return time.Second, 2
}

// Account holds one strategy's allowances. It is not safe for concurrent use.
type Account struct {
	clock  *clock.Clock
	probes *Probes
	tabs   []*tab // only of those that it has used
	run    run
	streak streak

	answersDue time.Duration // see awaitAnswers
	probeCost  throttle.Cost // of its last probe

	passes   map[orders.Key]pass
	withheld map[orders.Key]bool
}

// tab is what has been used of one allowance.
type tab struct {
	kind  Kind
	limit string // its label, which outlasts a reload

	// In slots: all of the allowance, what was used of it at the last request, and what that request took.
	size, used, each float64
	perSlot          float64       // the nanoseconds in which one comes back
	at               time.Duration // of the last request

	wait    time.Duration // the last
	readyAt time.Duration // when that ends
}

// New returns an account of which nothing has been used, at the venue that has those probes.
func New(c *clock.Clock, probes *Probes) *Account {
	return &Account{clock: c, probes: probes, passes: map[orders.Key]pass{}, withheld: map[orders.Key]bool{}}
}

// Applies reports whether a request of a kind draws on any allowance.
func Applies(kind Kind, cost *throttle.Cost) bool {
	return slices.ContainsFunc(cost.Charges, func(ch throttle.Charge) bool { return guards(kind, ch.Limit) })
}

// guards reports whether a limit has an allowance for a kind. Only retries can take from the reserve, so only they
// can do harm where nobody else draws on the limit.
func guards(kind Kind, l *throttle.Limit) bool {
	return l.IsLong() && (kind == Retries || l.IsContested() || l.Shared != "")
}

// Use counts a request against the allowances of its kind.
func (a *Account) Use(kind Kind, cost *throttle.Cost) {
	now := a.clock.Now()
	if kind == Retries {
		a.probeWithRepeat(cost)
	}
	for _, ch := range cost.Charges {
		if !guards(kind, ch.Limit) || ch.Slots == 0 {
			continue
		}
		t := a.find(kind, ch.Limit)
		if t == nil {
			t = &tab{kind: kind, limit: ch.Limit.Label()}
			a.tabs = append(a.tabs, t)
		}
		t.use(float64(ch.Slots), ch.Limit, now)
	}
}

func (a *Account) find(kind Kind, l *throttle.Limit) *tab {
	for _, t := range a.tabs {
		if t.kind == kind && t.limit == l.Label() {
			return t
		}
	}
	return nil
}

func (t *tab) use(slots float64, l *throttle.Limit, now time.Duration) {
	t.each = slots
	t.size = max(float64(l.Max)/oneIn, slots)
	t.perSlot = float64(l.Period()) / t.size
	t.used = max(t.used-float64(now-t.at)/t.perSlot, 0) + slots
	t.at = now
	if t.readyAt <= now { // or it left before the wait began, like the rest of a burst that was refused
		t.startWait(now)
	}
}

// startWait sets the time of the next request. With none left, that waits for one to come back. The wait is a step
// shorter for each that is left, and at most a step longer than the last.
// A small allowance takes larger steps, or it would be overdrawn.
func (t *tab) startWait(now time.Duration) {
	leastWait, leastStep := t.kind.curve()
	oneBack := t.perSlot * t.each
	left := max(t.size-t.used, 0) / t.each
	step := max(leastStep, math.Pow(oneBack/float64(leastWait), t.each/t.size))
	t.wait = time.Duration(min(oneBack/math.Pow(step, left), float64(max(t.wait, leastWait))*step)).Round(time.Millisecond)
	if t.wait < leastWait {
		t.wait = 0
	}
	t.readyAt = now + t.wait
}

// Ready returns when the next request of a kind may leave. If that is not yet, it names the limit.
func (a *Account) Ready(kind Kind, cost *throttle.Cost) (at time.Duration, by *throttle.Limit) {
	at = a.clock.Now()
	for i := 0; len(a.tabs) > 0 && i < len(cost.Charges); i++ {
		l := cost.Charges[i].Limit
		if t := a.find(kind, l); t != nil && t.readyAt > at {
			at = t.readyAt
			by = l
		}
	}
	return at, by
}

// Next returns when all the allowances of a kind let the next request go.
func (a *Account) Next(kind Kind) (at time.Duration) {
	for _, t := range a.tabs {
		if t.kind == kind {
			at = max(at, t.readyAt)
		}
	}
	return at
}

// NextRetry returns when the next repeated cancel may go, by the allowance and by the venue's probes.
func (a *Account) NextRetry() time.Duration { return max(a.run.nextRepeat, a.Next(Retries)) }

// Reconfigure drops the allowances of limits that no longer count a request of a kind, which has such a cost.
func (a *Account) Reconfigure(kind Kind, cost *throttle.Cost) {
	a.tabs = slices.DeleteFunc(a.tabs, func(t *tab) bool {
		return t.kind == kind && !slices.ContainsFunc(cost.Charges, func(ch throttle.Charge) bool { return ch.Limit.Label() == t.limit })
	})
}

// OrderSent notes that an order, list or replace has left. After a wait only one may, until the venue has accepted it.
func (a *Account) OrderSent(cost *throttle.Cost) {
	for i := 0; len(a.tabs) > 0 && i < len(cost.Charges); i++ {
		ch := &cost.Charges[i]
		if t := a.find(Refused, ch.Limit); t != nil && t.wait > 0 && ch.Slots > 0 {
			t.each = float64(ch.Slots)
			t.startWait(a.clock.Now())
		}
	}
}

// OrderAccepted ends a run of refused orders.
func (a *Account) OrderAccepted() {
	a.tabs = slices.DeleteFunc(a.tabs, func(t *tab) bool { return t.kind == Refused })
}

// OrderEnded gives one request back to each allowance, and ends its wait: an order has been filled or cancelled,
// so the venue may now take what it refused.
func (a *Account) OrderEnded() {
	for _, t := range a.tabs {
		t.used -= t.each
		t.readyAt = 0
	}
	a.tabs = slices.DeleteFunc(a.tabs, func(t *tab) bool { return t.used <= 0 })
}

// Renew gives all of each allowance back.
func (a *Account) Renew() { a.tabs = nil }

// RenewRetries gives all of that one back.
func (a *Account) RenewRetries() {
	a.tabs = slices.DeleteFunc(a.tabs, func(t *tab) bool { return t.kind == Retries })
}
