// Package replay plays recorded order flow through the gateway to a simulated venue, and reports
// what the limits did to it.
//
// In virtual time the gateway's own pacer makes every decision, and only the clock and the sockets
// are replaced. A live run starts the whole gateway and talks to it over TCP.
package replay

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/recording"
	"github.com/sluice/sluice/sim"
)

// Options describe a replay.
type Options struct {
	// Config supplies strategies, venue sessions and limits. Its addresses, secrets, data and Redis
	// are never touched. If nil, each sender in the recording is a strategy, and each target a venue
	// session with the given Limits.
	Config *config.Config
	Limits []config.Limit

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

	// Compare plays the flow again with each of these sizes for each venue session's first limit.
	Compare []config.Limit
	// FindLimit, if set, asks for the smallest first limit whose p99 wait is no longer than this.
	FindLimit time.Duration

	Charts   bool                    // keep what Report.WriteHTML and Report.WritePlot need
	Progress func(done, total int64) // of the current pass through the recording
}

// Report is all that a replay found.
type Report struct {
	Result
	Compared []Result        `json:"compared,omitempty"`
	Smallest *Smallest       `json:"smallest_limit,omitempty"`
	Input    recording.Stats `json:"input"`
	Notes    []string        `json:"notes,omitempty"`

	plan *plan
}

// Replay is a recording with options that have been checked.
type Replay struct{ plan *plan }

// New checks the options against the recording.
func New(rec *recording.Recording, opts Options) (*Replay, error) {
	if opts.Duration < 0 || opts.FindLimit < 0 {
		return nil, errors.New("a duration must not be negative")
	}
	if rec.Stats.Messages == rec.Stats.Resends {
		return nil, errors.New("the input holds no order messages to replay")
	}
	if err := errors.Join(opts.Throttle.Validate(), opts.Network.Validate()); err != nil {
		return nil, err
	}
	p, err := newPlan(rec, opts)
	if err != nil {
		return nil, err
	}
	return &Replay{p}, nil
}

// Run plays the recording, and writes a CSV row for each request to trace unless that is nil.
// Comparisons and the search always run in virtual time.
func (r *Replay) Run(ctx context.Context, trace io.Writer) (*Report, error) {
	p, play := r.plan, playVirtual
	p.trace = trace
	if p.Live {
		play = playLive
	}
	result, err := play(ctx, p)
	if err != nil {
		return nil, err
	}
	report := &Report{Result: *result, Input: p.rec.Stats, Notes: append(p.rec.Stats.Notes(), p.notes...), plan: p}
	for _, limit := range p.Compare {
		if result, err = playResized(ctx, p, limit.Max, limit.Per); err != nil {
			return nil, err
		}
		report.Compared = append(report.Compared, *result)
	}
	if p.FindLimit > 0 {
		report.Smallest, err = findSmallest(ctx, p)
	}
	return report, err
}
