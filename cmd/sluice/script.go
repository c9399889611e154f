package main

import (
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/script"
)

func init() {
	root.AddCommand(&cobra.Command{
		Use:   "script",
		Short: "Run the bare limiter on commands from standard input",
		Long: `Run the bare limiter on commands from standard input.

Line 1 is the number of commands, and line 2 the window and the maximum. Times are integers in any
unit, and never decrease. Each command prints one line:

  allow CLIENT TIME   true or false: one request against that client's own window
  check COUNT TIME    how many of COUNT fit in one window that no client shares`,
		Example: `  printf '2\n1000 50\ncheck 20 0\ncheck 40 50\n' | sluice script`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			signal.Reset() // nothing needs tidying, so Ctrl-C may end a blocked read at once
			return failed(script.Run(cmd.InOrStdin(), cmd.OutOrStdout()))
		},
	})
}
