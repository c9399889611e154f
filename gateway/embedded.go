package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/quickfixgo/quickfix"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/internal/driver"
	"github.com/sluice/sluice/internal/session"
)

// Errors of an embedded strategy.
var (
	ErrDetached = errors.New("the strategy is detached")
	ErrBacklog  = core.ErrBacklog
)

// Strategy is the handle of a strategy in the gateway's own process. Its requests take the same
// path as those that come over FIX. It is safe for concurrent use.
type Strategy struct {
	driver  driver.Driver
	index   int
	version fix.Version
	mail    chan struct{} // it has reports, or is detached
	closed  bool          // only with the core at hand
}

// Attach connects the strategy of that name, which the configuration must mark as embedded.
func (ctl Control) Attach(name string) (*Strategy, error) {
	s := &Strategy{driver: ctl.driver, mail: make(chan struct{}, 1)}
	err := ctl.driver.Do(func(c *core.Core) (err error) {
		s.index, s.version, err = c.Attach(name, func() { signal(s.mail) })
		return err
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Close disconnects the strategy: its queued orders are rejected, and cancel_on_disconnect applies.
// Its reports wait for the next Attach.
func (s *Strategy) Close() {
	_ = s.do(func(c *core.Core) error { // to close it twice does no harm
		s.closed = true
		c.Detach(s.index)
		signal(s.mail)
		return nil
	})
}

func (s *Strategy) do(event func(*core.Core) error) error {
	return s.driver.Do(func(c *core.Core) error {
		if s.closed {
			return ErrDetached
		}
		return event(c)
	})
}

// Result says what had become of a batch when Send returned. The four add up to its size.
type Result struct {
	Sent     int
	Queued   int // each will be sent, or answered by a report
	Rejected int // each is answered by a report
	Netted   int // had no need to leave, such as an order and its cancel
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
	var result core.Result
	err := errHeld
	for errors.Is(err, errHeld) { // so that what fits is not counted as queued
		err = s.do(func(c *core.Core) (err error) {
			if c.IsHeld(s.index) {
				return errHeld
			}
			result, err = c.SubmitBatch(s.index, views)
			return err
		})
		if flushErr := s.flushIfHeld(); flushErr != nil {
			return Result{}, flushErr
		}
	}
	return Result(result), err
}

var errHeld = errors.New("the venue's session waits for the journal")

// flushIfHeld lets go what the venue's session holds until the journal is on disk, as with sync = "always".
func (s *Strategy) flushIfHeld() error {
	var isHeld bool
	s.driver.View(func(c *core.Core) { isHeld = c.IsHeld(s.index) })
	if !isHeld {
		return nil
	}
	return s.driver.Flush()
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
	s.driver.View(func(c *core.Core) { b.Orders, b.Wait = c.Budget(s.index, symbol, account) })
	return b
}

// Ready waits until the strategy's venue is up.
func (s *Strategy) Ready(ctx context.Context) error {
	return s.driver.Await(ctx, func(c *core.Core) bool { return c.IsUp(s.index) }, nil)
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
	var bare []byte
	err := s.driver.Await(ctx, func(c *core.Core) bool {
		if s.closed {
			signal(s.mail) // for another receiver
			return true
		}
		bare = c.NextReport(s.index)
		return bare != nil
	}, s.mail)
	switch {
	case bare != nil:
		report := Report{new(fix.Message)}
		return report, report.Parse(fix.Builder(nil).Frame(s.version, bare))
	case err == nil, errors.Is(err, ErrClosed):
		return Report{}, ErrDetached
	default:
		return Report{}, err
	}
}
