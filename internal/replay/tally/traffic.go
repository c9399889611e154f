package tally

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/replay/plan"
	"github.com/sluice/sluice/internal/replay/report"
	"github.com/sluice/sluice/internal/replay/timeline"
)

// traffic follows how full the limits and the queue are and, for charts, records that over time.
type traffic struct {
	plan          *plan.Plan
	offered, sent *gauges
	recorder      *timeline.Recorder // nil without charts
	now           time.Duration

	peaks   [report.FirstLimitTrack]int // since the last sample
	waiting int
	unsent  map[int][]time.Duration // by track, the times within the last second
}

func newTraffic(p *plan.Plan, worst *moments) *traffic {
	t := &traffic{plan: p, unsent: map[int][]time.Duration{}}
	t.offered = newGauges(p, func(plan.Limit) bool { return true })
	// The venue's own counts do for the limits that it enforces, except in a chart.
	t.sent = newGauges(p, func(l plan.Limit) bool { return p.Charts || l.KeptBy == report.GatewayOnly })
	if !p.Charts {
		return t
	}
	// Many limits get coarser charts, so that memory stays within tens of megabytes.
	const cells, leastCells, limitsInFull = 8192, 128, 16
	crowding := 1 + len(p.InForce)/limitsInFull
	t.recorder = timeline.New(p.Start(), timeline.Options{
		Tracks:   offeredTrack(len(p.InForce)),
		Fine:     shortestStep(p.Length()) * time.Duration(crowding),
		Cells:    max(cells/crowding, leastCells),
		Sample:   t.sample,
		Detailed: func() []timeline.Stretch { return worst.candidates(t.now) },
	})
	return t
}

// shortestStep is the resolution of the charts where they show most detail.
func shortestStep(run time.Duration) time.Duration {
	switch {
	case run < 5*time.Second:
		return time.Millisecond
	case run < 2*time.Minute:
		return 10 * time.Millisecond
	default:
		return 50 * time.Millisecond
	}
}

func offeredTrack(limit int) int { return report.FirstLimitTrack + 2*limit }
func sentTrack(limit int) int    { return offeredTrack(limit) + 1 }

// advance reports whether there are charts to keep.
func (t *traffic) advance(now time.Duration) bool {
	if t.recorder == nil {
		return false
	}
	t.recorder.Advance(now)
	t.now = now
	return true
}

func (t *traffic) note(track, value int) { t.peaks[track] = max(t.peaks[track], value) }

func (t *traffic) sample(at time.Duration, peaks []int) {
	copy(peaks, t.peaks[:])
	for i := range t.plan.InForce {
		peaks[offeredTrack(i)] = t.offered.sample(i, at)
		peaks[sentTrack(i)] = t.sent.sample(i, at)
	}
	clear(t.peaks[:])
	t.note(report.QueueTrack, t.waiting)
	for track := report.NettedTrack; track <= report.RejectedTrack; track++ {
		t.noteUnsent(track, at)
	}
}

func (t *traffic) noteUnsent(track int, now time.Duration) {
	times := t.unsent[track]
	over, _ := slices.BinarySearchFunc(times, now-time.Second+1, cmp.Compare)
	t.unsent[track] = times[over:]
	t.note(track, len(times)-over)
}

func (t *traffic) submitted(r *plan.Request, now time.Duration) {
	t.advance(now)
	countOn(t.offered.byVenue[t.plan.VenueOf[r.Strategy]], &r.Message, now)
	countOn(t.offered.byStrategy[r.Strategy], &r.Message, now)
}

// left counts a request against its strategy's own limits.
func (t *traffic) left(strategy int, m *fix.Message, now time.Duration) {
	t.advance(now)
	countOn(t.sent.byStrategy[strategy], m, now)
}

func (t *traffic) arrived(venue int, m *fix.Message, now time.Duration) {
	t.advance(now)
	countOn(t.sent.byVenue[venue], m, now)
}

func (t *traffic) queued(n int, now time.Duration) {
	if t.advance(now) {
		t.waiting = n
		t.note(report.QueueTrack, n)
	}
}

func (t *traffic) waited(track int, wait, now time.Duration) {
	if t.advance(now) {
		t.note(track, int(wait))
	}
}

func (t *traffic) wentUnsent(track int, now time.Duration) {
	if t.advance(now) {
		t.unsent[track] = append(t.unsent[track], now)
		t.noteUnsent(track, now)
	}
}

// steps ends the charts, if there are any.
func (t *traffic) steps(worst []report.Moment) *timeline.Steps {
	if t.recorder == nil {
		return nil
	}
	var detailed []timeline.Stretch
	for _, m := range worst {
		detailed = append(detailed, m.Surroundings())
	}
	return t.recorder.Finish(detailed)
}
