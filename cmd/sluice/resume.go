package main

import (
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/client"
)

func init() {
	cmd := &cobra.Command{
		Use:   "resume",
		Short: "Lift a halt, and show what is still halted",
		Long: `Lift the halt on everything, or on one venue or strategy, and every narrower halt within it.
It also ends the pause of a venue that has throttled the gateway.

A venue or strategy cannot be resumed while a wider halt is in force.`,
		Args: cobra.NoArgs,
	}
	scopes := scopesFlags(cmd)
	root.AddCommand(remote(cmd, func(gateway *client.Client, _ []string) error {
		_, err := changeHalts(cmd, gateway, scopes(), func(scope status.Scope) api.Action { return api.Resume{Scope: scope} })
		return err
	}))
}
