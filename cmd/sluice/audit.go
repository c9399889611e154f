package main

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/audit"
)

func init() { root.AddCommand(auditCommand()) }

func auditCommand() *cobra.Command {
	var (
		in     input
		opts   audit.Options
		limits []string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "audit FILE... --limit MAX/PER",
		Short: "Show what a limit's windows held in recorded flow",
		Long: "Count the order messages of each session in recorded flow, with no gateway in between, and name\n" +
			"the fullest windows. The exit status is 1 if a message found a window full.\n\n" + inputHelp,
		Example: "  sluice audit messages.log --limit 50/1s --limit 500/1m\n  sluice audit gen:market-maker --limit 50/1s",
	}
	in.addFlags(cmd)
	cmd.Flags().StringArrayVar(&limits, "limit", nil, "a limit as `MAX/PER`, such as 50/1s; repeatable")
	cmd.Flags().IntVar(&opts.Worst, "worst", 5, "how many of the fullest windows to name")
	cmd.Flags().BoolVar(&opts.Combine, "combine", false, "count all senders to one target together")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	cmd.RunE = func(cmd *cobra.Command, names []string) (err error) {
		if len(limits) == 0 {
			return errors.New("audit needs a limit, such as --limit 50/1s")
		}
		if opts.Worst < 0 {
			return errors.New("--worst must not be negative")
		}
		if opts.Limits, err = parseLimits(limits); err != nil {
			return err
		}
		in.TimesOnly = true
		rec, err := in.load(cmd, names)
		if err != nil {
			return err
		}
		defer rec.Close()
		report, err := audit.Run(cmd.Context(), rec, opts)
		if err != nil {
			return failed(err)
		}
		if asJSON {
			err = json.NewEncoder(cmd.OutOrStdout()).Encode(report)
		} else {
			_, err = fmt.Fprint(cmd.OutOrStdout(), report)
		}
		if n := report.Breaches(); err == nil && n > 0 {
			err = fmt.Errorf("%d of %d order messages found a window full", n, report.Input.Messages)
		}
		return failed(err)
	}
	return cmd
}
