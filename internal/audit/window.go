package audit

import (
	"slices"
	"sort"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/recording"
)

// window slides over one session's messages. Unlike a limiter's it refuses nothing: a message that
// breached was sent all the same, and counts against those after it.
type window struct {
	result  Limit
	limit   config.Limit
	keep    int // how many of the fullest windows
	counter counter
	fullest Window // of the latest windows that share messages with it
}

func newWindow(l config.Limit, keep int) *window {
	return &window{result: Limit{Limit: l.String(), Worst: []Window{}}, limit: l, keep: keep, counter: newCounter(l)}
}

// add counts a message, and reports whether the limit had no room for it.
func (w *window) add(t recording.Time, slots int) (breach bool) {
	held, from := w.counter.add(t, slots)
	if from > w.fullest.To {
		w.rank()
	}
	if held > w.fullest.Messages {
		w.fullest = Window{From: from, To: t, Messages: held, Over: max(held-w.limit.Max, 0)}
	}
	if held <= w.limit.Max {
		return false
	}
	w.result.Breaches++
	if w.result.FirstBreach == nil {
		w.result.FirstBreach = new(t)
	}
	return true
}

// rank keeps the fullest window if it is among the worst, and starts to look for the next.
func (w *window) rank() {
	worst := w.result.Worst
	place := sort.Search(len(worst), func(i int) bool { return worst[i].Messages < w.fullest.Messages })
	if place < w.keep && w.fullest.Messages > 0 {
		w.result.Worst = slices.Insert(worst[:min(len(worst), w.keep-1)], place, w.fullest)
	}
	w.result.Peak = max(w.result.Peak, w.fullest.Messages)
	w.fullest = Window{}
}

func (w *window) finish() Limit {
	w.rank()
	return w.result
}
