// Command sluice is a FIX order-entry gateway that keeps order flow within exchanges' rate limits.
package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

// root is the command line. Each subcommand adds itself from its own file.
var root = &cobra.Command{
	Use:   "sluice",
	Short: "A FIX order-entry gateway that never exceeds an exchange's rate limit",
	Example: `  sluice demo                                     # see it work
  sluice init && sluice run                       # run a gateway
  sluice replay gen:opening-burst --limit 50/1s   # see what a limit does to a flow`,
	Version:       version(),
	SilenceErrors: true,
	SilenceUsage:  true,
}

// failure marks an error that arose while doing the job, which exits with status 1. Any other
// error is a wrong call or configuration, and exits with status 2.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// failed marks err, unless it is nil, as a failure.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

// breached returns an error if the simulated venue had to refuse anything.
func breached(breaches int) error {
	if breaches == 0 {
		return nil
	}
	return fmt.Errorf("the venue's limit was breached; messages refused: %d", breaches)
}

func main() {
	abortOnCrash()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	err := root.ExecuteContext(ctx)
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "sluice:", err)
	if errors.As(err, new(failure)) {
		os.Exit(1)
	}
	if file := new(fs.PathError); errors.As(err, &file) && file.Path == defaultConfig && os.IsNotExist(file) {
		fmt.Fprintln(os.Stderr, `"sluice init" writes a configuration, and --config names another.`)
	}
	os.Exit(2)
}

// release is the newest in CHANGELOG.md.
const release = "0.2.0"

// version adds what Go knows of the build, which names the commit if it is not tagged.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return release + " (" + info.Main.Version + ")"
	}
	return release
}
