// Package window holds the ways in which venues count messages against a limit.
package window

import (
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
	// When it will be full again, in nanoseconds and Refill-ths of one, so that no rounding builds up.
	full, part time.Duration
}

// Held implements Window. A token that is partly regained counts as taken.
func (b *Bucket) Held(at time.Duration) int {
	if b.full < at {
		return 0
	}
	return ceilMulAddDiv(b.full-at, time.Duration(b.Refill), b.part, b.Per)
}

// Add implements Window.
func (b *Bucket) Add(n int, at time.Duration) {
	if b.full < at {
		b.full = at
		b.part = 0
	}
	refill := time.Duration(b.Refill)
	b.part += time.Duration(n) * (b.Per % refill)
	b.full += time.Duration(n)*(b.Per/refill) + b.part/refill
	b.part %= refill
}

// ceilMulAddDiv returns (a*b + c) / d rounded up, where a*b may overflow.
func ceilMulAddDiv(a, b, c, d time.Duration) int {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	lo, carry := bits.Add64(lo, uint64(c+d-1), 0)
	quotient, _ := bits.Div64(hi+carry, lo, uint64(d))
	return int(quotient)
}
