package faultsim

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
)

const limitDrained finding = "long limit drained"

// wasteChecker counts what the hostile strategy's fruitless requests take of each long limit: the cancels that the venue
// keeps refusing, and its status requests and cancels of unknown orders. Each kind may have a tenth, a tenth more in
// each window, and one more for each of its orders that ends.
var wasteChecker = part{
	events: []event{"fruitless requests under a long limit"},
	add: func(w *world) {
		c := &waste{world: w}
		w.onOpen.add(func(*core.Options) { c.startAgain() })
		w.onResume.add(func(*gateway) { c.startAgain() })
		w.onForced.add(func(o *order) { delete(c.repeated, o) })
		w.onReport.add(c.reported)
		w.onSending.add(c.sending)
	},
}

type waste struct {
	*world
	since    time.Duration
	taken    map[wasteKey]int
	repeated map[*order]bool // the orders that have had their free repeat
	ended    int
}

type wasteKey struct {
	limit   string
	isRetry bool
}

func (r *rule) isLong() bool { return r.per() > time.Minute }

func (c *waste) startAgain() {
	*c = waste{world: c.world, since: c.now, taken: map[wasteKey]int{}, repeated: map[*order]bool{}}
}

func (c *waste) reported(m *fix.Message) {
	endsOrder := m.Type() == fix.ExecutionReport && isOver(m) && m.Char(fix.OrdStatus) != '8' && m.Char(fix.ExecType) != 'I'
	if r := c.named(m); endsOrder && r != nil && r.owner.isHostile() {
		c.ended++
	}
}

func (c *waste) sending(m *message) {
	if m.owner == nil || !m.owner.isHostile() {
		return
	}
	o := m.request.order
	isRetry := m.Type() == fix.OrderCancelRequest && o.isStubborn && o.isSurelyOpen() && !m.mayBeFirstCancel()
	isQuery := m.Get(fix.Text) != nil && (m.Type() == fix.OrderStatusRequest || o.isMadeUp)
	if isRetry && !c.repeated[o] {
		c.repeated[o] = true
		return
	}
	for _, r := range c.rules {
		isGuarded := isRetry || isQuery && r.owner == nil && r.senders() > 1
		if isGuarded && r.isLong() && r.slots(m, m.symbols[0]) > 0 {
			c.count(m, r, wasteKey{r.String(), isRetry})
		}
	}
}

func (c *waste) count(m *message, r *rule, key wasteKey) {
	c.counts["fruitless requests under a long limit"]++
	c.taken[key]++
	windows := float64(c.now-c.since) / float64(r.per())
	if most := int(float64(r.Max)/10*(1+windows)) + 1 + c.ended; c.taken[key] > most {
		c.fail(limitDrained, fmt.Sprintf("%.100v is number %d of its kind under %v, where %d are allowed", m.String(), c.taken[key], r, most))
	}
}
