// Package replay plays recorded order flow through the gateway to a simulated venue, and reports
// what the limits did to it.
//
// In virtual time the gateway's own core makes every decision, and only the clock and the sockets
// are replaced. A live run starts the whole gateway and talks to it over TCP.
package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/recording"
	"github.com/sluice/sluice/internal/replay/report"
	"github.com/sluice/sluice/sim"
)

// Options describe a replay.
type Options struct {
	// Config supplies strategies, venue sessions and limits. Its addresses, secrets, data and Redis
	// are never touched. If nil, each sender in the recording is a strategy, and each target a venue
	// session with the given Limits.
	Config     *config.Config
	ConfigName string // for the report
	Limits     []config.Limit

	// Where set, these apply to every strategy or venue session.
	OnLimit  config.OnLimit
	MaxWait  time.Duration
	MaxQueue int
	Anchor   config.Anchor
	Margin   *time.Duration

	// Throttle is the venue's. Without limits of its own it enforces the gateway's.
	Throttle sim.Throttle
	Network  sim.Network

	Duration time.Duration // if set, only this much of the recording is played
	Live     bool          // in real time, over sockets

	// Compare plays the flow again with each of these in place of the limit that has its window.
	Compare []config.Limit
	// FindLimit, if set, asks for the smallest first limit that sends 99% of requests within this.
	FindLimit time.Duration

	Charts   bool                    // keep what the report's WriteHTML and WritePlot need
	Progress func(done, total int64) // of all passes together; called by one goroutine at a time
}

// Validate finds what is wrong with the options whatever the recording, which may take long to read.
func (o Options) Validate() error {
	_, err := prepare(&recording.Recording{Sessions: []recording.Session{{Sender: "STRATEGY", Target: "VENUE"}}}, o)
	return err
}

// Replay is a recording with options that have been checked.
type Replay struct {
	present  *run
	compared []*run
	search   *search // or nil
}

// run is one pass through the recording.
type run struct {
	plan   *plan
	result *report.Result // once played
}

func (r *run) play(ctx context.Context) (err error) {
	play := playVirtual
	if r.plan.Live {
		play = playLive
	}
	r.result, err = play(ctx, r.plan)
	return err
}

// New checks the options against the recording.
func New(rec *recording.Recording, opts Options) (*Replay, error) {
	if rec.Stats.Messages == rec.Stats.Resends {
		return nil, errors.New("the input holds no order messages to replay")
	}
	if rec.Paced && opts.FindLimit > 0 {
		return nil, errors.New("cannot look for a limit: " + recording.PacedAdvice)
	}
	return prepare(rec, opts)
}

func prepare(rec *recording.Recording, opts Options) (*Replay, error) {
	if opts.Duration < 0 || opts.FindLimit < 0 {
		return nil, errors.New("a duration must not be negative")
	}
	if err := errors.Join(opts.Throttle.Validate(), opts.Network.Validate()); err != nil {
		return nil, err
	}
	p, err := newPlan(rec, opts)
	if err != nil {
		return nil, err
	}
	r := &Replay{present: &run{plan: p}}
	for _, l := range opts.Compare {
		resized, err := p.resized(p.placesFor(l.Per), l.Max, l.Per)
		if err != nil {
			return nil, fmt.Errorf("cannot compare with %s: %w", l, err)
		}
		r.compared = append(r.compared, &run{plan: resized})
	}
	if opts.FindLimit > 0 {
		r.search, err = newSearch(p)
	}
	return r, err
}

// Run plays the recording, and writes a CSV row for each request to trace unless that is nil.
// Comparisons and the search always run in virtual time, on all cores.
func (r *Replay) Run(ctx context.Context, trace io.Writer) (*report.Report, error) {
	const searchPasses = 5 // about: most of its trials end early
	p := r.present.plan
	p.trace = trace
	runs := append([]*run{r.present}, r.compared...)
	progress := &progress{show: p.Progress}
	var searching func(done, total int64)
	if r.search != nil {
		runs = append(runs, r.search.groundwork()...)
		searching = progress.job(searchPasses)
	}
	for _, each := range runs {
		each.plan.Progress = progress.job(1)
	}
	if p.Live { // alone, so that it keeps time
		if err := r.present.play(ctx); err != nil {
			return nil, err
		}
		runs = runs[1:]
	}
	if err := playAll(ctx, runs); err != nil {
		return nil, err
	}

	found := p.newReport(r.present.result)
	for _, c := range r.compared {
		found.Compared = append(found.Compared, *c.result)
	}
	var advised *run
	if r.search != nil {
		var err error
		if found.Smallest, advised, err = r.search.find(ctx, searching); err != nil {
			return nil, err
		}
	}
	found.WhatIf = r.whatIf(advised)
	return found, nil
}

func playAll(ctx context.Context, runs []*run) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, r := range runs {
		group.Go(func() error { return r.play(ctx) })
	}
	return group.Wait()
}

func (p *plan) newReport(result *report.Result) *report.Report {
	return &report.Report{
		Result:   *result,
		Inputs:   p.rec.Inputs,
		First:    p.rec.First,
		TimeZone: p.rec.Zone,
		Live:     p.Live,
		Settings: p.settings(),
		Input:    p.rec.Stats,
		Notes:    append(p.rec.Notes(), p.notes...),
	}
}

// whatIf puts the present limits beside the others that were played, each set once.
func (r *Replay) whatIf(advised *run) (rows []report.WhatIf) {
	runs := append([]*run{r.present}, r.compared...)
	if advised != nil {
		runs = append(runs, advised)
	}
	if len(runs) == 1 {
		return nil
	}
	slices.SortStableFunc(runs, func(a, b *run) int { return tighterFirst(a.plan, b.plan) })
	listed := map[string]bool{}
	for _, each := range runs {
		result := each.result
		if listed[result.Limit] {
			continue
		}
		listed[result.Limit] = true
		rows = append(rows, report.WhatIf{
			Label:       each.plan.label,
			Present:     each == r.present,
			Advised:     advised != nil && advised.result.Limit == result.Limit,
			Outcomes:    result.Outcomes,
			Breaches:    result.Breaches,
			OrderWaits:  result.OrderWaits,
			CancelWaits: result.CancelWaits,
		})
	}
	return rows
}
