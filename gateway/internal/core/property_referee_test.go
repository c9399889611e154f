package core_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/internal/orders"
)

// referee holds a core to its promises: no breach, no waste, no loss, no surprise. It counts by
// brute force, and shares no code with the core.
type referee struct {
	t       *testing.T
	cfg     *config.Config
	now     time.Duration
	story   []string
	venueOf []int // by strategy
	halted  []bool
	ready   []bool // by venue: it has answered a TestRequest
	holding []bool // by venue: a session message waits

	orders   map[string]*worldOrder // by each ID, as the venue sees it
	requests []*refereeRequest      // by ref
	waiting  []*refereeRequest
	answered map[string]bool // by ID, as the strategy sees it
	unproved [][]*refereeMessage
	windows  map[refereeWindow][]*refereeMessage
	counted  map[refereeWindow]refereeCount
	releases int
	leaving  *refereeMessage // a strategy's request, between its Send and its Decided
	rejected *refereeRequest // between its Decided and its Reply, if nothing stood in its way
}

type refereeRequest struct {
	owner    int
	msgType  fix.Type
	id       string
	orders   []*worldOrder
	quantity int
	onLimit  config.OnLimit
	born     time.Duration
	costs    map[refereeWindow]int
	outcome  orders.Outcome
	answers  int         // that were final, for a replace or a cancel
	passedBy map[int]int // how often each strategy went first since its own last did, though it could have gone
}

type refereeMessage struct {
	venue           int
	msgType         fix.Type
	id              string
	named           *worldOrder // by OrigClOrdID, or else ClOrdID
	orders          []*worldOrder
	costs           map[refereeWindow]int
	sentAt          time.Duration
	arrival, freeAt time.Duration // 0: not yet
}

type refereeWindow struct {
	limit *config.Limit
	key   string
}

func newReferee(t *testing.T, cfg *config.Config) *referee {
	r := &referee{
		t: t, cfg: cfg, halted: make([]bool, len(cfg.Strategies)), ready: make([]bool, len(cfg.Venues)), holding: make([]bool, len(cfg.Venues)),
		orders: map[string]*worldOrder{}, answered: map[string]bool{}, unproved: make([][]*refereeMessage, len(cfg.Venues)),
		windows: map[refereeWindow][]*refereeMessage{}, counted: map[refereeWindow]refereeCount{},
	}
	for _, s := range cfg.Strategies {
		r.venueOf = append(r.venueOf, slices.IndexFunc(cfg.Venues, func(v config.Venue) bool { return v.Name == s.Venue }))
		r.log("%s on %s: %v, %s, %v", s.Name, s.Venue, s.Limits, s.OnLimit, cfg.Venues[r.venueOf[len(r.venueOf)-1]].Limits)
	}
	return r
}

func (r *referee) log(format string, args ...any) {
	r.story = append(r.story, fmt.Sprint(r.now, " ", fmt.Sprintf(format, args...)))
}

func (r *referee) fail(format string, args ...any) {
	r.t.Fatalf("at %s: %s, after:\n%s", r.now, fmt.Sprintf(format, args...), strings.Join(r.story, "\n"))
}

func (r *referee) must(err error) {
	if err != nil {
		r.fail("%v", err)
	}
}

// limits returns those that apply to a venue and to the owner of some orders.
func (r *referee) limits(venue int, orders []*worldOrder) (all []*config.Limit) {
	for v := range r.cfg.Venues {
		for i := range r.cfg.Venues[v].Limits {
			l := &r.cfg.Venues[v].Limits[i]
			isShared := func(other config.Limit) bool { return l.Shared != "" && other.Shared == l.Shared }
			// The first venue that gives a shared limit stands for all.
			if v == venue && l.Shared == "" || slices.ContainsFunc(r.cfg.Venues[venue].Limits, isShared) &&
				!slices.ContainsFunc(all, func(other *config.Limit) bool { return isShared(*other) }) {
				all = append(all, l)
			}
		}
	}
	if len(orders) > 0 {
		for own, i := r.cfg.Strategies[orders[0].owner].Limits, 0; i < len(own); i++ {
			all = append(all, &own[i])
		}
	}
	return all
}

func (r *referee) costs(venue int, t fix.Type, orders []*worldOrder) map[refereeWindow]int {
	costs := map[refereeWindow]int{}
	for _, l := range r.limits(venue, orders) {
		if t.IsSession() && l.Admin > 0 {
			costs[refereeWindow{l, ""}] = 1
		}
		for _, o := range orders {
			if l.Types == nil || slices.Contains(l.Types, t) {
				key := map[config.By]string{config.BySymbol: o.symbol, config.ByAccount: o.account}[l.By]
				costs[refereeWindow{l, key}] += cmp.Or(l.Weights[t], 1)
			}
		}
	}
	return costs
}

// taken returns how many slots of a window a sender must still count.
func (r *referee) taken(w refereeWindow) int {
	state := [...]int{int(r.now), len(r.windows[w]), r.releases}
	if r.counted[w].state != state {
		r.counted[w] = refereeCount{state, r.count(w)}
	}
	return r.counted[w].taken
}

// refereeCount saves counting a window again while nothing has happened.
type refereeCount struct {
	state [3]int
	taken int
}

func (r *referee) count(w refereeWindow) (sum int) {
	if w.limit.IsBucket() {
		return r.takenFromBucket(w)
	}
	for _, m := range r.windows[w] {
		if m.freeAt == 0 || m.freeAt+r.cfg.Venues[m.venue].Span(*w.limit) > r.now {
			sum += m.costs[w]
		}
	}
	return sum
}

func (r *referee) takenFromBucket(w refereeWindow) (held int) {
	if r.isPace(w.limit) {
		return r.owed(w, w.limit.Refill, func(m *refereeMessage) (time.Duration, bool) { return m.sentAt, true })
	}
	rate, margin := r.cfg.Venues[0].Refill(*w.limit) // all have the same margin
	comesBackFrom := func(m *refereeMessage) (time.Duration, bool) {
		return m.freeAt + margin, m.freeAt > 0 && m.freeAt+margin <= r.now
	}
	for _, m := range r.windows[w] {
		if _, has := comesBackFrom(m); !has {
			held += m.costs[w]
		}
	}
	return held + r.owed(w, rate, comesBackFrom)
}

// isPace reports whether a limit is a strategy's own bucket, which counts from the send.
func (r *referee) isPace(l *config.Limit) bool {
	for _, s := range r.cfg.Strategies {
		for i := range s.Limits {
			if l == &s.Limits[i] {
				return l.IsBucket()
			}
		}
	}
	return false
}

// owed returns what a bucket lacks: the most by which its use, from any time until now, exceeds its refill.
func (r *referee) owed(w refereeWindow, rate config.Rate, timeOf func(*refereeMessage) (time.Duration, bool)) (most int) {
	usedAt := map[time.Duration]int{}
	for _, m := range r.windows[w] {
		if at, counts := timeOf(m); counts {
			usedAt[at] += m.costs[w]
		}
	}
	used := 0
	for _, since := range slices.Backward(slices.Sorted(maps.Keys(usedAt))) {
		used += usedAt[since]
		most = max(most, used-int(r.now-since)*rate.Count/int(rate.Per))
	}
	return most
}

// isUrgent reports whether q is the first cancel of an open order.
func (q *refereeRequest) isUrgent() bool {
	return q.msgType == "F" && !q.orders[0].over && !q.orders[0].cancelTried
}

func (q *refereeRequest) String() string { return string(q.msgType) + " " + q.id }

// isFree reports whether nothing excuses q's waiting.
func (r *referee) isFree(q *refereeRequest) bool {
	if v := r.venueOf[q.owner]; !r.ready[v] || r.holding[v] {
		return false
	}
	if q.orders[0].forced && q.msgType == "H" {
		return false // it may follow the gateway's own cancel
	}
	if r.followsAnother(q) {
		return false
	}
	for w, cost := range q.costs {
		room := w.limit.Max - w.limit.Admin - r.taken(w)
		if !q.isUrgent() {
			room -= w.limit.Reserve
		}
		if cost > room {
			return false
		}
		room -= r.saved(w, q)
		if cost > room || !q.isUrgent() && cost > room-r.mayBeClaimed(w, q.owner) {
			return false
		}
	}
	return true
}

func (r *referee) followsAnother(q *refereeRequest) bool {
	return slices.ContainsFunc(r.waiting[:slices.Index(r.waiting, q)], func(older *refereeRequest) bool {
		bothLists := older.owner == q.owner && len(older.orders) > 1 && len(q.orders) > 1
		return bothLists || slices.Contains(older.orders, q.orders[0]) && (q.msgType != "F" || older.msgType == "E")
	})
}

// saved returns the most slots of a window that may be being saved up for a heavier message than q.
func (r *referee) saved(w refereeWindow, q *refereeRequest) (most int) {
	for _, other := range r.waiting {
		isHeavy := other.costs[w] > 1 || len(other.orders) > 1
		claimsTurn := q.msgType == "F" && w.limit.Reserve > 0 // or repeated cancels could starve it
		if cost := other.costs[w]; other != q && (isHeavy || claimsTurn) && (other.msgType == "F" || !q.isUrgent()) {
			most += cost
		}
	}
	if weight := w.limit.Weights["F"]; weight > 1 { // the gateway's own cancels wait unseen
		for _, o := range r.orders {
			if o.forced {
				return most + weight
			}
		}
	}
	return most
}

func (r *referee) submitted(q *refereeRequest, m *fix.Message) (ref uint64) {
	r.log("from S%d: %s", q.owner, m)
	q.passedBy = map[int]int{}
	q.born, q.costs = r.now, r.costs(r.venueOf[q.owner], q.msgType, q.orders)
	r.requests, r.waiting = append(r.requests, q), append(r.waiting, q)
	return uint64(len(r.requests) - 1)
}

// sent notes a message as it leaves. A strategy's request counts once it is decided.
func (r *referee) sent(venue int, m *fix.Message) *refereeMessage {
	r.log("to V%d: %s", venue, m)
	sent := &refereeMessage{venue: venue, sentAt: r.now, msgType: m.Type(), id: string(m.Get(fix.ClOrdID))}
	sent.named = cmp.Or(r.orders[string(m.Get(fix.OrigClOrdID))], r.orders[sent.id])
	if r.leaving != nil {
		r.fail("%s left, but was not decided", r.leaving.id)
	}
	if r.leaving = sent; m.Type().IsSession() || strings.HasPrefix(sent.id, "SL") {
		isCorrected := r.isCorrectedCancel(m, sent.named)
		if !isCorrected {
			r.must(dictionaryFault(r.cfg.Venues[venue].BeginString, m.Bytes()))
		}
		if o := sent.named; o != nil {
			if sent.orders = []*worldOrder{o}; !o.forced && !isCorrected {
				r.fail("the gateway cancels an order unasked")
			}
		}
		r.charge()
	}
	return sent
}

func (r *referee) charge() {
	m := r.leaving
	if m.msgType == "F" {
		for _, q := range r.waiting {
			if o := m.orders[0]; o.cancelTried && q.owner == o.owner { // a repeated cancel has used its strategy's turn
				clear(q.passedBy)
			}
		}
		m.orders[0].cancelTried = true
	}
	r.leaving, m.costs = nil, r.costs(m.venue, m.msgType, m.orders)
	for w := range m.costs {
		r.windows[w] = append(r.windows[w], m)
		if r.isPace(w.limit) && r.taken(w) > w.limit.Max {
			r.fail("%s %s is ahead of its strategy's pace %s", m.msgType, m.id, w.limit)
		}
	}
	if r.unproved[m.venue] = append(r.unproved[m.venue], m); r.cfg.Venues[m.venue].Anchor == config.AnchorSend {
		r.release(m)
	}
}

func (r *referee) proved(m *refereeMessage) {
	if m != nil {
		r.ready[m.venue] = r.ready[m.venue] || m.msgType == fix.TestRequest
		r.release(m)
	}
}

func (r *referee) release(last *refereeMessage) {
	unproved := &r.unproved[last.venue]
	n := slices.Index(*unproved, last) + 1
	for _, m := range (*unproved)[:n] {
		m.freeAt = max(r.now, 1)
	}
	*unproved = (*unproved)[n:]
	r.releases++
}

// arrived counts a message as the venue does.
func (r *referee) arrived(m *refereeMessage) {
	m.arrival = r.now
	for w := range m.costs {
		if r.isPace(w.limit) {
			continue
		}
		sum, most := r.heldAtVenue(w), w.limit.Max
		if !m.msgType.IsSession() {
			most -= w.limit.Admin
		}
		if !m.msgType.IsSession() && m.msgType != "F" && w.limit.Shared == "" { // another session's cancel may overtake
			most -= w.limit.Reserve
		}
		if sum > most {
			r.fail("breach: with %s %s, limit %s %s holds %d", m.msgType, m.id, w.limit, w.key, sum)
		}
	}
}

func (r *referee) heldAtVenue(w refereeWindow) (sum int) {
	if w.limit.IsBucket() {
		return r.owed(w, w.limit.Refill, func(m *refereeMessage) (time.Duration, bool) { return m.arrival, m.arrival > 0 })
	}
	for _, m := range r.windows[w] {
		if m.arrival > 0 && m.arrival > r.now-time.Duration(w.limit.Per) {
			sum += m.costs[w]
		}
	}
	return sum
}

func (r *referee) Decided(_ int, d core.Decision) {
	ref, outcome := d.Ref, d.Outcome
	q := r.requests[ref]
	if !slices.Contains(r.waiting, q) {
		r.fail("%s is decided twice", q)
	}
	deadline := q.born + time.Duration(r.cfg.Strategies[q.owner].MaxWait)
	switch q.outcome, r.rejected = outcome, nil; {
	case (outcome == orders.OutcomeSent) != (r.leaving != nil):
		r.fail("%s is %s, which does not match what left", q, outcome)
	case outcome == orders.OutcomeSent:
		r.checkSend(q, deadline)
		r.checkTurn(q)
		r.leaving.orders = q.orders
		r.charge()
	case outcome == orders.OutcomeExpired && (r.now != deadline || q.msgType == "F"):
		r.fail("%s expires at the wrong time", q)
	case outcome == orders.OutcomeNetted && q.msgType == "G":
		r.overtake(q)
	case outcome == orders.OutcomeRejected && r.isFree(q):
		r.rejected = q
	}
	if q.msgType == "D" || q.msgType == "E" {
		for _, o := range q.orders {
			o.left, o.over = outcome == orders.OutcomeSent, outcome != orders.OutcomeSent
		}
	}
	r.waiting = slices.DeleteFunc(r.waiting, func(other *refereeRequest) bool { return other == q })
}

func (r *referee) checkSend(q *refereeRequest, deadline time.Duration) {
	cfg, exposes := r.cfg.Strategies[q.owner], q.msgType != "F" && q.msgType != "H"
	switch {
	case r.leaving.msgType != q.msgType || r.leaving.venue != r.venueOf[q.owner] || !r.ready[r.leaving.venue]:
		r.fail("%s is not what left, or its venue is not in step", q)
	case r.leaving.named != nil && r.leaving.named.owner != q.owner:
		r.fail("%s names another strategy's order", q)
	case q.msgType != "F" && r.now > deadline:
		r.fail("%s is stale", q)
	case exposes && (r.halted[q.owner] || cfg.MaxOrderQty != nil && int64(q.quantity) > cfg.MaxOrderQty.IntPart()):
		r.fail("%s passes a halt or a risk check", q)
	}
	if q.msgType == "G" && !q.orders[0].over && r.isOvertaken(q) {
		r.fail("%s leaves while a newer replace waits", q)
	}
	for _, older := range r.waiting[:slices.Index(r.waiting, q)] {
		a, b := older.orders[0], q.orders[0]
		alike := older.owner == q.owner && older.msgType == "D" && q.msgType == "D" && a.symbol == b.symbol && a.account == b.account
		if alike || !b.over && slices.Contains(older.orders, b) && older.msgType != "H" && older.msgType != "F" {
			r.fail("%s overtakes %s", q, older)
		}
	}
}

// checkTurn sees that q passes no cancel, and passes no other strategy more than twice in a row.
func (r *referee) checkTurn(q *refereeRequest) {
	seen := map[int]bool{q.owner: true}
	for _, other := range r.waiting {
		switch {
		case other.owner == q.owner && !other.isUrgent():
			clear(other.passedBy)
		case q.msgType == "F":
		case other.isUrgent() && r.isFree(other):
			r.fail("%s goes before %s", q, other)
		case other.msgType != "F" && !seen[other.owner]:
			if seen[other.owner] = true; !r.isFree(other) {
				continue
			}
			if other.passedBy[q.owner]++; other.passedBy[q.owner] > 2 {
				r.fail("%s starves", other)
			}
		}
	}
}

func (r *referee) replied(s int, m *fix.Message) {
	r.log("to S%d: %s", s, m)
	relayed, id := m.Get(9000) != nil, string(m.Get(fix.ClOrdID))
	if !relayed {
		r.must(dictionaryFault(r.cfg.Venues[0].BeginString, m.Bytes()))
	}
	r.answered[id] = true
	r.noteAnswer(m, relayed)
	if r.rejected != nil && strings.HasPrefix(string(m.Get(fix.Text)), "rate limit") {
		r.fail("waste: %s is rejected though it fits", r.rejected)
	}
	r.rejected = nil
	if m.Type() != fix.ExecutionReport {
		return
	}
	if strings.HasPrefix(id, "SL") {
		id = string(m.Get(fix.OrigClOrdID))
	}
	switch o := r.orders[r.cfg.Strategies[s].IDPrefix+id]; {
	case o == nil || o.owner != s:
		r.fail("S%d sees another strategy's order", s)
	case !relayed && o.left && !o.over:
		r.fail("the gateway ends %s, which the venue may hold", id)
	}
}

// checkIdle sees that all that waits has a reason to.
func (r *referee) checkIdle() {
	queued := map[int]int{}
	for _, q := range r.waiting {
		cfg := r.cfg.Strategies[q.owner]
		if r.isFree(q) {
			r.fail("waste: %s waits though it fits", q)
		}
		if q.msgType == "F" {
			continue
		}
		if queued[q.owner]++; queued[q.owner] > cfg.MaxQueue || q.onLimit == config.Reject || r.now >= q.born+time.Duration(cfg.MaxWait) {
			r.fail("%s may not wait", q)
		}
	}
}

// checkEnd sees that nothing is lost once all has come to rest.
func (r *referee) checkEnd(all []*worldOrder) {
	if len(r.waiting) > 0 || slices.Contains(r.holding, true) {
		r.fail("%v, or a session message, waits for ever", r.waiting)
	}
	for _, q := range r.requests {
		// A cancel answers for the order that it meets in the queue.
		covered := q.outcome == orders.OutcomeNetted && q.msgType == "D"
		if q.msgType != "H" && !covered && !r.answered[q.id] {
			r.fail("%s is %s, and has no answer", q, q.outcome)
		}
	}
	for _, o := range all {
		r.checkTerms(o)
		if o.forced && o.liveAs != "" {
			r.fail("%s was to be cancelled, and is still open", o.liveAs)
		}
	}
}
