package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/client"
	"github.com/sluice/sluice/internal/web/terminal"
)

func init() {
	cmd := &cobra.Command{
		Use:   "positions",
		Short: "List a running gateway's positions; set one, or a reference price",
		Args:  cobra.NoArgs,
	}
	scopes := scopesFlags(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.AddCommand(setPositionCommand(), setPriceCommand())
	root.AddCommand(remote(cmd, func(gateway *client.Client, _ []string) error {
		all := api.PositionList{Positions: []status.Position{}}
		for _, scope := range scopes() {
			list, err := gateway.Positions(cmd.Context(), scope)
			if err != nil {
				return err
			}
			all.Positions = append(all.Positions, list.Positions...)
		}
		if *asJSON {
			return terminal.WriteJSON(cmd.OutOrStdout(), all)
		}
		return terminal.WritePositions(cmd.OutOrStdout(), all)
	}))
}

func setPositionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set STRATEGY SYMBOL --quantity N",
		Short: "Set a position, for the start of a day or after a trade made elsewhere",
		Long: `Set a position, for the start of a day or after a trade made elsewhere.

Later fills count from there, so set it while none of the symbol's orders can fill.`,
		Example: "  sluice positions set ALPHA IBM --quantity -300 --price 187.20\n  sluice positions set ALPHA IBM --quantity 0",
		Args:    cobra.ExactArgs(2),
	}
	quantity := decimalFlag(cmd, "quantity", "the position, negative if short")
	price := decimalFlag(cmd, "price", "also give the symbol this reference price")
	multiplier := decimalFlag(cmd, "multiplier", "the ContractMultiplier(231) to value it by")
	_ = cmd.MarkFlagRequired("quantity") // fails only if the flag is missing
	return remote(cmd, func(gateway *client.Client, args []string) error {
		strategy, symbol := args[0], args[1]
		if *price != "" {
			if err := setPriceFor(cmd, gateway, strategy, api.SetPrice{Symbol: symbol, Price: *price}); err != nil {
				return err
			}
		}
		set := api.SetPosition{Strategy: strategy, Symbol: symbol, Quantity: *quantity, Multiplier: *multiplier}
		return perform(cmd, gateway, set, fmt.Sprintf("The position of %s in %s is %s.", strategy, symbol, *quantity))
	})
}

// setPriceFor gives a price at a strategy's venue.
func setPriceFor(cmd *cobra.Command, gateway *client.Client, strategy string, price api.SetPrice) error {
	now, err := gateway.Status(cmd.Context())
	if err != nil {
		return err
	}
	i := slices.IndexFunc(now.Strategies, func(s status.Strategy) bool { return s.Name == strategy })
	if i < 0 {
		return fmt.Errorf("no strategy %q", strategy)
	}
	price.Venue = now.Strategies[i].Venue
	return gateway.Do(cmd.Context(), price)
}

func setPriceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "price VENUE SYMBOL --price P",
		Short:   "Give a symbol its reference price, until the next fill",
		Example: "  sluice positions price exch IBM --price 187.20",
		Args:    cobra.ExactArgs(2),
	}
	price := decimalFlag(cmd, "price", "the reference price")
	_ = cmd.MarkFlagRequired("price") // likewise
	return remote(cmd, func(gateway *client.Client, args []string) error {
		set := api.SetPrice{Venue: args[0], Symbol: args[1], Price: *price}
		return perform(cmd, gateway, set, fmt.Sprintf("The reference price of %s at %s is %s.", set.Symbol, set.Venue, *price))
	})
}
