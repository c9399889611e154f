package redis_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/go-redis/redis_rate/v10"

	"github.com/sluice/sluice/internal/redistest"
	"github.com/sluice/sluice/ratelimit/redis"
)

// BenchmarkDecisions runs 1 and 16 callers, each with its own connection, on one limit of one server
// on loopback. A decision is one message accepted or denied. The latencies are those of a call, and
// server-µs is the processor time that Redis spends on one.
func BenchmarkDecisions(b *testing.B) {
	server := redistest.Start(b)
	sluice := func(b *testing.B) *redis.Limiter {
		return must(redis.New(connect(b, server.URL(), redis.Access{}), redis.Options{}))
	}
	type caller func() // makes one call
	peer := func(most, batch int) func(*testing.B) caller {
		return func(b *testing.B) caller {
			l := redis_rate.NewLimiter(connect(b, server.URL(), redis.Access{}))
			return func() { must(l.AllowAtMost(b.Context(), "orders", redis_rate.PerSecond(most), batch)) }
		}
	}
	// A gateway takes a lease, and confirms it with its next call.
	ours := func(most, batch int, leased bool) func(*testing.B) caller {
		return func(b *testing.B) caller {
			l, settlements := sluice(b), []redis.Settlement{{}}
			r := request(redis.Limit{Name: "orders", Max: most, Window: time.Second}, batch)
			r.Hold = leased
			return func() {
				g := must(l.Exchange(b.Context(), settlements, []redis.Request{r}))[0]
				if must(g, g.Err); leased {
					settlements[0] = redis.Settlement{Lease: g.Lease, Confirmed: g.N}
				}
			}
		}
	}
	const ample = 100_000_000
	for _, callers := range []int{1, 16} {
		for _, c := range []struct {
			name  string
			batch int
			open  func(*testing.B) caller
		}{
			{"accepting/sluice", 1, ours(ample, 1, false)},
			{"accepting/sluice-leased", 1, ours(ample, 1, true)},
			{"accepting/redis_rate", 1, peer(ample, 1)},
			{"denying/sluice", 1, ours(50, 1, false)},
			{"denying/redis_rate", 1, peer(50, 1)},
			{"batch-of-50/sluice-leased", 50, ours(ample, 50, true)},
			{"batch-of-50/redis_rate", 50, peer(ample, 50)},
		} {
			b.Run(fmt.Sprint("callers=", callers, "/", c.name), func(b *testing.B) {
				server.Do("FLUSHALL")
				if err := sluice(b).Trust(b.Context()); err != nil {
					b.Fatal(err)
				}
				took, busy := make([]time.Duration, b.N), serverTime(server)
				var wg sync.WaitGroup
				b.ResetTimer()
				for first := range callers {
					call := c.open(b)
					wg.Go(func() {
						for i := first; i < b.N; i += callers {
							start := time.Now()
							call()
							took[i] = time.Since(start)
						}
					})
				}
				wg.Wait()
				b.StopTimer()
				slices.Sort(took)
				b.ReportMetric(float64(b.N*c.batch)/b.Elapsed().Seconds(), "decisions/s")
				b.ReportMetric(took[b.N/2].Seconds()*1e6, "p50-µs")
				b.ReportMetric(took[b.N*99/100].Seconds()*1e6, "p99-µs")
				b.ReportMetric((serverTime(server)-busy)*1e6/float64(b.N), "server-µs")
			})
		}
	}
}

// serverTime returns the seconds of processor time that the server has used.
func serverTime(server *redistest.Server) (seconds float64) {
	for _, m := range regexp.MustCompile(`used_cpu_(?:sys|user):([\d.]+)`).FindAllStringSubmatch(server.Do("INFO", "cpu"), -1) {
		seconds += must(strconv.ParseFloat(m[1], 64))
	}
	return seconds
}
