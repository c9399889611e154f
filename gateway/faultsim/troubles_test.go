package faultsim

import (
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim"
)

const limitExceeded = "8" // BusinessRejectReason(380)

// troubles are the times until which a venue misbehaves in each way.
type troubles struct {
	throttlesUntil, refusesLogonsUntil, acksLateUntil time.Duration

	holdsAck bool
	heldAck  []byte
}

var venueFaults = part{
	events: []event{"throttles by code", "throttles by text", "refused logons", "venues that stop reading", "late acknowledgements"},
	add: func(w *world) {
		w.addFault("throttle", func() { pick(w, w.venues...).throttlesUntil = w.now + w.upTo(pick(w, 300*ms, 4*time.Second)) })
		w.addFault("late acknowledgements", func() { pick(w, w.venues...).acksLateUntil = w.now + w.upTo(2*time.Second) })
		w.addFault("logons refused", func() {
			v := pick(w, w.venues...)
			v.refusesLogonsUntil = w.now + w.upTo(pick(w, 3*time.Second, 15*time.Second))
			v.wire.cut()
		})
		w.addFault("venue stops reading", func() {
			if v := pick(w, w.venues...); v.wire != nil {
				w.note("venues that stop reading")
				v.wire.stopReading(v.endpoint, time.Second+w.upTo(8*time.Second))
			}
		})
	},
}

func (v *venue) takesLogon() bool {
	if v.now < v.refusesLogonsUntil {
		v.note("refused logons")
	}
	return v.now >= v.refusesLogonsUntil
}

// throttle refuses a request that is within the limits, as when someone else uses the account.
func (v *venue) throttle(m *fix.Message, seq int) {
	if v.chance(0.5) {
		v.counts["throttles by code"]++
		v.post(refusalOf(fix.BusinessMessageReject, m, seq).String(fix.BusinessRejectReason, limitExceeded))
		return
	}
	v.counts["throttles by text"]++
	switch m.Type() {
	case fix.NewOrderSingle:
		v.post(start(fix.ExecutionReport).Bytes(fix.ClOrdID, m.Get(fix.ClOrdID)).
			Char(fix.ExecType, '8').Char(fix.OrdStatus, '8').String(fix.Text, sim.ThrottleText))
	case fix.OrderCancelRequest, fix.OrderReplaceRequest:
		v.refuseChange(m, sim.ThrottleText)
	default:
		v.post(refusalOf(fix.Reject, m, seq).String(fix.Text, sim.ThrottleText))
	}
}

func isThrottle(m *fix.Message) bool {
	return m.Is(fix.Text, sim.ThrottleText) || m.Is(fix.BusinessRejectReason, limitExceeded)
}

func refusalOf(by fix.Type, m *fix.Message, seq int) fix.Builder {
	return start(by).Int(fix.RefSeqNum, seq).String(fix.RefMsgType, string(m.Type()))
}

// refuseChange refuses a cancel or a replace, and says nothing new of the order.
func (v *venue) refuseChange(m *fix.Message, text string) {
	const brokerOption = 2
	v.post(start(fix.OrderCancelReject).Bytes(fix.ClOrdID, m.Get(fix.ClOrdID)).Bytes(fix.OrigClOrdID, m.Get(fix.OrigClOrdID)).
		Char(fix.OrdStatus, '0').Int(fix.CxlRejReason, brokerOption).String(fix.Text, text))
}

// fillBeforeAck takes an order, fills it in part or whole, and only then acknowledges it.
func (v *venue) fillBeforeAck(m *fix.Message, seq int) {
	const all = 1_000_000
	symbol := string(m.Get(fix.Symbol))
	v.sell(symbol, all) // so that the next trade meets this order
	v.holdsAck = true
	v.session.Receive(m, seq, v.now)
	v.holdsAck = false
	v.sell(symbol, 1+v.IntN(15))
	if v.heldAck != nil {
		v.note("late acknowledgements")
		v.post(v.heldAck)
		v.heldAck = nil
	}
}
