package faultsim

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
)

// ledgerTag carries a message's place in the ledger to the venue.
const ledgerTag fix.Tag = 9001

// ledger is the checkers' own record of what the gateway has sent, and of the limits that it is under.
type ledger struct {
	rules    []*rule
	messages []*message // in the order in which the core decided on them
}

// message is one that the core has handed to a venue's session, or has let the session send.
type message struct {
	*fix.Message
	number  int
	venue   *venue
	request *request  // that it is or, if the gateway made it, one about the same order; nil for a session message
	owner   *strategy // nil for a session message
	symbols []string  // one for each order of a list
	rules   []*rule   // in force when it was sent

	leftAt, arrivedAt time.Duration
	// These two are by the gateway's clock, which cannot tell how long a reboot took.
	sentAt, provedAt time.Duration

	isAnswered    bool // and the core has been given the answer
	wasTaken      bool // by the venue, in sequence
	forgottenFrom int  // the first message that was sent after a crash had wiped this one out
}

func (m *message) isCancel() bool {
	return m.Type() == fix.OrderCancelRequest || m.Type() == fix.OrderMassCancelRequest
}

// mayBeMissed reports whether the gateway can have learned at a logon that the venue never took the message, which
// makes its slots of a long limit assumed use.
func (m *message) mayBeMissed(r *rule) bool {
	return r.isLong() && !m.Type().IsSession() && !m.wasTaken && m.number < m.venue.loggedOnAt
}

func (m *message) isForgotten() bool { return m.forgottenFrom != math.MaxInt }

// isUnrecorded reports whether m is a session message that no limit counted as it was sent.
func (m *message) isUnrecorded() bool {
	return m.Type().IsSession() && !slices.ContainsFunc(m.rules, func(r *rule) bool { return r.slots(m, "") > 0 })
}

// enter records a message, and returns it with its number.
func (w *world) enter(v *venue, frame []byte) []byte {
	frame = withHeader(frame, fix.Builder(nil).Int(ledgerTag, len(w.messages)))
	m := &message{
		Message: parse(frame), number: len(w.messages), venue: v, rules: w.rules,
		sentAt: w.gateway.clock(), leftAt: w.now, arrivedAt: never, provedAt: never, forgottenFrom: math.MaxInt,
	}
	m.request = w.named(m.Message)
	if m.request != nil {
		m.owner = m.request.owner
	}
	for tag, value := range m.Fields() {
		if tag == fix.Symbol {
			m.symbols = append(m.symbols, string(value))
		}
	}
	if m.symbols == nil {
		m.symbols = []string{""}
	}
	w.onSending.fire(m)
	w.messages = append(w.messages, m)
	v.sent = append(v.sent, m)
	for _, tag := range []fix.Tag{fix.ClOrdID, fix.TestReqID} {
		isOwnID := m.Type() != fix.OrderStatusRequest && m.Type() != fix.Heartbeat
		if id := string(m.Get(tag)); id != "" && isOwnID && v.sentAs[id] == nil {
			v.sentAs[id] = m
		}
	}
	w.gateway.ifLost(func() { m.forgottenFrom = len(w.messages) })
	v.followSent(m)
	if m.Type() == fix.OrderCancelRequest && m.request != nil {
		o := m.request.order
		previous := o.lastCancel
		o.lastCancel = m
		o.cancelsSent++
		w.gateway.ifLost(func() { o.lastCancel = previous })
	}
	w.onSent.fire(m)
	return frame
}

// answered returns the message that a venue's report or Heartbeat answers, or nil.
func (v *venue) answered(answer *fix.Message) *message {
	if answer.Type() == fix.Heartbeat {
		return v.sentAs[string(answer.Get(fix.TestReqID))]
	}
	return v.sentAs[string(answer.Get(fix.ClOrdID))]
}

// prove notes that the gateway has been shown that the venue has got a message and all before it, or never will.
func (v *venue) prove(through int) {
	for before := v.proved; v.proved < len(v.sent) && v.sent[v.proved].number <= through; v.proved++ {
		m := v.sent[v.proved]
		if m.provedAt != never {
			continue
		}
		m.provedAt = v.gateway.clock()
		v.gateway.ifLost(func() {
			m.provedAt = never
			v.proved = min(v.proved, before)
		})
	}
}

// rule is a limit, as the documentation describes it.
type rule struct {
	config.Limit
	venues []*venue
	owner  *strategy     // whose own limit it is, or nil
	span   time.Duration // a window's length or a bucket's time to refill, with the margin
	hold   time.Duration // from a proof until its slots lapse
	refill config.Rate   // with the allowance for drift
}

func newRule(l config.Limit, cfg *config.Venue, v *venue, owner *strategy) *rule {
	r := &rule{Limit: l, venues: []*venue{v}, owner: owner, span: cfg.Span(l), hold: cfg.Span(l), refill: l.Refill}
	if l.IsBucket() && !r.isPace() {
		r.refill, r.hold = cfg.Refill(l)
	}
	return r
}

func (r *rule) String() string {
	if r.owner != nil {
		return fmt.Sprint(r.Limit, " of ", r.owner.name)
	}
	return fmt.Sprint(r.Limit, " of ", r.venues[0].name)
}

func (w *world) rulesOf(cfg *config.Config) (rules []*rule) {
	for i, v := range cfg.Venues {
		for _, l := range v.Limits {
			if at := slices.IndexFunc(rules, func(r *rule) bool { return l.Shared != "" && r.Shared == l.Shared }); at >= 0 {
				rules[at].venues = append(rules[at].venues, w.venues[i])
			} else {
				rules = append(rules, newRule(l, &v, w.venues[i], nil))
			}
		}
	}
	for i, s := range w.strategies {
		for _, l := range cfg.Strategies[i].Limits {
			rules = append(rules, newRule(l, &cfg.Venues[s.venue.index], s.venue, s))
		}
	}
	return rules
}

func (r *rule) per() time.Duration { return r.Period() }

// covers reports whether the limit applies to a sender. owner is nil for the session itself.
func (r *rule) covers(v *venue, owner *strategy) bool {
	return slices.Contains(r.venues, v) && (r.owner == nil || r.owner == owner)
}

func (r *rule) weight(t fix.Type) int {
	switch {
	case t.IsSession():
		return min(r.Admin, 1)
	case r.Types != nil && !slices.Contains(r.Types, t):
		return 0
	default:
		return max(r.Weights[t], 1)
	}
}

// sameWindow reports whether the limit counts two symbols together.
func (r *rule) sameWindow(a, b string) bool { return r.By == "" || a == b }

// slots returns what a message takes from the window that counts a symbol.
func (r *rule) slots(m *message, symbol string) (n int) {
	if !r.covers(m.venue, m.owner) {
		return 0
	}
	for _, s := range m.symbols {
		if r.sameWindow(s, symbol) {
			n += r.weight(m.Type())
		}
	}
	return n
}

// traceState logs the ledger beside the gateway's own view, to explain a finding.
func (w *world) traceState() {
	if w.log == nil || w.gateway.journal == nil {
		return
	}
	for _, m := range w.messages {
		w.trace("ledger", fmt.Sprintf("%d to %s: 35=%s sent %.3f, proved %.3f, forgotten %v",
			m.number, m.venue.name, m.Type(), m.sentAt.Seconds(), m.provedAt.Seconds(), m.isForgotten()))
	}
	for _, o := range w.gateway.openOrders() {
		w.trace("status", fmt.Sprintf("order %s is %s; may be open %v", o.ClOrdID, o.State, w.byID[o.ClOrdID].order.mayBeOpen()))
	}
	st := w.gateway.core.Status()
	for _, v := range st.Venues {
		w.trace("status", fmt.Sprintf("%s is %s: %+v", v.Name, v.State, v.Limits))
	}
	for _, s := range st.Strategies {
		w.trace("status", fmt.Sprintf("%s has %d queued: %s %+v", s.Name, s.Queued, s.WaitingFor, s.Limits))
	}
}
