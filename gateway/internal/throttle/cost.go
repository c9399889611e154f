package throttle

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
)

// Urgency says which slots a message may use.
type Urgency uint8

// The urgencies. Assumed use holds up all but Ordinary messages for a second at most.
const (
	// Ordinary messages leave the reserve alone.
	Ordinary Urgency = iota
	// OtherCancel does too. It is a cancel of what the gateway does not hold, or a repeated bulk cancel.
	OtherCancel
	// RepeatedCancel, of an open order, may have those reserved slots that no first cancel needs.
	RepeatedCancel
	// FirstCancel may have all of the reserve.
	FirstCancel
	// sessionMessage may also have the slots that admin keeps.
	sessionMessage
)

// Message is what the throttle needs to know of a request.
type Message struct {
	Type       fix.Type
	Urgency    Urgency
	OpensOrder bool
	Age        time.Duration // of its order, at least
	Places     []Place       // one, or one for each order of a list
}

// Sender is one strategy, as the throttle sees it.
type Sender struct {
	name    string
	index   int
	session *Session
	own     []*Limit
	limits  []*Limit // its own, then its venue's
	eased   *[]Window
}

// Cost is what a message takes from each window that counts it.
type Cost struct {
	Message
	Charges []Charge
	// Class is the same for two messages of a sender that the same limits count.
	Class uint64

	sender *Sender
}

// Charge is what a message takes from one window.
type Charge struct {
	Limit  *Limit
	Window Window
	Slots  int

	toCancel int // what it would cost to cancel the orders that the message opens
}

// Price returns the cost of a message. It appends the charges to room, which may be nil.
func (s *Sender) Price(m Message, room []Charge) Cost {
	cost := Cost{Message: m, Charges: room, sender: s}
	for i, l := range s.limits {
		if weight := l.weightAt(m.Type, m.Age); weight > 0 {
			cost.Class |= 1 << (i % 64)
			cost.charge(l, weight)
		}
	}
	return cost
}

func (c *Cost) charge(l *Limit, weight int) {
	each := Charge{Limit: l, Slots: weight}
	if c.OpensOrder && l.defaultReserve > 0 {
		each.toCancel = l.weight(fix.OrderCancelRequest)
	}
	var at map[Window]int // only a list can charge a window twice
	if len(c.Places) > 1 {
		at = map[Window]int{}
	}
	for _, place := range c.Places {
		each.Window = Window{l.pool, l.key(place)}
		if i, again := at[each.Window]; again {
			c.Charges[i].Slots += each.Slots
			c.Charges[i].toCancel += each.toCancel
			continue
		}
		if at != nil {
			at[each.Window] = len(c.Charges)
		}
		c.Charges = append(c.Charges, each)
	}
}

// IsSplit reports whether the charge is to one of many windows of its limit.
func (ch *Charge) IsSplit() bool { return ch.Limit.By != "" }

// Key returns the symbol or account of the charge's window, if it is split.
func (ch *Charge) Key() string { return ch.Window.key }

// Kept returns how many slots of a window the message must leave free.
func (c *Cost) Kept(ch *Charge) int { return c.kept(ch, ch.Window.get().toCancel) }

// GrowsReserve reports whether the message must also leave room for the cancels of the orders that it opens.
func (c *Cost) GrowsReserve(ch *Charge) bool {
	return ch.toCancel > 0 && ch.Window.get().toCancel.all < ch.Limit.defaultReserve
}

func (c *Cost) kept(ch *Charge, open toCancel) int {
	l := ch.Limit
	switch c.Urgency {
	case Ordinary, OtherCancel:
		return l.Admin + l.reserve(open.all+ch.toCancel)
	case RepeatedCancel:
		return l.Admin + min(l.reserve(open.all), open.untried)
	default:
		return l.adminBesideCancels()
	}
}

// Opens returns the earliest time at which a window can have room for one of the message's charges,
// if so many more slots are to stay free for others.
func (c *Cost) Opens(ch *Charge, forOthers int) time.Duration {
	session := c.sender.session
	w := ch.Window.get()
	at := w.opens(ch.Slots+c.kept(ch, w.toCancel)+forOthers, session, c.Urgency, session.clock.Now())
	if w.pool.remote {
		at = max(at, w.grantOf(c.sender).nextTry(ch.Slots, c.Urgency))
	}
	return at
}

// TooHeavy says why the message can never leave, if it cannot.
func (c *Cost) TooHeavy() (by *Limit, why string) {
	for i := range c.Charges {
		ch := &c.Charges[i]
		if room := ch.Limit.Max - c.kept(ch, toCancel{}); ch.Slots > room {
			return ch.Limit, fmt.Sprintf("it needs %d slots, and limit %s never has more than %d", ch.Slots, ch.Limit.Label(), room)
		}
	}
	return nil, ""
}

// FallsAt returns the next age of its order at which the message costs less, if there is one.
func (c *Cost) FallsAt() (age time.Duration, falls bool) {
	for i := range c.Charges {
		ch := &c.Charges[i]
		for from, weight := range ch.Limit.WeightsByAge[c.Type] {
			if at := time.Duration(from.Duration); at > c.Age && weight < ch.Slots && (!falls || at < age) {
				age = at
				falls = true
			}
		}
	}
	return age, falls
}

// Reweigh lowers the cost of a cancel or replace that is about to leave, whose order has aged while it waited.
func (c *Cost) Reweigh(age time.Duration) {
	if age <= c.Age {
		return
	}
	c.Age = age
	for i := range c.Charges {
		c.Charges[i].Slots = c.Charges[i].Limit.weightAt(c.Type, age)
	}
}

// Take charges the message, which must fit, as it leaves. It returns the message's position: the
// number of entries in the session's history, its own included.
func (c *Cost) Take() (position uint64) {
	s := c.sender.session
	for i := range c.Charges {
		ch := &c.Charges[i]
		if ch.Slots == 0 {
			continue
		}
		w := ch.Window.get()
		w.take(ch.Slots, s.clock.Now())
		if w.pool.countsFromSend {
			w.confirm(ch.Slots, s.clock.Now())
		}
		s.spendGrant(ch, c.sender)
	}
	for _, place := range c.Places {
		s.record(entry{sender: c.sender, msgType: c.Type, place: place, age: c.Age})
	}
	return s.End()
}

// CountOpen tells the throttle by how much the number of the strategy's open orders at a place has
// changed, and that of those for which no cancel has left. The reserves follow from these.
func (s *Sender) CountOpen(place Place, open, untried int) {
	for _, l := range s.limits {
		if !l.hasReserve() {
			continue
		}
		name := Window{l.pool, l.key(place)}
		w := name.get()
		weight := l.weight(fix.OrderCancelRequest)
		w.toCancel.all += open * weight
		w.toCancel.untried += untried * weight
		s.session.reserveRemotely(l, name.key, w.toCancel.all)
		if min(open, untried) < 0 && w.toCancel.untried < l.Reserve+l.defaultReserve {
			*s.eased = append(*s.eased, name)
			for _, g := range w.grants {
				clear(g.retryAt[:])
			}
		}
	}
}

// ReservesByPlace reports whether CountOpen needs to know where the orders are.
func (s *Sender) ReservesByPlace() bool {
	return slices.ContainsFunc(s.limits, func(l *Limit) bool { return l.hasReserve() && l.By != "" })
}

// Split returns as much of a place as the sender's limits are split by.
func (s *Sender) Split(place Place) (split Place) {
	for _, l := range s.limits {
		switch l.By {
		case config.BySymbol:
			split.Symbol = place.Symbol
		case config.ByAccount:
			split.Account = place.Account
		}
	}
	return split
}

// MostHeld returns a bound on the slots of a window that the sender's own limits let it hold at once.
func (c *Cost) MostHeld(ch *Charge) int {
	most := float64(ch.Limit.Max)
	for _, own := range c.sender.own {
		periods := float64(ch.Limit.Period()) / float64(own.Period())
		switch {
		case len(own.Types) > 0 || own.By != "":
		case own.IsBucket():
			most = min(most, float64(own.Max*ch.Limit.heaviest())*(1+periods))
		default:
			most = min(most, float64(own.Max*ch.Limit.heaviest())*math.Ceil(periods))
		}
	}
	return int(most)
}

// Claims returns how many slots of a charge's window are kept for a strategy's share, and for the others'.
type Claims func(*Charge) (own, others int)

func (claims Claims) against(ch *Charge) int {
	if own, others := claims(ch); own < ch.Slots {
		return others
	}
	return 0
}

// Budget returns how many new orders for a place the limits would let go at once, and if none, about
// how long until one. It knows only this gateway's use of a limit that is held elsewhere.
func (s *Sender) Budget(place Place, claims Claims) (orders int, wait time.Duration) {
	now := s.session.clock.Now()
	cost := s.Price(Message{Type: fix.NewOrderSingle, OpensOrder: true, Places: []Place{place}}, nil)
	orders = math.MaxInt
	for i := range cost.Charges {
		ch := &cost.Charges[i]
		l := ch.Limit
		w := ch.Window.get()
		room := w.room(now) - l.Admin - l.Reserve
		fitting := func(room int) int {
			// The default reserve grows with each order, until it is as large as it may be.
			whileGrowing := (room - w.toCancel.all) / (ch.Slots + ch.toCancel)
			onceGrown := (room - l.defaultReserve) / ch.Slots
			return max(whileGrowing, onceGrown, 0)
		}
		own, others := claims(ch)
		orders = min(orders, max(fitting(room-others), min(fitting(room), own/ch.Slots)))
		wait = max(wait, cost.Opens(ch, claims.against(ch))-now)
	}
	return orders, wait
}

// Spare tells a background job how far apart messages like this one keep to one slot in so many, and
// whether one now would leave half of each window free.
func (c *Cost) Spare(oneIn int) (interval time.Duration, halfFree bool) {
	halfFree = true
	for i := range c.Charges {
		ch := &c.Charges[i]
		w := ch.Window.get()
		kept := c.kept(ch, w.toCancel)
		room := ch.Limit.Max - kept
		interval = max(interval, w.pool.span/time.Duration(max(room/ch.Slots, 1))*time.Duration(oneIn))
		halfFree = halfFree && w.room(w.pool.clock.Now())-kept-ch.Slots >= room/2
	}
	return interval, halfFree
}

// Blocks names a limit that will have no room for a new order within a given time, if there is one. Of
// a limit that is split it tells only what holds for all its windows.
func (s *Sender) Blocks(within time.Duration, claims Claims) string {
	cost := s.Price(Message{Type: fix.NewOrderSingle, OpensOrder: true, Places: []Place{{}}}, nil)
	for i := range cost.Charges {
		ch := &cost.Charges[i]
		opens := cost.LikelyOpens(ch, cost.Opens(ch, claims.against(ch)))
		if wait := opens - s.session.clock.Now(); wait > max(within, longestHold+longestHold/10) {
			return fmt.Sprintf("limit %s is full for %v", ch.Limit.Label(), wait.Round(time.Second))
		}
	}
	return ""
}
