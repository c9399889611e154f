package main

import (
	"crypto/tls"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/client"
)

// A command with the annotation followsStart often comes straight after "sluice run &", so it gives the
// gateway time to appear.
const (
	followsStart = "follows start"
	startupGrace = 3 * time.Second
)

// remote makes cmd a command that talks to a running gateway, and gives it the flags that find one.
func remote(cmd *cobra.Command, run func(gateway *client.Client, args []string) error) *cobra.Command {
	path := configFlag(cmd)
	dataDir := cmd.Flags().String("data-dir", "", "find the gateway by its data_dir, and read no configuration")
	certFile := cmd.Flags().String("cert", "", "PEM client certificate, for a listener that demands one")
	keyFile := cmd.Flags().String("key", "", "PEM key of that certificate")
	cmd.MarkFlagsMutuallyExclusive("config", "data-dir")
	cmd.MarkFlagsRequiredTogether("cert", "key")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if *dataDir == "" {
			cfg, err := config.Load(*path)
			if err != nil {
				return fmt.Errorf("%w\nThe gateway was not contacted. --data-dir reaches it without this file", err)
			}
			*dataDir = cfg.DataDir
		}
		var certificates []tls.Certificate
		if *certFile != "" {
			pair, err := tls.LoadX509KeyPair(*certFile, *keyFile)
			if err != nil {
				return fmt.Errorf("--cert and --key: %w", err)
			}
			certificates = append(certificates, pair)
		}
		gateway, err := client.Connect(*dataDir, certificates...)
		for end := time.Now().Add(startupGrace); err != nil && cmd.Annotations[followsStart] != "" && time.Now().Before(end); {
			time.Sleep(startupGrace / 100)
			gateway, err = client.Connect(*dataDir, certificates...)
		}
		if err != nil {
			return failed(err)
		}
		return failed(run(gateway, args))
	}
	return cmd
}

// perform does an action, and prints a line once the gateway has accepted it.
func perform(cmd *cobra.Command, gateway *client.Client, action api.Action, done string) error {
	if err := gateway.Do(cmd.Context(), action); err != nil {
		return err
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), done)
	return err
}
