package main

import (
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix/logon"
	"github.com/sluice/sluice/internal/profile"
	"github.com/sluice/sluice/ratelimit/redis"
)

func init() {
	cmd := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Validate a configuration, with the secrets and TLS files that it names",
		Long: `Validate a configuration, with the secrets and TLS files that it names, and list what it sets up.
It connects to nothing and leaves the data directory alone, so it is safe beside a running gateway.`,
	}
	path := configArg(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := config.Load(*path)
		if err != nil {
			return err
		}
		if cfg.Redis != "" {
			client, err := redis.NewClient(cfg.Redis, redis.Access{}) // reads the URL's options
			if err != nil {
				return fmt.Errorf("%s: %w", *path, err)
			}
			_ = client.Close()
		}
		expiring, expired := cfg.CheckCertificates(time.Now())
		for _, warning := range append(cfg.Warnings(), expiring...) {
			fmt.Fprintln(cmd.ErrOrStderr(), "warning:", warning)
		}
		faults := errors.Join(cfg.CheckSecrets(), expired)
		for i := range cfg.Venues {
			_, err := logon.New(&cfg.Venues[i], nil)
			faults = errors.Join(faults, err)
		}
		if faults != nil {
			return fmt.Errorf("%s is valid as a file, but the gateway could not work with these credentials:\n%w", *path, faults)
		}
		fmt.Fprintln(cmd.OutOrStdout(), *path, "is valid")
		return failed(describeConfig(cmd.OutOrStdout(), cfg))
	}
	root.AddCommand(cmd)
}

func describeConfig(out io.Writer, cfg *config.Config) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(kind, name, about string, limits []config.Limit) {
		for _, l := range limits {
			about += ", limit " + l.String()
		}
		fmt.Fprintf(w, "%s\t%s\t%s\n", kind, name, about)
	}
	for _, v := range cfg.Venues {
		about := fmt.Sprintf("%s %s->%s at %s", v.BeginString, v.SenderCompID, v.TargetCompID, v.Address)
		if name := v.Dialect().Name; name != profile.Standard {
			about += ", profile " + name
		}
		row("venue", v.Name, about, v.Limits)
	}
	for _, s := range cfg.Strategies {
		row("strategy", s.Name, fmt.Sprintf("venue %s, on_limit %s, max_wait %s", s.Venue, s.OnLimit, s.MaxWait), s.Limits)
	}
	return w.Flush()
}
