// Package ages tells how long an order has rested at the venue at least, for limits whose weights fall with that.
package ages

import (
	"time"

	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/internal/deque"
)

// Tracker follows the orders of one venue session. An order's age counts from the answer to its entry or
// last replace, since the venue's own clock for it cannot have started later.
type Tracker struct {
	clock   *clock.Clock
	horizon time.Duration // beyond this no weight changes; 0 if none does at all
	since   time.Duration // any order may have changed just before this, unseen
	changed map[order]time.Duration
	oldest  deque.Deque[change]
}

type order struct {
	owner *orders.Owner
	key   orders.Key
}

type change struct {
	order
	at time.Duration
}

// New returns a tracker that follows nothing until Configure.
func New(c *clock.Clock) *Tracker { return &Tracker{clock: c, changed: map[order]time.Duration{}} }

// Configure takes the highest age at which a weight changes.
func (t *Tracker) Configure(horizon time.Duration) {
	if horizon > t.horizon {
		t.since = t.clock.Now()
	}
	t.horizon = horizon
}

func resetsAge(r *orders.Request) bool {
	return r.Kind() == dialect.NewOrder || r.Kind() == dialect.Replace
}

// Review follows a request that has changed.
func (t *Tracker) Review(r *orders.Request) {
	if t.horizon == 0 || !resetsAge(r) || r.Stage() != orders.Done {
		return
	}
	c := change{order{r.Owner(), r.Order().Key()}, t.clock.Now()}
	t.changed[c.order] = c.at
	t.oldest.Push(c)
	for t.oldest.Oldest().at+2*t.horizon < c.at {
		if old := t.oldest.Pop(); t.changed[old.order] == old.at {
			delete(t.changed, old.order)
		}
	}
}

// Of returns the least age that a request's order can have when the request arrives.
func (t *Tracker) Of(r *orders.Request) time.Duration {
	o := r.Order()
	if t.horizon == 0 || o.IsStandIn() || r.Kind() == dialect.NewOrder {
		return 0
	}
	// Of an order's replaces, those that wait behind r cannot get there first.
	isChanging := func(other *orders.Request) bool {
		return other != r && resetsAge(other) && (other.Stage() >= orders.Sent || other.Number() < r.Number())
	}
	if o.Find(isChanging) != nil {
		return 0
	}
	age := t.clock.Now() - max(t.changed[order{o.Owner(), o.Key()}], t.since)
	return age - age/1000 // the venue's clock may be slower
}

// Reaches returns the earliest time, after now, at which Of can return an age.
func (t *Tracker) Reaches(r *orders.Request, age time.Duration) time.Duration {
	left := max(age-t.Of(r), 0)
	return t.clock.Now() + left + left/999 + 1
}
