package tally

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/recording"
	"github.com/sluice/sluice/internal/replay/plan"
	"github.com/sluice/sluice/internal/replay/report"
	"github.com/sluice/sluice/internal/replay/timeline"
)

const (
	worstMoments = 5
	// momentGap of calm ends a moment.
	momentGap = time.Second
	// longestMoment cuts a lasting overload into parts, so that its worst can be named.
	longestMoment = 5 * time.Second
)

// moments finds the stretches of a run in which most went unsent, and the one with the longest wait.
type moments struct {
	worst   []moment // the worst first
	slowest moment

	open      moment
	opened    time.Duration          // at its first outcome
	notBefore recording.Time         // it reaches back to when its requests began to wait, but no further than this
	culprits  map[Reason]report.Held // of its requests
}

type moment struct {
	report.Moment
	culprit Reason
}

// add counts a request that did not leave at once. wait is zero unless it was sent.
func (m *moments) add(k *ticket, held report.Held, wait, now time.Duration) {
	o := &m.open
	wasCalm := k.submitted > time.Duration(o.To) && now-time.Duration(o.To) >= momentGap
	if o.Total() == 0 || wasCalm || now-m.opened >= longestMoment {
		m.close()
		m.opened = now
		m.notBefore = max(m.notBefore, recording.Time(now-longestMoment))
		o.From = recording.Time(now)
	}
	o.From = max(min(o.From, recording.Time(k.submitted)), m.notBefore)
	o.To = max(o.To, recording.Time(now))
	o.MostWait = max(o.MostWait, wait)
	o.Add(held)
	if k.culprit != noReason {
		held.Add(m.culprits[k.culprit])
		m.culprits[k.culprit] = held
	}
}

func (m *moments) close() {
	o := m.open
	if o.Total() == 0 {
		return
	}
	o.culprit = noReason
	for culprit, held := range m.culprits {
		if cmp.Or(costliestFirst(held, m.culprits[o.culprit]), culprit.compare(o.culprit)) < 0 {
			o.culprit = culprit
		}
	}
	if o.MostWait > m.slowest.MostWait {
		m.slowest = o
	}
	m.worst = append(m.worst, o)
	slices.SortStableFunc(m.worst, func(a, b moment) int {
		return cmp.Or(cmp.Compare(b.Unsent(), a.Unsent()), cmp.Compare(b.MostWait, a.MostWait))
	})
	m.worst = m.worst[:min(len(m.worst), worstMoments)]
	m.notBefore = o.To
	m.open = moment{}
	clear(m.culprits)
}

// candidates returns the stretches that may end up among the worst.
func (m *moments) candidates(now time.Duration) []timeline.Stretch {
	stretches := []timeline.Stretch{{From: now - 2*longestMoment, To: now + 2*longestMoment}, m.open.Surroundings(), m.slowest.Surroundings()}
	for _, w := range m.worst {
		stretches = append(stretches, w.Surroundings())
	}
	return stretches
}

// finish returns the moments in order of time.
func (m *moments) finish(limits []report.Limit) []report.Moment {
	m.close()
	if m.slowest.Total() > 0 && !slices.Contains(m.worst, m.slowest) {
		m.worst = append(m.worst, m.slowest)
	}
	found := make([]report.Moment, len(m.worst))
	for i, w := range m.worst {
		found[i] = w.Moment
		found[i].Rank = i + 1
		found[i].Cause = w.culprit.Cause
		if w.culprit.Limit != plan.None {
			found[i].Limit = limits[w.culprit.Limit].Title()
		}
	}
	slices.SortFunc(found, func(a, b report.Moment) int { return cmp.Compare(a.From, b.From) })
	return found
}
