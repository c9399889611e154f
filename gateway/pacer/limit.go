package pacer

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/ratelimit"
)

// limit is one configured limit of a venue or a strategy.
type limit struct {
	config.Limit
	name  string // unique among its owner's
	label string // for a reject's text
	pool  *pool
}

// weight returns what one message, or one member of a list, costs.
func (l *limit) weight(t fix.Type) int {
	switch {
	case t.IsSession():
		return min(l.Admin, 1)
	case len(l.Types) > 0 && !slices.Contains(l.Types, t):
		return 0
	case len(l.Weights) > 0:
		return cmp.Or(l.Weights[t], 1)
	default:
		return 1
	}
}

func (l *limit) heaviest() int {
	return slices.Max(append(slices.Collect(maps.Values(l.Weights)), 1))
}

// keep returns how many slots a request must leave free.
func (l *limit) keep(urgent bool) int {
	if urgent {
		return l.Admin
	}
	return l.Admin + l.Reserve
}

// key returns which of the limit's windows counts a message with these terms.
func (l *limit) key(terms []byte) []byte {
	switch l.By {
	case config.BySymbol:
		return symbolOf(terms)
	case config.ByAccount:
		return fix.Find(terms, fix.Account)
	default:
		return nil
	}
}

// noSymbol stands in Symbol(55) for an instrument that has none.
const noSymbol = "[N/A]"

func symbolOf(terms []byte) []byte {
	if symbol := fix.Find(terms, fix.Symbol); symbol != nil && string(symbol) != noSymbol {
		return symbol
	}
	return fix.Find(terms, fix.SecurityID)
}

// stamp is a number of slots that count from a time.
type stamp struct {
	at time.Duration
	n  int
}

// pool holds a limit's windows. Venues that share a limit within the process share its pool.
type pool struct {
	max     int
	span    time.Duration
	remote  bool
	whole   *window // that of the empty key, kept at hand
	windows map[string]*window
	sweepAt int
	assumed []stamp // traffic that is not known but may have been, which every window starts with
}

func (pl *pool) window(key []byte, now time.Duration) *window {
	if len(key) == 0 && pl.whole != nil {
		return pl.whole
	}
	if w := pl.windows[string(key)]; w != nil {
		return w
	}
	if len(pl.windows) >= pl.sweepAt {
		pl.sweep(now)
	}
	return pl.open(string(key), nil, 0, now)
}

// sweep forgets the windows that hold nothing of their own, each time that their number doubles.
func (pl *pool) sweep(now time.Duration) {
	maps.DeleteFunc(pl.windows, func(_ string, w *window) bool {
		return w != pl.whole && w.held == 0 && w.used+pl.span <= now && w.need == 0 && len(w.waiters) == 0 && w.credit == 0
	})
	pl.sweepAt = 2*len(pl.windows) + 1024
}

// open makes a window that already holds the given proved and unproved slots. If those are more
// than fit, as after a limit was lowered, the newest decide when there is room again.
func (pl *pool) open(key string, proved []stamp, unproved int, now time.Duration) *window {
	slots, err := ratelimit.New(pl.max, pl.span, ratelimit.UntilConfirmed())
	must(err)
	w := &window{RateLimit: slots, key: key, used: now, bound: pl.max, held: unproved, excess: max(unproved-pl.max, 0)}
	pl.assumed = slices.DeleteFunc(pl.assumed, func(s stamp) bool { return s.at+pl.span <= now })
	proved = append(proved, pl.assumed...)
	slices.SortStableFunc(proved, func(a, b stamp) int { return cmp.Compare(a.at, b.at) })
	room := pl.max - min(unproved, pl.max)
	for i := len(proved) - 1; i >= 0; i-- {
		proved[i].n = min(proved[i].n, room)
		room -= proved[i].n
	}
	for _, s := range proved {
		_, err = w.CheckRateLimit(s.n, s.at)
		must(cmp.Or(err, w.Confirm(s.n, s.at)))
	}
	_, err = w.CheckRateLimit(unproved, now)
	must(err)
	if pl.windows[key] = w; key == "" {
		pl.whole = w
	}
	return w
}

// window is one sliding window, and who waits for it.
type window struct {
	*ratelimit.RateLimit
	key    string
	used   time.Duration // when a slot was last confirmed
	held   int           // unproved slots
	bound  int           // at least as many as are taken, so that a status need not count every window
	excess int           // those of them that do not fit in the window

	// While a request is being weighed.
	need  int
	limit *limit

	saver   *request // a heavy request whose turn has come
	saved   int      // what it needs
	waiters []*lane
	wakeAt  time.Duration

	remoteState
}

func (w *window) left(now time.Duration) int {
	n, err := w.Left(now)
	must(err)
	return n
}

// opens returns when n slots will be free. If that waits on a proof, it returns the earliest that
// it could be, since a proof can come no sooner than now.
func (w *window) opens(n int, span, now time.Duration) time.Duration {
	at, known, err := w.NextSlot(n, now)
	must(err)
	if !known {
		return now + span
	}
	return at
}

// take admits a message. Only the Logon that ends a silence may find less room than it needs.
func (w *window) take(n int, now time.Duration) {
	accepted, err := w.CheckRateLimit(n, now)
	must(err)
	w.held += n
	w.bound += n
	w.excess += n - accepted
}

// confirm starts the window of the n oldest unproved slots.
func (w *window) confirm(n int, now time.Duration) {
	unseated := min(n, w.excess)
	w.held, w.excess, w.used = w.held-n, w.excess-unseated, now
	must(w.Confirm(n-unseated, now))
}

// must guards calls that cannot fail: limits are validated, and the pacer's time never goes back.
func must(err error) {
	if err != nil {
		panic("pacer: " + err.Error())
	}
}

// buildLimits makes every window afresh from the history, at the start and after any change.
func (p *Pacer) buildLimits() {
	shared := map[string]*pool{}
	build := func(v *venue, configured []config.Limit, owner string) (limits []*limit) {
		for _, c := range configured {
			l := &limit{Limit: c, name: c.String(), label: c.String() + " of " + owner, pool: shared[c.Shared]}
			if slices.ContainsFunc(limits, func(other *limit) bool { return other.name == l.name }) {
				l.name += " #" + strconv.Itoa(len(limits)+1)
			}
			if l.pool == nil {
				l.pool = &pool{max: c.Max, remote: c.Shared != "" && p.opts.Remote != nil, windows: map[string]*window{}}
			}
			if c.Shared != "" && !l.pool.remote {
				shared[c.Shared] = l.pool
			}
			l.pool.span = max(l.pool.span, v.cfg.Span(c))
			limits = append(limits, l)
		}
		return limits
	}
	for _, v := range p.venues {
		v.limits = build(v, v.cfg.Limits, "venue "+v.cfg.Name)
		for _, s := range v.strategies {
			s.limits = slices.Concat(build(v, s.cfg.Limits, "strategy "+s.cfg.Name), v.limits)
		}
	}
	p.refill()
	p.parked = nil
	for _, v := range p.venues {
		v.requeue()
	}
}
