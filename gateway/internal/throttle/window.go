package throttle

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/ratelimit"
)

// Window names one sliding window. It can be compared, and used as the key of a map.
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
	per      time.Duration
	span     time.Duration // per, plus the margin
	remote   bool          // Redis holds the limit, and the pool counts only one session's part
	sessions int           // how many draw on it

	whole   *window // that of the empty key, kept at hand
	windows map[string]*window
	pruneAt int
	assumed []*assumption // in every window
}

func newPool(l config.Limit, c *clock.Clock, remote bool) *pool {
	return &pool{clock: c, max: l.Max, per: time.Duration(l.Per), remote: remote, windows: map[string]*window{}}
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
	return p.open(key)
}

// prune forgets the windows that hold nothing, each time that their number has doubled.
func (p *pool) prune() {
	now := p.clock.Now()
	maps.DeleteFunc(p.windows, func(_ string, w *window) bool {
		w.assumed = dropLapsed(w.assumed, now)
		isEmpty := w.unproved == 0 && w.lastProof+p.span <= now && len(w.assumed) == 0
		return w != p.whole && isEmpty && w.toCancel == (toCancel{}) && w.grant.credit == 0
	})
	p.pruneAt = 2*len(p.windows) + 1024
}

func (p *pool) open(key string) *window {
	known, err := ratelimit.New(p.max, p.span, ratelimit.UntilConfirmed())
	must(err)
	w := &window{pool: p, known: known, lastProof: p.clock.Now()}
	p.windows[key] = w
	if key == "" {
		p.whole = w
	}
	return w
}

// window is one sliding window.
type window struct {
	pool    *pool
	known   *ratelimit.RateLimit // what this gateway has sent
	assumed []*assumption

	unproved  int // slots whose window has not begun
	excess    int // those of them that known had no room for
	lastProof time.Duration
	atMost    int // no less than the slots that known holds, so that a status need not count every window
	toCancel  toCancel
	grant     grant
}

// toCancel is what it would cost to cancel the open orders that a window counts.
type toCancel struct {
	all     int
	untried int // those for which no cancel has left
}

// take charges a message to the window. Only a Logon may find less room than it needs.
func (w *window) take(slots int, now time.Duration) {
	accepted, err := w.known.CheckRateLimit(slots, now)
	must(err)
	w.unproved += slots
	w.excess += slots - accepted
	w.atMost += slots
}

// confirm begins the window of the oldest unproved slots.
func (w *window) confirm(slots int, now time.Duration) {
	unseated := min(slots, w.excess)
	w.unproved -= slots
	w.excess -= unseated
	w.lastProof = max(w.lastProof, now)
	must(w.known.Confirm(slots-unseated, now))
}

// left returns how many slots known use leaves free.
func (w *window) left(now time.Duration) int {
	n, err := w.known.Left(now)
	must(err)
	return n
}

// knownOpens returns when known use will leave so many slots free. If that waits on a proof, it
// returns the earliest that it could be, since a proof can come no sooner than now.
func (w *window) knownOpens(slots int, now time.Duration) time.Duration {
	at, ok, err := w.known.NextSlot(slots, now)
	must(err)
	if !ok {
		return now + w.pool.span
	}
	return at
}

// stamp is a number of slots whose window began at a time.
type stamp struct {
	at    time.Duration
	slots int
}

// contents gathers, from the histories, what new windows are to hold.
type contents map[Window]*content

type content struct {
	proved   []stamp
	unproved int
}

func (c contents) of(w Window) *content {
	if c[w] == nil {
		c[w] = new(content)
	}
	return c[w]
}

// open fills the windows. If that is more than fits, as after a limit was lowered, the newest slots
// decide when there is room again.
func (c contents) open(now time.Duration) {
	for name, held := range c {
		w := name.get()
		slices.SortStableFunc(held.proved, func(a, b stamp) int { return cmp.Compare(a.at, b.at) })
		room := max(w.pool.max-held.unproved, 0)
		for i := range slices.Backward(held.proved) {
			held.proved[i].slots = min(held.proved[i].slots, room)
			room -= held.proved[i].slots
		}
		for _, s := range held.proved {
			w.take(s.slots, s.at)
			w.confirm(s.slots, s.at)
		}
		w.take(held.unproved, now)
	}
}

// must guards calls that cannot fail: limits are validated, and the clock never goes back.
func must(err error) {
	if err != nil {
		panic("throttle: " + err.Error())
	}
}
