package faultsim

import (
	"cmp"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
)

const (
	hostileName = "H"
	// remembered is each strategy's equal share of the gateway's memory of finished orders. A flood is larger
	// than all shares together, and the other strategies stay within theirs.
	remembered  = 150
	mostAllowed = 1000 // by the hostile strategy's risk check
)

// hostileStrategy adds one that does what it can to harm the others. The audit owes it nothing.
var hostileStrategy = part{
	events: []event{
		"floods of orders", "floods of risk rejects", "floods of one refused cancel", "floods of unknown cancels", "floods of mass cancels",
		"floods of status requests", "floods of large messages", "floods of lists", "floods of replaces", "floods of withdrawn orders",
		"floods of resent orders", "hostile absences", "hostile deafness",
	},
	add: func(w *world) {
		if !w.chance(0.25) && !w.alwaysHostile {
			return
		}
		cfg := w.drawStrategy(hostileName, pick(w, w.cfg.Venues...).Name, w.chance(0.5))
		cfg.MaxOrderQty = &config.Decimal{Decimal: decimal.NewFromInt(mostAllowed)}
		cfg.MaxQueue = pick(w, 20, 10_000)
		w.cfg.Strategies = append(w.cfg.Strategies, cfg)
		w.quota = remembered - 20
		w.onOpen.add(func(opts *core.Options) { opts.Remember = cmp.Or(w.remember, remembered*len(w.strategies)) })
		w.after(w.upTo(2*time.Second), func() { hostile{w.strategies[len(w.strategies)-1]}.attack() })
	},
}

type hostile struct{ *strategy }

func (s *strategy) isHostile() bool { return s.name == hostileName }

// attack does one kind of harm after another, until the calm.
func (h hostile) attack() {
	if h.calm {
		return
	}
	pick(h.world,
		func() { h.flood("floods of orders", 200, h.open) },
		func() { h.flood("floods of risk rejects", 800, h.openTooLarge) },
		h.repeatRefusedCancel,
		h.repeatRefusedCancel,
		func() { h.flood("floods of unknown cancels", 200, func() { h.cancelUnknown("") }) },
		func() { h.flood("floods of mass cancels", 200, h.cancelAll) },
		func() { h.flood("floods of status requests", 200, h.askStatus) },
		func() { h.flood("floods of lists", 100, h.openList) },
		func() { h.flood("floods of withdrawn orders", 100, h.openAndCancelAll) },
		func() { h.flood("floods of resent orders", 100, h.resendAndCancel) },
		h.replaceWithoutEnd,
		h.sendLargeMessages,
		h.goAway,
		h.stopReading,
	)()
	h.after(2*time.Second+h.upTo(4*time.Second), h.attack)
}

// flood sends so many requests within a few seconds.
func (h hostile) flood(name event, requests int, send func()) {
	h.note(name)
	gap := (time.Second + h.upTo(3*time.Second)) / time.Duration(requests)
	var next func()
	next = func() {
		if requests == 0 || h.calm {
			return
		}
		requests--
		if h.up {
			send()
		}
		h.after(gap, next)
	}
	next()
}

func (h hostile) openTooLarge() {
	r := neverHeld(h.strategy).opening
	h.submit(r, terms(start(r.msgType).String(fix.ClOrdID, r.id), r.order.symbol, '1', mostAllowed+1))
}

// neverHeld returns an order that the venue does not get.
func neverHeld(s *strategy) *order {
	o := &order{symbol: pick(s.world, symbols...), over: true}
	o.opening = s.newRequest(fix.NewOrderSingle, o)
	o.latest = o.opening
	s.orders = append(s.orders, o)
	return o
}

func (h hostile) repeatRefusedCancel() {
	const neverTrades = 1
	o := h.newOrder(fix.NewOrderSingle)
	o.isStubborn = true
	h.submit(o.opening, start(fix.NewOrderSingle).String(fix.ClOrdID, o.opening.id).String(fix.Symbol, o.symbol).
		Char(fix.Side, '1').Int(fix.OrderQty, 10).Char(fix.OrdType, '2').Int(fix.Price, neverTrades))
	h.after(500*ms, func() { h.flood("floods of one refused cancel", 200, func() { h.amend(fix.OrderCancelRequest, o) }) })
}

// openAndCancelAll tries to earn priority for mass cancels with orders that never leave.
func (h hostile) openAndCancelAll() {
	h.open()
	h.cancelAll()
}

// resendAndCancel tries to get first cancels for orders that only it claims to have sent before.
func (h hostile) resendAndCancel() {
	o := h.newOrder(fix.NewOrderSingle)
	bare := terms(start(fix.NewOrderSingle).String(fix.ClOrdID, o.opening.id), o.symbol, '1', 10)
	h.submit(o.opening, withHeader(bare, fix.Builder(nil).Char(fix.PossResend, 'Y')))
	h.amend(fix.OrderCancelRequest, o)
}

func (h hostile) replaceWithoutEnd() {
	h.open()
	o := h.orders[len(h.orders)-1]
	h.flood("floods of replaces", 200, func() { h.amend(fix.OrderReplaceRequest, o) })
}

func (h hostile) cancelUnknown(text string) {
	r := h.newRequest(fix.OrderCancelRequest, neverHeld(h.strategy))
	r.previous = r.order.opening
	r.order.isMadeUp = true
	b := terms(start(r.msgType).String(fix.ClOrdID, r.id).String(fix.OrigClOrdID, r.previous.id), r.order.symbol, '1', 10)
	h.submit(r, b.String(fix.Text, "."+text))
}

func (h hostile) askStatus() {
	if len(h.orders) == 0 {
		h.open()
	}
	o := h.orders[len(h.orders)-1]
	h.post(start(fix.OrderStatusRequest).String(fix.ClOrdID, o.latest.id).String(fix.Symbol, o.symbol).Char(fix.Side, '1').String(fix.Text, "."))
}

func (h hostile) sendLargeMessages() {
	text := strings.Repeat("x", 256<<10)
	h.flood("floods of large messages", 6, func() { h.cancelUnknown(text) })
}

// goAway leaves orders behind, whose reports must wait.
func (h hostile) goAway() {
	h.note("hostile absences")
	for range 20 {
		h.open()
	}
	h.after(200*ms, func() { h.leave(h.upTo(15 * time.Second)) })
}

func (h hostile) stopReading() {
	if h.wire != nil {
		h.wire.stopReading(h.endpoint, h.upTo(15*time.Second))
		h.flood("hostile deafness", 200, h.openTooLarge)
	}
}
