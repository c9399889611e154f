package core

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/record"
	"github.com/sluice/sluice/gateway/internal/sessions"
	"github.com/sluice/sluice/gateway/status"
)

var removed = orders.Because(status.Disconnected, "the strategy was removed from the configuration")

// isListed reports whether operators see the strategy. One that was removed shows again if a bust reopens
// one of its orders, and for as long as it may have quotes.
func (s *strategy) isListed() bool { return !s.removed || s.owner.Open() > 0 || s.quoter.IsQuoting() }

// StrategyIndex returns the place of a strategy, even of one that was removed, or -1.
func (c *Core) StrategyIndex(name string) int {
	return slices.IndexFunc(c.strategies, func(s *strategy) bool { return s.cfg.Name == name })
}

// Reconfigure takes the strategies, limits, checks and policies of next, or else changes nothing. next must
// be valid, and differ only as Config.Changes allows. No window is forgotten. To add a strategy, the
// journal's tables must be readable, since an earlier run may have known it.
func (c *Core) Reconfigure(next *config.Config) error {
	if err := c.setStrategies(next); err != nil {
		return err
	}
	c.cfg = next
	c.configure()
	for _, s := range c.strategies {
		c.recheck(s)
		if why := c.blocked(s); why != "" {
			c.opts.Logger.Warn("after the reload no order can leave", "strategy", s.cfg.Name, "why", why)
		}
		if why := s.lacksWayOut(); why != "" {
			c.opts.Logger.Warn("after the reload not every open order can be cancelled", "strategy", s.cfg.Name, "why", why)
		}
	}
	return nil
}

// setStrategies adds and removes strategies to match next, or else changes nothing.
func (c *Core) setStrategies(next *config.Config) error {
	for _, s := range c.strategies {
		if err := s.mayBecome(next.Strategy(s.cfg.Name)); err != nil {
			return fmt.Errorf("strategy %q: %w", s.cfg.Name, err)
		}
	}
	in := &record.Decoder{Now: c.clock.Now()}
	for i := range next.Strategies {
		cfg := &next.Strategies[i]
		if c.StrategyIndex(cfg.Name) >= 0 {
			continue
		}
		s := c.addStrategy(cfg)
		c.queue.SetGate(&s.line, s.venue.gate)
		s.removed = true // until all have been read
		s.venue.book.RestoreLater(s.owner, c.opts.Journal, in, cfg.Venue)
		s.risk.Restore(c.opts.Journal, in, cfg.Venue)
		c.restoreStrategy(s, c.opts.Journal, in)
	}
	if in.Err != nil {
		c.configure()
		return fmt.Errorf("journal: %w", in.Err)
	}

	var all []config.Strategy
	for _, s := range c.strategies {
		s.removed = next.Strategy(s.cfg.Name) == nil
		if s.removed {
			c.emptyQueue(s, removed)
		}
		all = append(all, *s.cfg)
	}
	sessions.Save(c.opts.Journal, next.Venues, all)
	return nil
}

// mayBecome checks what a reload has for a strategy, which is nil if it is to be removed.
func (s *strategy) mayBecome(next *config.Strategy) error {
	switch {
	case next == nil && s.removed:
		return nil
	case next == nil && s.owner.Open() > 0:
		return fmt.Errorf("it has open orders (%d): halt it with --cancel, and then remove it", s.owner.Open())
	case next == nil && s.courier.attached:
		return errors.New("it is attached: close its handle, and then remove it")
	case next != nil && (next.Venue != s.cfg.Venue || next.IDPrefix != s.cfg.IDPrefix || next.Embedded != s.cfg.Embedded):
		return errors.New("it had another venue, id_prefix or embedded earlier in this run: this change needs a restart")
	}
	return nil
}
