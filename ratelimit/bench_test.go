package ratelimit_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/sethvargo/go-limiter/memorystore"
	"golang.org/x/time/rate"
)

// Each pair offers a million requests a second, to a limit that takes them all or almost none.
func BenchmarkCheckRateLimit(b *testing.B) {
	for _, load := range []struct {
		name string
		max  int
	}{{"accepting", 2_000_000}, {"denying", 50}} {
		b.Run(load.name+"/sluice", func(b *testing.B) {
			l := newLimit(b, load.max, time.Second)
			for ts := time.Duration(0); b.Loop(); ts += time.Microsecond {
				_, _ = l.CheckRateLimit(1, ts)
			}
		})
		b.Run(load.name+"/bucket", func(b *testing.B) {
			l := newBucket(b, load.max, load.max, time.Second)
			for ts := time.Duration(0); b.Loop(); ts += time.Microsecond {
				_, _ = l.CheckRateLimit(1, ts)
			}
		})
		b.Run(load.name+"/x-time-rate", func(b *testing.B) {
			l, origin := rate.NewLimiter(rate.Limit(load.max), load.max), time.Now()
			for ts := time.Duration(0); b.Loop(); ts += time.Microsecond {
				l.AllowN(origin.Add(ts), 1)
			}
		})
	}
}

// go-limiter reads the clock itself, while Allow is told the time.
func BenchmarkAllow(b *testing.B) {
	for _, clients := range []int{1000, 1_000_000} {
		ids := make([]string, clients)
		for i := range ids {
			ids[i] = fmt.Sprint("client-", i)
		}
		random := rand.New(rand.NewPCG(1, 2))
		calls := make([]string, 1<<21)
		for i := range calls {
			calls[i] = ids[random.IntN(clients)]
		}
		// run warms the limiter with every client first, so that its growth is not timed.
		run := func(b *testing.B, allow func(id string)) {
			for _, id := range append(ids[:clients:clients], calls...) {
				allow(id)
			}
			for i := 0; b.Loop(); i++ {
				allow(calls[i%len(calls)])
			}
		}
		for _, load := range []struct {
			name   string
			max    int
			window time.Duration
		}{{"accepting", 1_000_000, time.Second}, {"denying", 1, time.Hour}} {
			b.Run(fmt.Sprint(clients, "/", load.name, "/sluice"), func(b *testing.B) {
				l, ts := newClients(b, load.window, load.max), time.Duration(0)
				run(b, func(id string) {
					ts += time.Microsecond
					_, _ = l.Allow(id, ts)
				})
			})
			b.Run(fmt.Sprint(clients, "/", load.name, "/go-limiter"), func(b *testing.B) {
				ctx := b.Context()
				l, err := memorystore.New(&memorystore.Config{Tokens: uint64(load.max), Interval: load.window, DisablePurge: true})
				if err != nil {
					b.Fatal(err)
				}
				run(b, func(id string) { _, _, _, _, _ = l.Take(ctx, id) })
			})
		}
	}
}
