package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/web/client"
	"github.com/sluice/sluice/internal/web/terminal"
)

func init() {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show a running gateway's sessions, limits and queues",
		Args:  cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print everything, as JSON")
	link := cmd.Flags().Bool("url", false, "print a link to the status page; it holds the control token")
	cmd.MarkFlagsMutuallyExclusive("json", "url")
	root.AddCommand(remote(cmd, func(gateway *client.Client, _ []string) error {
		now, err := gateway.Status(cmd.Context())
		switch {
		case err != nil:
			return err
		case *link:
			_, err = fmt.Fprintln(cmd.OutOrStdout(), gateway.Link())
			return err
		case *asJSON:
			return terminal.WriteJSON(cmd.OutOrStdout(), now)
		}
		return terminal.WriteStatus(cmd.OutOrStdout(), now)
	}))
}
