package tally

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/sluice/sluice/internal/replay/report"
)

// waits is a distribution of waiting times.
type waits struct {
	histogram *hdrhistogram.Histogram
	most      time.Duration
}

const longestWait = 365 * 24 * time.Hour

func newWaits() waits { return waits{histogram: hdrhistogram.New(1, int64(longestWait), 3)} }

func (w *waits) add(wait time.Duration) {
	w.most = max(w.most, wait)
	_ = w.histogram.RecordValue(int64(min(wait, longestWait))) // fails only out of range
}

// percentile returns the least wait that so many percent did not exceed. The histogram would
// round the rank to the nearest, and so could give a wait that fewer kept to.
func (w *waits) percentile(percent int64) time.Duration {
	n := w.histogram.TotalCount()
	rank := (percent*n + 99) / 100
	return min(w.most, time.Duration(w.histogram.ValueAtPercentile(100*float64(rank)/float64(max(n, 1)))))
}

func (w *waits) summary() report.Waits {
	return report.Waits{Count: int(w.histogram.TotalCount()), P50: w.percentile(50), P99: w.percentile(99), Most: w.most}
}
