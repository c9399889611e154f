package pacer

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// Reload takes the limits, checks and policies of cfg, which must be valid and list the same
// venues and strategies. No window is forgotten.
func (p *Pacer) Reload(cfg *config.Config, now time.Duration) {
	p.at(now)
	for i, v := range p.venues {
		v.cfg = cfg.Venues[i]
	}
	for i, s := range p.strategies {
		s.cfg = cfg.Strategies[i]
	}
	p.buildLimits()
}

// inScope returns the strategies that a scope covers, and the halt switch at its level.
func (p *Pacer) inScope(scope status.Scope) ([]*strategy, *bool, error) {
	if scope.Strategy != "" {
		i := slices.IndexFunc(p.strategies, func(s *strategy) bool { return s.cfg.Name == scope.Strategy })
		if i < 0 {
			return nil, nil, fmt.Errorf("no strategy %q", scope.Strategy)
		}
		if s := p.strategies[i]; scope.Venue != "" && scope.Venue != s.venue.cfg.Name {
			return nil, nil, fmt.Errorf("strategy %q is not on venue %q", scope.Strategy, scope.Venue)
		}
		return p.strategies[i : i+1], &p.strategies[i].halted, nil
	}
	if scope.Venue != "" {
		i := slices.IndexFunc(p.venues, func(v *venue) bool { return v.cfg.Name == scope.Venue })
		if i < 0 {
			return nil, nil, fmt.Errorf("no venue %q", scope.Venue)
		}
		return p.venues[i].strategies, &p.venues[i].halted, nil
	}
	return p.strategies, &p.halted, nil
}

func (s *strategy) isHalted() bool { return s.halted || s.venue.halted || s.venue.p.halted }

// Halt rejects new orders and replaces, and all that is queued but cancels. With cancelOpen it also
// cancels every open order.
func (p *Pacer) Halt(scope status.Scope, cancelOpen bool, now time.Duration) error {
	p.at(now)
	strategies, halted, err := p.inScope(scope)
	if err != nil {
		return err
	}
	for _, s := range strategies {
		if !s.isHalted() {
			s.notify("halted", "an operator has halted trading")
		}
		s.emptyQueue(status.Halted, "an operator has halted trading")
		if cancelOpen {
			s.cancelAll()
		}
	}
	*halted = true
	p.saveHalts()
	return nil
}

// Resume lifts the halts on a scope and on everything within it.
func (p *Pacer) Resume(scope status.Scope, now time.Duration) error {
	p.at(now)
	strategies, halted, err := p.inScope(scope)
	if err != nil {
		return err
	}
	if halted != &p.halted && p.halted || scope.Strategy != "" && strategies[0].venue.halted {
		return errors.New("a wider halt is in force: resume that instead")
	}
	for _, s := range strategies {
		if s.isHalted() {
			s.notify("resumed", "an operator has resumed trading")
		}
		s.halted = false
	}
	for _, v := range p.venues {
		v.halted = v.halted && halted != &p.halted
	}
	*halted = false
	p.saveHalts()
	return nil
}

func (p *Pacer) openOrder(strategy, clOrdID string) (*order, error) {
	strategies, _, err := p.inScope(status.Scope{Strategy: strategy})
	if err != nil || strategy == "" {
		return nil, fmt.Errorf("no strategy %q", strategy)
	}
	s := strategies[0]
	if _, owner, o := s.venue.lookup(fix.ClOrdID, s.id([]byte(clOrdID))); owner == s && o != nil && o.isOpen() {
		s.venue.touched = true
		return o, nil
	}
	return nil, fmt.Errorf("strategy %q has no open order %q", strategy, clOrdID)
}

// Cancel has the gateway cancel one order.
func (p *Pacer) Cancel(strategy, clOrdID string, now time.Duration) error {
	p.at(now)
	o, err := p.openOrder(strategy, clOrdID)
	if err == nil {
		o.doom()
	}
	return err
}

// Settle takes an operator's word on an unknown order: the venue holds it under the given ID, or
// it is gone.
func (p *Pacer) Settle(strategy, clOrdID string, open bool, now time.Duration) error {
	p.at(now)
	o, err := p.openOrder(strategy, clOrdID)
	if err != nil {
		return err
	}
	if !o.is(unknown) {
		return fmt.Errorf("order %q is not unknown", clOrdID)
	}
	const text = "settled by an operator"
	s := o.owner
	for r := range o.all() {
		switch {
		case r.state != lost:
		case r.kind == replaces && open && r.id == s.id([]byte(clOrdID)):
			o.replaced(r)
			r.end(0)
		case r.kind == replaces, r.kind == opens && !open:
			r.sibling = nil // the rest of its list is settled one by one
			s.reject(r, status.NotReceived, text)
		default:
			r.end(0)
		}
	}
	if !open && o.isOpen() {
		o.reportCanceled(nil, text)
		o.finish(0)
	}
	return nil
}

// Stop begins a shutdown, which disconnects every strategy: only cancels still go.
func (p *Pacer) Stop(now time.Duration) {
	p.at(now)
	p.stopping = true
	for _, s := range p.strategies {
		s.leave(status.ShuttingDown, "the gateway is stopping")
	}
}

// Drained reports whether no cancel waits, and no connected venue has a message unproved.
func (p *Pacer) Drained() bool {
	return len(p.retries) == 0 && !slices.ContainsFunc(p.venues, func(v *venue) bool {
		return len(v.turns[rank(true)]) > 0 || v.connected && len(v.turns[rank(false)]) > 0 || v.connected && v.proved < v.entries.End()
	})
}
