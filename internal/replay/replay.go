// Package replay plays recorded order flow through the gateway to a simulated venue, and reports
// what the limits did to it.
//
// In virtual time the gateway's own core makes every decision, and only the clock and the sockets
// are replaced. A live run starts the whole gateway and talks to it over TCP.
//
// This package runs the passes that a replay needs: the present limits, the comparisons, and the search.
// Package plan sets each one up, tally follows it, and report writes what they found.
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

	"github.com/sluice/sluice/internal/recording"
	"github.com/sluice/sluice/internal/replay/live"
	"github.com/sluice/sluice/internal/replay/plan"
	"github.com/sluice/sluice/internal/replay/report"
)

// Options describe a replay.
type Options = plan.Options

// Validate finds what is wrong with the options whatever the recording, which may take long to read.
func Validate(o Options) error {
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
	plan   *plan.Plan
	result *report.Result // once played
}

func (r *run) play(ctx context.Context) (err error) {
	play := playVirtual
	if r.plan.Live {
		play = live.Play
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
	p, err := plan.New(rec, opts)
	if err != nil {
		return nil, err
	}
	r := &Replay{present: &run{plan: p}}
	for _, l := range opts.Compare {
		resized, err := p.Resized(p.PlacesFor(l.Per), l.Max, l)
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
	p.Trace = trace
	runs := r.shown()
	progress := &progress{show: p.Progress}
	var searching func(done, total int64)
	if r.search != nil {
		runs = append(runs, r.search.unhindered)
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

	found := newReport(p, r.present.result)
	for _, c := range r.compared {
		found.Compared = append(found.Compared, *c.result)
	}
	var advised *run
	if r.search != nil {
		var err error
		if found.Smallest, advised, err = r.search.find(ctx, r.shown(), searching); err != nil {
			return nil, err
		}
	}
	found.WhatIf = r.whatIf(advised)
	return found, nil
}

// shown returns the runs that were asked for by name, the present first.
func (r *Replay) shown() []*run { return append([]*run{r.present}, r.compared...) }

func playAll(ctx context.Context, runs []*run) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, r := range runs {
		group.Go(func() error { return r.play(ctx) })
	}
	return group.Wait()
}

func newReport(p *plan.Plan, result *report.Result) *report.Report {
	isInVerdict := func(note string) bool { return note == recording.PacedAdvice }
	return &report.Report{
		Result:   *result,
		Inputs:   p.Recording.Inputs,
		First:    p.Recording.First,
		TimeZone: p.Recording.Zone,
		Live:     p.Live,
		Settings: p.Settings(),
		Input:    p.Recording.Stats,
		Notes:    append(slices.DeleteFunc(p.Recording.Notes(), isInVerdict), p.Notes...),

		IsPaced:         p.Recording.Paced,
		OpenOrderChecks: p.OpenOrderChecks(),
	}
}

// whatIf puts the present limits beside the others that were played, each set once.
func (r *Replay) whatIf(advised *run) (rows []report.WhatIf) {
	runs := r.shown()
	if advised != nil {
		runs = append(runs, advised)
	}
	if len(runs) == 1 {
		return nil
	}
	slices.SortStableFunc(runs, func(a, b *run) int { return plan.TighterFirst(a.plan, b.plan) })
	type terms struct {
		limits string
		margin time.Duration
	}
	termsOf := func(r *run) terms { return terms{r.result.Limit, r.plan.SafeMargin} }
	listed := map[terms]bool{}
	for _, each := range runs {
		result := each.result
		if listed[termsOf(each)] {
			continue
		}
		listed[termsOf(each)] = true
		rows = append(rows, report.WhatIf{
			Label:       each.plan.Label,
			Present:     each == r.present,
			Advised:     advised != nil && termsOf(advised) == termsOf(each),
			Outcomes:    result.Outcomes,
			Breaches:    result.Breaches,
			OrderWaits:  result.OrderWaits,
			CancelWaits: result.CancelWaits,
		})
	}
	return rows
}
