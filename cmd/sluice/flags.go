package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/sim"
)

// Flags that several commands share.

const defaultConfig = "sluice.toml"

// configFlag gives a command the --config flag.
func configFlag(cmd *cobra.Command) *string {
	path := cmd.Flags().StringP("config", "c", defaultConfig, "the configuration `file`")
	_ = cmd.MarkFlagFilename("config", "toml") // fails only if the flag is missing
	return path
}

// configArg lets a command take the configuration's path as its argument, or from --config.
func configArg(cmd *cobra.Command) *string {
	path := configFlag(cmd)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) > 1 || len(args) == 1 && cmd.Flags().Changed("config") {
			return fmt.Errorf("%s takes one configuration file", cmd.Name())
		}
		if len(args) == 1 {
			*path = args[0]
		}
		return nil
	}
	return path
}

// scopesFlags lets cmd be narrowed to some venues or some strategies. The function that it returns lists
// them, or else the one scope that covers everything.
func scopesFlags(cmd *cobra.Command) func() []status.Scope {
	var scopes []status.Scope
	addScopeFlags(cmd, "; may be repeated", func(scope status.Scope) error {
		if !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
		}
		return nil
	})
	return func() []status.Scope {
		if scopes == nil {
			return []status.Scope{{}}
		}
		return scopes
	}
}

// scopeFlags lets cmd be narrowed to one venue or one strategy.
func scopeFlags(cmd *cobra.Command, scope *status.Scope) {
	addScopeFlags(cmd, "", func(given status.Scope) error {
		if *scope != (status.Scope{}) && *scope != given {
			return errors.New("this command takes only one venue or strategy")
		}
		*scope = given
		return nil
	})
}

func addScopeFlags(cmd *cobra.Command, note string, take func(status.Scope) error) {
	add := func(kind string, scopeOf func(name string) status.Scope) {
		cmd.Flags().Func(kind, "only the "+kind+" with this `name`"+note, func(name string) error {
			if name == "" { // an unset shell variable must not widen the scope to everything
				return fmt.Errorf("--%s is empty", kind)
			}
			return take(scopeOf(name))
		})
	}
	add("venue", func(name string) status.Scope { return status.Scope{Venue: name} })
	add("strategy", func(name string) status.Scope { return status.Scope{Strategy: name} })
	cmd.MarkFlagsMutuallyExclusive("venue", "strategy")
}

// addVenueFlags gives cmd the flags that shape a simulated venue and the way to it.
func addVenueFlags(cmd *cobra.Command, throttle *sim.Throttle, network *sim.Network) {
	flags := cmd.Flags()
	flags.StringVar((*string)(&throttle.Style), "throttle", string(sim.Sliding), "how the venue counts: sliding, clock, first or bucket")
	flags.StringVar((*string)(&throttle.RejectBy), "reject-by", string(sim.ByReport), "MsgType of the venue's refusals: 8, j, 3, or j8 for j with 380=8")
	complete(cmd, "throttle", sim.Sliding, sim.Clock, sim.First, sim.Bucket)
	flags.IntVar(&throttle.LogoutAfter, "logout-after", 0, "the venue logs out at the `N`th refusal within a window (0: never)")
	flags.DurationVar(&network.Latency, "latency", 0, "network delay, each way")
	flags.DurationVar(&network.Jitter, "jitter", 0, "further random delay of up to this much, each way")
	flags.DurationVar(&network.Stalls.Longest, "stall", 0, "the venue stops reading for up to this long")
	flags.DurationVar(&network.Stalls.Every, "stall-every", 2*time.Second, "one stall falls in each period of this length")
	flags.DurationVar(&network.Outages.Longest, "outage", 0, "the connection is down for up to this long")
	flags.DurationVar(&network.Outages.Every, "outage-every", 5*time.Minute, "one outage falls in each period of this length")
}

func parseLimits(texts []string) ([]config.Limit, error) {
	limits := make([]config.Limit, len(texts))
	for i, text := range texts {
		limit, err := config.ParseLimit(text)
		if err != nil {
			return nil, err
		}
		limits[i] = limit
	}
	return limits, nil
}

// decimalFlag takes an exact number. As an argument, a negative one would be read as a flag.
func decimalFlag(cmd *cobra.Command, name, usage string) *json.Number {
	number := new(json.Number)
	cmd.Flags().Func(name, usage+": a `decimal`", func(text string) error {
		var d config.Decimal
		err := d.UnmarshalText([]byte(text))
		*number = json.Number(d.String())
		return err
	})
	return number
}

// complete tells the shell which values a flag takes.
func complete[T ~string](cmd *cobra.Command, flag string, values ...T) {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = string(value)
	}
	// This fails only if the flag is missing.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}
