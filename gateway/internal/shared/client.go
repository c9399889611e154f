// Package shared connects the throttle to the limits that are held in Redis. The throttle must never wait,
// so its asks and settlements are only noted, and one goroutine carries all that has gathered, for
// every venue, in a single round trip.
package shared

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway/internal/throttle"
	"github.com/sluice/sluice/ratelimit/redis"
)

const (
	callTimeout = 500 * time.Millisecond // an ask waits for at most the call in flight and its own
	checkEvery  = 500 * time.Millisecond // keeps the status, and the watch on Redis's clock, fresh
	pollEvery   = 20 * time.Millisecond  // when slots may open without notice
	perCall     = 1000                   // asks or settlements, so that one call does not hog Redis
)

// Client is a throttle.Remote on Redis. It is safe for concurrent use.
type Client struct {
	conn    io.Closer
	limiter *redis.Limiter
	granted func(venue int, grants []throttle.Grant)
	longest redis.Limit // the shared limit that a quarantine holds back longest
	health  health

	wake chan struct{}
	stop context.CancelFunc
	done chan struct{}

	mu      sync.Mutex
	pending []question
	ledger  ledger
}

// question is one venue's call of Ask.
type question struct {
	venue int
	asks  []throttle.Ask
}

// Open starts a client for a validated configuration. It fails on a bad URL, password source or
// certificate, but not because Redis is unreachable. Until Close, granted is called once for each
// Ask, from the client's goroutine.
func Open(cfg *config.Config, log *slog.Logger, granted func(venue int, grants []throttle.Grant)) (*Client, error) {
	password, err := cfg.RedisAuth.Password()
	if err != nil {
		return nil, fmt.Errorf("redis_auth: %w", err)
	}
	access := redis.Access{Username: cfg.RedisAuth.Username, Password: password}
	if access.TLS, err = cfg.RedisTLS.Client(); err != nil {
		return nil, fmt.Errorf("redis_tls: %w", err)
	}
	conn, err := redis.NewClient(cfg.Redis, access)
	if err != nil {
		return nil, err
	}
	limiter, err := redis.New(conn, redis.Options{Lease: time.Duration(cfg.Lease)})
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	ctx, stop := context.WithCancel(context.Background())
	c := &Client{
		conn: conn, limiter: limiter, granted: granted,
		health: health{log: log, err: errors.New("no answer from Redis yet")},
		wake:   make(chan struct{}, 1), stop: stop, done: make(chan struct{}),
		ledger: ledger{loans: map[account][]*loan{}},
	}
	for _, v := range cfg.Venues {
		for _, l := range v.Limits {
			if l.Shared != "" {
				c.longest.Window = max(c.longest.Window, v.Span(l))
			}
		}
	}
	go c.run(ctx)
	return c, nil
}

// Ask requests slots for a venue, after all settlements so far. It does not wait.
func (c *Client) Ask(venue int, asks []throttle.Ask) {
	c.mu.Lock()
	c.pending = append(c.pending, question{venue, asks})
	c.mu.Unlock()
	c.nudge()
}

// Settle accounts for slots that a venue was granted. It does not wait.
func (c *Client) Settle(venue int, s throttle.Settlement) {
	c.mu.Lock()
	c.ledger.settle(accountOf(venue, s.Window), s.Proved, s.Unused)
	c.mu.Unlock()
	c.nudge()
}

func (c *Client) nudge() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// Err returns what is wrong with the shared limits at present, or nil.
func (c *Client) Err() error { return c.health.current() }

// Close tries once more to deliver the settlements, and takes about a second at most. It waits for a
// call of granted to return, so it must not be called with a lock that granted takes.
func (c *Client) Close() {
	c.stop()
	<-c.done
}

func (c *Client) run(ctx context.Context) {
	defer close(c.done)
	defer c.conn.Close()
	check := time.NewTimer(0)
	for {
		select {
		case <-c.wake:
		case <-check.C:
		case <-ctx.Done():
			_, _ = c.exchange(nil) // what stays unsettled comes back when its lease ends
			return
		}
		c.answer()
		check.Reset(checkEvery)
	}
}

// answer makes one round of calls, and hands each venue its grants.
func (c *Client) answer() {
	c.mu.Lock()
	questions := c.pending
	c.pending = nil
	c.mu.Unlock()

	var requests []redis.Request
	for _, q := range questions {
		for _, ask := range q.asks {
			requests = append(requests, request(q.venue, ask))
		}
	}
	grants, err := c.exchange(requests)
	for i, g := range grants {
		c.health.note(requests[i].Charges[0].Name, g)
	}
	c.health.update(err, c.limiter.Quarantine(c.longest))
	for len(grants) < len(requests) {
		grants = append(grants, redis.Grant{Err: err})
	}
	for _, q := range questions {
		c.granted(q.venue, c.accept(q, grants))
		grants = grants[len(q.asks):]
	}
}

// exchange sends the due settlements and then the requests, in one call unless there are very many.
// After an error it returns the grants so far.
func (c *Client) exchange(requests []redis.Request) (grants []redis.Grant, err error) {
	c.mu.Lock()
	loans, settlements := c.ledger.takeDue()
	c.mu.Unlock()
	for {
		settled, asked := min(len(settlements), perCall), min(len(requests), perCall)
		if settled < len(settlements) {
			asked = 0
		}
		ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
		more, err := c.limiter.Exchange(ctx, settlements[:settled], requests[:asked])
		cancel()
		if err != nil {
			c.mu.Lock()
			c.ledger.markDue(loans...)
			c.mu.Unlock()
			return grants, err
		}
		grants = append(grants, more...)
		loans, settlements, requests = loans[settled:], settlements[settled:], requests[asked:]
		if len(settlements)+len(requests) == 0 {
			return grants, nil
		}
	}
}

func request(venue int, ask throttle.Ask) redis.Request {
	w := ask.Window
	limit := redis.Limit{Name: w.Name, Max: w.Max, Window: w.Per, Margin: w.Span - w.Per}
	if w.Key != "" {
		limit.Name += "=" + w.Key
	}
	return redis.Request{
		Charges: []redis.Charge{{Limit: limit, Keep: ask.Keep}},
		Want:    ask.Want, Least: ask.Least, Hold: true, Holder: strconv.Itoa(venue),
	}
}

// accept enters the leases that answer q, which are the first of grants, in the ledger.
func (c *Client) accept(q question, grants []redis.Grant) []throttle.Grant {
	c.mu.Lock()
	defer c.mu.Unlock()
	answers := make([]throttle.Grant, len(q.asks))
	for i, ask := range q.asks {
		g := grants[i]
		if g.N > 0 {
			c.ledger.lend(accountOf(q.venue, ask.Window), g)
		}
		// The venue itself returns these slots if another window has none for the same messages, and
		// an operator may end a quarantine early.
		if mayReturn := g.N > 0 && len(q.asks) > 1; mayReturn || g.MaybeSooner || g.Err != nil {
			g.RetryAfter = min(g.RetryAfter, pollEvery)
		}
		answers[i] = throttle.Grant{N: g.N, RetryAfter: g.RetryAfter, Err: g.Err}
	}
	return answers
}
