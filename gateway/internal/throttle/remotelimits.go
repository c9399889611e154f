package throttle

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
)

// RemoteLimit is a limit that the Remote holds, and what this gateway's sessions have in its windows.
type RemoteLimit struct {
	Window     RemoteWindow // with no key
	Rate       Rate
	Used       map[string][]Stamp // by key, oldest first; without the slots that are yet to be settled
	Unrecorded []Stamp            // may have been used, in any of the windows
}

// Stamp is a number of slots whose window began at a time.
type Stamp struct {
	At    time.Duration
	Slots int
}

// Rate bounds how fast slots can be taken: a burst, and so many more in each second.
type Rate struct {
	Burst     int
	PerSecond float64
}

// remoteLimits describes the limits that the Remote holds, once their windows have been filled.
func (t *Throttle) remoteLimits() (limits []RemoteLimit) {
	for _, s := range t.sessions {
		for _, l := range s.remote.limits {
			i := slices.IndexFunc(limits, func(r RemoteLimit) bool { return r.Window.Name == l.Shared })
			if i < 0 {
				i = len(limits)
				limits = append(limits, RemoteLimit{Window: l.remoteWindow(""), Used: map[string][]Stamp{}})
			}
			s.addOwnPart(l, &limits[i])
		}
	}
	for _, r := range limits {
		for _, stamps := range r.Used {
			slices.SortStableFunc(stamps, func(a, b Stamp) int { return cmp.Compare(a.At, b.At) })
		}
	}
	return limits
}

// addOwnPart adds the session's rate, and its use of a limit so far, to that of the other sessions.
func (s *Session) addOwnPart(l *Limit, into *RemoteLimit) {
	h := &s.history
	now := s.clock.Now()
	rate := s.fullRate(l)
	into.Rate.Burst += rate.Burst
	into.Rate.PerSecond += rate.PerSecond
	into.Window.Per = max(into.Window.Per, l.remoteWindow("").Per)
	into.Window.Span = max(into.Window.Span, l.pool.span)
	for n := h.entries.First(); n < s.remote.settledBelow(s.End()); n++ {
		e := h.entries.At(n)
		used := Stamp{e.at, l.weightAt(e.msgType, e.age)}
		if n >= h.proved { // of a connection that has closed
			used.At = now
		}
		if key := l.key(e.place); e.lost == 0 && used.Slots > 0 && used.At+l.pool.span > now {
			into.Used[key] = append(into.Used[key], used)
		}
	}
	for key, w := range l.pool.windows {
		for _, a := range w.assumed { // counted, but only roughly in time
			into.Used[key] = append(into.Used[key], Stamp{a.until - l.pool.span, a.slots})
		}
	}
	for _, a := range l.pool.assumed {
		into.Unrecorded = append(into.Unrecorded, Stamp{a.until - l.pool.span, a.slots})
	}
	for _, debt := range l.pool.debts {
		into.Unrecorded = append(into.Unrecorded, Stamp{debt.at, debt.slots})
	}
}

// fullRate returns how fast the session's limits let it take slots of one of them. Of the limits that
// could tell, it picks the tightest over a few seconds: that is how long Redis is usually gone.
func (s *Session) fullRate(of *Limit) Rate {
	const usualOutage = 5 // seconds
	rateOf := func(l *Limit, weight int) Rate {
		return Rate{l.Max * weight, float64(l.Max*weight) / l.pool.per.Seconds()}
	}
	rates := []Rate{rateOf(of, 1)}
	for _, l := range s.limits {
		isFree := func(t fix.Type) bool { return l.weight(t) == 0 }
		countsAll := len(l.Types) == 0 || len(of.Types) > 0 && !slices.ContainsFunc(of.Types, isFree)
		if countsAll && (l.By == "" || l.By == of.By) {
			rates = append(rates, rateOf(l, of.heaviest()))
		}
	}
	return slices.MinFunc(rates, func(a, b Rate) int {
		return cmp.Compare(float64(a.Burst)+a.PerSecond*usualOutage, float64(b.Burst)+b.PerSecond*usualOutage)
	})
}
