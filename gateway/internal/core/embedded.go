package core

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/throttle"
	"github.com/sluice/sluice/gateway/status"
)

// ErrBacklog is returned for a batch from a strategy whose mailbox is full, unless it only cancels.
var ErrBacklog = errors.New("too many reports are waiting: receive them first")

// Attach connects the embedded strategy of that name, and returns its place and its FIX version. signal
// is called when it has reports to take.
func (c *Core) Attach(name string, signal func()) (int, fix.Version, error) {
	i := slices.IndexFunc(c.strategies, func(s *strategy) bool { return s.cfg.Name == name && s.cfg.Embedded && !s.removed })
	if i < 0 {
		return 0, "", fmt.Errorf("no strategy %q with embedded = true", name)
	}
	s := c.strategies[i]
	if s.courier.attached {
		return 0, "", fmt.Errorf("strategy %q is already attached", name)
	}
	s.courier.attached = true
	s.signal = signal
	s.box.Attach()
	c.welcome(s)
	return i, s.venue.dialect.Version(), nil
}

// Detach disconnects an embedded strategy, which has handled all the reports that it took.
func (c *Core) Detach(strategy int) {
	c.letGo(c.strategies[strategy])
	c.cutOff(c.strategies[strategy], disconnected)
}

// DetachAll notes, as the gateway closes, that its embedded strategies have handled what they took.
func (c *Core) DetachAll() {
	for _, s := range c.strategies {
		c.letGo(s)
	}
}

func (c *Core) letGo(s *strategy) {
	if s.courier.attached {
		s.courier.attached = false
		s.box.Detach()
		c.markDirty(&s.leg)
	}
}

// NextReport notes that an embedded strategy has handled its last report, and returns the next that is
// committed, or nil.
func (c *Core) NextReport(strategy int) []byte {
	s := c.strategies[strategy]
	if !s.courier.attached {
		return nil
	}
	s.box.Prove(s.box.Sent())
	c.markDirty(&s.leg) // the next commit saves it
	if s.box.Sent() >= s.courier.visible {
		return nil
	}
	bare := c.nextWaiting(s)
	if bare == nil {
		return nil
	}
	s.box.MarkSent(0, time.Time{})
	s.signalIfMail() // for another receiver
	return bare
}

func (s *strategy) signalIfMail() {
	if s.courier.attached && s.box.Sent() < s.courier.visible {
		s.signal()
	}
}

// Result counts what has become of a batch so far.
type Result struct{ Sent, Queued, Rejected, Netted int }

// batch is the one that is being submitted.
type batch struct {
	ref    uint64
	result *Result
}

func (b *batch) count(d Decision) {
	if b.result == nil || d.Ref != b.ref {
		return
	}
	b.result.Queued--
	switch d.Outcome {
	case orders.OutcomeSent:
		b.result.Sent++
	case orders.OutcomeNetted:
		b.result.Netted++
	default:
		b.result.Rejected++
	}
}

// SubmitBatch submits and dispatches an embedded strategy's messages.
func (c *Core) SubmitBatch(strategy int, messages []fix.Message) (Result, error) {
	const firstRef = 1 << 63 // apart from those that a driver gives to Submit
	s := c.strategies[strategy]
	if s.box.IsFull() && (s.overflowing || !s.onlyCancels(messages)) { // in the first case the gateway cancels its orders
		return Result{}, ErrBacklog
	}
	if s.courier.shutOut {
		return Result{}, errors.New(diskFull.Detail)
	}
	result := Result{Queued: len(messages)}
	c.batch = batch{max(c.batch.ref+1, firstRef), &result}
	for i := range messages {
		c.Submit(strategy, &messages[i], c.batch.ref, 0)
	}
	c.Dispatch()
	c.batch.result = nil
	return result, nil
}

func (s *strategy) onlyCancels(messages []fix.Message) bool {
	d := s.venue.dialect
	for i := range messages {
		if m := &messages[i]; d.Kind(m.Type()) != dialect.Cancel && d.BulkCancel(m.Type(), m.AppendBare(nil)) == nil {
			return false
		}
	}
	return true
}

// Budget returns how many new orders for a symbol and account a strategy could send at once, and if
// none, about how long until one.
func (c *Core) Budget(strategy int, symbol, account string) (orders int, wait time.Duration) {
	s := c.strategies[strategy]
	orders, wait = s.limits.Budget(throttle.Place{Symbol: symbol, Account: account}, c.claims(s))
	pausedUntil, _ := s.venue.limits.PausedUntil()
	if !c.IsUp(strategy) || c.isHalted(s) {
		orders = 0
	}
	return orders, max(wait, pausedUntil-c.clock.Now())
}

// IsUp reports whether a strategy's venue is up.
func (c *Core) IsUp(strategy int) bool { return c.strategies[strategy].venue.link.State() == status.Up }

// IsHeld reports whether what a strategy's venue was sent waits for the journal to be flushed.
func (c *Core) IsHeld(strategy int) bool { return c.strategies[strategy].venue.isHeld() }
