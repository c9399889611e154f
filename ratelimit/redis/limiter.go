// Package redis holds the windows of package ratelimit in Redis or Valkey, so that any number of
// processes can share them.
//
// Each call is one round trip and one atomic script, on the server's clock. It fails closed: an
// error grants nothing, and after the server may have lost slots, nothing is granted until they
// would have expired. A server that was never used looks the same as one that lost everything, so
// it starts with that quarantine too, unless Trust is called. A process that remembers its own use
// can put it back instead of waiting: see Report.
package redis

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/sluice/sluice/ratelimit"
)

// Options configures a Limiter. The zero value is usable.
type Options struct {
	// Namespace, "sluice" by default, starts every key. It is also their hash tag, so in a Cluster
	// one namespace lives on one shard.
	Namespace string
	// Lease, 5 s by default, is how long granted slots may stay unsettled.
	Lease time.Duration
	// Clock replaces the server's clock, for tests and simulations in logical time. Keys still expire
	// in real time.
	Clock ratelimit.Clock
}

// Limiter draws on the windows of one namespace. It is safe for concurrent use.
type Limiter struct {
	client  goredis.Cmdable
	id      string
	prefix  string
	lease   time.Duration
	logical ratelimit.Clock // nil for the server's clock
	local   ratelimit.Clock
	last    atomic.Pointer[reading]
}

// reading is the server's time in a reply, with the local times between which it was read.
type reading struct {
	epoch, now     int64
	trusted        bool
	sent, received time.Duration
}

// New returns a limiter on client, which may come from NewClient. It does not contact the server.
func New(client goredis.Cmdable, opts Options) (*Limiter, error) {
	if strings.ContainsAny(opts.Namespace, "{}") {
		return nil, fmt.Errorf("namespace %q must not contain braces", opts.Namespace)
	}
	if opts.Lease < 0 || opts.Lease > MaxWindow {
		return nil, fmt.Errorf("lease %v is out of range", opts.Lease)
	}
	l := &Limiter{
		client:  client,
		id:      rand.Text()[:12],
		prefix:  "{" + cmp.Or(opts.Namespace, "sluice") + "}:",
		lease:   cmp.Or(opts.Lease, 5*time.Second),
		logical: opts.Clock,
		local:   opts.Clock,
	}
	if l.local == nil {
		l.local = ratelimit.Since(time.Now())
	}
	return l, nil
}

// CheckRateLimit takes as many of n slots as it may now, and returns how many that is.
func (l *Limiter) CheckRateLimit(ctx context.Context, limit Limit, n int) (int, error) {
	grants, err := l.Exchange(ctx, nil, []Request{{Charges: []Charge{{Limit: limit}}, Want: n}})
	if err != nil {
		return 0, err
	}
	return grants[0].N, grants[0].Err
}

// Exchange applies the settlements and then decides the requests in order, all in one atomic step,
// and returns a grant for each request. After an error the step may or may not have happened; slots
// that it took are then wasted, never exceeded.
//
// A call with nothing in it checks the server. To make one every second or so also lets the
// limiter notice steps of the server's clock, and starts any quarantine early.
func (l *Limiter) Exchange(ctx context.Context, settlements []Settlement, requests []Request) ([]Grant, error) {
	c := l.newCall()
	grants, err := c.prepare(settlements, requests)
	if err != nil {
		return nil, err
	}
	r, err := l.run(ctx, c)
	if err != nil {
		return nil, err
	}
	c.fill(grants, requests, r)
	return grants, nil
}

// Trust ends the present quarantine. It is the caller's word that nobody has used the namespace's
// limits within the last lease plus window, as on the first start of a new system.
func (l *Limiter) Trust(ctx context.Context) error {
	if _, err := l.Exchange(ctx, nil, nil); err != nil {
		return err
	}
	return l.client.HSet(ctx, l.stateKey(), "trusted", 1).Err()
}

// Quarantine returns how much longer limit was quarantined for, as of the server's latest reply.
func (l *Limiter) Quarantine(limit Limit) time.Duration {
	last := l.last.Load()
	if last == nil || last.trusted {
		return 0
	}
	return max(l.lease+limit.Window+limit.Margin-duration(last.now-last.epoch), 0)
}

func (l *Limiter) stateKey() string { return l.prefix + "state" }

func (l *Limiter) newCall() *call {
	return &call{ID: l.id, Lease: micros(l.lease), prefix: l.prefix, keys: []string{l.stateKey()}, indexes: map[string]int{}}
}

func (l *Limiter) run(ctx context.Context, c *call) (reply, error) {
	last := l.last.Load()
	sent := l.local()
	if last != nil {
		c.Seen = &seen{
			Epoch:    last.epoch,
			Now:      last.now,
			Earliest: last.now + (sent - last.received).Microseconds(),
			Latest:   last.now + micros(sent-last.sent),
		}
	}
	if l.logical != nil {
		c.Clock = new(l.logical().Microseconds())
	}
	arg, err := json.Marshal(c)
	if err != nil {
		return reply{}, err
	}
	values, err := script.Run(ctx, l.client, c.keys, arg).Slice()
	if err != nil {
		return reply{}, fmt.Errorf("cannot use Redis: %w", err)
	}
	r, err := c.parseReply(values)
	if err != nil {
		return reply{}, err
	}
	r.sent = sent
	r.received = l.local()
	l.last.Store(new(r.reading))
	return r, nil
}
