// Package tally follows the requests of one run, and sums them up for the report.
package tally

import (
	"hash/maphash"
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/virtual"
	"github.com/sluice/sluice/internal/recording"
	"github.com/sluice/sluice/internal/replay/plan"
	"github.com/sluice/sluice/internal/replay/report"
	"github.com/sluice/sluice/sim"
)

// liveNoise is how long a request may take through a real gateway without having been held up.
const liveNoise = 20 * time.Millisecond

// Tally follows each request from its submission to its outcome, in a virtual run or a live one.
type Tally struct {
	plan     *plan.Plan
	result   report.Result
	tickets  []ticket
	spare    []uint64 // indexes of tickets not in use
	orders   waits
	cancels  waits
	held     map[heldKey]report.Held
	nettedBy Reason // the culprit of the request last netted
	book     book
	grain    recording.Grain
	pauses   []pause // by venue session, or nil
	prices   *prices
	moments  *moments
	traffic  *traffic
	end      time.Duration // of the last arrival
	trace    *trace        // or nil
	message  fix.Message
}

type heldKey struct {
	culprit  Reason
	strategy int
}

// ticket is a request that has no outcome yet.
type ticket struct {
	submitted time.Duration
	strategy  int
	culprit   Reason // once decided
	actsAs    fix.Type
	order     *order // that it opens or is about, or nil
	message   []byte // kept only for the trace, or for the strategy's own limits
}

// New starts the tally of one run.
func New(p *plan.Plan) *Tally {
	t := &Tally{
		plan:     p,
		orders:   newWaits(),
		cancels:  newWaits(),
		held:     map[heldKey]report.Held{},
		nettedBy: noReason,
		book:     book{seed: maphash.MakeSeed()},
		pauses:   newPauses(p),
		prices:   newPrices(),
		moments:  &moments{culprits: map[Reason]report.Held{}},
		end:      p.Start(),
	}
	t.traffic = newTraffic(p, t.moments)
	for _, name := range p.StrategyNames {
		t.result.Strategies = append(t.result.Strategies, report.Strategy{Name: name})
	}
	if p.Trace != nil {
		t.trace = newTrace(p.Trace)
	}
	return t
}

// Pending is how many requests have no outcome yet.
func (t *Tally) Pending() int { return len(t.tickets) - len(t.spare) }

// Submitted returns the reference under which the request's outcome must be reported.
func (t *Tally) Submitted(r *plan.Request, now time.Duration) (ref uint64) {
	if len(t.spare) == 0 {
		t.spare = append(t.spare, uint64(len(t.tickets)))
		t.tickets = append(t.tickets, ticket{})
	}
	last := len(t.spare) - 1
	ref = t.spare[last]
	t.spare = t.spare[:last]

	k := &t.tickets[ref]
	*k = ticket{submitted: now, strategy: r.Strategy, actsAs: r.ActsAs, order: t.book.orderOf(r), message: k.message[:0]}
	if t.trace != nil || len(t.plan.Gateway.Strategies[r.Strategy].Limits) > 0 {
		k.message = append(k.message, r.Message.Bytes()...)
	}
	t.grain.Add(t.plan.VenueOf[r.Strategy], recording.Time(r.At))
	t.result.Span = r.At - t.plan.Start()
	t.traffic.submitted(r, now)
	return ref
}

func isCancel(t fix.Type) bool {
	return t == fix.OrderCancelRequest || t == fix.ListCancelRequest || t == fix.OrderMassCancelRequest
}

// RequestID returns the ID by which a request is answered.
func RequestID(m *fix.Message) []byte {
	if t := m.Type(); t == fix.NewOrderList || t == fix.ListCancelRequest {
		return m.Get(fix.ListID)
	}
	return m.Get(fix.ClOrdID)
}

// Decided closes a ticket. arrived matters only for a request that was sent.
func (t *Tally) Decided(ref uint64, outcome virtual.Outcome, why Reason, now, arrived time.Duration) {
	k := &t.tickets[ref]
	t.spare = append(t.spare, ref)
	s := &t.result.Strategies[k.strategy]
	s.Messages++
	if len(k.message) > 0 {
		_ = t.message.Parse(k.message) // a faulty request still has a type
	}
	k.culprit = t.culprit(k, outcome, why, now)
	if k.actsAs == fix.NewOrderSingle || k.actsAs == fix.OrderReplaceRequest {
		t.prices.decided(k, outcome, now, arrived)
	}
	switch outcome {
	case virtual.Sent:
		t.sent(k, now)
		t.end = max(t.end, arrived)
	case virtual.Netted:
		s.Netted++
		t.nettedBy = k.culprit
		t.unsent(k, report.Held{Netted: 1}, report.NettedTrack, now)
	case virtual.Expired:
		s.Expired++
		t.unsent(k, report.Held{Expired: 1}, report.ExpiredTrack, now)
	default:
		s.Rejected++
		t.unsent(k, report.Held{Rejected: 1}, report.RejectedTrack, now)
	}
	if t.plan.OnOutcome != nil {
		t.plan.OnOutcome(k.strategy, s)
	}
	if t.trace == nil {
		return
	}
	var sentCell, arrivedCell string
	if outcome == virtual.Sent {
		sentCell = nanoseconds(now)
		arrivedCell = nanoseconds(arrived)
	}
	id := string(recording.RecordedID(RequestID(&t.message)))
	t.trace.row(asText(s.Name), asText(string(t.message.Type())), asText(id), outcome.String(), nanoseconds(k.submitted), sentCell, arrivedCell)
}

func (t *Tally) sent(k *ticket, now time.Duration) {
	wait := now - k.submitted
	s := &t.result.Strategies[k.strategy]
	s.Sent++
	s.MostWait = max(s.MostWait, wait)
	if t.plan.FindLimit > 0 && wait <= t.plan.FindLimit {
		s.InTime++
	}
	if isCancel(k.actsAs) {
		t.cancels.add(wait)
		t.traffic.waited(report.CancelWaitTrack, wait, now)
	} else {
		t.orders.add(wait)
		t.traffic.waited(report.OrderWaitTrack, wait, now)
	}
	if s := t.pauseOf(k); s != nil && isOrder(k.actsAs) {
		s.orderLeft(now)
	}
	if len(k.message) > 0 {
		t.traffic.left(k.strategy, &t.message, now)
	}
	if t.isDelay(wait) {
		t.blame(k, report.Held{Delayed: 1})
		t.moments.add(k, report.Held{Delayed: 1}, wait, now)
	}
}

func (t *Tally) unsent(k *ticket, held report.Held, track int, now time.Duration) {
	if isOrder(k.actsAs) {
		k.order.lose(k.culprit)
	}
	t.blame(k, held)
	t.traffic.wentUnsent(track, now)
	t.moments.add(k, held, 0, now)
}

// Queued notes how many requests are waiting.
func (t *Tally) Queued(n int, now time.Duration) {
	t.result.MostQueued = max(t.result.MostQueued, n)
	t.traffic.queued(n, now)
}

// FollowsTraffic reports whether Arrived matters, and Queued when the number has not changed.
func (t *Tally) FollowsTraffic() bool {
	hasMeters := func(meters []*sim.Meter) bool { return len(meters) > 0 }
	return t.plan.Charts || t.pauses != nil || slices.ContainsFunc(t.traffic.sent.byVenue, hasMeters)
}

// Arrived sees each message as it reaches a venue session.
func (t *Tally) Arrived(venue int, m *fix.Message, now time.Duration) {
	t.traffic.arrived(venue, m, now)
	if t.pauses != nil {
		t.pauses[venue].arrived(t.plan, m, now)
	}
}
