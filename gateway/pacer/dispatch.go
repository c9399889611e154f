package pacer

import (
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// prepare opens a venue's part of a Pump.
func (v *venue) prepare() {
	now := v.p.now
	v.expire(now - 1) // a request may still leave at the instant of its deadline
	v.watchLeases()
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

// sendNext sends the one request whose turn it is, and reports whether there was any.
func (v *venue) sendNext() bool {
	if !v.stirred || v.state() != status.Up {
		return false
	}
	for rank, turns := range v.turns {
		for i, s := range turns {
			for r := s.next(rank); r != nil; r = s.next(rank) {
				if r.followsQueued() {
					r.lane.leave(r) // steps aside, so that other orders go on
				} else if v.fits(r) {
					copy(turns[i:], turns[i+1:])
					turns[len(turns)-1] = s
					v.send(r)
					return true
				}
			}
		}
	}
	v.stirred = false
	return false
}

// weigh sets need on each window that counts r, and returns them. They are valid until the next call.
func (p *Pacer) weigh(r *request, limits []*limit) []*window {
	for _, w := range p.charged {
		w.need = 0
	}
	p.charged = p.charged[:0]
	for _, l := range limits {
		weight := l.weight(r.msgType)
		for m := r; m != nil && weight > 0; m = m.sibling {
			w := l.pool.window(l.key(m.order.terms), p.now)
			if w.need == 0 {
				p.charged = append(p.charged, w)
			}
			w.need, w.limit = w.need+weight, l
		}
	}
	return p.charged
}

// blocker returns the window that will be the last to have room for r, and when. It returns nil if
// all have room now.
func (p *Pacer) blocker(r *request) (last *window, at time.Duration) {
	at = p.now
	for _, w := range p.weigh(r, r.class.limits) {
		need := w.need + w.limit.keep(r.urgent)
		if w.saver != nil && w.saver.outranks(r) {
			need += w.saved
		}
		opens := w.opens(need, w.limit.pool.span, p.now)
		if w.credit < w.need {
			opens = max(opens, w.retryAt[rank(r.urgent)])
		}
		if opens > at {
			last, at = w, opens
		}
	}
	return last, at
}

// outranks reports whether other must leave alone the slots that r is saving up.
func (r *request) outranks(other *request) bool {
	if r.urgent != other.urgent {
		return r.urgent
	}
	return r != other && (len(other.saving) == 0 || r.number < other.number)
}

// fits reports whether r can leave now. If not, it sets r's lane or class aside until it may.
func (v *venue) fits(r *request) bool {
	p := v.p
	w, at := p.blocker(r)
	if w == nil {
		return !v.shares || v.hasCredit(r)
	}
	if w.need > 1 && w.saver != r && (w.saver == nil || !w.saver.outranks(r)) {
		w.saver, w.saved, r.saving = r, w.need, append(r.saving, w)
	}
	if w.limit.By == "" {
		r.class.stuckIn, v.slotAt = p.pass, min(v.slotAt, at)
		return false
	}
	r.lane.parked, r.lane.readyAs = true, 0
	if len(w.waiters) == 0 || at < w.wakeAt {
		w.wakeAt = at
		p.parked.push(int64(at), w)
	}
	w.waiters = append(w.waiters, r.lane)
	return false
}

// unpark wakes the lanes whose windows have opened.
func (p *Pacer) unpark() {
	for p.parked.soonest() <= p.now {
		if due := p.parked.pop(); time.Duration(due.key) == due.item.wakeAt {
			due.item.waiters = wakeLanes(due.item.waiters)
		}
	}
}

func wakeLanes(lanes []*lane) []*lane {
	for _, ln := range lanes {
		if ln.parked {
			ln.offer()
		}
	}
	return nil
}

// freed lets everyone try again after slots that were being saved have been given up.
func (p *Pacer) freed(w *window) {
	w.waiters = wakeLanes(w.waiters)
	p.pass++
	for _, v := range p.venues {
		v.stir()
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
	s.dequeue(r)
	seq := p.out.Send(v.index, r.outgoing())
	r.decide(Sent)
	p.turn++
	v.lastTurn = p.turn
	v.sent++
	for m := r; m != nil; m = m.sibling {
		v.record(entry{owner: s, msgType: r.msgType, terms: m.order.terms})
	}
	v.launch(r, seq)
}

// outgoing returns the bytes to send, with the ID that the venue knows the order by.
func (r *request) outgoing() []byte {
	p, o := r.order.owner.venue.p, r.order
	switch {
	case r.made:
		return r.compose()
	case r.origID != "" && r.origID != o.id && p.names.find(o.owner.venue, fix.ClOrdID, r.origID).has(unsent):
		r.origID = o.latestID()
		return rewrite(p.buf[:0], r.message, func(b fix.Builder, tag fix.Tag, value []byte) fix.Builder {
			if tag == fix.OrigClOrdID {
				return b.String(tag, r.origID)
			}
			return b.Bytes(tag, value)
		})
	default:
		return r.message
	}
}

func rewrite(b fix.Builder, message []byte, field func(fix.Builder, fix.Tag, []byte) fix.Builder) fix.Builder {
	for tag, value := range fix.Fields(message) {
		b = field(b, tag, value)
	}
	return b
}

// conclude closes a venue's part of a Pump, and works out when it next needs one.
func (v *venue) conclude() {
	now := v.p.now
	v.stirred = false // rejecting below may stir it again
	v.askRemote()
	v.expire(now)
	v.turnAwayFresh()
	v.wake = min(v.slotAt, v.probeIfDue(), v.leaseDeadline(), v.sessionSlotAt)
	if v.pausedUntil > now {
		v.slotAt, v.wake = v.pausedUntil, min(v.wake, v.pausedUntil)
	}
	for _, s := range v.turns[rank(false)] {
		v.wake = min(v.wake, s.deadline())
	}
	v.touched = v.stirred
}

// expire rejects the requests whose deadline is no later than the given time.
func (v *venue) expire(by time.Duration) {
	turns := &v.turns[rank(false)]
	for i := 0; i < len(*turns); i++ {
		for s := (*turns)[i]; s.deadline() <= by; i = -1 { // rejecting changes the turns
			r := s.aging.first
			_, why := v.whyWaiting(r)
			s.reject(r, status.Expired, "not sent within max_wait "+time.Duration(s.cfg.MaxWait).String()+"; "+why)
		}
	}
}

// turnAwayFresh applies on_limit and max_queue to what is left of the batch.
func (v *venue) turnAwayFresh() {
	undecided := v.fresh[:0]
	for _, r := range v.fresh {
		s := r.order.owner
		switch {
		case r.state != queued:
		case r.onLimit == config.Reject && !v.awaitsGrant(r):
			cause, why := v.whyWaiting(r)
			s.reject(r, cause, why)
		default:
			undecided = append(undecided, r)
		}
	}
	for _, r := range slices.Backward(undecided) {
		if s := r.order.owner; r.state == queued && s.bounded > s.cfg.MaxQueue {
			_, why := v.whyWaiting(r)
			s.reject(r, status.QueueFull, "max_queue is "+strconv.Itoa(s.cfg.MaxQueue)+"; "+why)
		}
	}
	clear(v.fresh[len(undecided):])
	v.fresh = slices.DeleteFunc(undecided, func(r *request) bool { return r.state != queued || r.onLimit != config.Reject })
}

// whyWaiting names what keeps a queued request from leaving.
func (v *venue) whyWaiting(r *request) (status.Cause, string) {
	if state := v.state(); state != status.Up {
		return status.VenueDown, "venue " + v.cfg.Name + " is " + string(state)
	}
	w, at := v.p.blocker(r)
	switch {
	case w != nil && w.trouble != nil:
		return status.RateLimit, "limit " + w.limit.label + " cannot be checked: " + w.trouble.Error()
	case w != nil:
		wait := (at - v.p.now + time.Millisecond - 1) / time.Millisecond
		return status.RateLimit, "limit " + w.limit.label + " is full; a slot opens in " + strconv.Itoa(int(wait)) + "ms"
	case v.awaitsGrant(r):
		return status.RateLimit, "waiting for slots of a shared limit"
	default:
		return status.RateLimit, "waiting behind an earlier request"
	}
}
