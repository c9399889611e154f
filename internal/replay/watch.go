package replay

import (
	"bytes"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/gateway/virtual"
	"github.com/sluice/sluice/internal/session"
)

// watch learns what became of each request of a live run from outside the gateway: a request was
// sent if the venue saw it, and otherwise the gateway's answer tells.
type watch struct {
	plan *plan
	now  func() time.Duration

	mu      sync.Mutex
	tally   *tally
	flights map[flightKey][]*flight // oldest first; status requests share their order's ID
	count   int
}

// flightKey is an ID as the venue sees it.
type flightKey struct {
	venue int
	id    string
}

// flight is a request that has no answer yet.
type flight struct {
	ref       uint64
	msgType   fix.Type
	submitted time.Duration
	sent      bool
}

func newWatch(p *plan, now func() time.Duration) *watch {
	return &watch{plan: p, now: now, tally: newTally(p), flights: map[flightKey][]*flight{}}
}

func (w *watch) key(strategy int, id []byte) flightKey {
	if len(id) == 0 {
		return flightKey{venue: w.plan.venueOf[strategy]}
	}
	return flightKey{w.plan.venueOf[strategy], w.plan.cfg.Strategies[strategy].IDPrefix + string(id)}
}

func (w *watch) submitted(r *request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	key, now := w.key(r.strategy, requestID(&r.message)), w.now()
	w.flights[key] = append(w.flights[key], &flight{ref: w.tally.submitted(r, now), msgType: r.message.Type(), submitted: now})
	w.count++
}

func (w *watch) queued(n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tally.queued(n, w.now())
}

func (w *watch) unanswered() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.count
}

// arrived sees each message at the venue, before the venue answers it.
func (w *watch) arrived(venue int, m *fix.Message, at time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tally.traffic.arrived(venue, m, at)
	for _, f := range w.flights[flightKey{venue, string(requestID(m))}] {
		if !f.sent && f.msgType == m.Type() {
			sendingTime, _ := fix.ParseTime(m.Get(fix.SendingTime)) // the engine has checked it
			f.sent = true
			w.tally.decided(f.ref, virtual.Sent, min(max(w.now()-time.Since(sendingTime), f.submitted), at), at)
			return
		}
	}
}

// answered sees each message that a strategy gets. One message may answer both an order and its cancel.
func (w *watch) answered(strategy int, m *fix.Message) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, tag := range [...]fix.Tag{fix.ClOrdID, fix.OrigClOrdID, fix.ListID, fix.BusinessRejectRefID} {
		key := w.key(strategy, m.Get(tag))
		flights := w.flights[key]
		for i := 0; i < len(flights); i++ {
			f := flights[i]
			outcome, ok := f.answeredBy(m, tag)
			if !ok {
				continue
			}
			if !f.sent {
				w.tally.decided(f.ref, outcome, w.now(), 0)
			}
			flights, w.count = slices.Delete(flights, i, i+1), w.count-1
			if i--; outcome != virtual.Netted {
				break
			}
		}
		if w.flights[key] = flights; len(flights) == 0 {
			delete(w.flights, key)
		}
	}
}

// answeredBy reports whether m, which names f in the given tag, is f's answer, and what it says.
func (f *flight) answeredBy(m *fix.Message, tag fix.Tag) (outcome virtual.Outcome, ok bool) {
	const canceled, rejected = '4', '8'
	t, isInquiry := m.Type(), f.msgType == fix.OrderStatusRequest
	switch {
	case t == fix.BusinessMessageReject:
		ok = tag == fix.BusinessRejectRefID && m.Is(fix.RefMsgType, string(f.msgType))
	case f.sent:
		return virtual.Sent, tag != fix.BusinessRejectRefID && (tag != fix.OrigClOrdID || isInquiry)
	case isInquiry, m.Get(tag) == nil:
	case t == fix.OrderMassCancelReport, t == fix.ExecutionReport && m.Char(fix.ExecType) == canceled:
		return virtual.Netted, true
	case t == fix.OrderCancelReject:
		ok = tag == fix.ClOrdID
	default:
		ok = m.Char(fix.ExecType) == rejected && f.msgType != fix.ListCancelRequest
	}
	if bytes.HasPrefix(m.Get(fix.Text), []byte(status.Expired)) {
		return virtual.Expired, ok
	}
	return virtual.Rejected, ok
}

// inbox is a strategy's end of its session.
type inbox struct {
	watch    *watch
	strategy int
}

func (inbox) LoggedOn(*session.Session)  {}
func (inbox) LoggedOut(*session.Session) {}

func (in inbox) Received(_ *session.Session, m *fix.Message) {
	if !m.Type().IsSession() {
		in.watch.answered(in.strategy, m)
	}
}
