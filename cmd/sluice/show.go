package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/logline"
	"github.com/sluice/sluice/internal/story"
	"github.com/sluice/sluice/internal/web/terminal"
)

func showCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show STRATEGY CLORDID",
		Short: "Tell one order's story, from the message logs",
		Long: `Tell one order's story: when each request came, how long it waited and for which limit, when it left
and under which ID, and each answer. Any ClOrdID that the order has had will do.

It reads the message logs in data_dir, so it finds finished orders too, and needs no running gateway.`,
		Example: "  sluice orders show ALPHA A-1042",
		Args:    cobra.ExactArgs(2),
	}
	path := configFlag(cmd)
	raw := cmd.Flags().Bool("raw", false, "print the FIX messages")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, clOrdID := args[0], args[1]
		cfg, err := config.Load(*path)
		if err != nil {
			return err
		}
		strategy := cfg.Strategy(name)
		if strategy == nil {
			return fmt.Errorf("%s has no strategy %q", *path, name)
		}
		dir := logline.Folder(cfg.DataDir)
		events, err := story.Read(dir, strategy, clOrdID)
		switch {
		case err != nil:
			return failed(err)
		case len(events) == 0 && cfg.MessageLog.Off:
			return failed(fmt.Errorf("no order %q is logged: message_log.off is set", clOrdID))
		case len(events) == 0:
			return failed(fmt.Errorf("no order %q of strategy %q is in the logs in %s", clOrdID, name, dir))
		}
		return failed(terminal.WriteStory(cmd.OutOrStdout(), events, *raw))
	}
	return cmd
}
