package ratelimit_test

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/sluice/sluice/ratelimit"
)

func newBucket(t testing.TB, most, refill int, per time.Duration, opts ...ratelimit.Option) *ratelimit.Bucket {
	t.Helper()
	b, err := ratelimit.NewBucket(most, refill, per, opts...)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// tokens is a bucket as a venue would describe it, in fractions that never round.
type tokens struct {
	level, most, rate *big.Rat
	now               time.Duration
}

func newTokens(most, refill int, per, now time.Duration) *tokens {
	return &tokens{big.NewRat(int64(most), 1), big.NewRat(int64(most), 1), big.NewRat(int64(refill), int64(per)), now}
}

func (k *tokens) levelAt(ts time.Duration) *big.Rat {
	level := big.NewRat(int64(ts-k.now), 1)
	level.Add(level.Mul(level, k.rate), k.level)
	if level.Cmp(k.most) > 0 {
		level.Set(k.most)
	}
	return level
}

func (k *tokens) whole(ts time.Duration) int {
	level := k.levelAt(ts)
	return int(new(big.Int).Div(level.Num(), level.Denom()).Int64())
}

func (k *tokens) spend(n int, ts time.Duration) {
	k.level = k.levelAt(ts)
	k.level.Sub(k.level, big.NewRat(int64(n), 1))
	k.now = ts
}

func TestBucketAgreesWithFractions(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		scale := []int64{40, 1e9, 1e15}[seed%3] // the largest overflows 64 bits
		most := 1 + random.IntN(int(min(scale, 1e6)))
		refill := 1 + random.IntN(2*most)
		per := time.Duration(1 + random.Int64N(scale))
		ts := -per
		b, model := newBucket(t, most, refill, per), newTokens(most, refill, per, ts)
		for step := range 200 {
			ts += time.Duration(random.Int64N(int64(per)/4 + 2))
			n := random.IntN(most + 2)
			at, ok, err := b.NextSlot(n, ts)
			beyondTime := !ok && model.whole(math.MaxInt64/2) < n
			isEarliest := ok && model.whole(at) >= n && (at == ts || model.whole(at-1) < n)
			if err != nil || !beyondTime && !isEarliest {
				t.Fatalf("seed %d, step %d: NextSlot(%d, %d) is %d, %v, %v", seed, step, n, ts, at, ok, err)
			}
			want := min(n, model.whole(ts))
			if got, err := b.CheckRateLimit(n, ts); got != want || err != nil {
				t.Fatalf("seed %d, step %d: accepted %d, %v; want %d", seed, step, got, err, want)
			}
			model.spend(want, ts)
			if got, err := b.Left(ts); got != model.whole(ts) || err != nil {
				t.Fatalf("seed %d, step %d: %d are left, %v; want %d", seed, step, got, err, model.whole(ts))
			}
		}
	}
}

// sendOverALink floods a venue's bucket through a link that stalls in both directions with the given
// chance in each tick. It returns how often the bucket ran dry, and the part of its budget that arrived.
func sendOverALink(t *testing.T, seed uint64, stalls float64, confirming bool) (dry int, used float64) {
	const ticks = 3000
	random := rand.New(rand.NewPCG(seed, 0))
	most, refill, per := 5+random.IntN(30), 1+random.IntN(5), time.Duration(10+random.IntN(40))
	b, venue := newBucket(t, most, refill, per), newTokens(most, refill, per, 0)
	if confirming {
		b = newBucket(t, most, refill, per, ratelimit.UntilConfirmed())
	}
	var outbound, replies, arrived int
	var outboundStall, replyStall time.Duration
	for ts := range time.Duration(ticks) {
		if random.Float64() < stalls {
			outboundStall = ts + time.Duration(random.IntN(200))
		}
		if random.Float64() < stalls {
			replyStall = ts + time.Duration(random.IntN(200))
		}
		if confirming && ts >= replyStall {
			if err := b.Confirm(replies, ts); err != nil {
				t.Fatal(err)
			}
			replies = 0
		}
		if ts >= outboundStall && outbound > 0 {
			venue.spend(outbound, ts)
			if venue.level.Sign() < 0 {
				dry++
			}
			arrived += outbound
			replies += outbound
			outbound = 0
		}
		n, err := b.CheckRateLimit(random.IntN(most), ts)
		if err != nil {
			t.Fatal(err)
		}
		outbound += n
	}
	return dry, float64(arrived) / (float64(most) + ticks*float64(refill)/float64(per))
}

func TestTheVenuesBucketNeverRunsDryUnderAnyDelay(t *testing.T) {
	dryWithoutConfirming := 0
	for seed := range uint64(60) {
		if dry, _ := sendOverALink(t, seed, 0.01, true); dry > 0 {
			t.Fatalf("seed %d: the venue's bucket ran dry %d times", seed, dry)
		}
		if dry, used := sendOverALink(t, seed, 0, true); dry > 0 || used < 0.98 {
			t.Fatalf("seed %d: on a quiet link it ran dry %d times, and %.3f of the budget was used", seed, dry, used)
		}
		dry, _ := sendOverALink(t, seed, 0.01, false)
		dryWithoutConfirming += dry
	}
	if dryWithoutConfirming == 0 {
		t.Error("the link never troubled a plain bucket, so this test shows nothing")
	}
}

func TestBucketEdges(t *testing.T) {
	b := newBucket(t, 2, 1, 10, ratelimit.UntilConfirmed())
	if n, err := b.CheckRateLimit(3, math.MinInt64); n != 2 || err != nil {
		t.Fatalf("got %d, %v", n, err)
	}
	if _, ok, _ := b.NextSlot(1, math.MaxInt64-15); ok {
		t.Error("unconfirmed slots come back")
	}
	for name, c := range map[string]struct{ got, want error }{
		"no refill":        {second(ratelimit.NewBucket(1, 0, 1)), ratelimit.ErrLimit},
		"no period":        {second(ratelimit.NewBucket(1, 1, 0)), ratelimit.ErrLimit},
		"negative count":   {second(b.CheckRateLimit(-1, math.MaxInt64)), ratelimit.ErrCount},
		"confirm too many": {b.Confirm(3, math.MaxInt64), ratelimit.ErrCount},
		"early confirm":    {b.Confirm(1, 0), ratelimit.ErrTimeBack},
		"confirm":          {b.Confirm(2, math.MaxInt64-15), nil},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
	if at, ok, _ := b.NextSlot(1, math.MaxInt64-15); at != math.MaxInt64-5 || !ok {
		t.Errorf("one slot is back at %d, %v", at, ok)
	}
	if at, ok, _ := b.NextSlot(2, math.MaxInt64-15); ok {
		t.Errorf("two are back at %d, beyond the end of time", at)
	}
	if allocs := testing.AllocsPerRun(10, func() { _, _ = b.CheckRateLimit(1, math.MaxInt64) }); allocs > 0 {
		t.Errorf("%v allocations", allocs)
	}
}
