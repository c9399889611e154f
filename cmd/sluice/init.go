package main

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/sim"
)

func init() {
	cmd := &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a commented configuration",
		Long: `Write a commented configuration that trades with "sluice sim", and a random password for its
strategy. No existing file is overwritten.

With --profile the file is for that venue: with its limits and where to check them, and with the sample
credentials of "sluice sim --profile" where yours will go.

With --from it puts the gateway in front of a strategy that runs on QuickFIX: it takes over the sessions of
that settings file with their sequence numbers, and prints what to change on the strategy's side. Stop the
strategy first.`,
	}
	path := configArg(cmd)
	profile := cmd.Flags().String("profile", string(sim.Standard), "the venue's `name`: "+strings.Join(config.Profiles(), ", "))
	var from initFrom
	from.addFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if from.isWanted() {
			return from.run(cmd, *path)
		}
		if !slices.Contains(config.Profiles(), *profile) {
			return fmt.Errorf("--profile: %q is not one of %q", *profile, config.Profiles())
		}
		passwordFile, simFlags, err := writeSample(*path, sim.Profile(*profile))
		if errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s already exists, and stays as it is", *path)
		} else if err != nil {
			return failed(err)
		}
		fmt.Fprintf(cmd.OutOrStdout(), `Wrote %s. Its strategy's password is in %s.
Start a simulated venue and the gateway, each in a terminal of its own:
  sluice sim%[3]s
  sluice run --config %[1]s
`, *path, passwordFile, simFlags)
		return nil
	}
	root.AddCommand(cmd)
}

// writeSample also returns the flags with which "sluice sim" plays the file's venue.
func writeSample(path string, profile sim.Profile) (passwordFile, simFlags string, err error) {
	if profile == sim.Standard {
		passwordFile, err = config.WriteSample(path)
		return passwordFile, "", err
	}
	sample := profile.Client().Credentials
	passwordFile, err = config.WriteProfileSample(path, string(profile), sample.Secret, sample.Passphrase)
	return passwordFile, " --profile " + string(profile), err
}
