package sim

import (
	"math/bits"
	"time"
)

// window is one way of holding a flow to a limit.
type window interface {
	// held returns how much of the limit is taken at a time no earlier than any before.
	held(at time.Duration) int
	// add takes n more at the time just asked about.
	add(n int, at time.Duration)
}

func newWindow(style Style, size int, per time.Duration) window {
	switch style {
	case Clock, First:
		return &fixedWindow{per: per, aligned: style == Clock}
	case Bucket:
		return &bucket{per: per, size: time.Duration(size)}
	default:
		return &slidingWindow{per: per}
	}
}

// slidingWindow counts what arrived in (at-per, at].
type slidingWindow struct {
	per      time.Duration
	arrivals queue[arrival]
	sum      int
}

type arrival struct {
	at time.Duration
	n  int
}

func (w *slidingWindow) held(at time.Duration) int {
	for w.arrivals.len > 0 && at-w.arrivals.front().at >= w.per {
		w.sum -= w.arrivals.pop().n
	}
	return w.sum
}

func (w *slidingWindow) add(n int, at time.Duration) {
	*w.arrivals.push() = arrival{at, n}
	w.sum += n
}

// fixedWindow counts from a start: a multiple of per if aligned, or else the first arrival.
type fixedWindow struct {
	per, start time.Duration
	aligned    bool
	sum        int
}

func (w *fixedWindow) held(at time.Duration) int {
	if at-w.start >= w.per {
		w.sum = 0
	}
	return w.sum
}

func (w *fixedWindow) add(n int, at time.Duration) {
	if w.sum == 0 {
		w.start = at
		if w.aligned {
			w.start = at.Truncate(w.per)
		}
	}
	w.sum += n
}

// bucket regains size tokens in each per. It keeps the time at which it will be full again, in
// nanoseconds and size-ths of one, so that no rounding builds up.
type bucket struct {
	per, size  time.Duration
	full, part time.Duration
}

func (b *bucket) held(at time.Duration) int {
	if b.full < at {
		return 0
	}
	return ceilMulAddDiv(b.full-at, b.size, b.part, b.per)
}

func (b *bucket) add(n int, at time.Duration) {
	if b.full < at {
		b.full, b.part = at, 0
	}
	b.part += time.Duration(n) * (b.per % b.size)
	b.full += time.Duration(n)*(b.per/b.size) + b.part/b.size
	b.part %= b.size
}

// ceilMulAddDiv returns (a*b + c) / d rounded up, where a*b may overflow.
func ceilMulAddDiv(a, b, c, d time.Duration) int {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	lo, carry := bits.Add64(lo, uint64(c+d-1), 0)
	quotient, _ := bits.Div64(hi+carry, lo, uint64(d))
	return int(quotient)
}
