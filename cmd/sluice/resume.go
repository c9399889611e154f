package main

import (
	"github.com/spf13/cobra"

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
	var resume api.Resume
	scopeFlags(cmd, &resume.Scope)
	root.AddCommand(remote(cmd, func(gateway *client.Client, _ []string) error {
		return changeHalts(cmd, gateway, resume)
	}))
}
