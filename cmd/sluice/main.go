// Command sluice is a FIX order-entry gateway that keeps order flow within exchanges' rate limits.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

// root is the command line. Each subcommand adds itself from its own file.
var root = &cobra.Command{
	Use:           "sluice",
	Short:         "A FIX order-entry gateway that never exceeds an exchange's rate limit",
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

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	err := root.ExecuteContext(ctx)
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "sluice:", err)
	if errors.As(err, new(failure)) {
		os.Exit(1)
	}
	os.Exit(2)
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
