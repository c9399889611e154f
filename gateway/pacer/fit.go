package pacer

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/status"
)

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
		if w.isSaved() && w.saver.outranks(r) {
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

// outranks reports whether r comes before other in line, so that other must leave it what it saves.
func (r *request) outranks(other *request) bool {
	switch {
	case r.urgent != other.urgent:
		return r.urgent
	case r.place() != other.place():
		return r.place() < other.place()
	default:
		return r.number < other.number
	}
}

// fits reports whether r can leave now. If not, it sets r's lane or class aside until it may.
func (v *venue) fits(r *request) bool {
	p := v.p
	w, at := p.blocker(r)
	if w == nil {
		return !v.shares || v.hasCredit(r)
	}
	if w.need > 1 || r.sibling != nil {
		r.saveUp(w)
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

// isSaved reports whether slots are being saved up. A saver may have left without telling w, if a
// replace moved its order to another window meanwhile.
func (w *window) isSaved() bool { return w.saver != nil && w.saver.saving }

// saveUp keeps the slots that open in w for r, which lighter requests would otherwise take one by one.
func (r *request) saveUp(w *window) {
	if !w.isSaved() || r.outranks(w.saver) {
		w.saver, w.saved, r.saving = r, w.need, true
		r.order.owner.hasSaved = true
	}
}

// stopSaving gives up r's saved slots, and lets everyone try again.
func (r *request) stopSaving() {
	if !r.saving {
		return
	}
	p := r.order.owner.venue.p
	for _, w := range p.weigh(r, r.class.limits) {
		if w.saver != r {
			continue
		}
		w.saver, w.waiters = nil, wakeLanes(w.waiters)
		p.pass++
		for _, v := range p.venues {
			v.stir()
		}
	}
	r.saving = false
}

// stopSaving keeps a venue that cannot send from holding slots that other venues could use.
func (v *venue) stopSaving() {
	for _, s := range v.strategies {
		if v.shares && s.hasSaved {
			s.hasSaved = false
			for _, r := range s.waiting() {
				r.stopSaving()
			}
		}
	}
}

// unpark wakes the lanes whose windows have opened.
func (p *Pacer) unpark() {
	for p.parked.soonest() <= p.now {
		if due := p.parked.pop(); time.Duration(due.key) == due.item.wakeAt {
			due.item.waiters = wakeLanes(due.item.waiters)
		}
	}
}

// wakeLanes offers the lanes again, and returns their list emptied.
func wakeLanes(lanes []*lane) []*lane {
	for _, ln := range lanes {
		if ln.parked {
			ln.offer()
		}
	}
	clear(lanes)
	return lanes[:0]
}

func (s *strategy) rejectIfTooHeavy(r *request) bool {
	if r.sibling == nil && !slices.ContainsFunc(s.limits, func(l *limit) bool { return len(l.Weights) > 0 }) {
		return false // every limit leaves room for one
	}
	for _, w := range s.venue.p.weigh(r, s.limits) {
		if room := w.limit.Max - w.limit.keep(r.urgent); w.need > room {
			s.reject(r, status.TooHeavy, fmt.Sprintf("it needs %d slots, and limit %s never has more than %d", w.need, w.limit.label, room))
			return true
		}
	}
	return false
}
