package ratelimit_test

import (
	"fmt"
	"log"
	"time"

	"github.com/sluice/sluice/ratelimit"
)

func ExampleRateLimit_CheckRateLimit() {
	limit, err := ratelimit.New(50, time.Second)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(limit.CheckRateLimit(20, 0))
	fmt.Println(limit.CheckRateLimit(40, 50*time.Millisecond)) // only 30 fit
	fmt.Println(limit.CheckRateLimit(40, time.Second))         // the first 20 have expired
	// Output:
	// 20 <nil>
	// 30 <nil>
	// 20 <nil>
}

func ExampleSlidingWindowLimiter_Allow() {
	limit, err := ratelimit.NewSlidingWindowLimiter(time.Minute, 1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(limit.Allow("alpha", 0))
	fmt.Println(limit.Allow("alpha", time.Second))
	fmt.Println(limit.Allow("beta", time.Second))
	// Output:
	// true <nil>
	// false <nil>
	// true <nil>
}

func ExampleUntilConfirmed() {
	limit, err := ratelimit.New(50, time.Second, ratelimit.UntilConfirmed())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(limit.CheckRateLimit(50, 0))

	// The receiver's replies take 400 ms, so the slots count from then.
	const replied = 400 * time.Millisecond
	if err := limit.Confirm(50, replied); err != nil {
		log.Fatal(err)
	}
	fmt.Println(limit.NextSlot(1, replied))
	// Output:
	// 50 <nil>
	// 1.4s true <nil>
}

func ExampleRateLimit_CheckRateLimitNow() {
	limit, err := ratelimit.New(50, time.Hour)
	if err != nil {
		log.Fatal(err)
	}
	clock := ratelimit.Since(time.Now()) // any number of goroutines may share both
	fmt.Println(limit.CheckRateLimitNow(60, clock))
	// Output: 50 <nil>
}
