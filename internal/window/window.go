// Package window holds the ways in which venues count messages against a limit. The simulated venue and the
// audit judge by them, so they share no code with the gateway's limiter.
package window

import (
	"math"
	"math/bits"
	"time"

	"github.com/sluice/sluice/internal/deque"
)

// Window is one way of counting. Times must not decrease.
type Window interface {
	// Held returns how much is taken.
	Held(at time.Duration) int
	// Add takes n more at the time just asked about.
	Add(n int, at time.Duration)
}

// Sliding counts what arrived in (at-Per, at].
type Sliding struct {
	Per      time.Duration
	arrivals deque.Deque[arrival]
	sum      int
}

type arrival struct {
	at time.Duration
	n  int
}

// Held implements Window.
func (w *Sliding) Held(at time.Duration) int {
	for w.arrivals.Len() > 0 && at-w.arrivals.Oldest().at >= w.Per {
		w.sum -= w.arrivals.Pop().n
	}
	return w.sum
}

// Add implements Window.
func (w *Sliding) Add(n int, at time.Duration) {
	w.arrivals.Push(arrival{at, n})
	w.sum += n
}

// Oldest returns when the oldest message that it holds arrived. It must hold one.
func (w *Sliding) Oldest() time.Duration { return w.arrivals.Oldest().at }

// Fixed counts from a start: a multiple of Per if Aligned, or else the first arrival.
type Fixed struct {
	Per     time.Duration
	Aligned bool
	start   time.Duration
	sum     int
}

// Held implements Window.
func (w *Fixed) Held(at time.Duration) int {
	if at-w.start >= w.Per {
		w.sum = 0
	}
	return w.sum
}

// Add implements Window.
func (w *Fixed) Add(n int, at time.Duration) {
	if w.sum == 0 {
		w.start = at
		if w.Aligned {
			w.start = at.Truncate(w.Per)
		}
	}
	w.sum += n
}

// Bucket is a token bucket, or a decaying counter: it evenly regains Refill tokens in each Per.
type Bucket struct {
	Refill int
	Per    time.Duration

	taken int
	part  uint64 // of the next token that has been regained, in Per-ths, so that no rounding builds up
	asOf  time.Duration
}

// Held implements Window. A token that is partly regained counts as taken.
func (b *Bucket) Held(at time.Duration) int {
	if at <= b.asOf {
		return b.taken
	}
	hi, lo := bits.Mul64(uint64(at-b.asOf), uint64(b.Refill))
	lo, carry := bits.Add64(lo, b.part, 0)
	b.asOf = at
	regained := uint64(math.MaxUint64)
	if hi+carry < uint64(b.Per) { // or the quotient would overflow
		regained, b.part = bits.Div64(hi+carry, lo, uint64(b.Per))
	}
	if regained >= uint64(b.taken) {
		b.taken = 0
		b.part = 0
	} else {
		b.taken -= int(regained)
	}
	return b.taken
}

// Add implements Window.
func (b *Bucket) Add(n int, at time.Duration) { b.taken = b.Held(at) + n }
