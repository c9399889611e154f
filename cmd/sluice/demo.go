package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/replay"
)

func init() { root.AddCommand(demoCommand()) }

func demoCommand() *cobra.Command {
	var stay bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch bursty strategies trade through the gateway on a simulated exchange",
		Long: `Run the gateway, a simulated exchange and four strategies over real FIX sockets on loopback.
It needs no set-up, leaves no files, and ends with a summary after about ten seconds.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := replay.Demo(cmd.Context(), cmd.OutOrStdout(), stay)
			if err != nil {
				return failed(err)
			}
			return failed(cmp.Or(report.WriteSummary(cmd.OutOrStdout()), breached(report.Breaches)))
		},
	}
	cmd.Flags().BoolVar(&stay, "stay", false, "keep trading until Ctrl-C, and print the status page's address")
	return cmd
}
