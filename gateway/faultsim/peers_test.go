package faultsim

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/sim"
)

var symbols = []string{"X", "Y"}

// venue is the simulated venue behind a FIX session.
type venue struct {
	peer
	session   *sim.Session
	meter     *sim.Meter
	forgetful bool // gap-fills its reports
}

func newVenue(w *world) *venue {
	v := &venue{forgetful: w.chance(0.15)}
	v.peer = peer{w.newEndpoint("venue", v), map[[2]int][]byte{}}
	v.closedRange = w.chance(0.3)
	exchange, cfg := sim.NewVenue(), w.cfg.Venues[0]
	v.session = exchange.Open(sim.Rules{Version: cfg.BeginString}, v.report)
	v.meter = exchange.Meter(sim.Throttle{Limits: cfg.Limits})

	// Someone else trades too, whether the gateway is there or not.
	market, n := exchange.Open(sim.Rules{Version: cfg.BeginString}, func([]byte) {}), 0
	w.every(time.Second, func() {
		if n++; !w.calm {
			market.Receive(parse(terms(start(fix.NewOrderSingle).Int(fix.ClOrdID, n), pick(w, symbols...), '2', 1+w.IntN(25)).
				Char(fix.TimeInForce, '3')), n, w.now)
		}
	})
	return v
}

func terms(b fix.Builder, symbol string, side byte, quantity int) fix.Builder {
	return b.String(fix.Symbol, symbol).Char(fix.Side, side).Int(fix.OrderQty, quantity).Char(fix.OrdType, '2').Int(fix.Price, 10)
}

func (v *venue) arrived(m *fix.Message) {
	if v.meter.Count(m, v.now) != sim.Accepted && !v.mayPassAssumedUse(m) {
		v.fail(breach, m.String())
	}
	for _, r := range v.requestsIn(m) {
		switch m.Type() {
		case fix.OrderStatusRequest, fix.OrderMassCancelRequest: // harmless twice
		case fix.OrderCancelRequest: // goes again if the venue set it aside behind a gap, or a crash wiped it out
			if r.processed && !r.wasWipedOut {
				v.fail(sentTwice, r.id)
			}
		default:
			if r.arrivals++; r.arrivals > 1 {
				v.fail(sentTwice, r.id)
			}
		}
	}
}

// mayPassAssumedUse reports whether m is a cancel or a session message, at a time when a window may still
// hold messages that a power cut has made the gateway forget.
func (v *venue) mayPassAssumedUse(m *fix.Message) bool {
	isCancel := m.Type() == fix.OrderCancelRequest || m.Type() == fix.OrderMassCancelRequest
	return (isCancel || m.Type().IsSession()) && v.now < v.forgottenUntil
}

func (v *venue) received(m *fix.Message) {
	if m.Type() == fix.OrderStatusRequest {
		v.counts["status requests"]++
	}
	if seq, _ := m.Int(fix.MsgSeqNum); m.Type() == fix.OrderStatusRequest && !v.calm && v.chance(0.1) {
		v.post(start(fix.Reject).Int(fix.RefSeqNum, seq).String(fix.Text, "busy"))
	} else if !m.Type().IsSession() {
		v.session.Receive(m, seq, v.now)
		for _, r := range v.requestsIn(m) {
			r.processed = r.processed || m.Type() != fix.OrderStatusRequest
		}
	}
}

func (v *venue) report(bare []byte) {
	m, seq := parse(bare), v.post(bare)
	r := v.named(m)
	if r == nil || m.Type() != fix.ExecutionReport || m.Char(fix.OrdStatus) == '8' {
		return
	}
	if own := v.request(m.Get(fix.ClOrdID)); own != nil {
		own.accepted = true
	}
	r.order.rests = !isOver(m)
	v.reports = append(v.reports, &report{order: r.order, execID: string(m.Get(fix.ExecID)), epoch: v.epoch, seq: seq, isFill: m.Get(fix.LastQty) != nil})
}

func (v *venue) stored(seq int) []byte {
	if !v.forgetful {
		return v.peer.stored(seq)
	}
	v.dropped[[2]int{v.epoch, seq}] = true
	return nil
}

// dropFrom notes that a reset has cost the reports from a number on.
func (v *venue) dropFrom(epoch, seq int) { v.droppedFrom[epoch] = seq }

func isOver(m *fix.Message) bool { return strings.IndexByte("248", m.Char(fix.OrdStatus)) >= 0 }

// strategy trades at random. It resends by number when asked, and after a reset it sends what is
// unanswered again with PossResend(97).
type strategy struct {
	peer
	index     int
	cfg       config.Strategy
	orders    []*order
	made      int
	resetNext bool
}

func newStrategy(w *world, index int) *strategy {
	s := &strategy{index: index, cfg: w.cfg.Strategies[index]}
	s.peer = peer{w.newEndpoint(s.cfg.Name, s), map[[2]int][]byte{}}
	s.handled()
	w.every(pick(w, 400*ms, 2*time.Second), func() {
		for n := pick(w, 1, 1, 2, 3, 15); n > 0 && !w.calm && (s.up || w.chance(0.1)); n-- {
			s.act()
		}
	})
	return s
}

// handled dials again once the connection is gone.
func (s *strategy) handled() {
	if s.wire != nil {
		return
	}
	s.after(s.upTo(time.Second), func() {
		if s.wire != nil {
			return
		}
		resets := s.resetNext
		if s.resetNext = false; resets {
			s.note("resets")
			s.reset(s.epoch + 1)
		}
		s.connect(s.endpoint, s.gateway.legs[s.index].endpoint)
		if resets {
			s.repeatUnanswered()
		}
	})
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
	s.requests, s.byID[r.id] = append(s.requests, r), r
	s.counts["requests"]++
	return r
}

func (s *strategy) newOrder(t fix.Type) *order {
	o := &order{symbol: pick(s.world, symbols...)}
	o.opening = s.newRequest(t, o)
	o.latest, s.orders = o.opening, append(s.orders, o)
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

func (s *strategy) act() {
	live := slices.DeleteFunc(slices.Clone(s.orders[max(len(s.orders)-8, 0):]), func(o *order) bool { return o.over })
	switch roll := s.IntN(100); {
	case roll < 4:
		first, second := s.newOrder(fix.NewOrderList), s.newOrder(fix.NewOrderList)
		b := start(fix.NewOrderList).String(fix.ListID, "L"+first.opening.id).Int(fix.NoOrders, 2)
		for _, o := range []*order{first, second} {
			b = terms(b.String(fix.ClOrdID, o.opening.id), o.symbol, '1', 10)
		}
		s.submit(first.opening, b)
	case roll < 5 && s.world.cfg.Venues[0].BeginString != fix.FIX42:
		r := s.newRequest(fix.OrderMassCancelRequest, new(order))
		s.submit(r, start(r.msgType).String(fix.ClOrdID, r.id).Char(fix.MassCancelRequestType, '7'))
	case roll < 50 || len(live) == 0:
		s.open()
	default:
		o := pick(s.world, live...)
		r := s.newRequest(pick(s.world, fix.OrderCancelRequest, fix.OrderReplaceRequest), o)
		s.submit(r, terms(start(r.msgType).String(fix.ClOrdID, r.id).String(fix.OrigClOrdID, o.latest.id), o.symbol, '1', 10+s.made))
		if r.previous = o.latest; r.msgType == fix.OrderReplaceRequest {
			o.latest = r
		}
	}
}

func (s *strategy) received(m *fix.Message) {
	if m.Type().IsSession() {
		return
	}
	about, text := s.named(m), string(m.Get(fix.Text))
	if about == nil {
		return
	}
	if about.owner != s {
		s.fail(misdelivered, m.String())
	}
	o, r := about.order, s.request(m.Get(fix.ClOrdID))
	s.delivered[string(m.Get(fix.ExecID))] = true
	cause, _, _ := strings.Cut(text, ":")
	if cause == string(status.NotReceived) {
		s.counts["rejects of missed requests"]++
	}
	byGateway := slices.Contains(status.Causes, status.Cause(cause))
	switch m.Type() {
	case fix.ExecutionReport:
		if m.Char(fix.OrdStatus) != '8' || r == o.opening {
			o.opening.answered, o.over = true, o.over || isOver(m)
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
		if r = about; r.msgType != fix.OrderMassCancelRequest {
			s.fail(falseReject, m.String())
		}
	default:
	}
	if r != nil {
		r.answered = true
	}
}
