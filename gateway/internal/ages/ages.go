// Package ages tells how long an order has rested at the venue at least, for limits whose weights fall with that.
package ages

import (
	"time"

	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/record"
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

	// Replaces may have left in a lost tail. That is only assumed, so it makes no cancel dearer.
	tailLostAt time.Duration

	past *past // nil unless the session is replayed

	cell           *record.Cell
	table          record.Table
	isReconfigured bool
	saved          uint64 // how much of oldest the table has had
	buf            record.Writer
}

type order struct {
	strategy string
	key      orders.Key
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
	t.isReconfigured = t.isReconfigured || horizon != t.horizon
	t.horizon = horizon
}

// Review follows a request that has changed.
func (t *Tracker) Review(r *orders.Request) {
	if t.horizon == 0 || !r.IsOrderOrReplace() || r.Stage() != orders.Done || !r.MayHaveLeft() {
		return
	}
	c := change{order{r.Owner().Name, r.Order().Key()}, t.clock.Now()}
	t.note(c)
	if t.past != nil {
		t.past.note(r.ID(), c.at, 2*t.horizon)
	}
	for t.oldest.Oldest().at+2*t.horizon < c.at {
		if old := t.oldest.Pop(); t.changed[old.order] == old.at {
			delete(t.changed, old.order)
		}
	}
}

func (t *Tracker) note(c change) {
	t.changed[c.order] = c.at
	t.oldest.Push(c)
}

// CanTell reports whether Of follows the age of a request's order. A stand-in's may have changed just now, unseen.
func (t *Tracker) CanTell(r *orders.Request) bool { return !r.Order().IsStandIn() || t.past != nil }

// Of returns the least age that a request's order can have when the request arrives.
func (t *Tracker) Of(r *orders.Request) time.Duration {
	o := r.Order()
	if t.horizon == 0 || !t.CanTell(r) || r.Kind() == dialect.NewOrder {
		return 0
	}
	// Of an order's replaces, those that wait behind r cannot get there first.
	isChanging := func(other *orders.Request) bool {
		return other != r && other.IsOrderOrReplace() && (other.Stage() >= orders.Sent || other.Number() < r.Number())
	}
	if o.Find(isChanging) != nil {
		return 0
	}
	changed, isKnown := t.lastChange(r)
	if !isKnown {
		return t.horizon
	}
	if !r.IsCancel() {
		changed = max(changed, t.tailLostAt)
	}
	age := t.clock.Now() - changed
	return age - age/1000 // the venue's clock may be slower
}

// lastChange returns the latest time at which a request's order may have been entered or replaced.
func (t *Tracker) lastChange(r *orders.Request) (at time.Duration, isKnown bool) {
	o := r.Order()
	at, isKnown = t.changed[order{o.Owner().Name, o.Key()}]
	if o.IsStandIn() {
		byID, hasID := t.past.changed[r.OrigID()]
		return max(at, byID), isKnown || hasID
	}
	born, _ := o.Born() // an adopted order may have changed just before
	return max(at, born, t.since), true
}

// Reaches returns the earliest time, after now, at which Of can return an age.
func (t *Tracker) Reaches(r *orders.Request, age time.Duration) time.Duration {
	left := max(age-t.Of(r), 0)
	return t.clock.Now() + left + left/999 + 1
}
