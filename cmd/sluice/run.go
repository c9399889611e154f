package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway"
)

func init() {
	cmd := &cobra.Command{
		Use:   "run [FILE]",
		Short: "Run the gateway",
		Long: `Run the gateway that a configuration describes; "sluice init" writes one.

SIGINT or SIGTERM rejects what is queued, lets waiting cancels go, and logs out. A second signal ends
the process at once. SIGHUP reloads, as "sluice reload" does.`,
	}
	path := configArg(cmd)
	format := cmd.Flags().String("log-format", "text", "text or json")
	level := cmd.Flags().String("log-level", "info", "debug, info, warn or error")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		log, err := newLogger(cmd.ErrOrStderr(), *format, *level)
		if err != nil {
			return err
		}
		goredis.SetLogger(redisLog{log})
		// Both signals would end the process: a reload asked for during a long recovery, and a log
		// whose reader has gone.
		hangups := make(chan os.Signal, 1)
		signal.Notify(hangups, syscall.SIGHUP)
		signal.Ignore(syscall.SIGPIPE)

		cfg, err := config.Load(*path)
		if err != nil {
			return err
		}
		// An expired certificate must not keep a gateway from starting, and so from cancelling.
		expiring, expired := cfg.CheckCertificates(time.Now())
		if expired != nil {
			log.Error(expired.Error())
		}
		for _, warning := range append(cfg.Warnings(), expiring...) {
			log.Warn(warning)
		}
		g, err := gateway.Open(cfg, gateway.Options{Logger: log})
		if errors.Is(err, gateway.ErrConfig) {
			return err
		} else if err != nil {
			return failed(err)
		}
		tuneCollector()
		go reloadOn(hangups, g, log)
		return failed(g.Run(cmd.Context()))
	}
	root.AddCommand(cmd)
}

func newLogger(w io.Writer, format, level string) (*slog.Logger, error) {
	var least slog.Level
	if least.UnmarshalText([]byte(level)) != nil {
		return nil, fmt.Errorf("--log-level %q is not debug, info, warn or error", level)
	}
	switch opts := (&slog.HandlerOptions{Level: least}); format {
	case "text":
		return slog.New(slog.NewTextHandler(w, opts)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(w, opts)), nil
	default:
		return nil, fmt.Errorf("--log-format %q is not text or json", format)
	}
}

// redisLog takes the lines of go-redis, which would print each failed dial in a format of its own.
// The gateway logs the same faults as errors, once.
type redisLog struct{ log *slog.Logger }

func (r redisLog) Printf(ctx context.Context, format string, args ...any) {
	r.log.DebugContext(ctx, fmt.Sprintf(format, args...))
}

func reloadOn(signals <-chan os.Signal, g *gateway.Gateway, log *slog.Logger) {
	for range signals {
		if err := g.Reload(); err != nil {
			log.Error("reload failed, and nothing changed", "error", err)
		} else {
			log.Info("reloaded the configuration", "changes", g.Status().ReloadChanges)
		}
	}
}
