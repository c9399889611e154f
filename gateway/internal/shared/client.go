// Package shared connects the throttle to the limits that are held in Redis. It is the I/O around
// package member: a goroutine, a connection, and a file in the data directory.
//
// The throttle must never wait, so its calls are only noted. All that has gathered, for every venue,
// goes in a single round trip.
package shared

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway/internal/shared/member"
	"github.com/sluice/sluice/gateway/internal/throttle"
	"github.com/sluice/sluice/ratelimit/redis"
)

// Client is a throttle.Remote on Redis. It is safe for concurrent use.
type Client struct {
	log      *slog.Logger
	conn     io.Closer
	limiter  *redis.Limiter
	lease    time.Duration
	file     *memoryFile
	presence presence

	wake    chan struct{}
	stop    context.CancelFunc
	running sync.WaitGroup

	mu     sync.Mutex
	events []event
	err    error

	// These belong to the client's goroutine.
	member  *member.Member
	now     func() time.Duration
	granted func(venue int, grants []throttle.Grant)
	trouble member.Trouble
}

// event is a call of the throttle that the member has yet to see.
type event func(m *member.Member, now time.Duration)

// outcome is that of a call to Redis.
type outcome struct {
	receipt redis.Receipt
	err     error
}

// Open returns a client for a validated configuration. It fails on a bad URL. It touches neither Redis nor
// the data directory before Start.
func Open(cfg *config.Config, access redis.Access, log *slog.Logger) (*Client, error) {
	conn, err := redis.NewClient(cfg.Redis, access)
	if err != nil {
		return nil, err
	}
	limiter, err := redis.New(conn, redis.Options{Lease: time.Duration(cfg.Lease)})
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return &Client{
		log: log, conn: conn, limiter: limiter, lease: time.Duration(cfg.Lease), file: newMemoryFile(cfg.DataDir, log),
		presence: presence{conn: conn, channel: limiter.Channel(), log: log, seen: make(chan bool)},
		wake:     make(chan struct{}, 1), stop: func() {}, err: member.ErrNoAnswer,
	}, nil
}

// Start must follow the throttle's first SetLimits, and now must be its clock. Until Close, granted is
// called once for each Ask, from the client's goroutine.
func (c *Client) Start(now func() time.Duration, granted func(venue int, grants []throttle.Grant)) {
	memory, pause := c.file.load()
	c.now = now
	c.granted = granted
	c.member = member.New(memory, pause, c.lease, now())
	ctx, stop := context.WithCancel(context.Background())
	c.stop = stop
	c.running.Go(func() { c.run(ctx) })
	c.running.Go(func() { c.presence.keep(ctx) })
}

// SetLimits takes the limits and their past. Like the throttle's other calls, it does not wait.
func (c *Client) SetLimits(limits []throttle.RemoteLimit) {
	c.note(func(m *member.Member, now time.Duration) { m.SetLimits(limits, now) })
}

// Ask requests slots for a venue, after all settlements so far.
func (c *Client) Ask(venue int, asks []throttle.Ask) {
	c.note(func(m *member.Member, _ time.Duration) { m.Ask(venue, asks) })
}

// Settle accounts for slots that a venue was granted.
func (c *Client) Settle(venue int, s throttle.Settlement) {
	c.note(func(m *member.Member, now time.Duration) { m.Settle(venue, s, now) })
}

// Reserve asks the other sessions to leave slots free for a venue's cancels.
func (c *Client) Reserve(venue int, w throttle.RemoteWindow, slots int) {
	c.note(func(m *member.Member, _ time.Duration) { m.Reserve(venue, w, slots) })
}

func (c *Client) note(e event) {
	c.mu.Lock()
	c.events = append(c.events, e)
	c.mu.Unlock()
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// Err returns what is wrong with the shared limits at present, or nil.
func (c *Client) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// Close tries once more to deliver the settlements, and takes about a second at most. It waits for a
// call of granted to return, so it must not be called with a lock that granted takes.
func (c *Client) Close() {
	c.stop()
	c.running.Wait()
	_ = c.conn.Close() // nothing is in flight
}

// run never waits for Redis itself, so that cancels are answered while a call hangs.
func (c *Client) run(ctx context.Context) {
	calls, outcomes := make(chan *redis.Report), make(chan outcome)
	defer close(calls)
	c.running.Go(func() {
		for report := range calls {
			outcomes <- c.call(report)
		}
	})
	timer := time.NewTimer(0)
	inFlight := false
	for {
		select {
		case <-c.wake:
		case <-timer.C:
		case o := <-outcomes:
			c.member.Done(o.receipt, o.err, c.now())
			inFlight = false
		case <-ctx.Done():
			if inFlight {
				o := <-outcomes
				c.member.Done(o.receipt, o.err, c.now())
			}
			c.leave()
			return
		}
		c.answer()
		if report := c.member.Next(c.now()); report != nil {
			calls <- report
			inFlight = true
		}
		c.answer() // Next refuses what cannot fit
		if !inFlight {
			timer.Reset(c.member.Wake() - c.now())
		}
		c.publishTrouble()
		c.file.saveIfDue(c.member, c.now())
	}
}

// answer takes the throttle's calls again afterwards, so that the slots that it returns at once, and
// what it asks next, share the next round trip.
func (c *Client) answer() {
	c.takeEvents()
	for _, a := range c.member.Answers(c.now()) {
		c.granted(a.Venue, a.Grants)
	}
	c.takeEvents()
}

func (c *Client) takeEvents() {
	c.mu.Lock()
	events := c.events
	c.events = nil
	c.mu.Unlock()
	now := c.now()
	for _, e := range events {
		e(c.member, now)
	}
}

func (c *Client) call(report *redis.Report) (o outcome) {
	ctx, cancel := context.WithTimeout(context.Background(), member.CallTimeout)
	defer cancel()
	o.receipt, o.err = c.limiter.Report(ctx, report)
	if o.err == nil && report.Read {
		c.presence.note(o.receipt.Connected)
	}
	return o
}

// leave tells Redis the last of the ledger. What it cannot, the next run reports from the journal.
func (c *Client) leave() {
	c.answer() // the throttle returns what it cannot use
	c.member.Leave()
	for giveUpAt := c.now() + member.CallTimeout; c.now() < giveUpAt; {
		report := c.member.Next(c.now())
		if report == nil {
			break
		}
		o := c.call(report)
		c.member.Done(o.receipt, o.err, c.now())
	}
	c.file.close(c.member, c.now())
}

func (c *Client) publishTrouble() {
	trouble, err := c.member.Trouble(c.now())
	c.mu.Lock()
	c.err = err
	c.mu.Unlock()

	switch trouble {
	case c.trouble:
	case member.Starting:
		return
	case member.None:
		c.log.Info("shared limits work again")
	case member.Gathering, member.Assuming, member.Frozen:
		c.log.Warn("shared limits hold orders back", "why", err)
	default:
		c.log.Error("shared limits are in trouble", "why", err)
	}
	c.trouble = trouble
}
