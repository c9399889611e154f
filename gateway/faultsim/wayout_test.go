package faultsim

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

const (
	cancelHeld finding = "cancel held up"
	logonHeld  finding = "session message held up"
)

const (
	// longestHold is the promised second, and the time that the model's disk may take for a flush.
	longestHold = time.Second + 10*ms
	lookEvery   = 100 * ms
)

// wayOutChecker holds the gateway to this: once the venue answers, a cancel for which known use leaves
// room goes within a second. So does a Logon, and the session messages that it needs.
var wayOutChecker = part{
	events: []event{"first cancels timed", "repeated cancels timed", "cancels that waited for known use", "session messages that waited"},
	add: func(w *world) {
		c := &wayOut{
			world: w, sessions: map[*venue]*stopwatch{}, refused: map[*request]bool{},
			repeated: map[*strategy]int{}, last: map[*strategy]*message{}, refusals: map[*strategy]int{},
		}
		w.onFromVenue.add(c.countRefusal)
		w.onFromVenue.add(c.noteShown)
		w.onRequest.add(c.requested)
		w.onForced.add(func(o *order) { c.wishes = append(c.wishes, &wish{order: o}) })
		w.onSent.add(c.sent)
		w.onReport.add(c.reported)
		w.onPowerCut.add(func(*gateway) { clear(c.sessions) }) // the next Logon is another, behind a new lost tail
		w.onCalm.add(func(*world) {
			if w.chance(0.3) && w.gateway.journal != nil {
				w.gateway.haltAndResume()
				w.run(heartbeat)
			}
		})
		w.after(lookEvery, c.tick)
	},
}

type wayOut struct {
	*world
	wishes   []*wish
	sessions map[*venue]*stopwatch
	refused  map[*request]bool      // the cancels that the venue got, and whose refusal the gateway has passed on
	repeated map[*strategy]int      // how many of its orders have had a second cancel
	last     map[*strategy]*message // its latest cancel
	refusals map[*strategy]int      // how many of its cancels the venue may have refused
}

// wish is a cancel that has yet to leave.
type wish struct {
	order   *order
	request *request // nil if the gateway has undertaken it
	stopwatch
	room              int // for how many cancels, of that which there was as the stopwatch started
	isOver, hasWaited bool
}

// stopwatch measures for how long a message could have left.
type stopwatch struct {
	isRunning bool
	since     time.Duration
}

func (s *stopwatch) read(couldLeave bool, now time.Duration) time.Duration {
	if !couldLeave || !s.isRunning {
		s.since = now
	}
	s.isRunning = couldLeave
	return now - s.since
}

// requested begins the wait for a cancel, unless it is the resend of one that has been sent and answered,
// as after a power cut. That one must not leave again.
func (c *wayOut) requested(r *request) {
	if r.msgType == fix.OrderCancelRequest && !r.order.over && !c.refused[r] {
		x := &wish{order: r.order, request: r}
		c.wishes = append(c.wishes, x)
		c.gateway.ifLost(func() { x.isOver = true })
	}
}

// isFirst reports whether the cancel may use the reserve. One that names a request that the gateway has
// forgotten cannot be told from a cancel of an unknown order, and a resent order is hearsay until the venue shows it.
func (x *wish) isFirst() bool {
	o := x.order
	return o.lastCancel == nil && (x.request == nil || !o.wasWipedOut) && !o.isHearsay()
}

func (o *order) isHearsay() bool { return o.opening.cameResent && !o.isShown }

func (c *wayOut) noteShown(d delivery) {
	showsOrder := d.Type() == fix.ExecutionReport && d.Char(fix.OrdStatus) != '8'
	if r := c.named(d.Message); r != nil && !r.order.isShown && showsOrder && r.order.opening.known {
		r.order.isShown = true
		c.gateway.ifLost(func() { r.order.isShown = false })
	}
}

func (c *wayOut) sent(m *message) {
	if m.Type().IsSession() {
		defer delete(c.sessions, m.venue) // not sooner: the look below still finds it among those that wait
	}
	if m.Type() == fix.OrderCancelRequest && m.request != nil && (m.request.order.cancelsSent == 2 || m.request.order.isHearsay()) {
		c.repeated[m.request.order.opening.owner]++
	}
	if m.Type() == fix.OrderCancelRequest {
		c.last[m.owner] = m
	}
	isTiming := len(c.sessions) > 0
	for _, x := range c.wishes {
		if m.Type() == fix.OrderCancelRequest && m.request != nil && x.order == m.request.order {
			x.isOver = true
		}
		isTiming = isTiming || x.isRunning
		if x.isRunning && m.isCancel() && c.takesFrom(m, x.order) {
			x.room--
			tookItsTurn := !x.isFirst() && m.owner == x.order.opening.owner
			x.isRunning = x.room > 0 && !tookItsTurn // or that room was for the cancels ahead of it
		}
	}
	if isTiming {
		c.look() // it may have taken the room
	}
}

func (c *wayOut) countRefusal(d delivery) {
	answered := d.venue.answered(d.Message)
	for _, s := range c.strategies {
		isRefusal := d.Type() == fix.OrderCancelReject && answered != nil && answered.isCancel() && answered.owner == s
		if isRefusal || s.venue == d.venue && (d.Type() == fix.Reject || d.Type() == fix.BusinessMessageReject) {
			c.refusals[s]++
		}
	}
}

// mayBePaced reports whether a long limit lets a cancel wait for one to work. An order's third may, and any of one that is hearsay. Its second may once
// those of other orders have gone on trust. Under a scarce limit its second always may, and its first once the venue
// has refused as many as always go on trust, or while the last is unanswered and there are no slots to try twice.
func (c *wayOut) mayBePaced(x *wish) bool {
	const leastOnTrust = 2
	s := x.order.opening.owner
	return slices.ContainsFunc(c.rules, func(r *rule) bool {
		switch {
		case !r.isLong() || !r.covers(s.venue, s) || r.weight(fix.OrderCancelRequest) == 0:
			return false
		case x.order.cancelsSent >= 2, x.order.isHearsay():
			return true
		case x.order.cancelsSent == 1 && c.repeated[s] >= max(r.Max/100, leastOnTrust):
			return true
		case !r.isScarce(s.venue, x.order.symbol):
			return false
		default:
			return !x.isFirst() || c.refusals[s] >= leastOnTrust || c.awaitsAnswer(s) && r.spare(s.venue, x.order.symbol) < 0
		}
	})
}

// isScarce reports whether the limit could not pay for cancelling every open order twice, with a tenth to spare.
func (r *rule) isScarce(v *venue, symbol string) bool { return r.spare(v, symbol) < r.Max/10 }

// spare returns how many slots that would leave.
func (r *rule) spare(v *venue, symbol string) int {
	return r.free(symbol, knownTo(v)) - r.Admin - 2*r.orders(symbol, (*order).mayBeOpen)
}

func (c *wayOut) awaitsAnswer(s *strategy) bool { return c.last[s] != nil && !c.last[s].isAnswered }

// takesFrom reports whether a message counts in a window in which an order's cancel does.
func (c *wayOut) takesFrom(m *message, o *order) bool {
	s := o.opening.owner
	return slices.ContainsFunc(c.rules, func(r *rule) bool { return r.covers(s.venue, s) && r.slots(m, o.symbol) > 0 })
}

// reported ends the wait for a cancel that the gateway has answered itself, if it was free to: the cancel
// was not the first, or named an ID that the order never had at the venue.
func (c *wayOut) reported(m *fix.Message) {
	r := c.request(m.Get(fix.ClOrdID))
	if r == nil || r.msgType != fix.OrderCancelRequest {
		return
	}
	if r.processed && m.Type() == fix.OrderCancelReject && !c.refused[r] {
		c.refused[r] = true
		c.gateway.ifLost(func() { delete(c.refused, r) })
	}
	for _, x := range c.wishes {
		if x.request == r && (!x.isFirst() || causeOf(m) == status.UnknownOrder && !r.previous.accepted) {
			x.isOver = true
		}
	}
}

func (c *wayOut) tick() {
	c.look()
	c.after(lookEvery, c.tick)
}

func (c *wayOut) look() {
	for _, v := range c.venues {
		c.lookAtSession(v)
	}
	c.wishes = slices.DeleteFunc(c.wishes, func(x *wish) bool {
		return x.isOver || x.order.over || x.order.opening.accepted && !x.order.rests || x.request == nil && !x.isFirst()
	})
	type likeness struct {
		owner   *strategy
		symbol  string
		isFirst bool
	}
	room := map[likeness]int{}
	for _, x := range c.wishes {
		o := x.order
		if !o.rests || !o.opening.known || !o.opening.owner.venue.isAnswering() || c.mayBePaced(x) {
			x.read(false, c.now)
			continue
		}
		like := likeness{o.opening.owner, o.symbol, x.isFirst()}
		if _, isKnown := room[like]; !isKnown {
			room[like] = c.roomFor(like.owner, like.symbol, like.isFirst)
		}
		if !x.isRunning {
			x.room = room[like]
		}
		c.count(x, room[like] > 0)
		if held := x.read(room[like] > 0, c.now); held > longestHold {
			c.fail(cancelHeld, fmt.Sprintf("that of %s (first: %v) has had room for %v", o.opening.id, x.isFirst(), held))
		}
	}
}

func (c *wayOut) count(x *wish, hasRoom bool) {
	switch {
	case !hasRoom && !x.hasWaited:
		x.hasWaited = true
		c.counts["cancels that waited for known use"]++
	case hasRoom && !x.isRunning && x.isFirst():
		c.counts["first cancels timed"]++
	case hasRoom && !x.isRunning:
		c.counts["repeated cancels timed"]++
	}
}

// roomFor returns how many cancels of a kind known use has room for. Each weighs one slot.
func (c *wayOut) roomFor(s *strategy, symbol string, isFirst bool) int {
	takesTurns := !isFirst && c.othersWait()
	room := math.MaxInt
	for _, r := range c.rules {
		if r.weight(fix.OrderCancelRequest) == 0 || !r.covers(s.venue, s) {
			continue
		}
		kept := r.Admin
		switch {
		case takesTurns: // slots may be saved up for an order whose turn has come
			kept += r.reserve(r.orders(symbol, (*order).mayBeOpen)+heaviest) + heaviest
		case !isFirst:
			kept += min(r.reserve(r.orders(symbol, (*order).mayBeOpen)), r.orders(symbol, (*order).mayBeUntried))
		}
		room = min(room, r.free(symbol, knownTo(s.venue))-kept)
	}
	return room
}

// othersWait reports whether more than one request is queued, as an operator would see it.
func (c *wayOut) othersWait() bool {
	queued := 0
	for _, s := range c.gateway.core.Status().Strategies {
		queued += s.Queued
	}
	return queued > 1
}

func (c *wayOut) lookAtSession(v *venue) {
	waiting := v.waitingSessionMessage()
	if waiting == "" {
		delete(c.sessions, v)
		return
	}
	if c.sessions[v] == nil {
		c.sessions[v] = new(stopwatch)
		c.counts["session messages that waited"]++
	}
	// Only a logon proves what a dead connection held, so a Logon waits for a window of silence instead.
	lapses := func(r *rule, m *message) time.Duration {
		if waiting == fix.Logon && v.lastAttempt+r.span <= c.gateway.clock() {
			return 0
		}
		return afterProof(r, m)
	}
	isFull := slices.ContainsFunc(c.rules, func(r *rule) bool { return r.Admin > 0 && r.covers(v, nil) && r.free("", lapses) < 1 })
	if held := c.sessions[v].read(!isFull, c.now); held > longestHold {
		c.fail(logonHeld, fmt.Sprintf("35=%s to %s has had room for %v", waiting, v.name, held))
	}
}
