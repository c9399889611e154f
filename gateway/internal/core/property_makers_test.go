package core_test

import (
	"math"
	"slices"
	"strings"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/orders"
)

// These are the referee's rules for replaces and shares.

// isOvertaken reports whether a newer replace of q's order waits, and is as willing to wait as q.
func (r *referee) isOvertaken(q *refereeRequest) bool {
	return slices.ContainsFunc(r.requests[slices.Index(r.requests, q)+1:], func(newer *refereeRequest) bool {
		isAsPatient := newer.onLimit != config.Reject || q.onLimit == config.Reject
		return isAsPatient && newer.outcome == 0 && newer.msgType == "G" && newer.orders[0] == q.orders[0]
	})
}

// overtake gives the place of a replace that is netted to the one that has just come.
func (r *referee) overtake(q *refereeRequest) {
	if !r.isOvertaken(q) {
		r.fail("%s is netted, though no newer replace waits", q)
	}
	newest := r.requests[len(r.requests)-1] // which may overtake several
	from := slices.Index(r.waiting, newest)
	r.waiting[slices.Index(r.waiting, q)] = newest
	r.waiting = slices.Delete(r.waiting, from, from+1)
}

// noteAnswer sees that a replace or cancel is answered once, and expects what stale_replace calls for.
func (r *referee) noteAnswer(m *fix.Message, relayed bool) {
	i := slices.IndexFunc(r.requests, func(q *refereeRequest) bool { return q.id == string(m.Get(fix.ClOrdID)) })
	isFinal := m.Type() == fix.OrderCancelReject || m.Is(fix.ExecType, "5") || m.Is(fix.ExecType, "4")
	if i < 0 || !isFinal || r.requests[i].msgType != "G" && r.requests[i].msgType != "F" {
		return
	}
	q := r.requests[i]
	q.answers++
	if q.answers > 1 {
		r.fail("%s is answered twice", q)
	}
	cause, _, _ := strings.Cut(string(m.Get(fix.Text)), ":")
	wasHeldUp := !relayed && slices.Contains([]string{"expired", "rate limit", "queue full", "venue unavailable"}, cause)
	if o := q.orders[0]; wasHeldUp && q == o.asked && r.cfg.Strategies[q.owner].StaleReplace == config.CancelStale {
		o.forced = o.forced || o.left
	}
}

// isCorrectedCancel reports whether a message under the gateway's ID repeats a strategy's unanswered cancel.
// Here those have no TransactTime(60), which the gateway's own always have.
func (r *referee) isCorrectedCancel(m *fix.Message, o *worldOrder) bool {
	return m.Type() == "F" && m.Get(fix.TransactTime) == nil && slices.ContainsFunc(r.requests, func(q *refereeRequest) bool {
		return q.msgType == "F" && q.orders[0] == o && q.outcome == orders.OutcomeSent && q.answers == 0
	})
}

// checkMisnamed sees that the venue refuses a replace for its OrigClOrdID only after one that it refused on a whim.
func (r *referee) checkMisnamed(o *worldOrder, m *refereeMessage) {
	if o != nil && o.liveAs != "" && !o.wasRefused && m.msgType == "G" {
		r.fail("%s does not name its order as %s", m.id, o.liveAs)
	}
}

// checkTerms sees that an order rests as its strategy last asked, unless that was refused or expired.
func (r *referee) checkTerms(o *worldOrder) {
	if o.liveAs == "" || o.wasRefused {
		return
	}
	isExcused := o.asked.outcome == orders.OutcomeRejected || o.asked.outcome == orders.OutcomeExpired
	if !isExcused && o.restsWith != o.asked.quantity {
		r.fail("%s rests with %d, but %s asked for %d", o.liveAs, o.restsWith, o.asked, o.asked.quantity)
	}
}

// mayBeClaimed returns the most slots of a window that can be kept from a strategy for the others' shares.
// It is none if no other has asked for any.
func (r *referee) mayBeClaimed(w refereeWindow, by int) (most int) {
	asked, held := make([]int, len(r.venueOf)), make([]int, len(r.venueOf))
	for _, q := range r.requests {
		if q.outcome == orders.OutcomeRejected || q.outcome == orders.OutcomeExpired {
			asked[q.owner] += q.costs[w]
		}
	}
	for _, m := range r.windows[w] {
		if len(m.orders) == 0 {
			continue
		}
		asked[m.orders[0].owner] += m.costs[w]
		if m.sentAt+w.limit.Period() > r.now {
			held[m.orders[0].owner] += m.costs[w]
		}
	}
	room := w.limit.Max - w.limit.Admin - w.limit.Reserve
	for s, n := range asked {
		if s != by {
			withHeadroom := n + int(math.Ceil(2*math.Sqrt(float64(n))))
			most += max(min(withHeadroom, room/2)-held[s], 0)
		}
	}
	return most
}
