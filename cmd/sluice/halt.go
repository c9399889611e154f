package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/client"
	"github.com/sluice/sluice/internal/web/killswitch"
	"github.com/sluice/sluice/internal/web/terminal"
)

func init() {
	cmd := &cobra.Command{
		Use:   "halt",
		Short: "Stop new orders and replaces in a running gateway",
		Long: `Stop new orders and replaces: of everything, or of some venues or strategies.

Those that are waiting are rejected too. Cancels still pass. A halt outlasts a restart.

With --cancel it waits until no order is open, unanswered or unknown, and no quote rests. It exits with status 1
after 10 s without progress, or if the venue has shown a live order that the gateway does not hold.`,
		Example: "  sluice halt\n  sluice halt --strategy ALPHA --cancel\n  sluice halt --strategy ALPHA --strategy BETA --reduce-only",
		Args:    cobra.NoArgs,
	}
	var halt api.Halt
	scopes := scopesFlags(cmd)
	cmd.Flags().BoolVar(&halt.ReduceOnly, "reduce-only", false, "still let orders pass that only reduce a position; this also eases a full halt")
	cmd.Flags().BoolVar(&halt.Cancel, "cancel", false, "also cancel the open orders and quotes, within the limits, and wait until they are gone")
	noWait := cmd.Flags().Bool("no-wait", false, "return once the gateway has begun to cancel")
	root.AddCommand(remote(cmd, func(gateway *client.Client, _ []string) error {
		halted, err := changeHalts(cmd, gateway, scopes(), func(scope status.Scope) api.Action {
			halt.Scope = scope
			return halt
		})
		if !halt.Cancel || *noWait {
			return err
		}
		for _, scope := range halted {
			err = errors.Join(err, awaitCancels(cmd, gateway, scope))
		}
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), "No order is open.")
		return err
	}))
}

// changeHalts performs a halt or a resume on each scope, and prints what is halted after that. It
// returns those for which it was done: one wrong name must not keep the others from being halted.
func changeHalts(cmd *cobra.Command, gateway *client.Client, scopes []status.Scope, action func(status.Scope) api.Action) (done []status.Scope, err error) {
	for _, scope := range scopes {
		refusal := gateway.Do(cmd.Context(), action(scope))
		if refusal == nil {
			done = append(done, scope)
		}
		err = errors.Join(err, refusal)
	}
	if done == nil {
		return nil, err
	}
	now, noStatus := gateway.Status(cmd.Context())
	if noStatus != nil {
		return done, errors.Join(err, noStatus)
	}
	return done, errors.Join(err, terminal.WriteHalts(cmd.OutOrStdout(), now))
}

func awaitCancels(cmd *cobra.Command, gateway *client.Client, scope status.Scope) error {
	bar := newProgress("cancelling")
	most := 0
	left, err := killswitch.Await(cmd.Context(), gateway, scope, func(open int) {
		most = max(most, open)
		bar.set(int64(most-open), int64(most))
	})
	bar.close()
	if err != nil {
		return errors.Join(err, errors.New(describeRemaining(gateway, scope, left)))
	}
	return nil
}

// describeRemaining names the orders that are left, as far as the gateway still answers.
func describeRemaining(gateway *client.Client, scope status.Scope, left killswitch.Remaining) string {
	const named = 50
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second) // also after Ctrl-C
	defer cancel()
	list, _ := gateway.Orders(ctx, status.OrderQuery{Scope: scope, Most: named}) // the counts are told without it
	var text strings.Builder
	_ = terminal.WriteRemaining(&text, left, list) // a Builder does not fail
	return strings.TrimRight(text.String(), "\n")
}
