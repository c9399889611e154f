package live

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/gateway/virtual"
	"github.com/sluice/sluice/internal/replay/plan"
	"github.com/sluice/sluice/internal/replay/tally"
	"github.com/sluice/sluice/internal/session"
)

// watch learns what became of each request of a live run from outside the gateway: a request was
// sent if the venue saw it, and otherwise the gateway's answer tells.
type watch struct {
	plan   *plan.Plan
	limits plan.LimitIndex // set before anything is submitted
	now    func() time.Duration

	mu      sync.Mutex
	tally   *tally.Tally
	pending map[requestKey][]*request // oldest first; status requests share their order's ID
	count   int
	holding []int // by strategy, the limit that its queue was last seen to wait for, or plan.None
}

// requestKey is an ID as the venue sees it.
type requestKey struct {
	venue int
	id    string
}

// request is one that has no answer yet.
type request struct {
	ref       uint64
	strategy  int
	msgType   fix.Type
	submitted time.Duration
	sent      bool
}

func newWatch(p *plan.Plan, now func() time.Duration) *watch {
	holding := slices.Repeat([]int{plan.None}, len(p.Gateway.Strategies))
	return &watch{plan: p, now: now, tally: tally.New(p), pending: map[requestKey][]*request{}, holding: holding}
}

func (w *watch) key(strategy int, id []byte) requestKey {
	if len(id) == 0 {
		return requestKey{venue: w.plan.VenueOf[strategy]}
	}
	return requestKey{w.plan.VenueOf[strategy], w.plan.Gateway.Strategies[strategy].IDPrefix + string(id)}
}

func (w *watch) submitted(r *plan.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	key := w.key(r.Strategy, tally.RequestID(&r.Message))
	now := w.now()
	req := &request{ref: w.tally.Submitted(r, now), strategy: r.Strategy, msgType: r.Message.Type(), submitted: now}
	w.pending[key] = append(w.pending[key], req)
	w.count++
}

// sampled notes how much waits, and for what.
func (w *watch) sampled(gateway status.Gateway) {
	w.mu.Lock()
	defer w.mu.Unlock()
	queued := 0
	for i, s := range gateway.Strategies {
		queued += s.Queued
		if gateway.Venues[w.plan.VenueOf[i]].State != status.Up {
			w.holding[i] = plan.None
		} else if limit := w.limitNamedIn(s.WaitingFor); limit != plan.None {
			w.holding[i] = limit
		}
	}
	w.tally.Queued(queued, w.now())
}

var namedLimit = regexp.MustCompile(`limit (\d.*?) of (?:venue (\S+)|strategy (\S+)) `)

// limitNamedIn reads a text such as "limit 50/1s of venue exch is full".
func (w *watch) limitNamedIn(text string) int {
	match := namedLimit.FindStringSubmatch(text)
	if match == nil {
		return plan.None
	}
	return w.limits.Find(status.Scope{Venue: match[2], Strategy: match[3]}, match[1])
}

// reasonIn returns the cause that an answer gives, with the limit that it names or else the one that
// the strategy was waiting for.
func (w *watch) reasonIn(answer *fix.Message, strategy int) tally.Reason {
	text := string(answer.Get(fix.Text))
	cause, _, _ := strings.Cut(text, ":")
	limit := w.limitNamedIn(text)
	if limit == plan.None {
		limit = w.holding[strategy]
	}
	return tally.Reason{Limit: limit, Cause: status.Cause(cause)}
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
	w.tally.Arrived(venue, m, at)
	for _, req := range w.pending[requestKey{venue, string(tally.RequestID(m))}] {
		if !req.sent && req.msgType == m.Type() {
			sendingTime, _ := fix.ParseTime(m.Get(fix.SendingTime)) // the engine has checked it
			req.sent = true
			left := min(max(w.now()-time.Since(sendingTime), req.submitted), at)
			w.tally.Decided(req.ref, virtual.Sent, tally.Reason{Limit: w.holding[req.strategy]}, left, at)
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
		pending := w.pending[key]
		for i := 0; i < len(pending); i++ {
			req := pending[i]
			outcome, ok := req.answeredBy(m, tag)
			if !ok {
				continue
			}
			if !req.sent {
				w.tally.Decided(req.ref, outcome, w.reasonIn(m, strategy), w.now(), 0)
			}
			pending = slices.Delete(pending, i, i+1)
			w.count--
			i--
			if outcome != virtual.Netted {
				break
			}
		}
		w.pending[key] = pending
		if len(pending) == 0 {
			delete(w.pending, key)
		}
	}
}

// answeredBy reports whether m, which names req in the given tag, is req's answer, and what it says.
func (req *request) answeredBy(m *fix.Message, tag fix.Tag) (outcome virtual.Outcome, ok bool) {
	const canceled, rejected, pendingNew = '4', '8', 'A'
	t := m.Type()
	isInquiry := req.msgType == fix.OrderStatusRequest
	switch {
	case t == fix.BusinessMessageReject:
		ok = tag == fix.BusinessRejectRefID && m.Is(fix.RefMsgType, string(req.msgType))
	case req.sent:
		return virtual.Sent, tag != fix.BusinessRejectRefID && (tag != fix.OrigClOrdID || isInquiry)
	case isInquiry: // the gateway answers for an order that is still queued
		return virtual.Netted, tag == fix.ClOrdID && t == fix.ExecutionReport && m.Is(fix.OrderID, fix.NoID) && m.Char(fix.OrdStatus) == pendingNew
	case m.Get(tag) == nil:
	case bytes.HasPrefix(m.Get(fix.Text), []byte(status.Overtaken)):
		return virtual.Netted, tag == fix.ClOrdID
	case t == fix.OrderMassCancelReport, t == fix.ExecutionReport && m.Char(fix.ExecType) == canceled:
		return virtual.Netted, true
	case t == fix.OrderCancelReject:
		ok = tag == fix.ClOrdID
	default:
		ok = m.Char(fix.ExecType) == rejected && req.msgType != fix.ListCancelRequest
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
