package redis_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/redistest"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/ratelimit/redis"
)

// subject is what both kinds of limiter can do with one set of limits.
type subject interface {
	take(r redis.Request) (n int, wait time.Duration)
	confirm(n int)
}

type inMemory struct {
	*bed
	limits  []*ratelimit.RateLimit
	charges []redis.Charge
}

func newInMemory(b *bed, charges []redis.Charge, hold bool) subject {
	m := &inMemory{bed: b, charges: charges}
	var opts []ratelimit.Option
	if hold {
		opts = append(opts, ratelimit.UntilConfirmed())
	}
	for _, c := range charges {
		m.limits = append(m.limits, must(ratelimit.New(c.Max, c.Window+c.Margin, opts...)))
	}
	return m
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (m *inMemory) take(r redis.Request) (n int, wait time.Duration) {
	n = r.Want
	for i, c := range r.Charges {
		n = min(n, (must(m.limits[i].Left(m.now))-c.Keep)/c.Weight)
	}
	if n < r.Least {
		n = 0
	}
	for i, c := range r.Charges {
		must(m.limits[i].CheckRateLimit(n*c.Weight, m.now))
		if next := min(r.Least, r.Want-n); next > 0 {
			at, ok, _ := m.limits[i].NextSlot(next*c.Weight+c.Keep, m.now)
			if !ok {
				at = m.now + c.Window + c.Margin // if the missing confirmations came now
			}
			wait = max(wait, at-m.now)
		}
	}
	return n, wait
}

func (m *inMemory) confirm(n int) {
	for i, c := range m.charges {
		if err := m.limits[i].Confirm(n*c.Weight, m.now); err != nil {
			m.Fatal(err)
		}
	}
}

type inRedis struct {
	*bed
	l    *redis.Limiter
	open []redis.Settlement // one for each unconfirmed message, oldest first
}

func newInRedis(b *bed, _ []redis.Charge, _ bool) subject {
	return &inRedis{bed: b, l: b.trusted().limiter()}
}

func (s *inRedis) take(r redis.Request) (int, time.Duration) {
	g := s.ask(s.l, r)
	if g.Err != nil {
		s.Fatal(g.Err)
	}
	for i := range g.N {
		s.open = append(s.open, redis.Settlement{Lease: g.Lease, Confirmed: i + 1})
	}
	return g.N, g.RetryAfter
}

func (s *inRedis) confirm(n int) {
	must(s.l.Exchange(s.Context(), s.open[:n], nil))
	s.open = s.open[n:]
}

// story runs one seeded sequence of calls, too short for a lease to end, and tells what happened.
func story(b *bed, seed uint64, newSubject func(*bed, []redis.Charge, bool) subject) (steps []string) {
	random := rand.New(rand.NewPCG(seed, 0))
	var charges []redis.Charge
	for i := range 1 + random.IntN(3) {
		limit := redis.Limit{
			Name: fmt.Sprint(i), Max: 12 + random.IntN(40),
			Window: time.Duration(1+random.IntN(50)) * ms, Margin: time.Duration(random.IntN(2)) * ms,
		}
		charges = append(charges, redis.Charge{Limit: limit, Weight: 1 + random.IntN(3), Keep: random.IntN(3)})
	}
	hold, unconfirmed := seed%2 == 1, 0
	b.namespace, b.now = fmt.Sprint("story", seed), 0
	s := newSubject(b, charges, hold)
	for range 100 {
		b.now += time.Duration(random.IntN(6)) * ms
		r := redis.Request{Charges: charges, Least: 1 + random.IntN(3), Hold: hold}
		r.Want = r.Least + random.IntN(1+random.IntN(20))
		n, wait := s.take(r)
		steps = append(steps, fmt.Sprintf("at %v: %d of %d to %d, wait %v", b.now, n, r.Least, r.Want, wait))
		if hold {
			confirmed := random.IntN(unconfirmed + n + 1)
			unconfirmed += n - confirmed
			s.confirm(confirmed)
		}
	}
	return steps
}

func conform(t *testing.T, url string) {
	b := &bed{T: t, client: connect(t, url, redis.Access{})}
	for seed := range uint64(40) {
		want := story(b, seed, newInMemory)
		for i, got := range story(b, seed, newInRedis) {
			if got != want[i] {
				t.Fatalf("seed %d, step %d: Redis says %q, memory %q", seed, i, got, want[i])
			}
		}
	}
}

func TestOneServerAgreesWithMemory(t *testing.T) {
	t.Parallel()
	conform(t, redistest.Start(t).URL())
}

func TestSentinelAgreesWithMemory(t *testing.T) {
	t.Parallel()
	url, _ := redistest.StartSentinel(t)
	conform(t, url)
}

func TestClusterAgreesWithMemory(t *testing.T) {
	t.Parallel()
	url, nodes := redistest.StartCluster(t)
	conform(t, url)
	for _, node := range nodes {
		if node.Do("DBSIZE") == "0" {
			t.Errorf("no namespace fell on %s", node.Addr)
		}
	}
}

func TestABucketAgreesWithMemory(t *testing.T) {
	b := newBed(t)
	l := b.limiter()
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		limit := redis.Limit{Name: fmt.Sprint(seed), Max: 1 + random.IntN(40), Window: time.Duration(10+random.IntN(200)) * ms, Bucket: true}
		model := must(ratelimit.NewBucket(limit.Max, limit.Max, limit.Window))
		for step := range 100 {
			b.now += time.Duration(random.IntN(20)) * ms
			want := 1 + random.IntN(limit.Max)
			g := b.expect(must(model.CheckRateLimit(want, b.now)), l, request(limit, want))
			at, _, _ := model.NextSlot(1, b.now)
			if off := g.RetryAfter - (at - b.now); g.N < want && off.Abs() > time.Microsecond {
				t.Fatalf("seed %d, step %d: told to wait %v, want %v", seed, step, g.RetryAfter, at-b.now)
			}
		}
	}
}
