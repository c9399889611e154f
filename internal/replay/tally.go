package replay

import (
	"encoding/csv"
	"strconv"
	"strings"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/pacer"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/recording"
	"github.com/sluice/sluice/sim"
)

// tally follows each request from its submission to its outcome, in a virtual run or a live one.
type tally struct {
	plan    *plan
	result  Result
	tickets []ticket
	spare   []uint64 // indexes of tickets not in use
	orders  waits
	cancels waits
	end     time.Duration // of the last arrival
	trace   *csv.Writer
}

// ticket is a request that has no outcome yet.
type ticket struct {
	submitted time.Duration
	strategy  int
	cancel    bool
	msgType   string // for the trace only, as is id
	id        string
}

func newTally(p *plan) *tally {
	t := &tally{plan: p, orders: newWaits(), cancels: newWaits(), end: p.start()}
	for _, name := range p.strategyNames {
		t.result.Strategies = append(t.result.Strategies, StrategyResult{Name: name})
	}
	if p.Charts {
		t.result.timeline = newTimeline(p)
	}
	if p.trace != nil {
		t.trace = csv.NewWriter(p.trace)
		t.row("strategy", "msg_type", "cl_ord_id", "outcome", "submitted_ns", "sent_ns", "arrived_ns")
	}
	return t
}

func (t *tally) pending() int { return len(t.tickets) - len(t.spare) }

// submitted returns the reference under which the request's outcome must be reported.
func (t *tally) submitted(r *request, now time.Duration) (ref uint64) {
	if last := len(t.spare) - 1; last >= 0 {
		ref, t.spare = t.spare[last], t.spare[:last]
	} else {
		ref, t.tickets = uint64(len(t.tickets)), append(t.tickets, ticket{})
	}
	m := &r.message
	t.tickets[ref] = ticket{submitted: now, strategy: r.strategy, cancel: isCancel(m.Type())}
	if t.trace != nil {
		t.tickets[ref].msgType, t.tickets[ref].id = string(m.Type()), string(recording.RecordedID(requestID(m)))
	}
	t.result.Span = r.at - t.plan.start()
	t.result.timeline.offered(t.plan.venueOf[r.strategy], m, now)
	return ref
}

func isCancel(t fix.Type) bool {
	return t == fix.OrderCancelRequest || t == fix.ListCancelRequest || t == fix.OrderMassCancelRequest
}

func requestID(m *fix.Message) []byte {
	if t := m.Type(); t == fix.NewOrderList || t == fix.ListCancelRequest {
		return m.Get(fix.ListID)
	}
	return m.Get(fix.ClOrdID)
}

// decided closes a ticket. arrived matters only for a request that was sent.
func (t *tally) decided(ref uint64, outcome pacer.Outcome, now, arrived time.Duration) {
	k := &t.tickets[ref]
	t.spare = append(t.spare, ref)
	s, wait := &t.result.Strategies[k.strategy], now-k.submitted
	s.count(outcome)
	t.result.count(outcome)
	switch {
	case outcome == pacer.Sent:
		s.MostWait, t.end = max(s.MostWait, wait), max(t.end, arrived)
		if k.cancel {
			t.cancels.add(wait)
		} else {
			t.orders.add(wait)
		}
		if wait <= t.plan.FindLimit {
			t.result.punctual++
		}
		t.result.timeline.waited(k.cancel, wait, now)
	case outcome == pacer.Netted && wait <= t.plan.FindLimit:
		t.result.withdrawn++
	}
	if t.trace != nil {
		sentCell, arrivedCell := "", ""
		if outcome == pacer.Sent {
			sentCell, arrivedCell = nanoseconds(now), nanoseconds(arrived)
		}
		t.row(asText(s.Name), k.msgType, asText(k.id), outcome.String(), nanoseconds(k.submitted), sentCell, arrivedCell)
	}
}

func (o *Outcomes) count(outcome pacer.Outcome) {
	o.Messages++
	switch outcome {
	case pacer.Sent:
		o.Sent++
	case pacer.Expired:
		o.Expired++
	case pacer.Netted:
		o.Netted++
	default:
		o.Rejected++
	}
}

// queued notes how many requests are waiting.
func (t *tally) queued(n int, now time.Duration) {
	t.result.MostQueued = max(t.result.MostQueued, n)
	t.result.timeline.queued(n, now)
}

func (t *tally) row(cells ...string) { _ = t.trace.Write(cells) } // finish reports the error

func nanoseconds(d time.Duration) string { return strconv.FormatInt(int64(d), 10) }

// asText keeps a spreadsheet from running a cell as a formula.
func asText(cell string) string {
	if strings.IndexAny(strings.TrimLeft(cell, " "), "=+-@\t\r\n") == 0 {
		return "'" + cell
	}
	return cell
}

// finish joins the tally with the gateway's own counts, and with what each venue session saw and
// would have seen with no gateway.
func (t *tally) finish(gateway status.Gateway, seen []sim.ClientStats, directs []direct) (*Result, error) {
	p, r := t.plan, &t.result
	r.Limit = limitNames(p.cfg.Venues[0].Limits)
	r.OrderWaits, r.CancelWaits = t.orders.summary(), t.cancels.summary()
	r.RejectedFor = map[status.Cause]int{}
	for _, s := range gateway.Strategies {
		for cause, n := range s.Rejected {
			if n > 0 && cause != status.Expired {
				r.RejectedFor[cause] += int(n)
			}
		}
	}
	for v, stats := range seen {
		venue := VenueResult{
			Name: p.venueNames[v], Messages: stats.Messages, Breaches: stats.Breaches, Fills: stats.Fills,
			WithoutGateway: directs[v].throttle.Counts().Breaches,
		}
		offered := directs[v].gauge.Counts().Limits
		for i, l := range p.rules(v).Throttle.Limits {
			use := stats.Limits[i]
			venue.Limits = append(venue.Limits, LimitResult{l.String(), offered[i].Peak, use.Peak, budgetUsed(l, use.Total, t.end-p.start())})
		}
		r.Venues = append(r.Venues, venue)
		r.Breaches, r.WithoutGateway, r.Logouts = r.Breaches+venue.Breaches, r.WithoutGateway+venue.WithoutGateway, r.Logouts+stats.Logouts
	}
	r.timeline.finish()
	if t.trace == nil {
		return r, nil
	}
	t.trace.Flush()
	return r, t.trace.Error()
}

func limitNames(limits []config.Limit) string {
	names := make([]string, len(limits))
	for i, l := range limits {
		names[i] = l.String()
	}
	return strings.Join(names, " and ")
}

// waits is a distribution of waiting times.
type waits struct {
	histogram *hdrhistogram.Histogram
	most      time.Duration
}

const longestWait = 365 * 24 * time.Hour

func newWaits() waits { return waits{histogram: hdrhistogram.New(1, int64(longestWait), 3)} }

func (w *waits) add(wait time.Duration) {
	w.most = max(w.most, wait)
	_ = w.histogram.RecordValue(int64(min(wait, longestWait))) // fails only out of range
}

func (w *waits) summary() Waits {
	at := func(percent float64) time.Duration {
		return min(w.most, time.Duration(w.histogram.ValueAtPercentile(percent)))
	}
	return Waits{int(w.histogram.TotalCount()), at(50), at(99), w.most}
}
