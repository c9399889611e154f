package faultsim

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
)

const shareLost finding = "share of the budget lost"

// mostTurnsAhead allows for a turn that the hostile strategy held already, and for one more on each symbol.
const mostTurnsAhead = 3

// shareChecker counts the turns that the hostile strategy takes while another's request could have had the
// slots. First cancels take no turn. It stands down while what it cannot see may hold orders up:
// assumed use, or the wait for Redis.
var shareChecker = part{
	events: []event{"contested turns"},
	add: func(w *world) {
		c := &shares{world: w, lines: map[*strategy]*line{}}
		w.onOpen.add(c.restarted)
		w.onRequest.add(c.requested)
		w.onReport.add(func(m *fix.Message) { c.decided(w.request(m.Get(fix.ClOrdID))) })
		w.onFromVenue.add(c.noteThrottle)
		w.onSending.add(c.sending)
	},
}

type shares struct {
	*world
	lines        map[*strategy]*line
	assumedUntil time.Duration
}

// line is what a strategy has waiting, other than cancels of single orders.
type line struct {
	waiting []waiter
	passed  int // since it last had a turn
}

type waiter struct {
	*request
	deadline time.Duration // by the gateway's clock
}

func (c *shares) restarted(opts *core.Options) {
	clear(c.lines)
	if opts.Journal.TailLost() || c.redis != nil {
		c.assumedUntil = never
	}
}

func (c *shares) noteThrottle(d delivery) {
	const longestPause = time.Minute
	if isThrottle(d.Message) {
		c.assumedUntil = max(c.assumedUntil, c.now+longestPause)
	}
}

func (c *shares) requested(r *request) {
	s := r.owner
	if c.quota == 0 || s.isHostile() || s.cfg.OnLimit != config.Queue || r.msgType == fix.OrderCancelRequest || r.message == nil {
		return
	}
	if c.lines[s] == nil {
		c.lines[s] = new(line)
	}
	c.lines[s].waiting = append(c.lines[s].waiting, waiter{r, c.gateway.clock() + time.Duration(s.cfg.MaxWait)})
}

func (c *shares) decided(r *request) {
	if r == nil || c.lines[r.owner] == nil {
		return
	}
	l := c.lines[r.owner]
	l.waiting = slices.DeleteFunc(l.waiting, func(w waiter) bool { return w.request == r })
	if len(l.waiting) == 0 {
		l.passed = 0
	}
}

func (c *shares) sending(m *message) {
	switch {
	case m.owner == nil:
	case !m.owner.isHostile():
		c.decided(c.request(m.Get(fix.ClOrdID)))
		if l := c.lines[m.owner]; l != nil && m.mayTakeATurn() {
			l.passed = 0
		}
	case !m.mayBeFirstCancel() && c.now >= c.assumedUntil:
		for _, s := range c.strategies {
			c.countTurn(m, c.lines[s])
		}
	}
}

// mayTakeATurn reports whether a message that is about to leave may lack priority. A cancel does once another of its
// order has left, answered or not.
func (m *message) mayTakeATurn() bool {
	return !m.mayBeFirstCancel() || m.Type() == fix.OrderCancelRequest && m.request != nil && m.request.order.lastCancel != nil
}

func (c *shares) countTurn(m *message, l *line) {
	for l != nil && len(l.waiting) > 0 && l.waiting[0].order.isEnded { // a cancel has withdrawn it
		c.decided(l.waiting[0].request)
	}
	if l == nil || len(l.waiting) == 0 || !c.isPassedOver(l.waiting[0], m) {
		return
	}
	c.counts["contested turns"]++
	l.passed++
	if l.passed > mostTurnsAhead {
		c.fail(shareLost, fmt.Sprintf("%.100v is the hostile strategy's turn %d while %s waits", m.String(), l.passed, l.waiting[0].id))
	}
}

// isPassedOver reports whether m takes from a window in which w could still be in time, and no other holds w up.
// A strategy that has had its equal share of a window may have to leave the rest to those who have had less.
func (c *shares) isPassedOver(w waiter, m *message) (competes bool) {
	s, symbol := w.owner, w.order.symbol
	isSingle := w.msgType == fix.NewOrderSingle || w.msgType == fix.OrderReplaceRequest
	if !isSingle || w.cameResent || w.order.isHearsay() || w.deadline < c.gateway.clock() || !s.venue.isAnswering() || slices.ContainsFunc(c.venues, (*venue).mayBeSilent) {
		return false
	}
	for _, r := range c.rules {
		if !r.covers(s.venue, s) || r.weight(w.msgType) == 0 {
			continue
		}
		needs := r.weight(w.msgType) + r.Admin + r.reserve(r.orders(symbol, (*order).mayBeOpen))
		by := c.gateway.clock()
		if r.slots(m, symbol) > 0 {
			competes = true
			by = w.deadline
		} else {
			needs += heaviest // slots may be saved up there for a third strategy
		}
		wouldHold := r.heldBy(s, symbol) + r.weight(w.msgType)
		equalShare := (r.Max - r.Admin - r.reserve(r.Max)) / r.senders()
		hasItsShare := r.owner == nil && wouldHold > equalShare && (r.slots(m, symbol) == 0 || wouldHold > r.heldBy(m.owner, symbol))
		if hasItsShare || r.freeAt(by, symbol, afterProof) < needs {
			return false
		}
	}
	return competes
}

// senders returns how many strategies draw on the limit.
func (r *rule) senders() (n int) {
	for _, s := range r.venues[0].strategies {
		if r.covers(s.venue, s) {
			n++
		}
	}
	return n
}

// heldBy returns how many slots of a symbol's window a strategy holds. Of a bucket, it holds those that it
// took in the time of a whole refill.
func (r *rule) heldBy(s *strategy, symbol string) (held int) {
	for _, m := range s.venue.sent {
		if m.owner == s && !m.isForgotten() && m.provedAt > s.gateway.clock()-r.span {
			held += r.slots(m, symbol)
		}
	}
	return held
}
