package faultsim

import (
	"bytes"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim"
)

var symbols = []string{"X", "Y"}

// venue is one session of the simulated exchange, behind a FIX engine.
type venue struct {
	peer
	link
	troubles
	index     int
	session   *sim.Session
	market    *sim.Session // someone else, who trades whether the gateway is there or not
	trades    int
	forgetful bool // gap-fills its reports
	resetNext bool // the gateway's next Logon resets the numbers

	sent   []*message          // its part of the ledger
	sentAs map[string]*message // the first with each ClOrdID or TestReqID
	proved int                 // how many of sent
	// loggedOnAt is how many messages the ledger held at the last logon.
	loggedOnAt int

	reports     []report
	gapFilled   map[place]bool
	droppedFrom map[int]int // the first report of an epoch that a reset cut off
}

// report is an ExecutionReport that the venue made.
type report struct {
	place
	order  *order
	execID string
	isFill bool
	isNews bool // not an answer to a status request, nor an acknowledgement that a fill has overtaken
}

// delivery is a venue's message, as its session passes it to the core.
type delivery struct {
	*fix.Message
	venue *venue
}

func newVenue(w *world, index int) *venue {
	cfg := w.cfg.Venues[index]
	v := &venue{
		index: index, forgetful: w.chance(0.15),
		sentAs: map[string]*message{}, gapFilled: map[place]bool{}, droppedFrom: map[int]int{},
	}
	v.peer = newPeer(w.newEndpoint(cfg.Name, v))
	v.closedRange = w.chance(0.3)
	v.session = w.exchange.Open(sim.Rules{Version: cfg.BeginString}, v.report)
	v.market = w.exchange.Open(sim.Rules{Version: cfg.BeginString}, func([]byte) {})
	w.every(time.Second, func() {
		if !w.calm {
			v.sell(pick(w, symbols...), 1+w.IntN(25))
		}
	})
	return v
}

// sell trades against the strategies' oldest orders.
func (v *venue) sell(symbol string, quantity int) {
	const immediateOrCancel = '3'
	v.trades++
	order := terms(start(fix.NewOrderSingle).Int(fix.ClOrdID, v.trades), symbol, '2', quantity)
	v.market.Receive(parse(order.Char(fix.TimeInForce, immediateOrCancel)), v.trades, v.now)
}

func terms(b fix.Builder, symbol string, side byte, quantity int) fix.Builder {
	return b.String(fix.Symbol, symbol).Char(fix.Side, side).Int(fix.OrderQty, quantity).Char(fix.OrdType, '2').Int(fix.Price, 10)
}

func (v *venue) entryOf(m *fix.Message) *message {
	number, err := strconv.Atoi(string(fix.Find(m.Bytes(), ledgerTag)))
	must(err)
	return v.messages[number]
}

func (v *venue) arrived(m *fix.Message) {
	entry := v.entryOf(m)
	entry.arrivedAt = v.now
	v.onArrival.fire(entry)
	for _, r := range v.requestsIn(m) {
		switch t := m.Type(); {
		case r.owner.isHostile(): // the gateway may have forgotten its IDs
		case t == fix.OrderStatusRequest, t == fix.OrderMassCancelRequest: // harmless twice
		case t == fix.OrderCancelRequest: // goes again if the venue set it aside behind a gap, or a crash wiped it out
			if r.processed && !r.wasWipedOut {
				v.fail(sentTwice, r.id)
			}
		default:
			r.arrivals++
			if r.arrivals > 1 {
				v.fail(sentTwice, r.id)
			}
		}
	}
}

func (v *venue) received(m *fix.Message) {
	seq, _ := m.Int(fix.MsgSeqNum)
	v.entryOf(m).wasTaken = true
	isQuestion := m.Type() == fix.OrderStatusRequest
	if isQuestion {
		v.counts["status requests"]++
	}
	switch {
	case m.Type().IsSession():
		return
	case isQuestion && !v.calm && v.chance(0.1):
		v.post(start(fix.Reject).Int(fix.RefSeqNum, seq).String(fix.Text, "busy"))
	case v.now < v.throttlesUntil:
		v.throttle(m, seq)
	case m.Type() == fix.OrderCancelRequest && !v.calm && v.named(m) != nil && v.named(m).order.isStubborn:
		v.refuseChange(m, "not now")
	case v.now < v.acksLateUntil && m.Type() == fix.NewOrderSingle:
		v.fillBeforeAck(m, seq)
	default:
		v.session.Receive(m, seq, v.now)
	}
	for _, r := range v.requestsIn(m) {
		r.processed = r.processed || !isQuestion
	}
}

func (v *venue) report(bare []byte) {
	m := parse(bare)
	seq := v.nextOut
	if v.holdsAck && m.Char(fix.OrdStatus) == '0' {
		v.heldAck = bytes.Clone(bare)
		seq++ // after the fill
	} else {
		v.post(bare)
	}
	r := v.named(m)
	if r == nil || m.Type() != fix.ExecutionReport || m.Char(fix.OrdStatus) == '8' {
		return
	}
	if own := v.request(m.Get(fix.ClOrdID)); own != nil {
		own.accepted = true
	}
	r.order.rests = !isOver(m)
	isStatus := m.Char(fix.ExecType) == 'I' || m.Char(fix.ExecTransType) == '3'
	v.reports = append(v.reports, report{
		place: place{v.epoch, seq}, order: r.order, execID: string(m.Get(fix.ExecID)),
		isFill: m.Get(fix.LastQty) != nil, isNews: !isStatus && !v.holdsAck,
	})
}

func (v *venue) stored(seq int) []byte {
	if !v.forgetful {
		return v.peer.stored(seq)
	}
	v.gapFilled[place{v.epoch, seq}] = true
	return nil
}

// hasDropped reports whether a gap fill or a reset may have cost a report.
func (v *venue) hasDropped(p place) bool {
	from, wasReset := v.droppedFrom[p.epoch]
	return v.gapFilled[p] || wasReset && p.seq >= from
}

func isOver(m *fix.Message) bool { return strings.IndexByte("248", m.Char(fix.OrdStatus)) >= 0 }
