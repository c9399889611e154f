package faultsim

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// strategy trades at random. It resends by number when asked, and after a reset it sends what is
// unanswered again with PossResend(97).
type strategy struct {
	peer
	index     int
	cfg       config.Strategy
	venue     *venue
	orders    []*order
	delivered map[string]bool // by ExecID
	made      int
	resetNext bool
	awayUntil time.Duration
}

func newStrategy(w *world, index int) *strategy {
	s := &strategy{index: index, cfg: w.cfg.Strategies[index], delivered: map[string]bool{}}
	s.venue = w.venues[slices.IndexFunc(w.venues, func(v *venue) bool { return v.name == s.cfg.Venue })]
	s.peer = newPeer(w.newEndpoint(s.cfg.Name, s))
	s.handled()
	w.every(pick(w, 400*ms, 2*time.Second), func() {
		for n := pick(w, 1, 1, 2, 3, 15); n > 0 && s.tradesOn() && (s.up || w.chance(0.1)); n-- {
			s.act()
		}
	})
	return s
}

func (s *strategy) tradesOn() bool {
	return !s.calm && !s.isHostile() && (s.quota == 0 || s.made < s.quota)
}

// handled dials again once the connection is gone.
func (s *strategy) handled() {
	if s.wire != nil {
		return
	}
	s.after(max(s.upTo(time.Second), s.awayUntil-s.now), func() {
		if s.wire != nil {
			return
		}
		resets := s.resetNext
		s.resetNext = false
		if resets {
			s.note("resets")
			s.reset(s.epoch + 1)
		}
		s.connect(s.endpoint, s.gateway.strategyLegs[s.index].endpoint)
		if resets && !s.isHostile() {
			s.repeatUnanswered()
		}
	})
}

func (s *strategy) leave(d time.Duration) {
	s.awayUntil = s.now + d
	s.wire.cut()
}

func (s *strategy) repeatUnanswered() {
	earlier := s.requests
	if s.chance(0.5) {
		s.open()
	}
	for _, r := range earlier {
		if r.owner == s && !r.answered && r.message != nil {
			s.post(withHeader(r.message, fix.Builder(nil).Char(fix.PossResend, 'Y')))
		}
	}
}

func (s *strategy) newRequest(t fix.Type, o *order) *request {
	s.made++
	r := &request{owner: s, order: o, id: strings.ToLower(s.cfg.Name) + strconv.Itoa(s.made), msgType: t}
	s.requests = append(s.requests, r)
	s.byID[r.id] = r
	s.counts["requests"]++
	return r
}

func (s *strategy) newOrder(t fix.Type) *order {
	o := &order{symbol: pick(s.world, symbols...)}
	o.opening = s.newRequest(t, o)
	o.latest = o.opening
	s.orders = append(s.orders, o)
	return o
}

func (s *strategy) submit(r *request, message []byte) {
	r.message = message
	s.post(message)
}

func (s *strategy) open() {
	o := s.newOrder(fix.NewOrderSingle)
	s.submit(o.opening, terms(start(fix.NewOrderSingle).String(fix.ClOrdID, o.opening.id), o.symbol, '1', 10))
}

func (s *strategy) openList() {
	first, second := s.newOrder(fix.NewOrderList), s.newOrder(fix.NewOrderList)
	b := start(fix.NewOrderList).String(fix.ListID, "L"+first.opening.id).Int(fix.NoOrders, 2)
	for _, o := range []*order{first, second} {
		b = terms(b.String(fix.ClOrdID, o.opening.id), o.symbol, '1', 10)
	}
	s.submit(first.opening, b)
}

func (s *strategy) act() {
	live := slices.DeleteFunc(slices.Clone(s.orders[max(len(s.orders)-8, 0):]), func(o *order) bool { return o.over })
	switch roll := s.IntN(100); {
	case roll < 4:
		s.openList()
	case roll < 5 && s.world.cfg.Venues[0].BeginString != fix.FIX42:
		s.cancelAll()
	case roll < 50 || len(live) == 0:
		s.open()
	default:
		s.amend(pick(s.world, fix.OrderCancelRequest, fix.OrderReplaceRequest), pick(s.world, live...))
	}
}

func (s *strategy) cancelAll() {
	r := s.newRequest(fix.OrderMassCancelRequest, new(order))
	s.submit(r, start(r.msgType).String(fix.ClOrdID, r.id).Char(fix.MassCancelRequestType, '7'))
}

// amend cancels or replaces an order.
func (s *strategy) amend(t fix.Type, o *order) {
	r := s.newRequest(t, o)
	r.previous = o.latest
	s.submit(r, terms(start(t).String(fix.ClOrdID, r.id).String(fix.OrigClOrdID, o.latest.id), o.symbol, '1', 10+s.made))
	if t == fix.OrderReplaceRequest {
		o.latest = r
	}
}

// causeOf returns why the gateway has refused a request, if the text of a report says that.
func causeOf(m *fix.Message) status.Cause {
	cause, _, _ := strings.Cut(string(m.Get(fix.Text)), ":")
	return status.Cause(cause)
}

func (s *strategy) received(m *fix.Message) {
	if m.Type().IsSession() {
		return
	}
	about := s.named(m)
	if about == nil {
		return
	}
	if about.owner != s {
		s.fail(misdelivered, m.String())
	}
	if s.isHostile() {
		return
	}
	o := about.order
	r := s.request(m.Get(fix.ClOrdID))
	text := string(m.Get(fix.Text))
	s.delivered[string(m.Get(fix.ExecID))] = true
	if causeOf(m) == status.NotReceived {
		s.counts["rejects of missed requests"]++
	}
	byGateway := slices.Contains(status.Causes, causeOf(m))
	switch m.Type() {
	case fix.ExecutionReport:
		if m.Char(fix.OrdStatus) != '8' || r == o.opening {
			o.opening.answered = true
			o.over = o.over || isOver(m)
		}
		if r == o.opening && m.Char(fix.OrdStatus) == '8' || text == "cancelled while queued" {
			o.opening.denied = m.String()
		}
	case fix.OrderCancelReject:
		if byGateway {
			r.denied = m.String()
		} else if isOver(m) && m.Is(fix.OrigClOrdID, o.latest.id) || strings.IndexByte("24", m.Char(fix.OrdStatus)) >= 0 {
			o.over = true
		}
		for _, cancel := range s.requests { // the gateway's own cancel stands in for one in doubt
			if r == nil && cancel.msgType == fix.OrderCancelRequest && cancel.previous == about {
				cancel.answered = true
			}
		}
		if o.latest == r {
			o.latest = r.previous
		}
	case fix.BusinessMessageReject:
		r = about
		if r.msgType != fix.OrderMassCancelRequest {
			s.fail(falseReject, m.String())
		}
	default:
	}
	if r != nil {
		r.answered = true
	}
}
