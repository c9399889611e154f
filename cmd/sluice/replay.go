package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/outfile"
	"github.com/sluice/sluice/internal/replay"
	"github.com/sluice/sluice/internal/replay/report"
)

func init() { root.AddCommand(replayCommand()) }

// replayFlags are the flags that need some work before they are options.
type replayFlags struct {
	input
	opts                         replay.Options
	config                       string
	limits, venueLimits, compare []string
	margin                       time.Duration
	html, plot, trace            string
	json                         bool
}

func replayCommand() *cobra.Command {
	var f replayFlags
	cmd := &cobra.Command{
		Use:   "replay FILE...",
		Short: "Show what a limit does to recorded order flow",
		Long: `Play recorded order flow through the gateway to a simulated venue, in virtual time or live.

` + inputHelp + `

Exits with status 1 if the venue's limit was breached, and 2 for a wrong call.`,
		Example: `  sluice replay orders.log --limit 50/1s --html report.html
  sluice replay gen:market-maker --compare 100/1s,200/1s --find-limit 10ms`,
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.limits, "limit", []string{"50/1s"}, "each venue session's limit as `MAX/PER`, or a bucket such as 60+1/1s; repeatable")
	flags.StringVar(&f.config, "config", "", "take strategies, venues and limits from this `FILE` instead")
	flags.StringVar((*string)(&f.opts.OnLimit), "on-limit", "", "queue or reject (default queue)")
	flags.DurationVar(&f.opts.MaxWait, "max-wait", 0, "how long an order may wait (default 2s)")
	flags.IntVar(&f.opts.MaxQueue, "max-queue", 0, "how many requests of a strategy may wait (default 10000)")
	flags.StringVar((*string)(&f.opts.Anchor), "anchor", "", "count a slot from the venue's reply or from the send (default reply)")
	flags.DurationVar(&f.margin, "margin", 0, "added to each window (default 0.1% of it, at least 1ms)")
	flags.StringSliceVar(&f.compare, "compare", nil, "also try these, as `MAX/PER,...`, each in place of the limit with its window")
	flags.DurationVar(&f.opts.FindLimit, "find-limit", 0, "size the costliest limit to send 99% of each strategy's requests within this")
	flags.StringArrayVar(&f.venueLimits, "venue-limit", nil, "what the venue enforces, as `MAX/PER`, if not the gateway's limits")
	addVenueFlags(cmd, &f.opts.Throttle, &f.opts.Network)
	f.addFlags(cmd)
	flags.DurationVar(&f.opts.Duration, "duration", 0, "play only this much, from the first message")
	flags.BoolVar(&f.opts.Live, "live", false, "play in real time, through the real gateway over TCP")
	flags.BoolVar(&f.json, "json", false, "print the result as JSON")
	flags.StringVar(&f.html, "html", "", "write a report with charts to `FILE`")
	flags.StringVar(&f.plot, "plot", "", "write a chart of rates and waits to `FILE`, as SVG")
	flags.StringVar(&f.trace, "trace", "", "write a CSV row for each request to `FILE`")
	complete(cmd, "on-limit", config.Queue, config.Reject)
	complete(cmd, "anchor", config.AnchorReply, config.AnchorSend)
	cmd.MarkFlagsMutuallyExclusive("limit", "config")
	return cmd
}

func (f *replayFlags) options(cmd *cobra.Command) (opts replay.Options, err error) {
	opts = f.opts
	opts.ConfigName = f.config
	opts.Network.Seed = f.Seed
	opts.Charts = f.html != "" || f.plot != ""
	for _, name := range []string{"max-wait", "max-queue", "find-limit", "duration"} {
		if flag := cmd.Flag(name); flag.Changed && strings.IndexAny(flag.Value.String(), "0-") == 0 {
			return opts, fmt.Errorf("--%s must be above zero", name)
		}
	}
	if cmd.Flag("margin").Changed {
		opts.Margin = &f.margin
	}
	var errs [4]error
	opts.Limits, errs[0] = parseLimits(f.limits)
	opts.Throttle.Limits, errs[1] = parseLimits(f.venueLimits)
	opts.Compare, errs[2] = parseLimits(f.compare)
	if f.config != "" {
		opts.Config, errs[3] = config.Load(f.config)
	}
	if err := errors.Join(errs[:]...); err != nil {
		return opts, err
	}
	return opts, replay.Validate(opts)
}

func (f *replayFlags) run(cmd *cobra.Command, args []string) error {
	opts, err := f.options(cmd)
	if err != nil {
		return err
	}
	files := outfile.NewSet(append(args, f.config))
	defer files.Close()
	html := files.Open("--html", f.html)
	plot := files.Open("--plot", f.plot)
	trace := files.Open("--trace", f.trace)
	if err := files.Err(); err != nil {
		return err
	}
	f.Config = opts.Config
	rec, err := f.load(cmd, args)
	if err != nil {
		return err
	}
	defer func() { _ = rec.Close() }()
	bar := newProgress("replaying")
	opts.Progress = bar.set
	r, err := replay.New(rec, opts)
	if err != nil {
		return err
	}

	var found *report.Report
	play := func(trace io.Writer) (err error) {
		defer bar.close()
		found, err = r.Run(cmd.Context(), trace)
		return err
	}
	if trace == nil {
		err = play(nil)
	} else {
		err = trace.Fill(play)
	}
	if err != nil {
		return failed(err)
	}
	write := found.WriteSummary
	if f.json {
		write = found.WriteJSON
	}
	return failed(cmp.Or(write(cmd.OutOrStdout()), html.Fill(found.WriteHTML), plot.Fill(found.WritePlot), breached(found.Breaches)))
}
