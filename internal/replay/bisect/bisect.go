// Package bisect finds the smallest size that is enough, where each trial takes long. Spare workers
// try the sizes that may be asked for next, so the answer does not depend on how many there are.
package bisect

import (
	"context"
	"maps"
	"math/bits"
	"sync"
)

// Range holds the answer: TooSmall is not enough, and Enough is.
type Range struct {
	TooSmall, Enough int
	// Likely is a size that is probably enough. It spares the steps down from a huge Enough.
	Likely int
}

func (r Range) settled() bool { return r.Enough-r.TooSmall <= 1 }

func (r Range) ceiling() int { return max(r.Likely, 2*r.TooSmall, 1) }

func (r Range) next() int { return min((r.TooSmall+r.Enough)/2, r.ceiling()) }

// after returns the range that is left once the next size has been tried.
func (r Range) after(enough bool) Range {
	if enough {
		r.Enough = r.next()
	} else {
		r.TooSmall = r.next()
	}
	return r
}

// stepsLeft is an estimate.
func (r Range) stepsLeft() int { return bits.Len(uint(min(r.Enough-1, r.ceiling()) - r.TooSmall)) }

// Search is one bisection.
type Search struct {
	Workers int
	// Try is called from several goroutines. Its context ends once its answer is of no use.
	Try func(ctx context.Context, size int) (enough bool, err error)
	// Step is told which size the search waits for, and about how many steps it has taken and will take.
	Step func(size, done, total int)
}

type outcome struct {
	size   int
	enough bool
	err    error
}

// Smallest returns a size that is enough while one less is not.
func (s Search) Smallest(ctx context.Context, r Range) (int, error) {
	var trials sync.WaitGroup
	defer trials.Wait()
	ctx, stopAll := context.WithCancel(ctx)
	defer stopAll()

	known := map[int]outcome{}
	running := map[int]context.CancelFunc{}
	outcomes := make(chan outcome)
	for done := 0; !r.settled(); {
		if o, ok := known[r.next()]; ok {
			if o.err != nil {
				return 0, o.err
			}
			r = r.after(o.enough)
			done++
			continue
		}
		s.Step(r.next(), done, done+r.stepsLeft())
		// A size outside the range is never asked for again, so its outcome does not matter.
		maps.DeleteFunc(running, func(size int, stop context.CancelFunc) bool {
			useless := size <= r.TooSmall || size >= r.Enough
			if useless {
				stop()
			}
			return useless
		})
		for _, size := range s.wanted(r, known) {
			if running[size] != nil || len(running) >= s.Workers && size != r.next() {
				continue
			}
			trialCtx, stop := context.WithCancel(ctx)
			running[size] = stop
			trials.Go(func() {
				defer stop()
				enough, err := s.Try(trialCtx, size)
				select {
				case outcomes <- outcome{size, enough, err}:
				case <-ctx.Done():
				}
			})
		}
		select {
		case o := <-outcomes:
			known[o.size] = o
			delete(running, o.size)
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	return r.Enough, nil
}

// wanted returns a size for each worker: the next, then those that may follow it, soonest first.
func (s Search) wanted(r Range, known map[int]outcome) (sizes []int) {
	for ranges := []Range{r}; len(ranges) > 0 && len(sizes) < s.Workers; ranges = ranges[1:] {
		r := ranges[0]
		if r.settled() {
			continue
		}
		if o, ok := known[r.next()]; ok {
			ranges = append(ranges, r.after(o.enough))
		} else {
			sizes = append(sizes, r.next())
			ranges = append(ranges, r.after(true), r.after(false))
		}
	}
	return sizes
}
