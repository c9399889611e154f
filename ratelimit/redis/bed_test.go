package redis_test

import (
	"errors"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/sluice/sluice/internal/redistest"
	"github.com/sluice/sluice/ratelimit/redis"
)

const (
	ms    = time.Millisecond
	lease = 5 * time.Second
)

var orders = redis.Limit{Name: "orders", Max: 10, Window: time.Second}

// bed is one namespace of a real server, in logical time.
type bed struct {
	*testing.T
	server    *redistest.Server // if there is just one
	client    goredis.UniversalClient
	namespace string
	now       time.Duration
	step      time.Duration // by which the server's clock is off
}

func connect(t testing.TB, url string, access redis.Access) goredis.UniversalClient {
	t.Helper()
	client, err := redis.NewClient(url, access)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

// newBed starts a server, and trusts it.
func newBed(t *testing.T) *bed {
	t.Parallel()
	server := redistest.Start(t)
	return (&bed{T: t, server: server, client: connect(t, server.URL(), redis.Access{})}).trusted()
}

func (b *bed) trusted() *bed {
	b.Helper()
	if err := b.limiter().Trust(b.Context()); err != nil {
		b.Fatal(err)
	}
	return b
}

func (b *bed) limiter() *redis.Limiter {
	const today = 57 * 365 * 24 * time.Hour // numbers as large as a real clock's
	l, err := redis.New(b.client, redis.Options{Namespace: b.namespace, Clock: func() time.Duration { return today + b.now + b.step }})
	if err != nil {
		b.Fatal(err)
	}
	l.SetLocalClock(func() time.Duration { return b.now })
	return l
}

func request(limit redis.Limit, want int) redis.Request {
	return redis.Request{Charges: []redis.Charge{{Limit: limit}}, Want: want}
}

func hold(limit redis.Limit, want int) redis.Request {
	r := request(limit, want)
	r.Hold = true
	return r
}

func (b *bed) ask(l *redis.Limiter, r redis.Request, settlements ...redis.Settlement) redis.Grant {
	b.Helper()
	grants, err := l.Exchange(b.Context(), settlements, []redis.Request{r})
	if err != nil {
		b.Fatal(err)
	}
	return grants[0]
}

// expect asks, and checks that n are granted.
func (b *bed) expect(n int, l *redis.Limiter, r redis.Request, settlements ...redis.Settlement) redis.Grant {
	b.Helper()
	g := b.ask(l, r, settlements...)
	if g.N != n || g.Err != nil {
		b.Fatalf("at %v: granted %d, %v; want %d", b.now, g.N, g.Err, n)
	}
	return g
}

// expectQuarantine checks that orders are refused for exactly one lease and one window.
func (b *bed) expectQuarantine(l *redis.Limiter) {
	b.Helper()
	ends := b.now + lease + orders.Window
	for _, b.now = range []time.Duration{b.now, ends - time.Microsecond} {
		if g := b.ask(l, request(orders, 1)); g.N != 0 || !errors.Is(g.Err, redis.ErrQuarantine) ||
			g.RetryAfter != ends-b.now || l.Quarantine(orders) != ends-b.now {
			b.Fatalf("at %v: got %+v; want a quarantine until %v", b.now, g, ends)
		}
	}
	b.now = ends
	b.expect(orders.Max, l, request(orders, orders.Max))
}
