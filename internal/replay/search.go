package replay

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/replay/bisect"
	"github.com/sluice/sluice/internal/replay/plan"
	"github.com/sluice/sluice/internal/replay/report"
)

// search looks for the smallest size of one limit that sends 99% of each strategy's requests in
// time, and causes no breach.
//
// A small limit must not look quick because it never sends what would have waited longest. So a
// request that expires, is rejected or is netted has missed, like one that is sent late. The 99% is
// of what is sent when no limit binds, which leaves out the rejects of a risk check, for example.
type search struct {
	plan       *plan.Plan // with a margin that is safe
	unhindered *run       // with all limits lifted

	// The rest is set by find.
	places  []plan.Place
	like    config.Limit // gives the window or the refill
	ceiling *run         // with the limit in question lifted; may be the unhindered run
	passing []int        // the sizes that have met the target in a row of the table
	passed  sync.Map     // by size, the *run of each trial that needs no more
}

var errMissed = errors.New("too many requests have missed their time")

func newSearch(p *plan.Plan) (*search, error) {
	safe, err := p.Safe()
	if err != nil {
		return nil, err
	}
	unhindered, err := safe.Unhindered()
	return &search{plan: safe, unhindered: &run{plan: unhindered}}, err
}

// choose picks the limit to size: the one that cost most, of those that the user can size.
func (s *search) choose(present *report.Result) {
	for _, l := range present.Limits {
		inForce := s.plan.InForce[l.Index]
		if s.places = s.plan.PlacesLike(inForce); s.places != nil {
			s.like = inForce.Limit
			return
		}
	}
}

// lift plays the flow without the limit in question, unless the unhindered run has done just that.
func (s *search) lift(ctx context.Context) error {
	p, err := s.plan.Resized(s.places, plan.Unbounded, s.like)
	if err != nil {
		return err
	}
	s.ceiling = &run{plan: p}
	if p.IsHindered() {
		return s.ceiling.play(ctx)
	}
	s.ceiling.result = s.unhindered.result
	return nil
}

// notePassing keeps the size of a run that meets the target, if it differs from the present in that size alone.
func (s *search) notePassing(shown *run) {
	if shown.result.Breaches > 0 || s.lateStrategy(shown.result) != nil {
		return
	}
	size := shown.plan.LimitAt(s.places[0]).Max
	p, err := s.plan.Resized(s.places, size, s.like)
	if err != nil || p.LimitNames() != shown.plan.LimitNames() {
		return
	}
	s.passing = append(s.passing, size)
	if !shown.plan.Live && p.SafeMargin == 0 { // a trial would only repeat it
		s.passed.Store(size, &run{plan: p, result: shown.result})
	}
}

// mayMiss is how many of a strategy's requests need not be sent in time.
func (s *search) mayMiss(strategy int) int {
	best := s.unhindered.result.Strategies[strategy]
	return best.Messages - best.Sent + best.Sent/100
}

func (s *search) hasMissed(strategy int, r *report.Strategy) bool {
	return r.Messages-r.InTime > s.mayMiss(strategy)
}

// lateStrategy returns the first strategy that missed the target, or nil.
func (s *search) lateStrategy(r *report.Result) *report.Strategy {
	for i := range r.Strategies {
		if s.hasMissed(i, &r.Strategies[i]) {
			return &r.Strategies[i]
		}
	}
	return nil
}

// breachIsExcess reports whether a breach shows that a size is too large. It does if the venue keeps its own
// limits whatever size is tried, unless a larger size is known to pass. Otherwise it shows that the limit was
// full, and so is too small.
func (s *search) breachIsExcess() bool { return len(s.plan.Throttle.Limits) > 0 && len(s.passing) == 0 }

// needsNoMore reports whether a larger size would be no better.
func (s *search) needsNoMore(r *report.Result) bool {
	if r.Breaches > 0 {
		return s.breachIsExcess()
	}
	return s.lateStrategy(r) == nil
}

// find also returns the run of the size that it advises, if it advises one. The unhindered run must have been
// played, and so must those that are shown, of which the present is the first.
func (s *search) find(ctx context.Context, shown []*run, progress func(done, total int64)) (*report.Smallest, *run, error) {
	s.choose(shown[0].result)
	for _, r := range shown {
		s.notePassing(r)
	}
	if err := s.lift(ctx); err != nil {
		return nil, nil, err
	}
	best := s.unhindered.result
	answer := &report.Smallest{P99: s.plan.FindLimit, Excused: best.Messages - best.Sent}
	sizes, err := s.bracket(ctx)
	if err != nil {
		return nil, nil, err
	}
	if sizes.Enough == plan.Unbounded && !s.needsNoMore(s.ceiling.result) {
		answer.Why = s.obstacle()
		return answer, nil, nil
	}
	smallest, err := s.bisect(ctx, sizes, progress)
	if err != nil {
		return nil, nil, err
	}
	limit := smallest.plan.LimitAt(s.places[0])
	if smallest.result == nil {
		answer.Why = limit.Size() + " is more than can be configured, and less is too slow"
		return answer, nil, nil
	}
	if smallest.result.Breaches > 0 {
		answer.Why = limit.Size() + " breaches the venue's limit, and less is too slow"
		return answer, nil, nil
	}
	answer.Found = true
	answer.Max = limit.Max
	answer.Label = smallest.plan.Label
	answer.Margin = s.plan.SafeMargin
	answer.Result = smallest.result
	if answer.Venues = s.separateVenues(); len(answer.Venues) > 0 {
		answer.NeededBy, err = s.failingAt(ctx, limit.Max-1, answer.Venues)
	}
	return answer, smallest, err
}

// resized returns the venue sessions of each limit that gets the size.
func (s *search) resized() (sharers [][]string) {
	for _, l := range s.ceiling.result.Limits {
		if l.Max == plan.Unbounded {
			sharers = append(sharers, l.Venues)
		}
	}
	return sharers
}

// separateVenues returns the venue sessions that get the size, unless one limit counts them all.
func (s *search) separateVenues() []string {
	sharers := s.resized()
	venues := slices.Concat(sharers...)
	slices.Sort(venues)
	venues = slices.Compact(venues)
	if slices.ContainsFunc(sharers, func(some []string) bool { return len(some) == len(venues) }) {
		return nil
	}
	return venues
}

// failingAt returns those of the venue sessions that miss the target or are breached with a size.
func (s *search) failingAt(ctx context.Context, size int, venues []string) ([]string, error) {
	p, invalid := s.plan.Resized(s.places, size, s.like)
	if invalid != nil { // too small to be configured, so there is nothing to play
		return nil, nil
	}
	trial := &run{plan: p}
	if err := trial.play(ctx); err != nil {
		return nil, err
	}
	fails := map[string]bool{}
	for _, v := range trial.result.Venues {
		fails[v.Name] = v.Breaches > 0
	}
	for i := range trial.result.Strategies {
		if s.hasMissed(i, &trial.result.Strategies[i]) {
			fails[p.VenueNames[p.VenueOf[i]]] = true
		}
	}
	for _, sharers := range s.resized() { // whichever of them is late, they fill the limit together
		if slices.ContainsFunc(sharers, func(name string) bool { return fails[name] }) {
			for _, name := range sharers {
				fails[name] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(venues), func(name string) bool { return !fails[name] }), nil
}

// obstacle says why no size is enough.
func (s *search) obstacle() string {
	r := s.ceiling.result
	lifted := "even without " + s.like.String()
	switch late, busiest := s.lateStrategy(r), r.Busiest(); {
	case late == nil:
		return lifted + ", another limit is breached"
	case busiest != nil:
		return fmt.Sprintf("%s, %s misses that, and most is held up by %s. Raise that too (its offered peak is %d), and search again",
			lifted, late.Name, busiest.Title(), busiest.OfferedPeak)
	default:
		return fmt.Sprintf("%s, %s misses that because of other limits or outages", lifted, late.Name)
	}
}

// reserveSteps are the periods beyond which a limit's default reserve is a larger share of it.
var reserveSteps = []time.Duration{config.BriefPeriod, config.LongPeriod}

// landmarks returns the sizes that a bisection must not pass over, the smallest first. A bucket's period grows
// with its size, so just above a step of the reserve it has less room for orders than just below.
func (s *search) landmarks() []int {
	sizes := slices.Clone(s.passing)
	if s.like.IsBucket() {
		for _, step := range reserveSteps {
			isBeyond := func(size int) bool { return s.like.Refill.TimeFor(size) > step }
			sizes = append(sizes, sort.Search(plan.Unbounded, isBeyond)-1)
		}
	}
	slices.Sort(sizes)
	return sizes
}

// bracket returns a range that holds the smallest size, and within which more is better.
func (s *search) bracket(ctx context.Context) (bisect.Range, error) {
	sizes := bisect.Range{Enough: plan.Unbounded}
	for _, at := range s.places {
		l := s.plan.LimitAt(at)
		sizes.TooSmall = max(sizes.TooSmall, l.Reserve+l.Admin)
	}
	for _, l := range s.ceiling.result.Limits {
		if l.Max == plan.Unbounded {
			sizes.Likely = max(sizes.Likely, l.OfferedPeak)
		}
	}
	s.passed.Store(plan.Unbounded, s.ceiling)
	for _, size := range s.landmarks() {
		if size <= sizes.TooSmall {
			continue
		}
		enough, err := s.try(ctx, size, nil)
		if enough || err != nil {
			sizes.Enough = size
			return sizes, err
		}
		sizes.TooSmall = size
	}
	return sizes, nil
}

func (s *search) bisect(ctx context.Context, sizes bisect.Range, progress func(done, total int64)) (*run, error) {
	type step struct{ size, done, total int }
	var awaited atomic.Pointer[step]
	size, err := bisect.Search{
		Workers: runtime.GOMAXPROCS(0),
		Step:    func(size, done, total int) { awaited.Store(&step{size, done, total}) },
		Try: func(ctx context.Context, size int) (bool, error) {
			return s.try(ctx, size, func(played, all int64) {
				if at := awaited.Load(); at.size == size {
					progress(int64(at.done)*all+played, int64(at.total)*all)
				}
			})
		},
	}.Smallest(ctx, sizes)
	if err != nil {
		return nil, err
	}
	found, _ := s.passed.Load(size)
	return found.(*run), nil
}

// try plays the flow with one size, for no longer than it takes to see it fail.
func (s *search) try(ctx context.Context, size int, progress func(done, total int64)) (enough bool, err error) {
	if _, isKnown := s.passed.Load(size); isKnown {
		return true, nil
	}
	p, err := s.plan.Resized(s.places, size, s.like)
	if err != nil { // a bucket too large for its refill, so look no higher
		s.passed.Store(size, &run{plan: p})
		return true, nil
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	p.Progress = progress
	if !s.breachIsExcess() { // or else a breach may be what makes requests late
		p.OnOutcome = func(strategy int, sofar *report.Strategy) {
			if s.hasMissed(strategy, sofar) {
				giveUp(errMissed)
			}
		}
	}
	trial := &run{plan: p}
	err = trial.play(ctx)
	switch {
	case errors.Is(context.Cause(ctx), errMissed):
		return false, nil
	case err != nil || !s.needsNoMore(trial.result):
		return false, err
	}
	s.passed.Store(size, trial)
	return true, nil
}
