package main

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sluice/sluice/internal/recording"
	"github.com/sluice/sluice/internal/recording/timestamp"
)

// inputHelp tells what the commands that read recorded flow take as FILE.
var inputHelp = `Each FILE is a FIX log, a CSV of orders, a market-by-order or LOBSTER file, plain or
compressed; a folder of them, such as the gateway's messages/; "-" for standard input; or a generator:
` + strings.Join(recording.Generators(), ", ") + `. Several are merged by time.`

// input holds the flags of a command that reads recorded flow.
type input struct{ recording.Options }

// addFlags gives cmd --log-time, --date-order and --seed.
func (in *input) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&in.LogTime, "log-time", false, "time FIX messages by the log's own timestamps, not by SendingTime(52)")
	cmd.Flags().StringVar((*string)(&in.DateOrder), "date-order", "", "read a date such as 01/02/2024 as dmy or mdy")
	complete(cmd, "date-order", timestamp.DayFirst, timestamp.MonthFirst)
	cmd.Flags().Uint64Var(&in.Seed, "seed", 1, "seed of everything random")
}

// load reads the named inputs or, if there are none, a pipe on standard input.
func (in *input) load(cmd *cobra.Command, names []string) (*recording.Recording, error) {
	if len(names) == 0 {
		if term.IsTerminal(int(os.Stdin.Fd())) {
			return nil, errors.New("no input: name a FILE, or try " + strings.Join(recording.Generators(), " or "))
		}
		names = []string{"-"}
	}
	bar := newProgress("reading")
	defer bar.close()
	opts := in.Options
	opts.Stdin = cmd.InOrStdin()
	opts.Progress = bar.set
	return recording.Load(cmd.Context(), names, opts)
}
