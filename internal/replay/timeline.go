package replay

import (
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim"
)

// columns is the most points that a track holds, however long the run.
const columns = 800

// timeline keeps the peaks of each stretch of a run for charts. The stretches double in length
// whenever the tracks are full. A nil timeline keeps nothing.
type timeline struct {
	start, width, end time.Duration // end is that of the open column
	closed            int
	tracks            []*track

	offeredAt, arrivedAt         []*sim.Meter // by venue session
	rates                        []rate
	queue, orderWait, cancelWait track
	waiting                      int
}

// track is one line of a chart.
type track struct {
	peaks []int
	peak  int // of the open column
}

func (t *track) note(value int) { t.peak = max(t.peak, value) }

// rate is how full one limit's window was.
type rate struct {
	venue, limit     int
	offered, arrived *track
}

func newTimeline(p *plan) *timeline {
	const firstWidth = time.Millisecond
	t := &timeline{start: p.start(), width: firstWidth, end: p.start() + firstWidth, offeredAt: p.gauges(), arrivedAt: p.gauges()}
	t.tracks = []*track{&t.queue, &t.orderWait, &t.cancelWait}
	for v := range p.cfg.Venues {
		for l := range p.rules(v).Throttle.Limits {
			r := rate{v, l, new(track), new(track)}
			t.rates, t.tracks = append(t.rates, r), append(t.tracks, r.offered, r.arrived)
		}
	}
	return t
}

// advance closes the columns that end by now, and reports whether there is a timeline at all.
func (t *timeline) advance(now time.Duration) bool {
	for t != nil && now >= t.end {
		t.closeColumn()
	}
	return t != nil
}

func (t *timeline) closeColumn() {
	for _, r := range t.rates {
		r.offered.note(t.offeredAt[r.venue].Sample(r.limit, t.end))
		r.arrived.note(t.arrivedAt[r.venue].Sample(r.limit, t.end))
	}
	for _, each := range t.tracks {
		each.peaks, each.peak = append(each.peaks, each.peak), 0
	}
	t.queue.note(t.waiting)
	if t.closed++; t.closed == columns {
		t.closed, t.width = columns/2, 2*t.width
		for _, each := range t.tracks {
			for i := range t.closed {
				each.peaks[i] = max(each.peaks[2*i], each.peaks[2*i+1])
			}
			each.peaks = each.peaks[:t.closed]
		}
	}
	t.end += t.width
}

func (t *timeline) offered(venue int, m *fix.Message, now time.Duration) {
	if t.advance(now) {
		t.offeredAt[venue].Count(m, now)
	}
}

func (t *timeline) arrived(venue int, m *fix.Message, now time.Duration) {
	if t.advance(now) {
		t.arrivedAt[venue].Count(m, now)
	}
}

func (t *timeline) queued(n int, now time.Duration) {
	if t.advance(now) {
		t.waiting = n
		t.queue.note(n)
	}
}

func (t *timeline) waited(cancel bool, wait, now time.Duration) {
	switch {
	case !t.advance(now):
	case cancel:
		t.cancelWait.note(int(wait))
	default:
		t.orderWait.note(int(wait))
	}
}

func (t *timeline) finish() {
	if t != nil {
		t.closeColumn()
	}
}
