package main

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/audit"
)

func init() { root.AddCommand(auditCommand()) }

// auditFlags are the flags of audit.
type auditFlags struct {
	input
	opts   audit.Options
	limits []string
	json   bool
}

func auditCommand() *cobra.Command {
	var f auditFlags
	cmd := &cobra.Command{
		Use:   "audit FILE... (--limit MAX/PER | --config FILE)",
		Short: "Show what a limit's windows held in recorded flow",
		Long: "Count what each session sent in recorded flow, with no gateway in between, and name the fullest\n" +
			"windows. The exit status is 1 if a message found a window full, and 2 for a log of only the venue's side.\n\n" + inputHelp,
		Example: "  sluice audit messages.log --limit 50/1s --limit 500/1m\n  sluice audit gen:market-maker --limit 50/1s\n" +
			"  sluice audit kraken.log --config sluice.toml",
		RunE: f.run,
	}
	f.addFlags(cmd)
	cmd.Flags().StringArrayVar(&f.limits, "limit", nil, "a limit as `MAX/PER`, such as 50/1s, or a bucket such as 60+1/1s; repeatable")
	cmd.Flags().StringVar(&f.opts.ConfigName, "config", "", "count as the venues of this `FILE` do, by their limits and profiles, instead")
	cmd.Flags().IntVar(&f.opts.Worst, "worst", 5, "how many of the fullest windows to name")
	cmd.Flags().BoolVar(&f.opts.Combine, "combine", false, "count all senders to one target together")
	cmd.Flags().BoolVar(&f.json, "json", false, "print one JSON object")
	cmd.MarkFlagsMutuallyExclusive("limit", "config")
	return cmd
}

func (f *auditFlags) run(cmd *cobra.Command, names []string) (err error) {
	if f.opts.Limits, err = parseLimits(f.limits); err != nil {
		return err
	}
	if err := f.opts.Check(); err != nil {
		return err
	}
	if f.opts.ConfigName != "" {
		if f.Config, err = config.Load(f.opts.ConfigName); err != nil {
			return err
		}
	}
	f.AsSent = true
	f.TimesOnly = f.Config == nil
	rec, err := f.load(cmd, names)
	if err != nil {
		return err
	}
	defer rec.Close()
	report, err := audit.Run(cmd.Context(), rec, f.opts)
	if err != nil {
		return failed(err)
	}
	if f.json {
		err = json.NewEncoder(cmd.OutOrStdout()).Encode(report)
	} else {
		_, err = fmt.Fprint(cmd.OutOrStdout(), report)
	}
	switch {
	case err != nil:
		return failed(err)
	case len(report.Sessions) == 0 && rec.HasReports(): // the wrong side's log must not pass for a clean one
		return fmt.Errorf("%s; give the log of what the client sent", report.Verdict())
	case report.Breaches() > 0:
		return failed(errors.New(report.Verdict()))
	default:
		return nil
	}
}
