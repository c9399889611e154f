package queue

import (
	"time"

	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/heap"
	"github.com/sluice/sluice/gateway/internal/throttle"
)

// parking holds the lanes that need not be looked at until something happens: the window of their
// symbol or account opens, or a grant of shared slots comes.
type parking struct {
	lots    map[throttle.Window]*lot
	due     heap.Heap[time.Duration, throttle.Window]
	starved []*lane
}

// lot holds the lanes that wait for one window.
type lot struct {
	lanes  []*lane
	wakeAt time.Duration
}

func newParking() parking { return parking{lots: map[throttle.Window]*lot{}} }

func (p *parking) park(ln *lane, w throttle.Window, until time.Duration) {
	l := p.lots[w]
	if l == nil {
		l = &lot{wakeAt: clock.Never}
		p.lots[w] = l
	}
	if until < l.wakeAt {
		l.wakeAt = until
		p.due.Push(until, w)
	}
	l.lanes = append(l.lanes, ln)
	ln.readyAs = 0
}

func (p *parking) starve(ln *lane) {
	if ln.class.only != nil {
		ln.class.blockedUntil = clock.Never
		return
	}
	p.starved = append(p.starved, ln)
	ln.readyAs = 0
}

func (p *parking) soonest() time.Duration {
	if p.due.Len() == 0 {
		return clock.Never
	}
	at, _ := p.due.Top()
	return at
}

func (p *parking) wakeDue(now time.Duration) {
	for p.soonest() <= now {
		if at, w := p.due.Pop(); p.lots[w] != nil && p.lots[w].wakeAt == at {
			p.wake(w)
		}
	}
}

func (p *parking) wake(w throttle.Window) {
	if l := p.lots[w]; l != nil {
		delete(p.lots, w)
		offerAgain(l.lanes)
	}
}

func (p *parking) wakeStarved() {
	offerAgain(p.starved)
	p.starved = nil
}

func offerAgain(lanes []*lane) {
	for _, ln := range lanes {
		if ln.readyAs == 0 {
			ln.offer()
		}
	}
}
