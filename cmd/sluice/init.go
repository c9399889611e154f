package main

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/config"
)

func init() {
	cmd := &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a commented configuration",
		Long: `Write a commented configuration that trades with "sluice sim", and a random password for its
strategy. No existing file is overwritten.`,
	}
	path := configArg(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		passwordFile, err := config.WriteSample(*path)
		if errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s already exists, and stays as it is", *path)
		} else if err != nil {
			return failed(err)
		}
		fmt.Fprintf(cmd.OutOrStdout(), `Wrote %s. Its strategy's password is in %s.
Start a simulated venue and the gateway, each in a terminal of its own:
  sluice sim
  sluice run --config %[1]s
`, *path, passwordFile)
		return nil
	}
	root.AddCommand(cmd)
}
