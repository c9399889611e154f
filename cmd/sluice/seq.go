package main

import (
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/client"
)

func init() {
	cmd := &cobra.Command{
		Use:   "seq",
		Short: "Set the sequence numbers of a session that is logged out",
		Long: `Set the sequence numbers of a venue's or a strategy's session while it is logged out.

Both numbers are as the gateway sees them. "sluice status" shows the present ones.`,
		Example: "  sluice seq --venue exch --next-out 1042",
		Args:    cobra.NoArgs,
	}
	var set api.SetSeq
	scopeFlags(cmd, &set.Scope)
	cmd.Flags().IntVar(&set.NextOut, "next-out", 0, "MsgSeqNum(34) of the next message that the gateway sends")
	cmd.Flags().IntVar(&set.NextIn, "next-in", 0, "MsgSeqNum(34) of the next message that it expects")
	cmd.MarkFlagsOneRequired("venue", "strategy")
	cmd.MarkFlagsOneRequired("next-out", "next-in")
	root.AddCommand(remote(cmd, func(gateway *client.Client, _ []string) error {
		return perform(cmd, gateway, set, "Set.")
	}))
}
