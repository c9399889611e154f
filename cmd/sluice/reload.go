package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/client"
	"github.com/sluice/sluice/internal/web/terminal"
)

func init() {
	cmd := &cobra.Command{
		Use:   "reload",
		Short: "Make a running gateway read its configuration again",
		Long: `Make a running gateway read again the file that it started with.

It adds and removes strategies, changes limits, risk checks and queue policy, and reads passwords and
certificates again, with no other session dropped and no window forgotten. It prints what changed. A file
with an error, or with a change that needs a restart, changes nothing.`,
		Args: cobra.NoArgs,
	}
	root.AddCommand(remote(cmd, func(gateway *client.Client, _ []string) error {
		if err := perform(cmd, gateway, api.Reload{}, "Reloaded."); err != nil {
			return err
		}
		now, err := gateway.Status(cmd.Context())
		if err != nil {
			return err
		}
		for _, change := range now.ReloadChanges {
			fmt.Fprintln(cmd.OutOrStdout(), " ", terminal.PrintableLines(change))
		}
		if len(now.ReloadChanges) == 0 {
			fmt.Fprintln(cmd.OutOrStdout(), "  nothing had changed")
		}
		return terminal.WriteBlocked(cmd.OutOrStdout(), now)
	}))
}
