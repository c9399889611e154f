package pacer

import (
	"bytes"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// round sends what fits to the venues that are due, and then rejects what may not wait.
func (p *Pacer) round(isDue func(*venue) bool) {
	p.pass++
	p.active = p.active[:0]
	for _, v := range p.venues {
		if isDue(v) {
			v.prepare()
			p.active = append(p.active, v)
		}
	}
	for r := p.nextToSend(); r != nil; r = p.nextToSend() {
		r.order.owner.venue.send(r)
	}
	for _, v := range p.active {
		v.stirred = false
	}
	for _, v := range p.active {
		v.conclude()
	}
}

// prepare opens a venue's part of a round.
func (v *venue) prepare() {
	now := v.p.now
	v.expire(now - 1) // a request may still leave at the instant of its deadline
	v.watchLeases()
	v.watchDeadlock()
	if v.sessionSlotAt <= now {
		v.releaseSession() // the driver did not offer it again, so its connection is gone
	}
	if v.slotAt <= now {
		v.stirred = true
	}
	if v.stirred {
		v.slotAt = never
	}
}

// nextToSend returns the first request in line that fits, just weighed. The strategies of all venues
// stand in one line, since venues may draw on one window.
func (p *Pacer) nextToSend() *request {
	for rank := range ranks {
		p.line = p.line[:0]
		for _, v := range p.active {
			if len(v.turns[rank]) > 0 && v.stirred && v.state() == status.Up {
				for _, s := range v.turns[rank] {
					s.lineUp(rank)
				}
			}
		}
		for len(p.line) > 0 {
			r := p.line.pop().item
			s := r.order.owner
			if r.followsQueued() {
				r.lane.leave(r) // steps aside, so that other orders go on
			} else if s.venue.fits(r) {
				return r
			}
			s.lineUp(rank)
		}
	}
	return nil
}

func (s *strategy) lineUp(rank int) {
	if r := s.next(rank); r != nil {
		s.venue.p.line.push(r.place(), r)
	}
}

// place returns where r stands in line. Each send puts a strategy at the end, but its oldest
// request keeps its place, or it would lose every contest for a window that the others do not use.
func (r *request) place() int64 {
	s := r.order.owner
	if r.isOldest() {
		return s.oldestPlace
	}
	return s.places[rank(r.urgent)]
}

// isOldest reports whether no order of r's strategy has waited longer. Among one strategy's
// requests, places thus follow the order of arrival.
func (r *request) isOldest() bool {
	first := r.order.owner.aging.first
	return !r.urgent && first != nil && r.number <= first.number
}

// stepBack puts the strategy at the end of r's line, as it starts to wait with r or sends it.
func (s *strategy) stepBack(r *request) {
	p := s.venue.p
	p.turn++
	s.places[rank(r.urgent)] = p.turn
	if r.isOldest() {
		s.oldestPlace = p.turn
	}
}

// send charges r to the windows that it was just weighed against, and hands it to the venue.
func (v *venue) send(r *request) {
	p, s := v.p, r.order.owner
	for _, w := range p.charged {
		w.take(w.need, p.now)
		if w.limit.pool.remote {
			w.credit -= w.need
		}
	}
	s.stepBack(r)
	s.dequeue(r)
	seq := p.out.Send(v.index, r.outgoing())
	r.decide(Sent)
	v.sent++
	for m := r; m != nil; m = m.sibling {
		v.record(entry{owner: s, msgType: r.msgType, terms: m.order.terms})
	}
	v.launch(r, seq)
}

// outgoing returns the bytes to send, with the ID that the venue knows the order by.
func (r *request) outgoing() []byte {
	if r.made {
		return r.compose()
	}
	o := r.order
	v := o.owner.venue
	if r.origID == o.id || !v.p.names.find(v, fix.ClOrdID, r.origID).has(unsent) {
		return r.message
	}
	naming := fix.OrigClOrdID
	if r.kind == inquires {
		naming = fix.ClOrdID
	}
	r.origID = o.latestID()
	r.message = bytes.Clone(rewrite(v.p.buf[:0], r.message, func(b fix.Builder, tag fix.Tag, value []byte) fix.Builder {
		if tag == naming {
			return b.String(tag, r.origID)
		}
		return b.Bytes(tag, value)
	}))
	return r.message
}

func rewrite(b fix.Builder, message []byte, field func(fix.Builder, fix.Tag, []byte) fix.Builder) fix.Builder {
	for tag, value := range fix.Fields(message) {
		b = field(b, tag, value)
	}
	return b
}

// conclude closes a venue's part of a round, and works out when it next needs one.
func (v *venue) conclude() {
	now := v.p.now
	v.askRemote()
	v.expire(now)
	v.turnAwayFresh()
	if v.state() != status.Up {
		v.stopSaving()
	}
	v.wake = min(v.slotAt, v.probeIfDue(), v.sweepOn(), v.leaseDeadline(), v.deadlockDeadline(), v.sessionSlotAt)
	if v.pausedUntil > now {
		v.slotAt, v.wake = v.pausedUntil, min(v.wake, v.pausedUntil)
	}
	for _, s := range v.turns[rank(false)] {
		v.wake = min(v.wake, s.deadline())
	}
	v.touched = v.stirred
}
