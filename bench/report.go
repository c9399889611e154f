//go:build linux

package main

import (
	"fmt"
	"slices"
	"time"
)

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

// series holds one figure for each round.
type series []float64

func (s series) quantile(q float64) float64 {
	return slices.Sorted(slices.Values(s))[int(q*float64(len(s)-1)+0.5)]
}

func (s series) median() float64 { return s.quantile(0.5) }

// over returns the median of the rounds' ratios, which noise that lasts a round does not move.
func (s series) over(peer series) float64 {
	ratios := make(series, len(s))
	for i := range s {
		ratios[i] = s[i] / peer[i]
	}
	return ratios.median()
}

// target is a bound on a figure.
type target struct {
	bound  float64
	isMost bool
}

func atLeast(bound float64) target { return target{bound, false} }
func atMost(bound float64) target  { return target{bound, true} }

func (t target) judge(figure float64) string {
	word, met := "at least", figure >= t.bound
	if t.isMost {
		word, met = "at most", figure <= t.bound
	}
	verdict := "MISSED"
	if met {
		verdict = "met"
	}
	return fmt.Sprintf("target %s %v: %s", word, t.bound, verdict)
}

func show(what string, figure float64, unit, remark string) {
	digits := 2
	if figure >= 1000 {
		digits = 0
	}
	fmt.Printf("  %-58s %10.*f %-9s %s\n", what, digits, figure, unit, remark)
}

func showJudged(what string, figure float64, unit string, t target) {
	show(what, figure, unit, t.judge(figure))
}

func showRatio(what string, ratio float64, t target) { showJudged(what, ratio, "times", t) }
