package member

import (
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/internal/throttle"
	"github.com/sluice/sluice/ratelimit/redis"
)

// limit is one shared limit, over all of this gateway's sessions.
type limit struct {
	throttle.RemoteWindow // with no key
	rate                  throttle.Rate
	windows               map[string]*window

	unrecorded []throttle.Stamp // use that the journal has lost, in any of the windows
	unknown    bool             // Redis has lost it too, so the others must allow for it
}

// window is this gateway's part in one window.
type window struct {
	limit    *limit
	key      string
	accounts []*account // one for each session that has used it

	proved      tally            // all that is in the window
	journaled   []throttle.Stamp // the same from the journal, exactly, until it is known what Redis lacks
	owed        tally            // what Redis has yet to count
	counted     tally            // what it has counted, but under a shorter window...
	countedFrom time.Duration    // ...since this time
	alone       tally            // what left on the gateway's share, without a grant from Redis

	aloneDebt float64       // in a bucket, what of that has not come back...
	aloneAt   time.Duration // ...at this time
}

// account is one session's part in a window.
type account struct {
	window *window
	venue  int
	loans  []*loan // oldest first

	reserve    int // what the others are to leave free for its cancels
	reservedAt time.Duration
}

// loan is slots that a session was given, and has neither proved nor returned.
type loan struct {
	open  int
	since time.Duration
	alone bool
	grows float64 // see throttle.Ask
	lease *lease  // nil until Redis holds the slots
}

// lease is one in Redis, and what has become of it so far.
type lease struct {
	redis.Settlement
	renewAt time.Duration
}

func (l *limit) window(key string) *window {
	if l.windows[key] == nil {
		l.windows[key] = &window{limit: l, key: key}
	}
	return l.windows[key]
}

func (l *limit) dropJournaled() {
	for _, w := range l.windows {
		w.journaled = nil
	}
}

func (l *limit) unrecordedAt(now time.Duration) (slots int) {
	for _, s := range l.unrecorded {
		if l.unknown && s.At+l.Span > now {
			slots += s.Slots
		}
	}
	return min(slots, l.Max)
}

func (w *window) account(venue int) *account {
	i := slices.IndexFunc(w.accounts, func(a *account) bool { return a.venue == venue })
	if i < 0 {
		i = len(w.accounts)
		w.accounts = append(w.accounts, &account{window: w, venue: venue})
	}
	return w.accounts[i]
}

// toReserve adds to the account's reserve the cancels of orders that it may yet open with slots that it has.
func (a *account) toReserve() int {
	slots := a.reserve
	for _, l := range a.loans {
		slots += int(math.Ceil(float64(l.open) * l.grows))
	}
	return slots
}

func (w *window) reserved() (slots int) {
	for _, a := range w.accounts {
		slots += a.reserve
	}
	return slots
}

// opensAlone returns about how long it is until the gateway's share, which has no room, has some again.
func (w *window) opensAlone(sharers int, now time.Duration) time.Duration {
	if l := w.limit; l.Bucket {
		return l.Per / time.Duration(l.Max) * time.Duration(sharers)
	}
	return w.proved.steadyFor(w.limit.Span, now)
}

func (w *window) inRedis() redis.Limit {
	l := w.limit
	limit := redis.Limit{Name: l.Name, Max: l.Max, Window: l.Per, Margin: l.Span - l.Per, Bucket: l.Bucket}
	if w.key != "" {
		limit.Name += "=" + w.key
	}
	return limit
}

// used returns how many slots this gateway has in the window, and how many of them left on its share.
func (w *window) used(now time.Duration) (all, alone int) {
	all = w.proved.count(w.limit.Span, now)
	alone = w.alone.count(w.limit.Span, now)
	for _, a := range w.accounts {
		for _, l := range a.loans {
			all += l.open
			if l.alone {
				alone += l.open
			}
		}
	}
	return all, alone
}

// stalledBesides returns the slots that the gateway's other sessions have left unproved for long. For a
// session's cancels they are only assumed.
func (w *window) stalledBesides(venue int, now time.Duration) (slots int) {
	for _, a := range w.accounts {
		for _, l := range a.loans {
			if a.venue != venue && l.since+redis.Overdue <= now {
				slots += l.open
			}
		}
	}
	return slots
}

// regainAlone moves what left on the gateway's share of a bucket from its tally to a debt, which comes
// back at that share of the refill. It returns the debt.
func (w *window) regainAlone(sharers int, now time.Duration) int {
	regainUntil := func(at time.Duration) {
		regained := float64(w.limit.Max) / float64(sharers) * float64(at-w.aloneAt) / float64(w.limit.Per)
		w.aloneDebt = max(w.aloneDebt-regained, 0)
		w.aloneAt = at
	}
	for s := range w.alone.all {
		regainUntil(s.At)
		w.aloneDebt += float64(s.Slots)
	}
	w.alone = tally{}
	regainUntil(now)
	return int(math.Ceil(w.aloneDebt))
}

func (w *window) isEmpty(now time.Duration) bool {
	used, _ := w.used(now)
	return used == 0 && w.reserved() == 0
}
