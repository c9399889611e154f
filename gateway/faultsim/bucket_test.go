package faultsim

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/config"
)

// The checkers' own count of a bucket: as a level that each message raises, and that sinks evenly.

// rounding is far less than a slot, and far more than floating point loses.
const rounding = 1e-6

// setPeriod gives a window its length, or has a bucket regain all of its slots in that time.
func setPeriod(l *config.Limit, period time.Duration) {
	if l.IsBucket() {
		l.Refill = config.Rate{Count: l.Max, Per: config.Duration(period)}
	} else {
		l.Per = config.Duration(period)
	}
}

// resize keeps the period.
func resize(l *config.Limit, most int) {
	period := l.Period()
	l.Max = most
	setPeriod(l, period)
}

// isPace reports whether the rule is a strategy's own bucket, which counts from the send.
func (r *rule) isPace() bool { return r.IsBucket() && r.owner != nil }

// level is how many of a bucket's slots are yet to come back.
type level struct {
	slots float64
	at    time.Duration
}

func (l *level) sink(to time.Duration, rate config.Rate) {
	l.slots = max(l.slots-(to-l.at).Seconds()*rate.PerSecond(), 0)
	l.at = to
}

// freeInBucket is freeAt for a bucket, whose slots are held until they lapse, and then come back one by one.
func (r *rule) freeInBucket(at time.Duration, symbol string, lapses lapse) int {
	type use struct {
		from  time.Duration
		slots int
	}
	var uses []use
	held := 0
	for _, v := range r.venues {
		for _, m := range v.sent {
			switch slots := r.slots(m, symbol); {
			case slots == 0 || m.isForgotten():
			case lapses(r, m) > at:
				held += slots
			case lapses(r, m) > 0:
				uses = append(uses, use{lapses(r, m), slots})
			}
		}
	}
	slices.SortFunc(uses, func(a, b use) int { return cmp.Compare(a.from, b.from) })
	var owed level
	for _, u := range uses {
		owed.sink(u.from, r.refill)
		owed.slots = min(owed.slots+float64(u.slots), float64(r.Max))
	}
	owed.sink(at, r.refill)
	return r.Max - held - int(math.Ceil(owed.slots-rounding))
}

// peakWith returns the highest level that m has a part in, as the venue counts it and those of the messages
// that were sent before it and are wanted. A bucket that overflows is only empty: the excess is not owed.
func (r *rule) peakWith(m *message, symbol string, inOrder []*message, wanted func(*message) bool) int {
	var owed level
	peak, hasPart := 0.0, false
	for _, other := range inOrder {
		slots := r.slots(other, symbol)
		if other.number > m.number || slots == 0 || !wanted(other) {
			continue
		}
		owed.sink(r.countedAt(other), r.Refill)
		hasPart = other == m || hasPart && owed.slots > 0
		owed.slots += float64(slots)
		if hasPart {
			peak = max(peak, owed.slots)
		}
		owed.slots = min(owed.slots, float64(r.Max))
	}
	return int(math.Ceil(peak - rounding))
}

func (r *rule) countedAt(m *message) time.Duration {
	if r.isPace() {
		return m.leftAt
	}
	return m.arrivedAt
}
