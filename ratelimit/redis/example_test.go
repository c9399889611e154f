package redis_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/sluice/sluice/ratelimit/redis"
)

func ExampleLimiter_Exchange() {
	client, err := redis.NewClient("redis://127.0.0.1:6379", redis.Access{})
	if err != nil {
		log.Fatal(err)
	}
	limiter, err := redis.New(client, redis.Options{})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()

	// Twenty messages, each of which counts once in one limit and twice in another.
	grants, err := limiter.Exchange(ctx, nil, []redis.Request{{
		Want: 20,
		Hold: true,
		Charges: []redis.Charge{
			{Limit: redis.Limit{Name: "orders", Max: 50, Window: time.Second}},
			{Limit: redis.Limit{Name: "points", Max: 1000, Window: time.Minute}, Weight: 2},
		},
	}})
	if err != nil {
		log.Fatal(err)
	}
	g := grants[0]
	fmt.Println("send", g.N, "and ask again in", g.RetryAfter, g.Err)

	// Once the receiver has answered them all:
	if _, err := limiter.Exchange(ctx, []redis.Settlement{{Lease: g.Lease, Confirmed: g.N}}, nil); err != nil {
		log.Fatal(err)
	}
}
