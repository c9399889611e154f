package main

import (
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/client"
	"github.com/sluice/sluice/internal/web/terminal"
)

func init() {
	cmd := &cobra.Command{
		Use:   "halt",
		Short: "Stop new orders and replaces in a running gateway",
		Long: `Stop new orders and replaces: of everything, or of one venue or strategy.

Those that are waiting are rejected too. Cancels still pass. A halt outlasts a restart.`,
		Example: "  sluice halt\n  sluice halt --strategy ALPHA --cancel",
		Args:    cobra.NoArgs,
	}
	var halt api.Halt
	scopeFlags(cmd, &halt.Scope)
	cmd.Flags().BoolVar(&halt.Cancel, "cancel", false, "also cancel the open orders, within the limits")
	root.AddCommand(remote(cmd, func(gateway *client.Client, _ []string) error {
		return changeHalts(cmd, gateway, halt)
	}))
}

// changeHalts performs a halt or a resume, and prints what is halted after it.
func changeHalts(cmd *cobra.Command, gateway *client.Client, action api.Action) error {
	if err := gateway.Do(cmd.Context(), action); err != nil {
		return err
	}
	now, err := gateway.Status(cmd.Context())
	if err != nil {
		return err
	}
	return terminal.WriteHalts(cmd.OutOrStdout(), now)
}
