package ratelimit_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/sluice/sluice/ratelimit"
)

// bruteForce remembers every slot, and counts them all again for each question.
type bruteForce struct {
	max         int
	window      time.Duration
	slots       []time.Duration
	unconfirmed int
}

func (b *bruteForce) left(ts time.Duration) int {
	left := b.max - b.unconfirmed
	for _, at := range b.slots {
		if at > ts-b.window {
			left--
		}
	}
	return left
}

func (b *bruteForce) add(n int, ts time.Duration) {
	for range n {
		b.slots = append(b.slots, ts)
	}
}

func (b *bruteForce) nextSlot(n int, ts time.Duration) (time.Duration, bool) {
	for at := ts; at <= ts+b.window; at++ {
		if b.left(at) >= n {
			return at, true
		}
	}
	return 0, false
}

func TestRateLimitAgreesWithBruteForce(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		model := bruteForce{max: 1 + random.IntN(30), window: time.Duration(1 + random.IntN(40))}
		confirming := seed%2 == 1
		l := newLimit(t, model.max, model.window)
		if confirming {
			l = newLimit(t, model.max, model.window, ratelimit.UntilConfirmed())
		}
		ts := time.Duration(random.IntN(200) - 100)
		for step := range 200 {
			ts += time.Duration(random.IntN(4))
			n := random.IntN(1 + random.IntN(model.max+3))

			wantAt, wantOK := model.nextSlot(n, ts)
			if at, ok, err := l.NextSlot(n, ts); at != wantAt || ok != wantOK || err != nil {
				t.Fatalf("seed %d, step %d: NextSlot is %d, %v, %v; want %d, %v", seed, step, at, ok, err, wantAt, wantOK)
			}
			want := min(n, model.left(ts))
			if got, err := l.CheckRateLimit(n, ts); got != want || err != nil {
				t.Fatalf("seed %d, step %d: accepted %d, %v; want %d", seed, step, got, err, want)
			}
			counted := want
			if confirming {
				counted = random.IntN(model.unconfirmed + want + 1)
				model.unconfirmed += want - counted
				if err := l.Confirm(counted, ts); err != nil {
					t.Fatalf("seed %d, step %d: %v", seed, step, err)
				}
			}
			model.add(counted, ts)
			if got, err := l.Left(ts); got != model.left(ts) || err != nil {
				t.Fatalf("seed %d, step %d: %d are left, %v; want %d", seed, step, got, err, model.left(ts))
			}
		}
	}
}

// No other call evicts here, so the log holds expired slots, in a short ring and in many blocks.
func TestCheckRateLimitAloneAgreesWithBruteForce(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		model := bruteForce{max: 2 << seed, window: 1 << seed}
		l := newLimit(t, model.max, model.window)
		var ts time.Duration
		for step := range 6000 {
			ts += time.Duration(random.IntN(2 + step/1000%2*4)) // by turns above the limit and below it
			n := random.IntN(4)
			model.slots = slices.DeleteFunc(model.slots, func(at time.Duration) bool { return at <= ts-model.window })
			want := min(n, model.left(ts))
			if got, err := l.CheckRateLimit(n, ts); got != want || err != nil {
				t.Fatalf("seed %d, step %d: accepted %d, %v; want %d", seed, step, got, err, want)
			}
			model.add(want, ts)
		}
	}
}

// Crowds and lulls alternate, so that clients are kept through growth and shrinkage alike.
func TestEachClientAgreesWithBruteForce(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		most, window := 1+random.IntN(4), time.Duration(1+random.IntN(20))
		l, models := newClients(t, window, most), map[string]*bruteForce{}
		var ts time.Duration
		for phase := range 8 {
			clients, callsPerTick := 20_000, 2000
			if phase%2 == 1 {
				clients, callsPerTick = 50, 30
			}
			for step := range 300 * min(callsPerTick, 40) {
				if random.IntN(callsPerTick) == 0 {
					ts++
				}
				id := strconv.Itoa(random.IntN(clients))[1:] // the empty ID too
				if models[id] == nil {
					models[id] = &bruteForce{max: most, window: window}
				}
				want := models[id].left(ts) > 0
				if want {
					models[id].add(1, ts)
				}
				if got, err := l.Allow(id, ts); got != want || err != nil {
					t.Fatalf("seed %d, phase %d, step %d: %q got %v, %v; want %v", seed, phase, step, id, got, err, want)
				}
			}
		}
	}
}
