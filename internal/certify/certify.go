// Package certify tries a venue's test environment with one order, through a real gateway. What it knows
// of a venue comes from that venue's profile.
package certify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/logline"
	"github.com/sluice/sluice/internal/web/terminal"
)

// Order is the limit order to try the venue with.
type Order struct {
	Symbol          string
	Sell            bool
	Price, Quantity decimal.Decimal
	NewQuantity     decimal.Decimal // what the replace reduces it to
	Fields          fix.Builder     // further fields, which override those of the profile
}

func (o Order) String() string {
	side := "buy"
	if o.Sell {
		side = "sell"
	}
	return fmt.Sprintf("%s %s %s at %s", side, o.Quantity, o.Symbol, o.Price)
}

// Trial is one certification. It holds the user's data directory from Open to Close, so that no gateway
// uses the venue's session meanwhile.
type Trial struct {
	cfg   *config.Config
	venue *config.Venue
	home  *gateway.Gateway // on the user's data directory; it never runs
}

// Open prepares a trial of one of cfg's venues. It does not connect to it.
func Open(cfg *config.Config, venue *config.Venue) (*Trial, error) {
	unserved := *cfg
	unserved.Listen.HTTP = ""
	home, err := gateway.Open(&unserved, quiet())
	if err != nil {
		return nil, err
	}
	// Their reports would go to the trial, and its disconnects or mass cancel could end them.
	_, open, err := home.Orders(status.Scope{Venue: venue.Name}, false, 1)
	if open > 0 {
		err = fmt.Errorf(`the gateway has open orders (%d) at venue %q: end them first, with "sluice run" and "sluice halt --cancel"`, open, venue.Name)
	}
	if err != nil {
		return nil, errors.Join(err, home.Close())
	}
	return &Trial{cfg, venue, home}, nil
}

func quiet() gateway.Options { return gateway.Options{Logger: slog.New(slog.DiscardHandler)} }

// Close releases the user's data directory.
func (t *Trial) Close() error { return t.home.Close() }

// Run takes the steps, and writes their results to out. It waits up to patience for each answer. However it
// ends, it tries to cancel its order, and then stores the session's sequence numbers for the user's gateway.
func (t *Trial) Run(ctx context.Context, order Order, patience time.Duration, out io.Writer) error {
	dir, err := os.MkdirTemp("", "sluice-certify-")
	if err != nil {
		return err
	}
	r := &run{
		desk:  desk{cfg: t.scratchConfig(dir), patience: patience, last: t.home},
		venue: t.venue, profile: t.venue.Dialect(), order: order, out: out,
	}
	err = errors.Join(r.takeSteps(ctx), r.cleanUp(), r.stop(), t.keepNumbers(r.last, out))
	if err != nil {
		say(out, "The messages are logged in %s.", logline.Folder(dir))
		return err
	}
	return os.RemoveAll(dir)
}

// scratchConfig returns the configuration of a gateway that has only the venue, and one embedded strategy.
func (t *Trial) scratchConfig(dir string) *config.Config {
	return &config.Config{
		DataDir: dir,
		Redis:   t.cfg.Redis, RedisAuth: t.cfg.RedisAuth, RedisTLS: t.cfg.RedisTLS, Lease: t.cfg.Lease,
		Drain:      config.Duration(time.Second), // cleanUp has done the waiting
		BusyPoll:   new(config.Duration(0)),
		Venues:     []config.Venue{*t.venue},
		Strategies: []config.Strategy{{Name: strategyName, Venue: t.venue.Name, Embedded: true, MaxWait: config.Duration(time.Minute)}},
	}
}

func (t *Trial) keepNumbers(from *gateway.Gateway, out io.Writer) error {
	if from == t.home {
		return nil
	}
	session := from.Status().Venues[0].Session
	if err := t.home.TakeSeq(t.venue.Name, from); err != nil {
		return fmt.Errorf(`the sequence numbers were not stored (%w): after "sluice run", give "sluice seq --venue %s --next-out %d --next-in %d"`,
			err, t.venue.Name, session.NextOut, session.NextIn)
	}
	say(out, `"sluice run" will carry on from this session's sequence numbers (next out %d, in %d).`, session.NextOut, session.NextIn)
	return nil
}

// say writes a line, which may quote the venue.
func say(out io.Writer, format string, args ...any) {
	fmt.Fprintln(out, terminal.PrintableLines(fmt.Sprintf(format, args...)))
}
