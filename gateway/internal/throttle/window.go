package throttle

import (
	"maps"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway/internal/clock"
)

// Window names one sliding window or bucket. It can be compared, and used as the key of a map.
type Window struct {
	pool *pool
	key  string
}

func (w Window) get() *window { return w.pool.window(w.key) }

// pool holds a limit's windows: one, or one for each symbol or account. Sessions that share a limit
// within the process share its pool.
type pool struct {
	clock    *clock.Clock
	max      int
	per      time.Duration // in which all slots come back
	span     time.Duration // per, plus the margin
	remote   bool          // Redis holds the limit, and the pool counts only one session's part
	sessions int           // how many draw on it
	senders  int           // and how many strategies

	refill         config.Rate   // of a bucket
	delay          time.Duration // a bucket's margin
	countsFromSend bool          // it needs no proofs

	whole   *window // that of the empty key, kept at hand
	windows map[string]*window
	pruneAt int
	assumed []*assumption // in every window
	debts   []stamp       // likewise, for buckets: what each has been presumed to owe, oldest first
}

func newPool(l config.Limit, c *clock.Clock, remote bool) *pool {
	return &pool{clock: c, max: l.Max, per: l.Period(), refill: l.Refill, remote: remote, windows: map[string]*window{}}
}

// join adds a session to those that draw on the pool. The widest of their margins holds for all.
func (p *pool) join(venue *config.Venue, l config.Limit) {
	p.sessions++
	p.span = max(p.span, venue.Span(l))
	if refill, delay := venue.Refill(l); p.isBucket() && delay >= p.delay {
		p.refill = refill
		p.delay = delay
	}
}

// pace makes the pool a strategy's own bucket. No venue counts that, so it needs neither proof nor margin.
func (p *pool) pace() {
	p.span = p.per
	p.countsFromSend = true
}

func (p *pool) window(key string) *window {
	if key == "" && p.whole != nil {
		return p.whole
	}
	if w := p.windows[key]; w != nil {
		return w
	}
	if len(p.windows) >= p.pruneAt {
		p.prune()
	}
	w := p.open(key)
	for _, debt := range p.debts {
		w.presume(debt)
	}
	return w
}

// prune forgets the windows that hold nothing, each time that their number has doubled.
func (p *pool) prune() {
	now := p.clock.Now()
	maps.DeleteFunc(p.windows, func(_ string, w *window) bool {
		w.assumed = dropLapsed(w.assumed, now)
		isEmpty := w.unproved == 0 && w.lastProof+p.span <= now && len(w.assumed) == 0
		return w != p.whole && isEmpty && w.toCancel == (toCancel{}) && !w.hasGrant(func(g *grant) bool { return g.credit > 0 })
	})
	p.pruneAt = 2*len(p.windows) + 1024
}

func (p *pool) open(key string) *window {
	w := &window{pool: p, known: p.newCounter(), lastProof: p.clock.Now()}
	if p.isBucket() {
		w.presumed = p.newCounter()
	}
	p.windows[key] = w
	if key == "" {
		p.whole = w
	}
	return w
}

// window is one sliding window or bucket.
type window struct {
	pool     *pool
	known    counter // what this gateway has sent
	presumed counter // of a bucket: that, and what is assumed
	assumed  []*assumption
	hasDebt  bool // presumed may differ from known

	unproved  int // slots whose window has not begun
	lastProof time.Duration
	atMost    int // no less than the slots that known holds, so that a status need not count every window
	toCancel  toCancel
	grants    map[*Sender]*grant // if the limit is held elsewhere
}

// toCancel is what it would cost to cancel the open orders that a window counts.
type toCancel struct {
	all     int
	untried int // those for which no cancel has left
}

// take charges a message to the window. Only a Logon may find less room than it needs.
func (w *window) take(slots int, now time.Duration) {
	w.known.take(slots, now)
	if w.presumed != nil {
		w.presumed.take(slots, now)
	}
	w.unproved += slots
	w.atMost += slots
}

// confirm begins the window of the oldest unproved slots.
func (w *window) confirm(slots int, now time.Duration) {
	w.known.confirm(slots, now)
	if w.presumed != nil {
		w.presumed.confirm(slots, now)
	}
	w.unproved -= slots
	w.lastProof = max(w.lastProof, now)
}

// left returns how many slots known use leaves free.
func (w *window) left(now time.Duration) int { return w.known.left(now) }

// stamp is a number of slots whose window began at a time.
type stamp struct {
	at    time.Duration
	slots int
}

// must guards calls that cannot fail: limits are validated, and the clock never goes back.
func must(err error) {
	if err != nil {
		panic("throttle: " + err.Error())
	}
}
