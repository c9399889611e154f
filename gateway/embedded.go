package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/quickfixgo/quickfix"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/pacer"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/session"
)

// Errors of an embedded strategy.
var (
	ErrDetached = errors.New("the strategy is detached")
	ErrBacklog  = errors.New("too many reports are waiting: receive them first")
)

// Strategy is the handle of a strategy in the gateway's own process. Its requests take the same
// path as those that come over FIX. It is safe for concurrent use.
type Strategy struct {
	leg      *strategyLeg
	mail     chan struct{}
	detached chan struct{}
}

// Attach connects the strategy of that name, which the configuration must mark as embedded.
func (g *Gateway) Attach(name string) (*Strategy, error) {
	i := slices.IndexFunc(g.strategies, func(s *strategyLeg) bool { return s.name == name && s.embedded })
	if i < 0 {
		return nil, fmt.Errorf("no strategy %q with embedded = true", name)
	}
	leg := g.strategies[i]
	s := &Strategy{leg, make(chan struct{}, 1), make(chan struct{})}
	err := g.do(func(time.Duration) error {
		if leg.handle != nil {
			return fmt.Errorf("strategy %q is already attached", name)
		}
		leg.box.rewind(0)
		leg.handle, leg.box.attached = s, true
		leg.touch()
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Close disconnects the strategy: its queued orders are rejected, and cancel_on_disconnect applies.
// Its reports wait for the next Attach.
func (s *Strategy) Close() {
	_ = s.do(func(now time.Duration) error {
		s.leg.detach()
		s.leg.g.pacer.StrategyDown(s.leg.index, now)
		return nil
	})
}

func (s *strategyLeg) detach() {
	if s.handle != nil {
		close(s.handle.detached)
		s.box.prove(s.box.sent)
		s.handle, s.box.attached = nil, false
		s.touch()
	}
}

func (s *Strategy) do(event func(now time.Duration) error) error {
	return s.leg.g.do(func(now time.Duration) error {
		if s.leg.handle != s {
			return ErrDetached
		}
		return event(now)
	})
}

// Result says what had become of a batch when Send returned. The four add up to its size.
type Result struct {
	Sent     int
	Queued   int // each will be sent, or answered by a report
	Rejected int // each is answered by a report
	Netted   int // had no need to leave, such as an order and its cancel
}

func (r *Result) count(outcome pacer.Outcome) {
	switch r.Queued--; outcome {
	case pacer.Sent:
		r.Sent++
	case pacer.Netted:
		r.Netted++
	case pacer.Rejected, pacer.Expired:
		r.Rejected++
	}
}

// Send submits messages as one batch. Of the header they need only MsgType(35). If one is
// malformed, Send submits none. One that quickfixgo parsed goes as the bytes that it was parsed from.
func (s *Strategy) Send(messages ...quickfix.Messagable) (Result, error) {
	views := make([]fix.Message, len(messages))
	for i, message := range messages {
		if err := view(&views[i], message); err != nil {
			return Result{}, fmt.Errorf("message %d of the batch: %w", i+1, err)
		}
	}
	g, result := s.leg.g, Result{Queued: len(messages)}
	err := s.do(func(now time.Duration) error {
		if s.leg.box.isFull() {
			return ErrBacklog
		}
		g.batches++
		g.batch = &result
		for i := range views {
			g.pacer.Submit(s.leg.index, &views[i], g.batches, now)
		}
		g.pump(now)
		g.batch = nil
		return nil
	})
	if err != nil {
		return Result{}, err
	}
	return result, nil
}

func view(m *fix.Message, message quickfix.Messagable) error {
	if message == nil || message.ToMessage() == nil {
		return errors.New("it is nil")
	}
	if err := m.Parse(message.ToMessage().Bytes()); err != nil {
		return err
	}
	if len(m.Bytes()) > session.MaxMessage {
		return fmt.Errorf("it is over the limit of %d bytes", session.MaxMessage)
	}
	if m.Type().IsSession() {
		return fmt.Errorf("type %s belongs to the session protocol", m.Type())
	}
	return nil
}

// Budget is what a strategy could send now.
type Budget struct {
	Orders int           // new orders that would leave at once
	Wait   time.Duration // if the limits allow none, about how long until one
}

// Budget tells, without taking anything, what is left for new orders. symbol and account matter
// only to limits that are split by them.
func (s *Strategy) Budget(symbol, account string) (b Budget) {
	g := s.leg.g
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.err == nil {
		b.Orders, b.Wait = g.pacer.Budget(s.leg.index, symbol, account, g.now())
	}
	return b
}

// Ready waits until the strategy's venue is up.
func (s *Strategy) Ready(ctx context.Context) error {
	g := s.leg.g
	return g.poll(ctx, func() bool { return g.pacer.State(s.leg.index) == status.Up })
}

// Report is a message for a strategy, from its venue or from the gateway.
type Report struct{ *fix.Message }

// QuickFIX parses the report for quickfixgo's typed messages. That fails if a data field holds SOH.
func (r Report) QuickFIX() (*quickfix.Message, error) {
	for tag, value := range r.Fields() {
		if bytes.IndexByte(value, fix.SOH) >= 0 { // the engine might take the rest for further fields
			return nil, fmt.Errorf("tag %d holds SOH, which quickfixgo cannot parse", tag)
		}
	}
	msg := quickfix.NewMessage()
	return msg, quickfix.ParseMessage(msg, bytes.NewBuffer(r.Bytes()))
}

// Receive waits for the next report. A report counts as handled once Receive or Close is called
// again; after a crash, those that may not have been come again with PossResend(97).
func (s *Strategy) Receive(ctx context.Context) (Report, error) {
	for {
		if bare := s.take(); bare != nil {
			report := Report{new(fix.Message)}
			return report, report.Parse(fix.Builder(nil).Frame(s.leg.version, bare))
		}
		select {
		case <-s.mail:
		case <-s.detached:
			return Report{}, ErrDetached
		case <-ctx.Done():
			return Report{}, ctx.Err()
		}
	}
}

func (s *Strategy) take() []byte {
	leg, box := s.leg, &s.leg.box
	leg.g.mu.Lock()
	defer leg.g.mu.Unlock()
	if leg.handle != s {
		return nil
	}
	box.prove(box.sent)
	leg.touch() // the next commit saves it
	if leg.overflowing {
		leg.Wake() // nothing else brings a commit while the venue is not read
	}
	if box.sent == leg.visible {
		return nil
	}
	bare := box.next()
	box.markSent(0, time.Time{})
	if box.sent < leg.visible {
		s.signal() // for another receiver
	}
	return bare
}

func (s *Strategy) signal() {
	if s != nil && s.leg.box.sent < s.leg.visible {
		select {
		case s.mail <- struct{}{}:
		default:
		}
	}
}
