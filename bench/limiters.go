//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"time"

	"github.com/sethvargo/go-limiter/memorystore"
	"golang.org/x/time/rate"

	"github.com/sluice/sluice/ratelimit"
)

const calls = 1 << 21

// timeCalls returns the nanoseconds and allocations for each call that loop makes, and how many
// were accepted.
func timeCalls(loop func(n int) (accepted int)) (ns, allocations float64, accepted int) {
	var before, after runtime.MemStats
	runtime.GC()
	loop(calls) // reaches the steady state, which the other's turn let lapse
	runtime.ReadMemStats(&before)
	start := time.Now()
	accepted = loop(calls)
	elapsed := time.Since(start)
	runtime.ReadMemStats(&after)
	return float64(elapsed) / calls, float64(after.Mallocs-before.Mallocs) / calls, accepted
}

func (b *bench) limiters() error {
	// 1,000 a second, offered at half and at ten times that rate. Both take the time as an argument.
	for _, offered := range []int{500, 10_000} {
		step := time.Second / time.Duration(offered)
		ours, err := ratelimit.New(1000, time.Second)
		if err != nil {
			return err
		}
		theirs := rate.NewLimiter(1000, 1000)
		ts, now := time.Duration(0), time.Now()
		b.race(fmt.Sprintf("CheckRateLimit, %d/s offered to 1000/s", offered), "x/time/rate AllowN", 2.5, func(n int) (accepted int) {
			for range n {
				ts += step
				got, _ := ours.CheckRateLimit(1, ts)
				accepted += got
			}
			return accepted
		}, func(n int) (accepted int) {
			for range n {
				if now = now.Add(step); theirs.AllowN(now, 1) {
					accepted++
				}
			}
			return accepted
		})
	}
	return errors.Join(b.clients(1000), b.clients(1_000_000))
}

// clients races the per-client limiters. go-limiter reads the clock, so Allow is given it too.
func (b *bench) clients(count int) error {
	ids := make([]string, 1<<21)
	for i, random := 0, rand.New(rand.NewPCG(1, 2)); i < len(ids); i++ {
		ids[i] = "client-" + strconv.Itoa(random.IntN(count))
	}
	ours, err := ratelimit.NewSlidingWindowLimiter(time.Second, 100)
	if err != nil {
		return err
	}
	theirs, err := memorystore.New(&memorystore.Config{Tokens: 100, Interval: time.Second})
	if err != nil {
		return err
	}
	ctx, start := context.Background(), time.Now()
	defer theirs.Close(ctx)
	b.race(fmt.Sprintf("Allow, %d clients", count), "go-limiter Take", 2, func(n int) (accepted int) {
		for i := range n {
			if ok, _ := ours.Allow(ids[i%len(ids)], time.Since(start)); ok {
				accepted++
			}
		}
		return accepted
	}, func(n int) (accepted int) {
		for i := range n {
			if _, _, _, ok, _ := theirs.Take(ctx, ids[i%len(ids)]); ok {
				accepted++
			}
		}
		return accepted
	})
	return nil
}

func (b *bench) race(name, peer string, goal float64, ours, theirs func(n int) int) {
	var ourTimes, theirTimes, allocations, ourShare, theirShare series
	for range b.rounds {
		ns, allocated, accepted := timeCalls(ours)
		ourTimes, allocations, ourShare = append(ourTimes, ns), append(allocations, allocated), append(ourShare, float64(accepted)/calls)
		ns, _, accepted = timeCalls(theirs)
		theirTimes, theirShare = append(theirTimes, ns), append(theirShare, float64(accepted)/calls)
	}
	show(name, ourTimes.median(), "ns", fmt.Sprintf("%.0f%% accepted, %.2f allocations", 100*ourShare.median(), allocations.median()))
	show("  "+peer, theirTimes.median(), "ns", fmt.Sprintf("%.0f%% accepted", 100*theirShare.median()))
	showRatio("  as fast", theirTimes.over(ourTimes), atLeast(goal))
}
