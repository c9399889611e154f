package faultsim

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway/status"
)

const stuck finding = "not settled"

// longestWindow is that of any limit that is not daily, with room to spare.
const longestWindow = 75 * time.Second

// drain waits for the gateway to settle, sees that it still trades, and has the books checked.
func (w *world) drain() {
	g := w.gateway
	w.run(3 * heartbeat)
	w.onCalm.fire(w)
	g.reload(w.editLimits(lift(day))) // which spares the simulation a day of heartbeats
	if !w.awaitSettled() {
		return
	}
	must(g.at().Resume(status.Scope{}))
	w.onResume.fire(g)
	for _, s := range w.strategies {
		w.run(longestWindow) // a small limit may have room for only one of these orders
		s.open()
		last := w.requests[len(w.requests)-1]
		w.run(2 * time.Second)
		if !last.accepted {
			w.fail(stuck, last.id+" did not reach the venue after the faults")
		}
	}
	w.run(time.Second)
	if why := w.unsettled(); why != "" {
		w.fail(stuck, why)
	} else if w.failure == "" {
		w.onEnd.fire(w)
	}
}

// lift shortens the limits of at least a period to a second.
func lift(least time.Duration) func([]config.Limit) []config.Limit {
	return func(limits []config.Limit) []config.Limit {
		for i, l := range limits {
			if l.Period() >= least {
				setPeriod(&limits[i], time.Second)
			}
		}
		return limits
	}
}

func (w *world) awaitSettled() bool {
	patience := time.Hour + time.Duration(len(w.requests))*10*time.Second // a flood of cancels never expires
	liftAt := w.now + 30*time.Minute
	for deadline := w.now + patience; w.failure == ""; w.run(heartbeat) {
		why := w.unsettled()
		if why == "" {
			return true
		}
		if w.now > liftAt { // the allowance of a long limit takes hours over a flood of resent orders
			w.gateway.reload(w.editLimits(lift(time.Minute + 1)))
			liftAt = never
		}
		if w.now > deadline {
			w.fail(stuck, why)
			break
		}
	}
	return false
}

// unsettled says what the gateway is still busy with, if anything.
func (w *world) unsettled() string {
	g := w.gateway
	if g.journal == nil || g.coming != none {
		return "the gateway is down"
	}
	st := g.at().Status()
	for _, v := range st.Venues {
		if v.State != status.Up {
			return fmt.Sprintf("venue %s is %s", v.Name, v.State)
		}
	}
	for i, s := range st.Strategies {
		if e := w.strategies[i]; s.Queued > 0 || !e.up || len(e.early) > 0 {
			return fmt.Sprintf("strategy %s is away, or has %d requests queued: %s", s.Name, s.Queued, s.WaitingFor)
		}
	}
	orders, _, err := g.core.Orders(status.Scope{}, false, math.MaxInt)
	must(err)
	busy := slices.IndexFunc(orders, func(o status.Order) bool {
		cannotAsk := w.cfg.Venues[w.byID[o.ClOrdID].owner.venue.index].NoStatusRequest
		return o.State != "open" && (o.State != "unknown" || !cannotAsk)
	})
	if busy >= 0 {
		return "order " + orders[busy].ClOrdID + " is " + orders[busy].State
	}
	return ""
}
