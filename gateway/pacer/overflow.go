package pacer

import (
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/gateway/status"
)

// expire rejects the requests whose deadline is no later than the given time.
func (v *venue) expire(by time.Duration) {
	for _, s := range slices.Backward(v.turns[rank(false)]) { // backwards, since s may leave the list
		for s.deadline() <= by {
			r := s.aging.first
			_, why := v.whyWaiting(r)
			separator := "; "
			if why == behindAnother { // or it was stale when it came
				separator, why = "", ""
			}
			s.reject(r, status.Expired, "not sent within max_wait "+time.Duration(s.cfg.MaxWait).String()+separator+why)
		}
	}
}

// turnAwayFresh applies on_limit and max_queue to what is left of the batch.
func (v *venue) turnAwayFresh() {
	again := false
	for _, r := range v.fresh {
		if r.state != queued || !r.nowOrNever || v.awaitsGrant(r) {
			continue
		}
		if cause, why := v.whyWaiting(r); why == behindAnother && v.stirred {
			again = true // what it waited for may have just been rejected
		} else {
			r.order.owner.reject(r, cause, why)
		}
	}
	if again {
		return
	}
	for _, r := range slices.Backward(v.fresh) {
		if s := r.order.owner; r.state == queued && s.bounded[rank(r.urgent)] > s.cfg.MaxQueue {
			_, why := v.whyWaiting(r)
			s.reject(r, status.QueueFull, "max_queue is "+strconv.Itoa(s.cfg.MaxQueue)+"; "+why)
		}
	}
	v.fresh = slices.DeleteFunc(v.fresh, func(r *request) bool { return r.state != queued || !r.nowOrNever })
}

const behindAnother = "waiting behind an earlier request"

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
		return status.RateLimit, behindAnother
	}
}
