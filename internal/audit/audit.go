// Package audit tells what the windows of a rate limit held in recorded flow, by the recording's
// own times and with no gateway in between.
package audit

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/recording"
)

// Options say what to count.
type Options struct {
	// Limits apply to every session: only their Max, and Per or Refill. They are for a recording that was
	// loaded without a configuration. With one, each session has the limits of its venue.
	Limits []config.Limit
	// ConfigName is that configuration's file, for the report.
	ConfigName string
	// Worst is how many of the fullest windows to name for each session and limit.
	Worst int
	// Combine counts all senders to one target as one session, whose sender is "*".
	Combine bool
}

// Check finds what is wrong with the options, before any input is read.
func (o Options) Check() error {
	switch {
	case len(o.Limits) == 0 && o.ConfigName == "":
		return errors.New("audit needs a limit, such as --limit 50/1s, or --config FILE")
	case o.Worst < 0:
		return errors.New("--worst must not be negative")
	default:
		return nil
	}
}

// Run audits a recording, which should have been loaded with recording.Options.AsSent.
func Run(ctx context.Context, rec *recording.Recording, opts Options) (*Report, error) {
	if err := opts.Check(); err != nil {
		return nil, err
	}
	tallies, bySession, notes := newTallies(rec, opts)
	var grain recording.Grain
	if err := count(ctx, rec, bySession, &grain); err != nil {
		return nil, err
	}
	report := newReport(rec, opts)
	report.Notes = append(report.Notes, notes...)
	for _, t := range tallies {
		report.Sessions = append(report.Sessions, t.finish())
	}
	if isTooCoarse(&grain, tallies) {
		report.Notes = append(report.Notes, "every time is a whole second, too coarse for so short a window: "+finerTimes(rec))
	}
	return report, nil
}

// finerTimes says where to get times with fractions.
func finerTimes(rec *recording.Recording) string {
	switch {
	case !rec.HasLogs:
		return "save the times with their fractions or, if another column has those, name it time"
	case rec.Options.LogTime:
		return "if SendingTime(52) is finer, leave out --log-time"
	default:
		return "if the log has finer timestamps of its own, --log-time takes those"
	}
}

func isTooCoarse(grain *recording.Grain, tallies []*tally) bool {
	isTooShort := func(g *gauge) bool { return grain.IsTooCoarseFor(g.limit.Period()) }
	return slices.ContainsFunc(tallies, func(t *tally) bool { return slices.ContainsFunc(t.gauges, isTooShort) })
}

func count(ctx context.Context, rec *recording.Recording, bySession []*tally, grain *recording.Grain) error {
	const checkEvery = 1 << 16
	events := rec.Read()
	defer events.Close()
	for n := 0; n%checkEvery != 0 || ctx.Err() == nil; n++ {
		e, err := events.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		t := bySession[e.Session]
		t.add(e)
		grain.Add(t.number, e.Time)
	}
	return ctx.Err()
}

func newReport(rec *recording.Recording, opts Options) *Report {
	settings := Settings{
		Limits:    []string{},
		Config:    opts.ConfigName,
		Worst:     opts.Worst,
		Combine:   opts.Combine,
		LogTime:   rec.Options.LogTime,
		DateOrder: string(rec.Options.DateOrder),
		Seed:      rec.Options.Seed,
	}
	for _, l := range opts.Limits {
		settings.Limits = append(settings.Limits, l.String())
	}
	return &Report{
		Sessions: []Session{},
		Input:    rec.Stats,
		Inputs:   rec.Inputs,
		Settings: settings,
		TimeZone: rec.Zone,
		LeftOut:  rec.LeftOut,
		Notes:    append([]string{}, rec.Notes()...),
	}
}
