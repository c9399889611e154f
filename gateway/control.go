package gateway

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway/status"
)

// Status describes the gateway.
func (g *Gateway) Status() status.Gateway {
	g.mu.Lock()
	defer g.mu.Unlock()
	st := g.pacer.Status(g.now())
	st.Time, st.Started, st.Stopping = time.Now(), g.started, st.Stopping || g.err != nil
	if g.remote != nil {
		if err := g.remote.Err(); err != nil {
			st.Redis = err.Error()
		}
	}
	for i, v := range g.venues {
		st.Venues[i].Session = v.describe()
	}
	for i, s := range g.strategies {
		strategy := &st.Strategies[i]
		if strategy.Embedded, strategy.Backlog = s.embedded, s.box.waiting(); s.embedded {
			strategy.Session.LoggedOn = s.handle != nil
		} else {
			strategy.Session = s.describe()
		}
	}
	return st
}

// Orders lists at most the given number of open orders, and counts them all.
func (g *Gateway) Orders(scope status.Scope, unknownOnly bool, most int) ([]status.Order, int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.pacer.Orders(scope, unknownOnly, most)
}

// command runs an operator's action, which is on disk by the time that it returns.
func (g *Gateway) command(action func(now time.Duration) error) error {
	return g.do(func(now time.Duration) error {
		err := action(now)
		if err == nil {
			g.journal.Risk(1)
		}
		return err
	})
}

// Halt rejects new orders and replaces and empties the queue; cancels pass. With cancelOpen it also
// cancels every open order, within the limits. A halt outlasts a restart.
func (g *Gateway) Halt(scope status.Scope, cancelOpen bool) error {
	return g.command(func(now time.Duration) error { return g.pacer.Halt(scope, cancelOpen, now) })
}

// Resume lifts the halts on a scope and on everything within it.
func (g *Gateway) Resume(scope status.Scope) error {
	return g.command(func(now time.Duration) error { return g.pacer.Resume(scope, now) })
}

// Cancel cancels one open order.
func (g *Gateway) Cancel(strategy, clOrdID string) error {
	return g.command(func(now time.Duration) error { return g.pacer.Cancel(strategy, clOrdID, now) })
}

// Settle resolves an unknown order: the venue holds it, or it is gone.
func (g *Gateway) Settle(strategy, clOrdID string, open bool) error {
	return g.command(func(now time.Duration) error { return g.pacer.Settle(strategy, clOrdID, open, now) })
}

// SetSeq sets the next sequence numbers of a session that is logged out. 0 leaves a number as it is.
func (g *Gateway) SetSeq(of status.Scope, nextOut, nextIn int) error {
	return g.command(func(time.Duration) error {
		v := slices.IndexFunc(g.cfg.Venues, func(v config.Venue) bool { return v.Name == of.Venue })
		s := slices.IndexFunc(g.strategies, func(s *strategyLeg) bool { return s.name == of.Strategy && !s.embedded })
		var l *leg
		switch {
		case (of.Venue == "") == (of.Strategy == ""):
			return errors.New("name one venue or one strategy")
		case nextOut < 0 || nextIn < 0:
			return errors.New("a sequence number cannot be negative")
		case v >= 0:
			l = &g.venues[v].leg
		case s >= 0:
			l = &g.strategies[s].leg
		default:
			return fmt.Errorf("no FIX session %q", of.Venue+of.Strategy)
		}
		l.touch()
		return l.session.SetNumbers(nextOut, nextIn)
	})
}

// Reload reads the configuration file again, and applies it as Reconfigure does.
func (g *Gateway) Reload() error {
	g.mu.Lock()
	path := g.cfg.Path
	g.mu.Unlock()
	if path == "" {
		return errors.New("the configuration did not come from a file")
	}
	next, err := config.Load(path)
	if err != nil {
		return err
	}
	return g.Reconfigure(next)
}

// Reconfigure changes limits, risk checks and queue policy, with no session dropped and no window
// forgotten. A configuration that is invalid, or differs in anything else, changes nothing. The
// gateway keeps next, which must not be changed afterwards.
func (g *Gateway) Reconfigure(next *config.Config) error {
	if err := next.Validate(); err != nil {
		return err
	}
	return g.command(func(now time.Duration) error {
		if err := g.cfg.Reloadable(next); err != nil {
			return err
		}
		g.cfg = next
		g.pacer.Reload(next, now)
		return nil
	})
}
