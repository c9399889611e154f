// Package killswitch follows a halt that cancels, until its orders are gone or it cannot be said that they will be.
package killswitch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/status"
)

const (
	pollEvery = 100 * time.Millisecond
	// patience is how long Await goes on without progress.
	patience = 10 * time.Second
)

// Why Await gives up.
var (
	ErrNoProgress = fmt.Errorf("no progress for %s", patience)
	ErrResumed    = errors.New("the halt has been lifted")
	ErrForgotten  = errors.New("the venue may hold orders that the gateway lost in a power cut")
	ErrExternal   = errors.New("the venue has shown live orders that the gateway does not hold, and cannot cancel")
)

// Gateway is asked how the cancelling is going.
type Gateway interface {
	Status(context.Context) (status.Gateway, error)
}

// Remaining is what is left in a scope.
type Remaining struct {
	Open       int               // open, unanswered or unknown
	Strategies []status.Strategy // that have such orders
	Quoting    []status.Strategy // that may have quotes
	Venues     []status.Venue    // of the scope, each with only the external orders that may be of its strategies

	isHalted   bool
	isOnCourse bool // some cancel waits only for a slot that opens soon
}

// Await returns nil once nothing is left in a halted scope. It calls show with each count of open
// orders, and returns what it last saw.
func Await(ctx context.Context, g Gateway, scope status.Scope, show func(open int)) (Remaining, error) {
	var left Remaining
	deadline := time.Now().Add(patience)
	fewest, fellAt := -1, time.Now()
	for {
		now, err := statusBy(ctx, g, deadline)
		if err == nil {
			left = remaining(now, scope)
			show(left.Open)
			switch {
			case !left.isHalted:
				return left, ErrResumed
			case left.isEmpty() && left.hasExternal():
				return left, ErrExternal
			case left.isEmpty() && left.mayHoldForgotten():
				return left, ErrForgotten
			case left.isEmpty():
				return left, nil
			case fewest < 0 || left.count() < fewest:
				fewest = left.count()
				fellAt = time.Now()
				deadline = time.Now().Add(patience)
			case left.isOnCourse && time.Since(fellAt) < status.LongestSlotWait: // or the slot keeps failing to come
				deadline = time.Now().Add(patience)
			}
		}
		select {
		case <-ctx.Done():
			return left, errors.New("interrupted")
		case <-time.After(pollEvery):
		}
		// A gateway that does not answer may be restarting, and will then go on cancelling.
		if !time.Now().Before(deadline) {
			return left, errors.Join(ErrNoProgress, err)
		}
	}
}

func statusBy(ctx context.Context, g Gateway, deadline time.Time) (status.Gateway, error) {
	// The grace lets a request that starts just before the deadline be answered.
	ctx, cancel := context.WithDeadline(ctx, deadline.Add(time.Second))
	defer cancel()
	return g.Status(ctx)
}

// awaitsSlot reports whether a strategy's cancels wait for a slot that opens soon. Repeats of stuck
// cancels do not count: at a venue that refuses them all, they would wait for slots for ever.
func awaitsSlot(s status.Strategy, at status.Venue) bool {
	// No slot will be freed at a venue that does not answer. While it is down, the wait is that of the Logon.
	answers := at.State == status.Up || at.State == status.Paused || at.State == status.Down
	isHopeful := s.Open > s.StuckCancels || s.Quoting && s.QuotesStuck == ""
	return answers && isHopeful && s.CancelWait > 0 && s.CancelWait <= status.LongestSlotWait
}

func remaining(g status.Gateway, scope status.Scope) Remaining {
	left := Remaining{isHalted: true}
	for _, v := range g.Venues {
		covered := make(map[string]bool)
		for _, s := range g.Strategies {
			if s.Venue != v.Name || !covers(scope, s) {
				continue
			}
			covered[s.Name] = true
			left.isHalted = left.isHalted && (g.Halted || v.Halted || s.Halted)
			left.isOnCourse = left.isOnCourse || awaitsSlot(s, v)
			if s.Open > 0 {
				left.Open += s.Open
				left.Strategies = append(left.Strategies, s)
			}
			if s.Quoting {
				left.Quoting = append(left.Quoting, s)
			}
		}
		if len(covered) > 0 {
			isOthers := func(o status.ExternalOrder) bool { return o.Strategy != "" && !covered[o.Strategy] }
			v.External = slices.DeleteFunc(slices.Clone(v.External), isOthers)
			left.Venues = append(left.Venues, v)
		}
	}
	return left
}

func covers(scope status.Scope, s status.Strategy) bool {
	return (scope.Venue == "" || scope.Venue == s.Venue) && (scope.Strategy == "" || scope.Strategy == s.Name)
}

// count takes each strategy's quotes as one order.
func (r Remaining) count() int { return r.Open + len(r.Quoting) }

// isEmpty reports whether nothing is open, and no venue has yet to tell of any.
func (r Remaining) isEmpty() bool {
	return r.count() == 0 && !slices.ContainsFunc(r.Venues, func(v status.Venue) bool { return v.CatchingUp })
}

func (r Remaining) hasExternal() bool {
	return slices.ContainsFunc(r.Venues, func(v status.Venue) bool { return len(v.External) > 0 })
}

func (r Remaining) mayHoldForgotten() bool {
	return slices.ContainsFunc(r.Venues, func(v status.Venue) bool { return v.MayHoldForgotten })
}
