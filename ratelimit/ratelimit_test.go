package ratelimit_test

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/ratelimit"
)

func newLimit(t testing.TB, most int, window time.Duration, opts ...ratelimit.Option) *ratelimit.RateLimit {
	t.Helper()
	l, err := ratelimit.New(most, window, opts...)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func newClients(t testing.TB, window time.Duration, most int) *ratelimit.SlidingWindowLimiter {
	t.Helper()
	l, err := ratelimit.NewSlidingWindowLimiter(window, most)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestCheckRateLimit(t *testing.T) {
	type call struct {
		n    int
		ts   time.Duration
		want int
	}
	const first, last = math.MinInt64, math.MaxInt64
	for name, c := range map[string]struct {
		max    int
		window time.Duration
		calls  []call
	}{
		"all that fits":          {50, 1000, []call{{20, 0, 20}, {30, 50, 30}}},
		"part of a batch":        {50, 1000, []call{{45, 0, 45}, {10, 1, 5}, {1, 2, 0}}},
		"more than the limit":    {50, 1000, []call{{51, 0, 50}, {math.MaxInt, 1000, 50}}},
		"nothing":                {1, 1000, []call{{0, 0, 0}, {1, 0, 1}}},
		"the exact edge":         {2, 1000, []call{{2, 0, 2}, {1, 999, 0}, {3, 1000, 2}}},
		"denials leave no trace": {1, 10, []call{{1, 0, 1}, {9, 9, 0}, {1, 10, 1}}},
		"idleness earns nothing": {5, 10, []call{{10, 500, 5}, {5, 509, 0}}},
		"negative times":         {1, 10, []call{{1, -15, 1}, {1, -6, 0}, {1, -5, 1}, {1, 4, 0}}},
		"both ends of time":      {1, 10, []call{{1, first, 1}, {1, first + 9, 0}, {1, last, 1}, {1, last, 0}}},
		"the longest window":     {1, last, []call{{1, first, 1}, {1, -2, 0}, {1, -1, 1}, {1, last - 2, 0}}},
		"the largest limit":      {math.MaxInt, 10, []call{{1, 0, 1}, {math.MaxInt, 1, math.MaxInt - 1}, {2, 10, 1}}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLimit(t, c.max, c.window)
			for _, call := range c.calls {
				if got, err := l.CheckRateLimit(call.n, call.ts); got != call.want || err != nil {
					t.Fatalf("%d at %d: got %d, %v; want %d", call.n, call.ts, got, err, call.want)
				}
			}
		})
	}
}

func TestMisuseIsAnErrorAndChangesNothing(t *testing.T) {
	l, clients := newLimit(t, 2, 10, ratelimit.UntilConfirmed()), newClients(t, 10, 1)
	if err := errors.Join(second(l.CheckRateLimit(1, 5)), second(clients.Allow("a", 5))); err != nil {
		t.Fatal(err)
	}
	_, _, nextSlot := l.NextSlot(1, 4)
	for name, c := range map[string]struct{ got, want error }{
		"no slots":             {second(ratelimit.New(0, 1)), ratelimit.ErrLimit},
		"no window":            {second(ratelimit.New(1, 0)), ratelimit.ErrLimit},
		"no slots for clients": {second(ratelimit.NewSlidingWindowLimiter(1, -1)), ratelimit.ErrLimit},
		"negative count":       {second(l.CheckRateLimit(-1, 99)), ratelimit.ErrCount},
		"negative confirm":     {l.Confirm(-1, 99), ratelimit.ErrCount},
		"confirm too many":     {l.Confirm(2, 99), ratelimit.ErrCount},
		"early check":          {second(l.CheckRateLimit(1, 4)), ratelimit.ErrTimeBack},
		"early confirm":        {l.Confirm(1, 4), ratelimit.ErrTimeBack},
		"early left":           {second(l.Left(4)), ratelimit.ErrTimeBack},
		"early next slot":      {nextSlot, ratelimit.ErrTimeBack},
		"early other client":   {second(clients.Allow("b", 4)), ratelimit.ErrTimeBack},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
	if left, err := l.Left(5); left != 1 || err != nil {
		t.Errorf("afterwards %d are left, %v; want 1", left, err)
	}
}

func second[T any](_ T, err error) error { return err }

func TestNextSlotBeyondTheEndOfTime(t *testing.T) {
	l := newLimit(t, 1, 10)
	_, _ = l.CheckRateLimit(1, math.MaxInt64-5)
	if at, ok, err := l.NextSlot(1, math.MaxInt64); ok || err != nil {
		t.Errorf("got %d, %v, %v; want no time", at, ok, err)
	}
}

// The clock ticks once for each call, so each whole window must accept exactly the maximum.
func TestConcurrentCallersNeverExceedTheLimit(t *testing.T) {
	const most, window, callers, calls = 7, 100, 8, 5000
	plain, confirmed, clients := newLimit(t, most, window), newLimit(t, most, window, ratelimit.UntilConfirmed()), newClients(t, window, most)
	for name, c := range map[string]struct {
		take  func(ratelimit.Clock) (int, error)
		exact bool
	}{
		"RateLimit": {func(now ratelimit.Clock) (int, error) { return plain.CheckRateLimitNow(3, now) }, true},
		"UntilConfirmed": {func(now ratelimit.Clock) (int, error) {
			n, err := confirmed.CheckRateLimitNow(3, now)
			if n == 0 {
				_, _, err = confirmed.NextSlotNow(1, now)
			}
			return n, errors.Join(err, confirmed.ConfirmNow(n, now), second(confirmed.LeftNow(now)))
		}, false},
		"SlidingWindowLimiter": {func(now ratelimit.Clock) (int, error) {
			if ok, err := clients.AllowNow("a", now); !ok {
				return 0, err
			}
			return 1, nil
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			var ticks time.Duration // guarded by the limiter's lock alone
			accepted := make([]int, 4*callers*calls)
			var wg sync.WaitGroup
			for range callers {
				wg.Go(func() {
					for range calls {
						var read []time.Duration
						n, err := c.take(func() time.Duration {
							read = append(read, ticks)
							ticks++
							return ticks - 1
						})
						if err != nil {
							t.Error(err)
							return
						}
						accepted[read[0]] = n
					}
				})
			}
			wg.Wait()
			held := 0
			for ts, n := range accepted[:ticks] {
				if held += n; ts >= window {
					held -= accepted[ts-window]
				}
				if held > most || c.exact && ts >= window && held < most {
					t.Fatalf("the window that ends at %d holds %d of %d", ts, held, most)
				}
			}
		})
	}
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	l, clients := newLimit(t, 500, 1000), newClients(t, 1000, 100)
	ids := []string{"a", "b", "c"}
	var ts time.Duration
	if allocs := testing.AllocsPerRun(1, func() {
		for range 10_000 {
			ts++
			_, _ = l.CheckRateLimit(1, ts)
			_, _ = clients.Allow(ids[ts%3], ts)
		}
	}); allocs > 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func TestMemoryFollowsTheWindow(t *testing.T) {
	const burst, slack = 200_000, 1 << 20
	heap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	before := heap()
	l, clients := newLimit(t, math.MaxInt, burst), newClients(t, burst, math.MaxInt)
	call := func(ts time.Duration) {
		_, _ = l.CheckRateLimit(1, ts)
		_, _ = clients.Allow(fmt.Sprint(int64(ts)), ts)
	}
	for ts := range time.Duration(burst) {
		call(ts)
	}
	if grown := heap() - before; grown < slack {
		t.Fatalf("the burst took only %d bytes, so this test shows nothing", grown)
	}
	for i := range time.Duration(burst) {
		call((i + 2) * burst) // a new client in each window
	}
	if grown := heap() - before; grown > slack {
		t.Errorf("%d bytes are held for one request", grown)
	}
	runtime.KeepAlive(call)
}
