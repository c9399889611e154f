package redis_test

import (
	"errors"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/redistest"
	"github.com/sluice/sluice/ratelimit/redis"
)

func TestABatchIsDecidedInOrderInOneCall(t *testing.T) {
	b := newBed(t)
	other := redis.Limit{Name: "other", Max: redis.MaxSlots, Window: redis.MaxWindow}
	b.server.Do("CONFIG", "RESETSTAT")
	grants := must(b.limiter().Exchange(t.Context(), nil, []redis.Request{
		request(orders, 7), request(orders, -1), request(other, math.MaxInt), request(orders, 0), request(orders, 7),
	}))
	for i, want := range []int{7, 0, redis.MaxSlots, 0, 3} {
		if g := grants[i]; g.N != want || (g.Err != nil) != (i == 1) {
			t.Errorf("request %d: got %+v, want %d", i, g, want)
		}
	}
	if stats := b.server.Do("INFO", "commandstats"); !strings.Contains(stats, "cmdstat_evalsha:calls=1,") {
		t.Errorf("want one script call:\n%s", stats)
	}
}

func TestMalformedRequests(t *testing.T) {
	b := newBed(t)
	l := b.limiter()
	for want, r := range map[string]redis.Request{
		"needs a charge":  {Want: 1},
		"maximum must be": request(redis.Limit{Window: 1}, 1),
		"out of range":    request(redis.Limit{Max: 1}, 1),
		"is negative":     {Want: 1, Charges: []redis.Charge{{Limit: orders, Keep: -1}}},
		"can never fit":   {Want: 1, Charges: []redis.Charge{{Limit: orders, Weight: 10, Keep: 1}}},
		"charged twice":   {Want: 1, Charges: []redis.Charge{{Limit: orders}, {Limit: orders}}},
	} {
		if g := b.ask(l, r); g.N != 0 || g.Err == nil || !strings.Contains(g.Err.Error(), want) {
			t.Errorf("got %+v, want %q", g, want)
		}
	}
	g := b.expect(2, l, hold(orders, 2))
	if _, err := l.Exchange(t.Context(), []redis.Settlement{{Lease: g.Lease, Confirmed: 2, Returned: 1}}, nil); err == nil {
		t.Error("settled 3 of 2")
	}
	if _, err := l.Exchange(t.Context(), nil, make([]redis.Request, redis.MaxBatch+1)); err == nil {
		t.Error("took an oversized batch")
	}
}

func TestEachEndOfALease(t *testing.T) {
	b := newBed(t)
	l := b.limiter()
	g := b.expect(10, l, hold(orders, 10))

	b.now = 2 * time.Second
	if g := b.expect(0, l, request(orders, 10)); !g.MaybeSooner {
		t.Error("not told that slots may be returned")
	}
	settled := redis.Settlement{Lease: g.Lease, Confirmed: 3, Returned: 2}
	b.expect(2, l, request(orders, 10), settled)
	b.now += 500 * ms
	b.expect(0, l, request(orders, 10), settled, settled) // a repeat changes nothing
	b.now += 500 * ms
	b.expect(5, l, request(orders, 10))

	b.now = lease + orders.Window - ms // the other five count from the lease's end
	settled.Confirmed = 8
	if g := b.expect(5, l, request(orders, 10), settled); g.RetryAfter != ms {
		t.Errorf("told to wait %v", g.RetryAfter)
	}
	b.now += ms
	b.expect(5, l, request(orders, 10))
}

func TestALeaseFromBeforeALossSettlesNothingAfterIt(t *testing.T) {
	b := newBed(t)
	l := b.limiter()
	old := b.expect(10, l, hold(orders, 10))
	b.server.Do("FLUSHALL")
	b.now += ms
	b.trusted().expect(10, l, hold(orders, 10))
	b.expect(0, l, request(orders, 1), redis.Settlement{Lease: old.Lease, Returned: 10})
}

func TestNoHolderStarves(t *testing.T) {
	for name, opening := range map[string]time.Duration{"slots open together": 0, "slots open one by one": 30 * ms} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			limit := redis.Limit{Name: "orders", Max: 30, Window: time.Second}
			greedy := b.limiter()
			for range limit.Max {
				b.expect(1, greedy, request(limit, 1))
				b.now += opening
			}
			// The first holder always asks first, and the last needs eight slots at once.
			holders, got := []*redis.Limiter{greedy, b.limiter(), b.limiter()}, make([]int, 3)
			for ; b.now < 21*time.Second; b.now += 50 * ms {
				for i, l := range holders {
					r := request(limit, 1000)
					if i == 2 {
						r.Want, r.Least = 8, 8
					}
					got[i] += b.ask(l, r).N
				}
			}
			if total := got[0] + got[1] + got[2]; min(got[0], got[1], got[2]) < 600/4 || total > 600 || total < 570 {
				t.Errorf("of 600 slots the holders got %v", got)
			}
		})
	}
}

func TestAClaimLapsesAndNeverHoldsUpTheReserve(t *testing.T) {
	b := newBed(t)
	gone, other := b.limiter(), b.limiter()
	order := redis.Request{Charges: []redis.Charge{{Limit: orders, Keep: 2}}, Want: 100}
	b.expect(8, gone, order)
	b.expect(2, other, request(orders, 2))

	b.now = orders.Window
	g := b.expect(4, other, order) // half is kept for the holder that was first
	for g.N = 0; g.N == 0; g = b.ask(other, order) {
		b.now += g.RetryAfter
	}
	if waited := b.now - orders.Window; g.N != 4 || waited < 250*ms || waited > 270*ms {
		t.Errorf("got %d after %v", g.N, waited)
	}
}

// Each holder leads one line, and can use a slot only together with one of the other limit.
func TestHoldersThatAskTwoLimitsApartDoNotBlockEachOther(t *testing.T) {
	b := newBed(t)
	x, y := redis.Limit{Name: "x", Max: 1, Window: time.Second}, redis.Limit{Name: "y", Max: 1, Window: time.Second}
	first, second := b.limiter(), b.limiter()
	b.expect(1, first, request(x, 9))
	b.expect(1, second, request(y, 9))

	b.now = time.Second
	b.expect(0, first, hold(y, 9))
	b.expect(0, second, hold(x, 9))
	for l, limit := range map[*redis.Limiter]redis.Limit{first: x, second: y} {
		g := b.expect(1, l, hold(limit, 9))
		must(l.Exchange(t.Context(), []redis.Settlement{{Lease: g.Lease, Returned: 1}}, nil))
	}
	b.expect(1, first, hold(x, 9))
	b.expect(1, first, hold(y, 9))
}

func TestDisagreement(t *testing.T) {
	b := newBed(t)
	first, second := b.limiter(), b.limiter()
	larger := orders
	larger.Max = 15
	b.expect(6, first, request(orders, 6))

	g := b.ask(second, request(larger, 1))
	const text = `the sharers of limit "orders" disagree: here it is 15 per 1s with a lease of 5s, elsewhere 10 per 1s with a lease of 5s`
	if g.N != 0 || !errors.As(g.Err, new(*redis.Disagreement)) || g.Err.Error() != text {
		t.Fatalf("the newcomer got %+v", g)
	}
	if g := b.expect(1, first, request(orders, 1)); g.Rival == nil || g.Rival.Theirs.Max != 15 {
		t.Fatalf("the first was told %v", g.Rival)
	}
	// Once both have changed, the new size applies to the slots already taken.
	b.expect(1, first, request(larger, 1))
	if g := b.expect(7, second, request(larger, 15)); g.Rival != nil {
		t.Fatal(g.Rival)
	}
	b.now += 10 * time.Second // the second has gone silent
	b.expect(10, first, request(orders, 15))
}

func TestALongerWindowCountsForgottenHistoryAsFull(t *testing.T) {
	b := newBed(t)
	l := b.limiter()
	b.expect(10, l, request(orders, 10))
	b.now = 1500 * ms
	b.expect(1, l, request(orders, 1))
	longer := redis.Limit{Name: orders.Name, Max: 25, Window: 3 * time.Second}
	b.expect(4, l, request(longer, 25))
	b.now += 2 * time.Second
	b.expect(20, l, request(longer, 25))

	b.now += 1500 * ms // and a shorter one lets go of what it no longer counts
	b.expect(10, l, request(orders, 25))
}

func TestEveryKeyExpiresAndWindowsStaySmall(t *testing.T) {
	b := newBed(t)
	l := b.limiter()
	var settlements []redis.Settlement
	for range 200 {
		g := b.expect(2, l, hold(orders, 2), settlements...)
		settlements = []redis.Settlement{{Lease: g.Lease, Confirmed: 1, Returned: 1}}
		b.now += 500 * ms
	}
	const window = "{sluice}:window:orders"
	if fields := must(b.client.HLen(t.Context(), window).Result()); fields > 4 {
		t.Errorf("the window has %d fields", fields)
	}
	if ttl := must(b.client.PTTL(t.Context(), window).Result()); ttl < lease+orders.Window || ttl > 2*time.Minute {
		t.Errorf("the window expires in %v", ttl)
	}
	if keys := b.server.Do("INFO", "keyspace"); !strings.Contains(keys, "keys=2,expires=2") {
		t.Error(keys)
	}
}

func TestConcurrentLimitersOnTheServersClock(t *testing.T) {
	t.Parallel()
	client := connect(t, redistest.Start(t).URL(), redis.Access{})
	if err := must(redis.New(client, redis.Options{})).Trust(t.Context()); err != nil {
		t.Fatal(err)
	}
	limit := redis.Limit{Name: "orders", Max: 500, Window: time.Hour}
	var accepted atomic.Int64
	var wg sync.WaitGroup
	for range 4 {
		l := must(redis.New(client, redis.Options{}))
		for range 2 {
			wg.Go(func() {
				for range 100 {
					accepted.Add(int64(must(l.CheckRateLimit(t.Context(), limit, 3))))
				}
			})
		}
	}
	wg.Wait()
	if accepted.Load() != 500 {
		t.Errorf("accepted %d of 500", accepted.Load())
	}
}
