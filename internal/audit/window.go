package audit

import (
	"slices"
	"sort"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/recording"
)

// window slides over one session's messages. Unlike a limiter's it refuses nothing: a message that
// breached was sent all the same, and counts against those after it.
type window struct {
	Limit
	most  int
	per   time.Duration
	keep  int
	times []recording.Time // times[oldest:] are in the window

	oldest  int
	fullest Window // of the current stretch of windows that overlap it
}

func newWindow(l config.Limit, keep int) window {
	return window{Limit: Limit{Limit: l.String(), Worst: []Window{}}, most: l.Max, per: time.Duration(l.Per), keep: keep}
}

// add counts a message, and reports whether it found the window (t - per, t] full.
func (w *window) add(t recording.Time) (breach bool) {
	for w.oldest < len(w.times) && t.Sub(w.times[w.oldest]) >= w.per {
		w.oldest++
	}
	if w.oldest > len(w.times)/2 {
		w.times, w.oldest = w.times[:copy(w.times, w.times[w.oldest:])], 0
	}
	w.times = append(w.times, t)
	from, held := w.times[w.oldest], len(w.times)-w.oldest
	if from > w.fullest.To {
		w.rank()
	}
	if held > w.fullest.Messages {
		w.fullest = Window{From: from, To: t, Messages: held, Over: max(held-w.most, 0)}
	}
	if held <= w.most {
		return false
	}
	if w.Breaches++; w.FirstBreach == nil {
		w.FirstBreach = new(t)
	}
	return true
}

// rank ends the current stretch, and keeps its fullest window if that is among the worst.
func (w *window) rank() {
	w.Peak = max(w.Peak, w.fullest.Messages)
	place := sort.Search(len(w.Worst), func(i int) bool { return w.Worst[i].Messages < w.fullest.Messages })
	if place < w.keep && w.fullest.Messages > 0 {
		w.Worst = slices.Insert(w.Worst[:min(len(w.Worst), w.keep-1)], place, w.fullest)
	}
	w.fullest = Window{}
}

func (w *window) finish() Limit {
	w.rank()
	return w.Limit
}
