package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/replay"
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

Exits with status 1 if the venue's limit was breached.`,
		Example: `  sluice replay orders.log --limit 50/1s --html report.html
  sluice replay gen:market-maker --compare 100/1s,200/1s --find-limit 10ms`,
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.limits, "limit", []string{"50/1s"}, "each venue session's limit as `MAX/PER`; repeatable")
	flags.StringVar(&f.config, "config", "", "take strategies, venues and limits from this `FILE` instead")
	flags.StringVar((*string)(&f.opts.OnLimit), "on-limit", "", "queue or reject (default queue)")
	flags.DurationVar(&f.opts.MaxWait, "max-wait", 0, "how long an order may wait (default 2s)")
	flags.IntVar(&f.opts.MaxQueue, "max-queue", 0, "how many requests of a strategy may wait (default 10000)")
	flags.StringVar((*string)(&f.opts.Anchor), "anchor", "", "count a slot from the venue's reply or from the send (default reply)")
	flags.DurationVar(&f.margin, "margin", 0, "added to each window (default 0.1% of it, at least 1ms)")
	flags.StringSliceVar(&f.compare, "compare", nil, "also try these, as `MAX/PER,...`, in place of the first limit")
	flags.DurationVar(&f.opts.FindLimit, "find-limit", 0, "find the smallest limit with a p99 wait of at most this")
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
	opts.Network.Seed, opts.Charts = f.Seed, f.html != "" || f.plot != ""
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
	return opts, errors.Join(errs[:]...)
}

func (f *replayFlags) run(cmd *cobra.Command, args []string) error {
	opts, err := f.options(cmd)
	if err != nil {
		return err
	}
	if err := checkOutputs(append(args, f.config), f.html, f.plot, f.trace); err != nil {
		return err
	}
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

	var report *replay.Report
	play := func(trace io.Writer) (err error) {
		defer bar.close()
		report, err = r.Run(cmd.Context(), trace)
		return err
	}
	if f.trace == "" {
		err = play(nil)
	} else {
		err = writeFile(f.trace, play)
	}
	if err != nil {
		return failed(err)
	}
	if f.json {
		err = json.NewEncoder(cmd.OutOrStdout()).Encode(report)
	} else {
		err = report.WriteSummary(cmd.OutOrStdout())
	}
	return failed(cmp.Or(err, writeFile(f.html, report.WriteHTML), writeFile(f.plot, report.WritePlot), breached(report.Breaches)))
}

// checkOutputs keeps a slip of the hand from overwriting a recording.
func checkOutputs(inputs []string, outputs ...string) error {
	for _, output := range outputs {
		out, err := os.Stat(output)
		for _, input := range inputs {
			if in, inErr := os.Stat(input); err == nil && inErr == nil && os.SameFile(in, out) {
				return fmt.Errorf("%s is an input, and would be overwritten", output)
			}
		}
	}
	return nil
}

// writeFile fills the named file, if one is named.
func writeFile(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return cmp.Or(write(file), file.Close())
}
