package faultsim

import (
	"fmt"

	"github.com/sluice/sluice/fix"
)

const (
	reserveSpent  finding = "reserve spent"
	uncancellable finding = "no room to cancel every order"
)

// reserveChecker sees that only first cancels use the slots that first cancels need.
var reserveChecker = part{
	events: []event{"orders up to the reserve", "daily limits used up"},
	add: func(w *world) {
		w.onSending.add(w.checkReserve)
		w.onCalm.add((*world).checkAllCanBeCancelled)
	},
}

// mayBeFirstCancel reports whether a message that is about to leave may have priority.
func (m *message) mayBeFirstCancel() bool {
	if m.Type() == fix.OrderCancelRequest && m.request != nil {
		o := m.request.order
		return (o.opening.known || o.opening.wasWipedOut) && !o.isSurelyTried()
	}
	return m.isCancel()
}

func (w *world) checkReserve(m *message) {
	if m.Type().IsSession() || m.mayBeFirstCancel() {
		return
	}
	for _, r := range w.rules {
		symbol := m.symbols[0]
		slots := r.slots(m, symbol)
		if slots == 0 || r.Reserve == 0 && !r.hasDefaultReserve() || len(w.messages)*heaviest < r.Max/4 {
			continue
		}
		kept := r.reserve(r.orders(symbol, (*order).isSurelyOpen))
		lapses := afterSending
		if m.isCancel() {
			lapses = unlessMissed
			kept = min(kept, r.orders(symbol, (*order).isSurelyUntried))
		}
		switch left := r.free(symbol, lapses) - slots - r.Admin; {
		case left < kept:
			w.fail(reserveSpent, fmt.Sprintf("%v leaves %d under %v, where cancels need %d", m, left, r, kept))
		case left == kept:
			w.counts["orders up to the reserve"]++
		}
	}
}

// checkAllCanBeCancelled looks at the daily limits with the default reserve that have held from the start.
// Each must have room for the first cancel of every open order, less the cancels that a fault has cost.
func (w *world) checkAllCanBeCancelled() {
	for _, r := range w.rules {
		if w.wasReloaded || r.per() != day || !r.hasDefaultReserve() {
			continue
		}
		wasted := 0
		for _, m := range w.messages {
			isSure := m.Type() == fix.OrderCancelRequest && m.isAnswered && m.request != nil &&
				m.request.order.opening.accepted && !m.request.order.wasWipedOut
			if m.isCancel() && !isSure {
				wasted += r.slots(m, "")
			}
		}
		open, free := r.orders("", (*order).isSurelyUntried), r.free("", afterProof)
		switch {
		case free+wasted < open:
			w.fail(uncancellable, fmt.Sprintf("%v has %d slots for %d orders", r, free, open))
		case free <= open+1:
			w.counts["daily limits used up"]++
		}
	}
}
