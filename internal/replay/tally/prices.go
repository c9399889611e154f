package tally

import (
	"sort"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/virtual"
	"github.com/sluice/sluice/internal/replay/report"
)

// prices measures how old the prices of replaced orders are: as they leave, and while they rest.
type prices struct {
	ages map[int]*ages // by strategy
}

// ages are one strategy's. Each stretch in which a price rested is kept as its age at the start and at the end.
type ages struct{ leaving, from, to waits }

func newPrices() *prices { return &prices{ages: map[int]*ages{}} }

// decided follows an order or replace to its outcome. A price counts as resting for as long as its strategy
// tries to move it, so a replace that never leaves prolongs the stretch.
func (p *prices) decided(k *ticket, outcome virtual.Outcome, now, arrived time.Duration) {
	q, until := k.order, now
	if outcome == virtual.Sent {
		until = arrived
	}
	if k.actsAs == fix.OrderReplaceRequest {
		a := p.agesOf(k.strategy)
		if outcome == virtual.Sent {
			a.leaving.add(now - k.submitted)
		}
		if q.rests && until > q.countedTo {
			a.from.add(q.countedTo - q.askedAt)
			a.to.add(until - q.askedAt)
			q.countedTo = until
		}
	}
	if outcome == virtual.Sent {
		q.rests = true
		q.askedAt = k.submitted
		q.countedTo = arrived
	}
}

func (p *prices) agesOf(strategy int) *ages {
	if p.ages[strategy] == nil {
		p.ages[strategy] = &ages{newWaits(), newWaits(), newWaits()}
	}
	return p.ages[strategy]
}

// summary returns nil for a strategy that replaced nothing.
func (p *prices) summary(strategy int) *report.Prices {
	a := p.ages[strategy]
	if a == nil {
		return nil
	}
	from, to := a.from.bars(), a.to.bars()
	timeYoungerThan := func(age time.Duration) float64 { return sumUpTo(to, age) - sumUpTo(from, age) }
	percentile := func(percent float64) time.Duration {
		goal := timeYoungerThan(longestWait) * percent / 100
		return time.Duration(sort.Search(int(a.to.most), func(age int) bool { return timeYoungerThan(time.Duration(age)) >= goal }))
	}
	resting := report.Waits{Count: int(a.to.histogram.TotalCount()), P50: percentile(50), P99: percentile(99), Most: a.to.most}
	return &report.Prices{Leaving: a.leaving.summary(), Resting: resting}
}

func (w *waits) bars() (filled []hdrhistogram.Bar) {
	for _, bar := range w.histogram.Distribution() {
		if bar.Count > 0 {
			filled = append(filled, bar)
		}
	}
	return filled
}

// sumUpTo adds up some ages, each cut off at the given one.
func sumUpTo(bars []hdrhistogram.Bar, age time.Duration) (sum float64) {
	for _, bar := range bars {
		sum += float64(bar.Count) * min(float64(bar.From+bar.To)/2, float64(age))
	}
	return sum
}
