package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/client"
	"github.com/sluice/sluice/internal/web/terminal"
)

func init() {
	cmd := &cobra.Command{
		Use:   "orders",
		Short: "List a running gateway's open and unknown orders; show, cancel, settle or adopt them",
		Args:  cobra.NoArgs,
	}
	var query status.OrderQuery
	scopeFlags(cmd, &query.Scope)
	cmd.Flags().BoolVar(&query.Unknown, "unknown", false, "only orders that the venue may or may not hold")
	cmd.Flags().BoolVar(&query.Stuck, "stuck", false, "only orders whose cancel is stuck")
	cmd.Flags().StringVar(&query.Search, "search", "", "only orders that have this `text` in their ClOrdID or symbol, or as their OrderID")
	cmd.Flags().IntVar(&query.Most, "most", api.DefaultOrders, fmt.Sprintf("how many to list, up to %d", api.MaxOrders))
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.AddCommand(cancelCommand(), settleCommand(), showCommand(), adoptCommand())
	root.AddCommand(remote(cmd, func(gateway *client.Client, _ []string) error {
		list, err := gateway.Orders(cmd.Context(), query)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return terminal.WriteJSON(cmd.OutOrStdout(), list)
		}
		return terminal.WriteOrders(cmd.OutOrStdout(), list)
	}))
}

func cancelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cancel STRATEGY CLORDID",
		Short:   "Cancel an order on its strategy's behalf",
		Example: "  sluice orders cancel ALPHA A-1042",
		Args:    cobra.ExactArgs(2),
	}
	return remote(cmd, func(gateway *client.Client, args []string) error {
		return perform(cmd, gateway, api.Cancel{Strategy: args[0], ClOrdID: args[1]}, "Cancel requested.")
	})
}

func settleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "settle STRATEGY CLORDID (--open | --gone)",
		Short: "Say what became of an order, having asked the venue",
		Long: `Say what became of an order, having asked the venue.

--open is for an unknown order. --gone is for any open order, such as one whose cancel is stuck, and for
a live order that reports have shown and the gateway does not hold. In place of CLORDID it takes "quotes",
for the strategy's quotes, or "forgotten", for the orders that a power cut may have hidden at its venue.`,
		Example: "  sluice orders settle ALPHA A-1042 --gone",
		Args:    cobra.ExactArgs(2),
	}
	open := cmd.Flags().Bool("open", false, "the venue holds the order")
	gone := cmd.Flags().Bool("gone", false, "the venue does not hold the order")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *open == *gone {
			return errors.New("give either --open or --gone")
		}
		return nil
	}
	return remote(cmd, func(gateway *client.Client, args []string) error {
		settle := api.Settle{Strategy: args[0], ClOrdID: args[1], As: "gone"}
		if *open {
			settle.As = "open"
		}
		return perform(cmd, gateway, settle, "Settled as "+settle.As+".")
	})
}
