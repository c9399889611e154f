// Package core is the whole gateway without its I/O: events go in, and effects come out through the
// sessions and the journal that it is given. It has no goroutine, socket, file or clock, so the live
// gateway, the replay and the fault simulation all run it, and make the same decisions.
//
// A driver handles each event in four steps: Advance to its time, call the method for it, Dispatch, and
// Commit. It may take several events before it commits. It comes back at Wake if nothing else happens.
//
// The core itself only wires its parts together: docs/architecture.md lists them. Venues and strategies
// are named by their places in the configuration at the start; a strategy that is added takes the next.
// A Core is not safe for concurrent use.
package core

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway/internal/cancels"
	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/queue"
	"github.com/sluice/sluice/gateway/internal/record"
	"github.com/sluice/sluice/gateway/internal/sessions"
	"github.com/sluice/sluice/gateway/internal/throttle"
	"github.com/sluice/sluice/gateway/internal/upgrade"
	"github.com/sluice/sluice/internal/intmap"
)

// Options are what a core needs besides the configuration. The zero value suits a simulation that never restarts.
type Options struct {
	// Journal keeps the state across restarts.
	Journal Journal
	// Wall turns the core's time into the time of day, for the messages that it makes.
	Wall func(now time.Duration) time.Time
	// Remote holds the shared limits. Without it they are shared among this core's venues.
	Remote throttle.Remote
	// Remember is how many finished orders stay known. The default is a million.
	Remember int
	// MailboxBytes of waiting reports get a strategy halted, and its orders cancelled.
	MailboxBytes int
	// SeqLease overrides how many sequence numbers a session may use beyond what is flushed, for tests.
	SeqLease int
	// CancelStep overrides how many of a halt's orders one Dispatch sets about cancelling, for tests.
	CancelStep int
	// Decided, if set, learns what became of each of a strategy's messages. For one that is sent, it is
	// called right after Session.Send.
	Decided func(strategy int, d Decision)
	// Reported, if set, sees each message as it enters a strategy's mailbox. It must not keep the bytes.
	Reported func(strategy int, bare []byte)
	// Held, if set, learns which limit had held up the message that a venue was just sent.
	Held func(venue, seq int, by *throttle.Limit)
	// DropReports keeps the mailboxes empty, for strategies that do not react, such as a recording.
	DropReports bool
	Logger      *slog.Logger
}

// Core is one gateway.
type Core struct {
	cfg   *config.Config
	opts  Options
	clock *clock.Clock

	venues     []*venue
	strategies []*strategy
	throttle   *throttle.Throttle
	queue      *queue.Queue
	waiting    intmap.Map[uint64, *waiter] // by the number of their request
	spare      []*waiter

	halt     halt // on everything
	room     record.Room
	stopping bool
	failure  error // the journal could not be read
	batch    batch

	active []*venue      // of the round in progress
	dirty  []*leg        // have something to commit
	held   []*leg        // wait for the journal to be flushed
	mailAt time.Duration // when the mailboxes next need a commit
}

// Open returns a core whose venues are all down, with what the journal holds. cfg must be valid. A
// restart is a disconnect of every strategy.
func Open(cfg *config.Config, opts Options, now time.Duration) (*Core, error) {
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	opts.Remember = cmp.Or(opts.Remember, 1_000_000)
	opts.SeqLease = cmp.Or(opts.SeqLease, seqLease)
	opts.CancelStep = cmp.Or(opts.CancelStep, cancels.DefaultStep)
	if opts.Journal == nil {
		opts.Journal = noJournal{}
	}
	c := &Core{cfg: cfg, opts: opts, clock: clock.New(now, opts.Wall), mailAt: clock.Never}
	c.throttle = throttle.New(cfg, c.clock, opts.Remote)
	c.queue = queue.New(c.clock)
	c.wire()
	err := c.restore()
	if err != nil && !errors.Is(err, sessions.ErrStranded) {
		err = fmt.Errorf("journal: %w", err)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// wire makes the parts of each venue and strategy.
func (c *Core) wire() {
	shared := orders.NewShared(c.clock, c.opts.Remember)
	ids := dialect.NewIDs(c.clock.Wall)
	for i := range c.cfg.Venues {
		c.venues = append(c.venues, c.newVenue(i, shared, ids))
	}
	for _, v := range c.venues {
		for _, other := range c.venues {
			if other != v {
				v.router.Elsewhere = append(v.router.Elsewhere, other.book)
			}
		}
	}
	for i := range c.cfg.Strategies {
		c.addStrategy(&c.cfg.Strategies[i])
	}
}

func (c *Core) restore() error {
	journal := c.opts.Journal
	in := &record.Decoder{Now: c.clock.Now()}
	store := upgrade.FromVersion1(journal, journal.Names(), in)
	forgotten, err := sessions.Check(store, in, c.cfg)
	if err != nil {
		return err
	}
	forgottenAt := map[string][]string{}
	for _, m := range forgotten {
		forgottenAt[m.Venue] = append(forgottenAt[m.Venue], m.Strategy)
		c.opts.Logger.Warn("open orders are forgotten, as the configuration asks", "venue", m.Venue, "strategy", m.Strategy)
	}
	c.halt.restore(store, in, "halt")
	mayHaveLeft := make([][]*orders.Request, len(c.venues))
	for i, v := range c.venues {
		mayHaveLeft[i] = c.restoreVenue(v, store, in, forgottenAt[v.name])
	}
	for _, s := range c.strategies {
		c.restoreStrategy(s, store, in)
	}
	if in.Err != nil {
		return in.Err
	}

	c.configure()
	for i, v := range c.venues {
		for _, r := range mayHaveLeft[i] {
			c.takeAsUnknown(v, r)
		}
		c.settle(v)
	}
	for _, s := range c.strategies {
		c.cutOff(s, restarted)
		for _, o := range s.owner.BusyOrders((*orders.Order).NeedsCancel) {
			s.venue.cancels.Nudge(o)
		}
	}
	return nil
}

func (c *Core) configure() {
	byPlace := *c.withAnnounced()
	byPlace.Strategies = nil
	for _, s := range c.strategies {
		s.cfg = cmp.Or(c.cfg.Strategy(s.cfg.Name), s.cfg)
		byPlace.Strategies = append(byPlace.Strategies, *s.cfg)
	}
	c.throttle.Configure(&byPlace)
	for i, v := range c.venues {
		v.dialect.Configure(&c.cfg.Venues[i])
		v.book.TakeExposures(func(orders.Exposure) {}) // they are all counted afresh below
		c.touch(v)
	}
	for _, s := range c.strategies {
		s.configure()
		c.configureChecks(s)
		c.repace(s)
	}
	for _, v := range c.venues {
		c.configureAges(v)
		v.cancels.Relist()
	}
	c.reprice()
}

// Config returns the configuration in force.
func (c *Core) Config() *config.Config { return c.cfg }

// Advance sets the time of the next event.
func (c *Core) Advance(now time.Duration) { c.clock.Advance(now) }

// Wake returns when the driver must next Dispatch and Commit, or clock.Never.
func (c *Core) Wake() time.Duration {
	at := min(c.queue.Wake(), c.mailAt)
	for _, v := range c.venues {
		if v.canDrawCancels() {
			return c.clock.Now()
		}
		at = min(at, v.wake)
	}
	return max(at, c.clock.Now())
}
