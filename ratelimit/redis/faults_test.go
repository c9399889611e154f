package redis_test

import (
	"context"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/redistest"
	"github.com/sluice/sluice/ratelimit/redis"
)

func (b *bed) awaitServer(l *redis.Limiter) {
	redistest.Eventually(b, "the server answers", func() bool {
		_, err := l.Exchange(b.Context(), nil, nil)
		return err == nil
	})
}

func TestANewServerIsQuarantinedButANewWindowIsNot(t *testing.T) {
	t.Parallel()
	b := &bed{T: t, client: connect(t, redistest.Start(t).URL(), redis.Access{})}
	l := b.limiter()
	b.expectQuarantine(l)
	b.expect(5, l, request(redis.Limit{Name: "new symbol", Max: 5, Window: time.Second}, 9))
}

func TestEveryLossOfDataIsQuarantined(t *testing.T) {
	for name, lose := range map[string]func(*redistest.Server){
		"restart from a stale snapshot": (*redistest.Server).Restart,
		"flush":                         func(s *redistest.Server) { s.Do("FLUSHALL") },
		"eviction": func(s *redistest.Server) {
			s.Do("PERSIST", "{sluice}:state") // so that only the window goes
			s.Do("CONFIG", "SET", "maxmemory-policy", "volatile-ttl", "maxmemory", 1)
			s.Do("CONFIG", "SET", "maxmemory", 0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			b.expect(1, b.limiter(), request(orders, 1))
			b.server.Do("SAVE")
			b.expect(9, b.limiter(), hold(orders, 9))
			lose(b.server)
			b.now += ms
			l := b.limiter() // which has seen nothing itself
			b.awaitServer(l)
			b.expectQuarantine(l)
		})
	}
}

func TestRestoredDataIsQuarantined(t *testing.T) {
	b := newBed(t)
	l := b.limiter()
	b.server.Do("COPY", "{sluice}:state", "backup")
	b.now += ms
	b.expect(10, l, request(orders, 10))
	b.server.Do("RENAME", "backup", "{sluice}:state")
	b.expectQuarantine(l)
}

func TestAFailoverIsQuarantined(t *testing.T) {
	t.Parallel()
	url, master := redistest.StartSentinel(t)
	b := (&bed{T: t, client: connect(t, url, redis.Access{})}).trusted()
	l := b.limiter()
	b.expect(1, l, request(orders, 1))
	master.Kill()
	b.now += ms
	b.awaitServer(l)
	b.expectQuarantine(l)
}

func TestAStepOfTheServersClockNeitherStallsNorFrees(t *testing.T) {
	for _, step := range []time.Duration{-time.Hour, -time.Second, 800 * ms, 20 * time.Second} {
		t.Run(step.String(), func(t *testing.T) {
			b := newBed(t)
			l := b.limiter()
			b.expect(10, l, request(orders, 10))
			b.step = step
			b.expect(0, l, request(orders, 10))
			b.now = orders.Window - ms
			b.expect(0, l, request(orders, 10))
			b.now += ms
			b.expect(10, l, request(orders, 10))
		})
	}
}

func TestAStepThatCanExpireKeysIsQuarantined(t *testing.T) {
	b := newBed(t)
	l := b.limiter()
	b.expect(10, l, request(orders, 10))
	b.step = time.Hour
	b.expectQuarantine(l)
}

func TestAHungOrDeadServerGrantsNothing(t *testing.T) {
	b := newBed(t)
	for _, fail := range []func(){func() { b.server.Freeze() }, b.server.Kill} {
		fail()
		ctx, cancel := context.WithTimeout(t.Context(), 200*ms)
		if n, err := b.limiter().CheckRateLimit(ctx, orders, 1); n != 0 || err == nil {
			t.Errorf("got %d, %v", n, err)
		}
		cancel()
	}
}
